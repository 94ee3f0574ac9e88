"""The kernel under test and its target, with every call budgeted and every answer validated."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._execution.calls import CodeError, call
from .._sampling import Wrong, snapped
from .space import Space, State

_STEP, _LOG_PROB, _DRAW = "step(x, rng)", "log_prob(x)", "draw(rng)"


@dataclass(frozen=True)
class Model:
    """The user's functions on our flat states. The target is their density to the power `beta`."""

    space: Space
    kernel: Callable[[Any, np.random.Generator], Any]
    density: Callable[[Any], Any]
    sampler: Callable[[np.random.Generator], Any] | None = None
    beta: float = 1.0

    def step(self, x: State, rng: np.random.Generator) -> State:
        """The next state: `x` itself if nothing changed."""
        y = self._state(_STEP, call(_STEP, self.kernel, self.space.given(x), rng))
        changed = y != x
        if not np.count_nonzero(changed):
            return x
        if fault := self._fault(y, changed):
            raise Wrong(f"step went from {self.space.text(x)} to {self.space.text(y)}, {fault}")
        return self.space.wrapped(y.astype(x.dtype))

    def draw(self, rng: np.random.Generator) -> tuple[State, float]:
        """One of the user's exact samples, and its log density."""
        assert self.sampler is not None
        x = self._state(_DRAW, call(_DRAW, self.sampler, rng))
        if fault := self._fault(x, slice(None)):
            raise CodeError(f"{_DRAW} returned {self.space.text(x)}, {fault}")
        x = self.space.wrapped(x.astype(self.space.x0.dtype))
        if not math.isfinite(log_prob := self.log_prob(x)):
            raise CodeError(f"{_DRAW} returned {self.space.text(x)}, where log_prob is {log_prob}")
        return x, log_prob

    def log_prob(self, x: State) -> float:
        """The log density, as the user's function gives it."""
        value = call(_LOG_PROB, self.density, self.space.given(x))
        if not isinstance(value, float):
            array = np.asarray(value)
            if array.size != 1 or array.dtype.kind not in "iuf":
                raise CodeError(f"{_LOG_PROB} must return one real number for the whole state, not {value!r:.60}")
            value = array.item()
        return self.beta * float(value)

    def weight(self, x: State) -> float:
        """The log density of a state of our own making, which may be where the formula has no value."""
        try:
            value = self.log_prob(x) if self.space.holds(x) else -math.inf
        except CodeError as error:
            if not isinstance(error.__cause__, ValueError | ArithmeticError):
                raise
            return -math.inf
        return value if math.isfinite(value) else -math.inf

    def arrival(self, x: State, y: State) -> float:
        """The log density where a step went."""
        if not math.isfinite(value := self.log_prob(y)):
            raise Wrong(
                f"step made {self.space.change(x, y)}, starting at {self.space.text(x)}, "
                f"and log_prob is {value} there: such a move must be rejected"
            )
        return value

    def start(self) -> tuple[State, float]:
        """x0 and its log density."""
        x = self.space.wrapped(self.space.x0)
        if not math.isfinite(value := self.log_prob(x)):
            raise CodeError(f"log_prob(x0) is {value}: x0 must be a state that the chain can be in")
        return x, value

    def _state(self, what: str, value: object) -> State:
        if value is None:
            raise CodeError(f"{what} returned None: it must return the state, also when it updates x in place")
        try:
            array = np.asarray(value)
        except (TypeError, ValueError):
            array = np.array(None)
        if array.dtype.kind not in "biuf":
            raise CodeError(f"{what} must return the state alone, as real numbers like x0, not {value!r:.60}")
        if array.shape != self.space.shape and not array.size == self.space.size == 1:
            raise CodeError(f"{what} returned shape {array.shape}, but a state has the shape of x0, {self.space.shape}")
        return array.ravel() if self.space.values is None else snapped(array.ravel(), self.space.values)

    def _fault(self, x: State, new: Any) -> str:
        """What makes `x` no state. Only the entries `new` are in doubt."""
        if self.space.values is not None:
            unknown = set(x[new].tolist()) - self.space.allowed
            return f"and {min(unknown)} is not one of states=" if unknown else ""
        if not np.isfinite(x).all():
            return "which holds NaN or infinity"
        return "" if self.space.holds(x) else "which is outside bounds="
