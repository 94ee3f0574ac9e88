"""The states that a chain may take. Ours are flat arrays; the user's code gets them in the form of its `x0`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._sampling import Floats, snapped

State = NDArray[Any]

MOST_ENTRIES = 2**18
MOST_VALUES = 100_000
_ENTRIES_SHOWN = 4
_ACCUMULATED = 1e4


@dataclass(frozen=True)
class Space:
    """Entries that take one of `values`, or else real ones within bounds. An angle has a `period` above 0."""

    x0: State
    shape: tuple[int, ...]
    values: State | None
    lower: Floats
    upper: Floats
    period: Floats
    origin: Floats | float = 0.0  # angles are handed out from here to one period above

    @property
    def size(self) -> int:
        return self.x0.size

    @property
    def eps(self) -> float:
        """The precision of an entry."""
        return float(np.finfo(self.x0.dtype if self.values is None else float).eps)

    @cached_property
    def angles(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.period)

    @cached_property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    @cached_property
    def allowed(self) -> frozenset[object]:
        return frozenset(() if self.values is None else self.values.tolist())

    def round_off(self, log_prob: float) -> float:
        """A change in `log_prob` that round-off may add up to over a whole run."""
        return _ACCUMULATED * self.eps * max(abs(log_prob), 1.0)

    def given(self, x: State) -> Any:
        """A copy for the user's code, which may overwrite it."""
        return x.reshape(self.shape).copy() if self.shape else x.item()

    def holds(self, x: State) -> bool:
        """Whether real entries are within the bounds."""
        return not self.bounded or bool(((self.lower <= x) & (x <= self.upper)).all())

    def wrapped(self, x: State) -> State:
        """`x` with its angles in their range. Those that are there already keep every bit."""
        if not self.angles.size:
            return x
        turns = np.floor((x - self.origin) / np.where(self.period, self.period, np.inf))
        return (x - turns * self.period).astype(x.dtype) if turns.any() else x

    def gap(self, x: State, y: State) -> Floats:
        """y - x, by the shortest way for angles."""
        gap: Floats = np.subtract(y, x, dtype=float)
        if self.angles.size:
            gap -= np.round(gap / np.where(self.period, self.period, np.inf)) * self.period
        return gap

    def centred(self) -> Space:
        """The same, with angles on either side of 0."""
        return replace(self, origin=-self.period / 2)

    def entry(self, index: int | np.integer) -> str:
        """An entry's name."""
        return f"x[{', '.join(map(str, np.unravel_index(index, self.shape)))}]" if self.shape else "x"

    def entries(self, indices: Iterable[int]) -> str:
        """The names of the first few."""
        every = list(indices)
        more = f" and {len(every) - _ENTRIES_SHOWN} more" if len(every) > _ENTRIES_SHOWN else ""
        return ", ".join(map(self.entry, every[:_ENTRIES_SHOWN])) + more

    def text(self, x: State) -> str:
        """A state on one line."""
        shown = np.array2string(x.reshape(self.shape), threshold=32, edgeitems=2, precision=6, separator=", ")
        return " ".join(shown.split())

    def change(self, x: State, y: State) -> str:
        """A move in words."""
        changed = np.flatnonzero(x != y)
        if len(changed) > _ENTRIES_SHOWN:
            return f"the move to {self.text(y)}"
        return "the move of " + " and ".join(f"{self.entry(i)} from {x[i]:.6g} to {y[i]:.6g}" for i in changed)


