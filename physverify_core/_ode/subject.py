"""Everything that the checks of one integrator share, each part worked out on first use."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, partial, wraps
from typing import Any, TypeVar

import numpy as np

from .._execution.calls import CodeError, Inconclusive
from .._order import EPS, Precision, round_off
from .bounds import Bounds
from .constraint import projected
from .layout import Layout, Vector
from .pilot import Pilot, run_pilot
from .rates import directions, response
from .system import Code, Equations, is_period
from .trusted import states_at
from .view import Quantity, View

T = TypeVar("T")

_SYMMETRIC = 1e-9  # the share to which the pilot run keeps a symmetry
# A projection moves a state that was nudged by 1% by a share between these. Less is a step, and more a wrapped angle.
_LEAST_PROJECTION, _MOST_PROJECTION = 1e-4, 0.05
_INSTANT = 1e-6  # of the fastest time scale: a run in which the equations move far less than a projection does
_STILL = 1e-2  # of the jump beside the run: what the error of our own state on it may cause
_DRIFT = 1e-2  # the pilot run, at its tolerance, stays far closer than this to a constraint that rhs keeps


class Projection(Enum):
    """What a code does at once to a state that lies a little off its run, where no constraint is stated."""

    NONE = auto()
    GENTLE = auto()  # it moves the state about as far back, as in normalising
    ABRUPT = auto()  # it jumps much further, or raises, as SHAKE does when it mends a bond within one short step


@dataclass
class Subject:
    """The code, its equations and the user's claim."""

    code: Code
    f: Equations
    layout: Layout
    view: View
    y0: Vector
    t_end: float
    p: float
    bounds: Bounds
    seed: int
    slow: bool
    constraint: Quantity | None = None
    given_scale: Vector | None = None
    levels: list[int] | None = None
    horizon: float | None = None
    memo: dict[object, Any] = field(default_factory=dict)

    def rng(self, *purpose: int) -> np.random.Generator:
        """A stream for each purpose, so that a verdict does not depend on which checks ran before it."""
        return np.random.default_rng([self.seed, *purpose])

    @cached_property
    def pilot(self) -> Pilot:
        pilot = run_pilot(self.f, self.y0, self.t_end, self.given_scale)
        pilot.scale = self.view.periods.capped(pilot.scale)
        pilot.visited[1:] = [(t, self._as_stated(t, y, pilot.scale)) for t, y in pilot.visited[1:]]
        return pilot

    def _as_stated(self, t: float, y: Vector, scale: Vector) -> Vector:
        """A state of the pilot run, within its periods and on its constraint."""
        y = self.view.periods.reduced(y)
        if self.constraint is None:
            return y
        on_it = projected(self.constraint, y, scale)
        if on_it is None or (np.abs(on_it - y) > _DRIFT * scale).any():
            raise Inconclusive(
                f"rhs itself leaves the constraint, or that has no gradient: at t = {t:.4g} on an accurate solution it "
                f"is {self.constraint.layout.show(self.constraint(y))}. rhs must hold the forces that keep it"
            )
        return on_it

    @cached_property
    def scale(self) -> Vector:
        return self.layout.paired(self.pilot.scale)

    @cached_property
    def compared_scale(self) -> Vector:
        """The size of what is compared: of the state, or how much the observed quantity changes with that."""
        observe = self.view.observe
        if observe is None:
            return self.scale
        states = [y for _, y in self.pilot.visited[:: len(self.pilot.visited) // 4 + 1]]
        sizes = np.nanmax(
            [np.abs(value := observe(y)) + response(observe, y, value, self.scale) for y in states], axis=0
        )
        sizes = observe.layout.paired(sizes)
        return np.where(sizes > 0, sizes, sizes.max())

    def as_compared(self, sizes: Vector) -> Vector:
        """Sizes in the state's rows, such as rates or errors, as sizes of what is compared."""
        return sizes if self.view.observe is None else self.compared_scale * (sizes / self.scale).max()

    @property
    def fewest_steps(self) -> int:
        """Enough for a multistep method of this order to get past its start."""
        return min(max(2 ** math.ceil(self.p).bit_length(), 4), 16)

    def speed(self, t: float, y: Vector) -> tuple[Vector, Vector, float]:
        """The rate of change at a state, the most that it could be nearby, and the rate at which that moves."""
        value = self.f(t, y)
        most = np.abs(value) + response(partial(self.f, t), y, value, self.scale)
        return value, most, max(float((most / self.scale).max()), 1 / self.t_end)

    @cached_property
    def precision(self) -> Precision:
        """What the code's output shows: single precision may come back dressed as double, or through a text file."""
        found, rate = Precision(), self.speed(0.0, self.y0)[2]
        for share in (0.1, 0.07, 0.04):  # one number alone may end in zeros
            end = self.code.solve(self.y0, share / np.pi / rate, self.fewest_steps)
            if found.see(end[end != self.y0]).is_double:
                break
        return found

    @cached_property
    def arithmetic(self) -> float:
        """The relative round-off of the code's own arithmetic."""
        return max(self.precision.eps, self.code.eps, self.layout.eps, self.f.eps)

    @cached_property
    def eps(self) -> float:
        """The relative round-off of what it returns."""
        return max(self.arithmetic, float((self.precision.rounding(self.scale) / self.scale).max()))

    @property
    def round_off(self) -> float:
        """The share of the solution below which an error is round-off."""
        return max(round_off(1.0, self.arithmetic), self.eps)

    def tidy(self, y: Vector) -> Vector:
        """A made-up state with the symmetry that the whole run keeps: codes for such matrices rely on it."""
        if not self._hermitian:
            return y
        matrix = self.layout.unpack(y)
        return self.layout.pack((matrix + matrix.conj().T) / 2)

    def representable(self, y: Vector) -> Vector:
        """The state as the code will see it."""
        return y if self.arithmetic == EPS else y.astype(np.float32).astype(float)

    @cached_property
    def _hermitian(self) -> bool:
        shape = self.layout.shape
        if shape != shape[:1] * 2 or math.prod(shape) == 1:
            return False
        matrices = [self.layout.unpack(y) for _, y in self.pilot.visited]
        return all(np.abs(m - m.conj().T).max() <= _SYMMETRIC * np.abs(m).max() for m in matrices)

    @property
    def constrained(self) -> bool:
        """Whether only some states are valid, so that neither forcing nor a made-up start may be used freely."""
        return self.bounds.only_trajectory or self.constraint is not None or self.projection != Projection.NONE

    @property
    def can_be_forced(self) -> bool:
        return self.code.has_source and self.view.observe is None and not self.constrained

    @cached_property
    def projection(self) -> Projection:
        """A code that projects jumps on both sides of its run, and not on it."""
        if self.bounds.only_trajectory or self.constraint is not None:
            return Projection.NONE
        t, y = self.pilot.visited[len(self.pilot.visited) // 2]
        nudge, jumps = 1e-2 * self.tidy(directions(len(y))[0] * y + 0.3 * directions(len(y))[1] * y), []
        for start in (y + nudge, y - nudge):
            jumps.append(self._jump(start))
            if jumps[-1] <= _LEAST_PROJECTION:
                return Projection.NONE
        if max(jumps) < _MOST_PROJECTION:
            return Projection.GENTLE
        exact = t and states_at(self.f, self.y0, [t], self.scale, self.pilot.stiff, self.f.tolerances[1])
        on_the_run = exact and self._jump(exact[0]) < _STILL * min(*jumps, 1.0)
        return Projection.ABRUPT if on_the_run else Projection.NONE

    def _jump(self, y: Vector) -> float:
        """How far the code moves a state at once: infinitely if it refuses it, and not at all if rhs does."""
        y = self.representable(y)
        value, _, rate = self.speed(0.0, y)
        if not (self.bounds.hold(y) and np.isfinite(value).all()):
            return 0.0
        try:
            end = self.code.solve(y, _INSTANT / rate, self.fewest_steps)
        except CodeError:
            return math.inf
        far = np.where(np.abs(end - y) > _MOST_PROJECTION * self.scale, end - y, 0.0)
        if far.any() and np.isfinite(end).all() and is_period(self.f, 0.0, y, far):  # a wrap, which is no projection
            end = end - far
        return float(np.nan_to_num(np.abs(self.view.gap(end, y)) / self.compared_scale, nan=math.inf).max())

    def admissible(self, y: Vector) -> Vector | None:
        """A state near this made-up one that the code is meant for, if there is one."""
        y = self.tidy(self.bounds.fold(y))
        if self.constraint is not None:
            on_it = projected(self.constraint, y, self.scale)
            return on_it if on_it is not None and self.bounds.hold(on_it) else None
        if self.projection != Projection.GENTLE:
            return y if self.projection == Projection.NONE else None
        return self.normalised(y) if np.isfinite(self.f(0.0, y)).all() else None

    def normalised(self, y: Vector) -> Vector:
        """The state, after what a code that projects gently does to it at once."""
        if self.projection != Projection.GENTLE:
            return y
        return self.code.solve(self.representable(y), _INSTANT / self.speed(0.0, y)[2], self.fewest_steps)


def shared(work: Callable[[Subject], T]) -> Callable[[Subject], T]:
    """Do `work` once for a subject, however many checks ask."""

    @wraps(work)
    def once(subject: Subject) -> T:
        if work not in subject.memo:
            subject.memo[work] = work(subject)
        done: T = subject.memo[work]
        return done

    return once
