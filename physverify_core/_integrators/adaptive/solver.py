"""The solver under test: calling it, reading what it returns, and the runs that several checks share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from ..._execution.calls import CodeError, as_numbers, call
from ..._order import EPS, FEW_OPERATIONS
from .. import problems
from ..driver import precision, remedy, stream
from ..parts import Fault
from ..problems import Array, Problem
from ..watched import Overworked, Watched
from .run import Run

LOOSEST = 1e-3
# Tighter tolerances are refused or raised by many codes. SciPy's limit is 100 times the round-off.
_TIGHTEST_UNITS = {True: 400, False: 8}  # by whether the code runs in double precision
# A run that needs rhs at more times than this is stopped.
_MOST_TIMES = 60_000
# The sweep of tolerances ends with the first run of this many steps.
_ENOUGH_STEPS = 150
# Fewer levels show nothing, and every solver should reach their tolerances.
_FEWEST_LEVELS = 3
# Many loops stop once they are this close to the end.
_END_SLACK = 1e-9
_USAGE = "solve(rhs, t_span, y0, rtol=..., atol=...), as SciPy's solve_ivp is"
_WRAP = "as in `return types.SimpleNamespace(t=times, y=states)`"


class GaveUp(Fault):
    """The solver says that it failed, or it was stopped because it makes no headway."""


class TooManySteps(GaveUp):
    """We stopped it."""


@dataclass
class Solver:
    """The code and the claim."""

    solve: Callable[..., Any]
    p: float | None
    interpolates: bool
    seed: int
    slow: bool
    eps: float = 0.0  # until the first run
    # One rhs for each problem, so that a code that compiles it does so once.
    _rhs: dict[Problem, Watched] = field(default_factory=dict)
    _problems: dict[tuple[int, bool], Problem] = field(default_factory=dict)
    _runs: dict[tuple[int, Problem], Run | GaveUp | CodeError] = field(default_factory=dict)
    _dense: dict[Run, Run] = field(default_factory=dict)
    bursts: tuple[Run, Array] | None = None

    def rng(self, purpose: str) -> np.random.Generator:
        return stream(self.seed, purpose)

    def run(self, problem: Problem, rtol: float, atol: float, most_times: float = _MOST_TIMES, **more: Any) -> Run:
        """A run from the start of the span to its end, or else a `Fault`."""
        rhs = self._rhs.setdefault(problem, Watched(problem))
        rhs.reset(most_times)
        where = f"t_span = ({problem.span[0]:g}, {problem.span[1]:g}), rtol = {rtol:.2g} and atol = {atol:.2g}"
        try:
            found = call("solve", self.solve, rhs, problem.span, problem.y0.copy(), rtol=rtol, atol=atol, **more)
        except Overworked:
            raise _stopped(rhs, where) from None
        except CodeError as error:
            if rhs.overworked:  # compiled code has wrapped our exception
                raise _stopped(rhs, where) from None
            advice = "" if self.eps else "\n" + remedy(self.solve, error.__cause__, _USAGE, takes_dt=False)
            given = "".join(f", and {key}=" for key in more)
            raise CodeError(f"{error} (called with {where}{given}){advice}") from error.__cause__
        if not _part(found, "success", True):
            raise GaveUp(f"the solver gives up for {where}: {_part(found, 'message', 'success is False')!s:.200}")
        t, y = _nodes(found, len(problem.y0))
        self.eps = self.eps or precision(y)
        _require_whole_span(problem, t, y, self.eps, where)
        kept = np.append(np.diff(t) > 0, True)  # a time may be listed twice
        calls = np.array(list(rhs.times)) if rhs.times and not rhs.traced else None
        return Run(problem, rtol, atol, self.eps, t[kept], y[:, kept], calls, found)

    @property
    def tightest(self) -> float:
        self.level(0)
        return _TIGHTEST_UNITS[self.eps == EPS] * self.eps

    def tolerance(self, level: int) -> float:
        """Falls so that each level takes about twice the steps of the one before."""
        ratio = float(np.clip(2 ** (self.p or 5), 4, 64 if self.eps == EPS else 6))
        return float(f"{LOOSEST / ratio**level:.0e}")

    def smooth(self, attempt: int = 0, driven: bool = True) -> Problem:
        """One of our smooth problems. The first serves every check; the others give second opinions."""
        drawn = problems.sheared(stream(self.seed, "sweep", attempt), driven=driven)
        return self._problems.setdefault((attempt, driven), drawn)

    def level(self, level: int, problem: Problem | None = None) -> Run:
        """The run on a smooth problem, at one tolerance."""
        problem = problem or self.smooth()
        if (level, problem) not in self._runs:
            tolerance = self.tolerance(level)
            try:
                self._runs[level, problem] = self.run(problem, tolerance, tolerance)
            except (GaveUp, CodeError) as error:
                self._runs[level, problem] = error
        found = self._runs[level, problem]
        if isinstance(found, Exception):
            raise found
        return found

    def tightened(self, problem: Problem, most_steps: int) -> Iterator[Run]:
        """The runs up to the first of `most_steps`, or as far as the solver will go: it may limit its work."""
        for level in count():
            if self.tolerance(level) < self.tightest:
                return
            try:
                run = self.level(level, problem)
            except (GaveUp, CodeError):
                if level < _FEWEST_LEVELS:
                    raise
                return
            yield run
            if len(run.h) >= most_steps and level + 1 >= _FEWEST_LEVELS:
                return

    def sweep(self) -> list[Run]:
        """The first smooth problem, at ever tighter tolerances."""
        return list(self.tightened(self.smooth(), _ENOUGH_STEPS * (8 if self.slow else 1)))

    def dense(self, plain: Run) -> Run:
        """The same run with its interpolant."""
        if plain not in self._dense:
            self._dense[plain] = self.run(plain.problem, plain.rtol, plain.atol, dense_output=True)
        return self._dense[plain]


def _stopped(rhs: Watched, where: str) -> TooManySteps:
    how = "no longer advances" if rhs.stuck else f"has called rhs at {len(rhs.times) - 1:,} times"
    return TooManySteps(f"for {where}, the solver {how}, and is at t = {[*rhs.times][-1]:.6g}")


def _part(found: Any, name: str, default: Any) -> Any:
    return found.get(name, default) if isinstance(found, Mapping) else getattr(found, name, default)


def required(found: Any, name: str, advice: str) -> Any:
    """One part of what the solver returned."""
    if (value := _part(found, name, None)) is None:
        raise CodeError(f"solve returned a {type(found).__name__} with no .{name}: {advice}")
    return value


def _nodes(found: Any, size: int) -> tuple[Array, Array]:
    advice = f"return the accepted times and states, {_WRAP}"
    t, y = (np.real(as_numbers(f"solve, as .{name},", required(found, name, advice))) for name in "ty")
    if t.ndim != 1 or y.shape != (size, t.size):
        remark = ": transpose it" if y.shape == (t.size, size) else ""
        raise CodeError(
            f"solve returned .t of shape {t.shape} and .y of shape {y.shape}, for {size} components. "
            f".y needs a row for each component and a column for each time{remark}"
        )
    return t.astype(float), y.astype(float)


def _require_whole_span(problem: Problem, t: Array, y: Array, eps: float, where: str) -> None:
    start, end = problem.span
    slack = max(_END_SLACK, FEW_OPERATIONS * eps * max(abs(start), abs(end)))
    if not (np.isfinite(t).all() and np.isfinite(y).all()):
        raise Fault(f"for {where}, the result holds NaN or infinity, and the solver does not say that it failed")
    if abs(t[0] - start) > slack:
        raise Fault(f"for {where}, the first time is {t[0]:.10g}: .t must begin with t_span[0]")
    if t[-1] > end + slack:
        raise Fault(f"for {where}, the run ends at t = {t[-1]:.10g}: shorten the last step to end at t_span[1]")
    if t[-1] < end - slack:
        raise Fault(f"for {where}, the run stops at t = {t[-1]:.10g}, and the solver does not say that it failed")
    if (backwards := np.diff(t) < -slack).any():
        raise Fault(f"for {where}, .t goes back after {t[np.argmax(backwards)]:.6g}: keep only the accepted steps")
    if not np.allclose(y[:, 0], problem.y0, rtol=FEW_OPERATIONS * eps, atol=0):
        alias = " Every column is the same: store copies of the state." * bool((y == y[:, :1]).all())
        raise Fault(f"for {where}, the first state is not y0.{alias or ' Is y0 overwritten after it is stored?'}")
