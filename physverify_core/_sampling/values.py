"""Matching floats with a list of values, which the user and their code may round differently."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# A float is a listed value if it is off by less than this share of the least gap, or by a few units in its last place.
_SAME, _LAST_UNITS = 1e-6, 4


def snapped(samples: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    """The samples, with each that is one of the sorted `values` but for round-off made equal to it: 3 * 0.1 is 0.3."""
    if samples.dtype.kind != "f":
        return samples
    values = values.astype(float)
    nearest = values[np.searchsorted((values[:-1] + values[1:]) / 2, samples)]
    gap = np.diff(values).min() if len(values) > 1 else abs(values[0])
    same = abs(samples - nearest) <= _SAME * gap + _LAST_UNITS * np.finfo(samples.dtype).eps * abs(nearest)
    return np.where(same, nearest, samples)
