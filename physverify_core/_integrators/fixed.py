"""Drivers that take a fixed step `dt`."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._execution.calls import CodeError, as_numbers, call
from .._order import FEW_OPERATIONS, Ladder, Sample, refine
from .._results import Result, Verdict, cause, explained, note
from . import problems
from .driver import DEPTH, by_majority, precision, remedy, stream
from .parts import Fault, Part
from .problems import SIZE, STIFFNESS, Array, Problem, Span
from .watched import Overworked, Watched

_USAGE = "solve(rhs, t_span, y0, dt), by position, and returns the state at t_span[1]"
# The share of a step that is left over at the end, where dt is not to divide the span.
_REMAINDER = 0.37
# Above this order, doubling the steps reaches round-off before it shows two orders.
_DOUBLED_UP_TO = 4
# An error below this share of the state may be the tolerance of an iteration inside the code.
_ITERATION = 1e-7
# No step of a fixed-step method needs rhs at more times than this; a run that does will never end.
_MOST_TIMES_A_STEP = 2_000
# Spans and steps. The first is exact in binary; rounding makes int(), ceil(), // or a summed clock miscount the others.
_TIMED = (
    ((0.0, 2.0), 0.125),
    ((0.0, 1.0), 0.1),
    ((0.0, 1.4), 0.1),
    ((0.0, 2.1), 0.15),
    ((0.0, 2.0), 0.1),
    ((0.0, 1.0), 0.03),
    ((0.0, 1.0), 0.07),
    ((1.0, 2.2), 0.1),
    ((-3.0, -1.5), 0.11),
    ((-1.0, 0.0), 0.07),
)
# A run is on time if it is off by less than this share of a step.
_ON_TIME = 0.01
# On the stiff problem: step counts, and the errors that they may leave. A first-order method leaves a tenth.
_STIFF_LIMITS = {32: 0.3, 256: 0.03}
# A stiff error below this need not fall further: a Jacobian by differences leaves as much.
_STIFF_FLOOR = 1e-4


@dataclass
class Stepper:
    """The code under test, and the claim."""

    solve: Callable[..., Any]
    p: float
    seed: int
    slow: bool
    has_run: bool = False

    def end(self, problem: Problem, dt: float) -> Array:
        """The code's final state."""
        rhs, where = Watched(problem), f"t_span = {problem.span} and dt = {dt:.6g}"
        rhs.reset(_MOST_TIMES_A_STEP * problem.duration / dt)
        try:
            found = call("solve", self.solve, rhs, problem.span, problem.y0.copy(), dt)
            end = as_numbers("solve", found, problem.y0.shape)
        except Overworked:
            raise Fault(f"the run does not end for {where}: rhs was last called at t = {[*rhs.times][-1]:g}") from None
        except CodeError as error:
            advice = "" if self.has_run else "\n" + remedy(self.solve, error.__cause__, _USAGE, takes_dt=True)
            raise CodeError(f"{error} (called with {where}){advice}") from error.__cause__
        self.has_run = True
        return np.real(end).astype(float)

    @cached_property
    def eps(self) -> float:
        return precision(self.end(problems.sheared(stream(self.seed, "precision"), (0.0, 1.0)), 1 / 16))


def parts(stepper: Stepper, stiff: bool) -> list[Part]:
    """Each order study adds one ingredient to the one before, so the first to fail tells what is wrong."""
    order = partial(check_order, stepper)
    linear = "It falls short on a linear system with constant coefficients: look at the weights and the start-up."
    nonlinear = "The order holds on a linear system, so a condition that only nonlinear ones need is broken."
    driven = "The order holds where rhs does not depend on t: look at the times at which the stages call rhs."
    uneven = "The order holds where dt divides the span: look at the last, shorter step, and at its weights."
    return [
        Part("span", "start and end", partial(check_span, stepper), basic=True),
        Part("order", "linear", partial(order, linear, nonlinear=False, driven=False), basic=True),
        Part("order", "nonlinear", partial(order, nonlinear, driven=False), basic=True),
        Part("order", "time-dependent", partial(order, driven, span=(1.5, 5.5)), basic=True),
        Part("order", "uneven last step", partial(order, uneven, remainder=_REMAINDER, span=(1.5, 5.5))),
        *[Part("stiff", "", partial(check_stiff, stepper))] * stiff,
    ]


def check_span(stepper: Stepper) -> Result:
    """Every consistent method follows y' = 1 exactly, and y' = t to within a step: so they time the run."""
    _ = stepper.eps  # the first run, which shows a code that cannot be called
    for span, dt in _TIMED:
        elapsed, mean_time = _timed(stepper, span, dt)
        duration, where = span[1] - span[0], f"for t_span = {span} and dt = {dt}"
        late = (elapsed - duration) / dt
        if not abs(late) < _ON_TIME:
            message = f"{where}, y' = 1 advances by {elapsed:.6g} instead of {duration:.6g}"
            return explained(Result(Verdict.FAIL, message=message), cause(_why_late(stepper, span, dt, late)))
        if not abs(mean_time - sum(span) / 2) < duration / 4:
            message = f"{where}, rhs is called at times around {mean_time:.3g} instead of {sum(span) / 2:.3g}"
            from_zero = span[0] and abs(mean_time - duration / 2) < 2 * dt
            return explained(Result(Verdict.FAIL, message=message), cause("The clock starts at 0." * bool(from_zero)))
    return Result(Verdict.PASS, message=f"{len(_TIMED)} runs start and end on time, whether or not dt divides the span")


