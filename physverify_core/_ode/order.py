"""The order study of one problem, and whether a shortfall is the code's fault."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from .._execution.budget import checkpoint
from .._order import DEPTH, EPS, FEWEST_LEVELS, Ladder, Sample, Trend, orders, refine, tolerance
from .._results import Verdict
from .problems import Problem
from .trusted import RK4_ORDER

HIGH_ORDER = RK4_ORDER  # above it, doubling reaches round-off before it shows two orders, and RK4 is no control
LOW_ORDER = 2  # up to it, the truncation error stays large enough to hide a fault for many levels
FOLLOWED = 1e-2  # a run with a smaller error, as a share of the solution, follows the true one
_CHEAP_STEPS = 256  # a millisecond of a small solver
_SLOW_FACTOR = 4
_FAR_BEHIND = 100.0  # times the trusted stepper's error: roughness, which holds back both, cannot explain that
_SMOOTH = 0.75  # of its order: a trusted stepper that keeps this much has met no kink
_LIVE = 0.1  # of the reference's stated accuracy: a smaller error may be the reference's own
_KEEPS_UP = 0.6  # orders on a rough problem scatter by about this much
_SAME_WORK = 0.4  # of the coarsest level's calls for each step: the start of a multistep method explains no such fall
_CONVERGES = 0.4  # the order at a jump is 1, and at a root 1/2


class Standing(Enum):
    """What a study says of the code."""

    HOLDS = auto()
    AT_FAULT = auto()  # short of the claim where a trusted stepper is not
    ACCURATE = auto()  # too accurate on this problem to show an order
    IGNORES_STEPS = auto()  # the same result for any n_steps, as an adaptive code gives
    ROUGH = auto()  # the problem holds back a trusted stepper too
    STIFF = auto()  # the steps never got short enough
    UNSETTLED = auto()


class Trial(NamedTuple):
    """A study, what it shows, and that of a trusted stepper if one was needed."""

    problem: Problem
    ladder: Ladder
    standing: Standing
    control: Ladder | None = None

    @property
    def keeps_up(self) -> bool:
        """On a rough problem, whether the code converges about as fast as the trusted stepper."""
        if self.standing != Standing.ROUGH or self.control is None:
            return False
        needed = max(_CONVERGES, min(_overall_order(self.control), self.ladder.p) - _KEEPS_UP)
        return self.ladder.share < FOLLOWED and _overall_order(self.ladder) > needed


def having(standing: Standing, trials: Iterable[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.standing == standing]


def study_order(
    problem: Problem, measure: Callable[[int], Sample], p: float, depth: float = DEPTH, last: int = 0
) -> Ladder:
    """Refine on the problem's levels, up to `last` if that is given."""
    subject = problem.subject
    levels, cheap = _levels(problem, p)
    if subject.levels is not None:
        last = last or levels[-1]
    # Refining a stiff problem further is of use only if that gets past its fastest time scale.
    last = last or cheap * (8 if problem.resolves(2 * cheap) else 1 if subject.pilot.stiff else 4)
    least = max(cheap, next((n for n in levels if problem.has_resolved(n)), 0))
    ladder = refine(measure, [n for n in levels if n <= last], p, cheap=lambda n: n <= cheap, depth=depth, least=least)
    checkpoint()
    return ladder