def space_of(x0: object, states: object, bounds: object, period: object) -> Space:
    """The space that the arguments describe, or a ValueError that names the one at fault."""
    start = _real("x0", x0, "one state: a real number or a rectangular array of them")
    if not np.isfinite(start).all():
        raise ValueError("x0 must be finite, but it holds NaN or infinity")
    if start.size > MOST_ENTRIES:
        raise ValueError(f"x0 has {start.size:,} entries, and the limit is {MOST_ENTRIES:,}: test a smaller system")
    if states is not None and (bounds is not None or period is not None):
        raise ValueError("states= lists discrete values, and bounds= and period= describe real ones: give one kind")
    values = None if states is None else _values(states, start)
    start = start if values is None else _among(values, start)
    dtype = values.dtype if values is not None else start.dtype if start.dtype.kind == "f" else np.dtype(float)
    lower, upper = _bounds(bounds, start.shape)
    periods = _periods(period, start.shape)
    origin = np.where(np.isfinite(lower), lower, 0.0)
    lower, upper = np.where(periods, -np.inf, lower), np.where(periods, np.inf, upper)
    space = Space(start.astype(dtype).ravel(), start.shape, values, lower, upper, periods, origin)
    if not space.holds(space.x0):
        outside = space.entries(np.flatnonzero((space.x0 < lower) | (space.x0 > upper)))
        raise ValueError(f"x0 must be a valid state, but {outside} is outside bounds=")
    return space


def _real(name: str, value: object, what: str) -> NDArray[Any]:
    try:
        array = np.array(value)
    except (TypeError, ValueError):
        array = np.array(None)
    if array.dtype.kind not in "biuf" or not array.size or np.isnan(array).any():
        raise ValueError(f"{name} must be {what}, not {value!r:.60}")
    return array


def _values(states: object, start: State) -> State:
    """The values, in the type of `x0` if that holds them all."""
    listed = list(islice(states, MOST_VALUES + 1)) if isinstance(states, Iterable) else None
    values = _real("states", listed or states, "the values that an entry can take, such as (-1, 1) or range(3)")
    if values.ndim != 1 or len(np.unique(values)) < 2 or not np.isfinite(values).all():
        raise ValueError(f"states must list two or more values of one entry, such as range(3), not {states!r:.60}")
    if len(values) > MOST_VALUES:
        raise ValueError(f"states lists more than {MOST_VALUES:,} values, which is the limit: test a smaller range")
    own = values.astype(start.dtype)
    return np.unique(own if start.dtype.kind == "f" or (own == values).all() else values)


def _among(values: State, start: State) -> State:
    start = snapped(start, values)
    if not (known := np.isin(start, values)).all():
        raise ValueError(f"x0 must be a valid state, but it holds {start[~known].flat[0]}, which is not in states=")
    return start


def _bounds(bounds: Any, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    try:
        low, high = (None, None) if bounds is None else bounds
    except (TypeError, ValueError):
        raise ValueError(f"bounds must be (lower, upper), not {bounds!r:.60}") from None
    lower = _per_entry("bounds", -np.inf if low is None else low, shape)
    upper = _per_entry("bounds", np.inf if high is None else high, shape)
    if (lower > upper).any():
        raise ValueError(f"bounds must be (lower, upper), but a lower one is above its upper one in {bounds!r:.60}")
    return lower, upper


def _periods(period: object, shape: tuple[int, ...]) -> Floats:
    if isinstance(period, Mapping):
        table = np.zeros(shape or 1)
        try:
            for index, value in period.items():
                table[index] = value
        except (IndexError, TypeError, ValueError):
            raise ValueError(f"period must map indices of x0 to numbers, not {period!r:.60}") from None
        period = table.reshape(shape)
    periods = _per_entry("period", 0 if period is None else period, shape)
    if not np.isfinite(periods).all() or (periods < 0).any() or (period is not None and not periods.any()):
        raise ValueError(f"period must be positive, or 0 for some entries that are no angles, not {period!r:.60}")
    return periods


def _per_entry(name: str, value: object, shape: tuple[int, ...]) -> Floats:
    array = _real(name, value, "made of numbers, or of arrays that broadcast to x0")
    try:
        return np.broadcast_to(array, shape).astype(float).ravel()
    except ValueError:
        raise ValueError(f"{name} has shape {array.shape}, which does not broadcast to x0's {shape}") from None