def _timed(stepper: Stepper, span: Span, dt: float) -> tuple[float, float]:
    """How long the run lasted, and the mean of the times at which it called rhs."""
    problem = problems.with_clocks(problems.uniform(span))
    elapsed, summed = (stepper.end(problem, dt) - problem.y0)[-2:]
    return float(elapsed), float(summed / elapsed)


def _why_late(stepper: Stepper, span: Span, dt: float, late: float) -> str:
    steps = (span[1] - span[0]) / dt
    divides = abs(steps - round(steps)) < _ON_TIME
    if not math.isfinite(late):
        return ""
    if (span, dt) == _TIMED[0]:
        finer = (_timed(stepper, span, dt / 2)[0] - (span[1] - span[0])) / (dt / 2)
        if abs(finer - 2 * late) < _ON_TIME:
            return f"So it does at half the step: the weights of a step add up to {1 + late / steps:.6g}, not 1."
        if abs(finer - late) < _ON_TIME and abs(late - round(late)) > _ON_TIME:
            return f"It is off by {late:.2g} of a step at half the step too: look at the first step, and its history."
        return f"It takes {steps + late:.0f} steps instead of {steps:.0f}." * (abs(finer - late) < _ON_TIME)
    if abs(steps + late - round(steps + late)) > _ON_TIME:
        return "It is on time where dt divides the span: look at the last, shorter step." * (not divides)
    if divides:
        return f"It takes {steps + late:.0f} steps instead of {steps:.0f}, as when rounding changes their count."
    return f"It takes {steps + late:.0f} whole steps where {steps:.2f} fit: shorten the last one to end at t_span[1]."


def check_order(stepper: Stepper, if_short: str, remainder: float = 0.0, **kind: Any) -> Result:
    """The order on problems of one kind. `if_short` is what a failure means, given that the earlier kinds passed."""
    drawn = (problems.sheared(stream(stepper.seed, "order", attempt), **kind) for attempt in range(4))
    ladder, result = by_majority((_study(stepper, problem, remainder) for problem in drawn), passes=1 + stepper.slow)
    errors = [sample.error for sample in ladder.samples]
    if errors[0] == errors[-1] > FEW_OPERATIONS * stepper.eps:
        reason = "the result is the very same for every dt, so it has no order in dt"
        advice = note("A code that chooses its own steps is checked by verify_adaptive.")
        return ladder.evidence_for(Verdict.FAIL, reason, advice)
    return explained(result, cause(if_short) if result.verdict == Verdict.FAIL else None)


def _study(stepper: Stepper, problem: Problem, remainder: float) -> Ladder:
    exact = problem.exact(problem.span[1])

    def measure(n: int) -> Sample:
        dt = problem.duration / (n + remainder)
        signed = (stepper.end(problem, dt) - exact) / SIZE
        return Sample(dt, float(np.linalg.norm(signed)), 1.0, stepper.eps, signed=signed, leeway=_ITERATION)

    ratio, cheap = (2.0, 512) if stepper.p <= _DOUBLED_UP_TO else (math.sqrt(2), 128)
    levels = [n for k in range(20) if (n := 2 * round(8 * ratio**k)) <= 16 * cheap]
    cheap *= 4 if stepper.slow else 1
    return refine(measure, levels, stepper.p, cheap=lambda n: n <= cheap, depth=DEPTH, coarser=(12, 8, 6, 4))


def check_stiff(stepper: Stepper) -> Result:
    """Start on the slow solution, which a method need not be L-stable to follow, and take long steps."""
    problem, errors = problems.stiff(stream(stepper.seed, "stiff"), transient=0.0), list[float]()
    for n, limit in _STIFF_LIMITS.items():
        dt = problem.duration / n
        steps = f"at steps of {dt * STIFFNESS:.0f} times the fastest time scale"
        try:
            errors.append(float(np.abs(stepper.end(problem, dt) - problem.exact(problem.span[1])).max()) / SIZE)
        except CodeError as error:
            return _not_stiff(f"{steps}, {error}")
        if not errors[-1] < limit:
            outcome = f"the error is {errors[-1]:.1e} of the state" if errors[-1] < 1 else "the run blows up"
            return _not_stiff(f"{steps}, {outcome}")
    if errors[-1] > max(errors[0] / 2, _STIFF_FLOOR):
        return _not_stiff(f"{steps}, the error is {errors[-1]:.1e}, and it is {errors[0]:.1e} at far longer ones")
    return Result(Verdict.PASS, message=f"{steps} and more, the run follows the slow solution, to {errors[-1]:.0e}")


def _not_stiff(message: str) -> Result:
    advice = "A stiff step is implicit, and solved by Newton's method with a Jacobian that is right and up to date."
    return explained(Result(Verdict.FAIL, message=message), note(advice))
