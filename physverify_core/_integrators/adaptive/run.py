"""One finished run, and the true error of each of its steps."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._order import FEW_OPERATIONS
from ..problems import Array, Problem

# An estimate is no bound. In units of the tolerance, the usual error of a correct code's step stays below this,
LOOSE = 30.0
# and that of a single step, on which the estimate happens to vanish, below this.
WILD = 1000.0
# An estimate needs about this many steps on our smooth problems before it is accurate.
SETTLED_STEPS = 16
# What is usual holds for this share of a run.
USUAL = 0.75
# A call this share of a step beyond a node may be a difference for df/dt.
_NUDGE = 1e-3


@dataclass(frozen=True, eq=False)
class Run:
    """The accepted times and states. `calls` has the distinct times of the calls of rhs, unless JAX traced it."""

    problem: Problem
    rtol: float
    atol: float
    eps: float
    t: Array
    y: Array
    calls: Array | None
    returned: Any

    def __str__(self) -> str:
        return f"rtol = {self.rtol:.2g} and atol = {self.atol:.2g}"

    @cached_property
    def h(self) -> Array:
        return np.diff(self.t)

    @cached_property
    def defects(self) -> Array:
        """How far each step ends from the true solution through its own start."""
        return self.y[:, 1:] - self.problem.flow(self.t[:-1], self.y[:, :-1], self.t[1:])

    @cached_property
    def relative_errors(self) -> Array:
        """Each step's true error as a share of the state. None is below round-off, so all have a logarithm."""
        shares: Array = np.linalg.norm(self.defects, axis=0) / np.linalg.norm(self.sizes, axis=0)
        return np.maximum(shares, self.eps / 4)

    @cached_property
    def sizes(self) -> Array:
        sizes: Array = np.maximum(np.abs(self.y[:, :-1]), np.abs(self.y[:, 1:]))
        return sizes

    @cached_property
    def allowed(self) -> Array:
        """The tolerance of each component on each step."""
        return self.atol + (self.rtol + FEW_OPERATIONS * self.eps) * self.sizes

    @cached_property
    def errors(self) -> Array:
        """Each step's true error, in units of the tolerance."""
        errors: Array = np.nan_to_num(np.abs(self.defects) / self.allowed, nan=np.inf).max(axis=0)
        return errors

    @property
    def usual_error(self) -> float:
        """The error that is exceeded during a quarter of the run. Careless steps are long, so they are few."""
        ranked = np.argsort(self.errors)
        return float(self.errors[ranked[np.searchsorted(np.cumsum(self.h[ranked]), USUAL * self.h.sum())]])

    def mean(self, values: Array) -> float:
        """The geometric mean over time of a value of each step."""
        return float(np.exp(np.average(np.log(values), weights=self.h)))

    def step_at(self, times: Any) -> NDArray[np.intp]:
        steps: NDArray[np.intp] = np.clip(np.searchsorted(self.t, times) - 1, 0, len(self.h) - 1)
        return steps

    def local_solution(self, step: Any, times: Any) -> Array:
        """The true solution through the start of a step."""
        return self.problem.flow(self.t[step], self.y[:, step], times)

    def name_of(self, step: int) -> str:
        which = "the first step" if step == 0 else "the last step" if step == len(self.h) - 1 else "one step"
        return f"{which} (t = {self.t[step]:.6g} to {self.t[step + 1]:.6g})"

    @cached_property
    def retried(self) -> NDArray[np.bool_] | None:
        """The steps among whose calls of rhs is one beyond their end: a longer attempt was thrown away."""
        if self.calls is None:
            return None
        ends = self.t[1:] + _NUDGE * self.h + FEW_OPERATIONS * self.eps * np.abs(self.t[1:])
        by_time = np.argsort(self.calls)
        last_calls = np.maximum.accumulate(by_time)[np.searchsorted(self.calls[by_time], ends) - 1]
        own = np.split(self.calls, last_calls + 1)
        return np.array([(calls > end).any() for calls, end in zip(own, ends, strict=False)])
