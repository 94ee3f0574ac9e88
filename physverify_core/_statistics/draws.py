"""Collecting independent draws from the code under test."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._calls import as_numbers
from .comparison import Floats

FIRST_LOOK = 32
MOST_COMPONENTS = 10_000
_MOST_NUMBERS = 20_000_000


class NotFinite(Exception):
    """The code returned NaN or infinity. The message names the call."""


class Draws:
    """The rows that `row()` has given so far, grown on demand up to a limit."""

    def __init__(self, row: Callable[[], Floats], limit: int) -> None:
        self.row, self.limit = row, limit
        self.rows: list[Floats] = []

    def __call__(self, n: int) -> Floats:
        while len(self.rows) < min(n, self.limit):
            self.rows.append(self.row())
            self.limit = min(self.limit, _MOST_NUMBERS // self.rows[0].size)
        return np.array(self.rows)


def counted(value: Any) -> Any:
    """`value` with True and False as 1 and 0."""
    if isinstance(value, bool | np.bool_ | np.ndarray) and np.asarray(value).dtype == bool:
        return value * 1.0
    if isinstance(value, list | tuple):
        return [float(item) if isinstance(item, bool | np.bool_) else item for item in value]
    return value


def numbers(what: str, value: Any, shape: tuple[int, ...] | None = None) -> NDArray[Any]:
    """Like `as_numbers`, but True and False count."""
    return as_numbers(what, counted(value), shape)


def labels(name: str, shape: tuple[int, ...]) -> list[str]:
    """A name for each component, in flat order."""
    return [f"{name}[{', '.join(map(str, index))}]" if shape else name for index in np.ndindex(shape)]
