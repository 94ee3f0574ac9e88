"""Refusing arguments that lie outside a formula's range."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


def reals(name: str, value: ArrayLike, low: float = -np.inf, high: float = np.inf) -> Array:
    """`value` as an array of finite floats from `low` to `high`."""
    try:
        given = np.asarray(value)
        array = given.astype(float) if given.dtype.kind in "iufO" else np.array(np.nan)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be a finite real number or an array of them, not {value!r:.60}")
    # A grid built as i * dx may end a rounding error beyond its interval.
    margin = 1e-12 * (high - low) if np.isfinite(high - low) else 0.0
    outside = array[(array < low - margin) | (array > high + margin)]
    if outside.size:
        span = f"at least {low:g}" if high == np.inf else f"between {low:g} and {high:g}"
        raise ValueError(f"{name} must be {span} for this formula to hold, not {outside[0]:g}")
    return np.asarray(np.clip(array, low, high))
