"""The states that a search may try."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .system import Layout, Vector

_FORMS = (
    "bounds must be (lower, upper), each None, a number or shaped like y0; "
    'a dict {index: (lower, upper)}; or "trajectory"'
)


class Bounds(NamedTuple):
    """A box of states. Complex components are bounded in their real part."""

    lower: Vector
    upper: Vector
    only_trajectory: bool = False

    def hold(self, y: Vector) -> bool:
        return bool(((self.lower <= y) & (y <= self.upper)).all())

    def fold(self, y: Vector) -> Vector:
        """The state reflected into the box, which keeps random states off its walls."""
        if self.hold(y):
            return y
        y = np.where(y < self.lower, 2 * self.lower - y, np.where(y > self.upper, 2 * self.upper - y, y))
        width = self.upper - self.lower
        outside = (y < self.lower) | (y > self.upper)
        return np.where(outside, self.lower + np.nan_to_num(np.mod(y - self.lower, width)), y)


def read_bounds(bounds: Any, layout: Layout, y0: Vector) -> Bounds:
    """The user's `bounds=`, checked."""
    sides = [np.full(layout.shape, -np.inf), np.full(layout.shape, np.inf)]
    only_trajectory = isinstance(bounds, str) and bounds == "trajectory"
    if bounds is not None and not only_trajectory:
        try:
            for index, pair in bounds.items() if isinstance(bounds, Mapping) else [(..., bounds)]:
                for side, given, none in zip(sides, pair, (-np.inf, np.inf), strict=True):
                    values = np.array(given, dtype=float)  # None becomes NaN
                    side[index] = np.where(np.isnan(values), none, values)
        except (TypeError, ValueError, IndexError):
            raise ValueError(f"{_FORMS}; not {bounds!r:.60}") from None
    lower, upper = (side.reshape(-1) for side in sides)
    if layout.complex:
        lower, upper = (
            np.stack([side, np.full_like(side, none)], 1).ravel() for side, none in ((lower, -np.inf), (upper, np.inf))
        )
    box = Bounds(lower, upper, only_trajectory)
    if not box.hold(y0):
        row = int(np.argmax((y0 < lower) | (y0 > upper)))
        raise ValueError(
            f"y0 lies outside bounds: {layout.label(row)} = {y0[row]:g} "
            f"is not in [{lower[row]:g}, {upper[row]:g}]; {_FORMS}"
        )
    return box