def _levels(problem: Problem, p: float) -> tuple[list[int], int]:
    """The counts of steps, and the last cheap one. Every share of the horizon must be a whole number of steps."""
    subject = problem.subject
    unit = 2 if len(problem.truth) == 1 else 8
    if subject.levels is not None:
        return sorted({unit * math.ceil(n / unit) for n in subject.levels}), subject.levels[-1] + unit
    first = max(8, round(subject.fewest_steps / min(problem.truth)))
    first *= 2 ** max(0, math.floor(math.log2(max(problem.effort, 1.0) / first * (2 if p > LOW_ORDER else 4))))
    # No probe sees a wrong dependence on time. At a low order it shows only in the limit, which takes six levels.
    hidden = p < LOW_ORDER + 1 and problem.source is None and subject.pilot.time_dependent
    per_doubling = 2 if p > HIGH_ORDER else 1
    cheap = max(_CHEAP_STEPS // per_doubling, (32 if hidden else 8) * first) * (_SLOW_FACTOR if subject.slow else 1)
    return sorted({unit * round(first * 2 ** (k / per_doubling) / unit) for k in range(40)}), cheap


def _overall_order(ladder: Ladder) -> float:
    return orders([ladder.samples[-5:][0], ladder.samples[-1]])[0]


def is_settled(ladder: Ladder) -> bool:
    """Whether a failure has lasted over three orders."""
    rates = ladder.orders[: max(ladder.judgement.judged, default=len(ladder.samples))][-FEWEST_LEVELS:]
    return ladder.verdict == Verdict.FAIL and (
        ladder.trend != Trend.SLOW or max(rates) < ladder.p - tolerance(ladder.p)
    )


def try_problem(problem: Problem, depth: float = DEPTH) -> Trial:
    """Study the problem; before blaming the code, see what a trusted stepper does on it."""
    subject = problem.subject
    ladder = study_order(problem, problem.sample, subject.p, depth)
    if _ignores_steps(problem, ladder):
        return Trial(problem, ladder, Standing.IGNORES_STEPS)
    # In single precision even a low order can look exact.
    if ladder.trend == Trend.UNMEASURED or (ladder.trend == Trend.EXACT and subject.eps > EPS):
        return Trial(problem, ladder, Standing.ACCURATE)
    if ladder.ok:
        return Trial(problem, ladder, Standing.HOLDS)
    if not problem.has_resolved(ladder.ns[-1]):
        return Trial(problem, ladder, Standing.STIFF)
    order = 2 * HIGH_ORDER if subject.p > HIGH_ORDER else HIGH_ORDER
    control = study_order(problem, problem.control, order, DEPTH / 1000, last=ladder.ns[-1])
    within_reach = ladder.share < _FAR_BEHIND * max(sample.error for sample in control.samples[-2:])
    far_behind = ladder.trend in (Trend.STALLS, Trend.BLOWS_UP) and not within_reach
    if is_settled(ladder) and (_is_smooth(control) or far_behind):
        return Trial(problem, ladder, Standing.AT_FAULT, control)
    return Trial(problem, ladder, Standing.UNSETTLED if _is_smooth(control) else Standing.ROUGH, control)


def same_result(problem: Problem, ladder: Ladder) -> bool:
    """Whether the coarsest and the finest level give the very same result."""
    coarsest = problem.run(ladder.ns[0])
    return bool(np.isfinite(coarsest).all()) and np.array_equal(coarsest, problem.run(ladder.ns[-1]))


def _ignores_steps(problem: Problem, ladder: Ladder) -> bool:
    """Whether the steps are the code's own choice. One that takes only its first step from us shows in its work."""
    if same_result(problem, ladder):
        return ladder.share > problem.subject.round_off
    if ladder.ok or ladder.trend == Trend.SLOW or not (problem.subject.code.has_source and ladder.share < FOLLOWED):
        return False
    first, coarse = ladder.ns[0], problem.calls(ladder.ns[0])
    finer = (4 * first, ladder.ns[-1])  # the cheap one first, which clears a code that takes its steps
    return problem.subject.fewest_steps < coarse and all(
        problem.calls(n) * first < _SAME_WORK * coarse * n for n in finer
    )


def _is_smooth(control: Ladder) -> bool:
    """A kink's error jumps about, and two of its orders may pass by luck."""
    pairs = zip(control.orders, control.samples[1:], strict=True)
    live = [rate for rate, sample in pairs if sample.error > _LIVE * sample.leeway]
    steady = all(rate > _SMOOTH * control.p for rate in live[-FEWEST_LEVELS:])
    return steady and (control.ok or control.trend == Trend.UNMEASURED)
