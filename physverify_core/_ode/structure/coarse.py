"""Measuring one property on short runs of long steps, and the verdict on it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..._execution.calls import CodeError, Inconclusive
from ..._order import EPS
from ..._results import Finding, Result, Topic, Verdict, cause, explained, note, untested
from ..diagnosis import confirmed_fault
from ..layout import Vector
from ..order import HIGH_ORDER
from ..rates import directions
from ..subject import Subject
from ..trusted import fixed_steps, states_at

# advance(y, direction) is the end of a run from y, forwards (1) or backwards (-1) in time.
Advance = Callable[[Vector, float], Vector]

_LONGEST = 0.5  # step times the fastest rate: every usual method is stable there, and a simple iteration converges
_MOST_STRETCH = 4.0  # of that, for a high order, which leaves too little of a defect at the usual steps
_SLOWEST = 1 / 16  # times a run: the rate that stands in where the equations have none, as in free fall
_JUDGED, _MOST_HALVINGS = 3, 12  # lengths of step
_ESCAPED = 10.0  # times its size and its drift: a state that moves further has blown up
_ABOVE_NOISE = 10.0
_BLURRED = 1e-3  # a measurement with more noise would pass any method
_ALSO_BROKEN = 0.1  # of the code's defect: an accurate solution with as much does not have the property either
_TRUNCATION = 2.0  # the least factor by which a defect that is truncation error falls when the step is halved


class Defect(NamedTuple):
    """How far a property is from holding, and how far that could be the measurement's doing; both relative."""

    size: float
    noise: float = 0.0


class Property(NamedTuple):
    """A claim in words, and how to measure it from one start."""

    holds: str
    broken: str
    not_of_rhs: str
    defect: Callable[[Advance, Vector], Defect]
    limit: float  # a smaller defect is round-off, or all that a tight iteration leaves
    steps: int
    long_if_stiff: bool = False  # whether to try steps that stride over a fast decay too
    may_be_linear: bool = False  # every Runge-Kutta method keeps a linear invariant, and that is no news


class _Level(NamedTuple):
    h: float
    start: Vector
    defect: Defect
    limit: float

    @property
    def broken(self) -> bool:
        return self.defect.size > self.limit


class _BlownUp(Exception):
    """The step is too long for this code, which is no fault of the property."""


def judge(subject: Subject, claim: Property) -> Result:
    """FAIL takes two lengths of step: at the longest alone, an iteration may not have converged."""
    levels = _levels(subject, claim)
    broken, worst = [level for level in levels if level.broken], max(levels, key=lambda level: level.defect.size)
    if not broken:
        exact = worst.defect.size <= subject.round_off
        within = "round-off" if exact else f"{max(worst.defect):.0e}"
        message = f"{claim.holds} to {within}, at steps as long as {levels[0].h:.3g}"
        result = Result(
            Verdict.EXACT if exact else Verdict.PASS, message=message, numbers={"defect": worst.defect.size}
        )
        return explained(result, _blind(subject, claim, levels[0]), _later(subject, claim.steps * levels[0].h))
    last = broken[-1]
    true = claim.defect(_accurately(subject, last.h, claim.steps), last.start).size
    if true > _ALSO_BROKEN * last.defect.size:
        raise Inconclusive(f"{claim.not_of_rhs} (an accurate solution is off by {true:.1e})")
    message = f"{claim.broken}: it is off by {broken[0].defect.size:.1e} after {claim.steps} steps of {broken[0].h:.3g}"
    verdict = Verdict.FAIL if broken[1:] else Verdict.INCONCLUSIVE
    result = Result(verdict, message=message + " but not at the other steps" * (not broken[1:]))
    return explained(result, _table(levels), _why(subject, broken))


def _levels(subject: Subject, claim: Property) -> list[_Level]:
    """The worst start at each of the longest steps that the code can take."""
    levels, starts, refusal = list[_Level](), _starts(subject), None
    for h, wanted in _lengths(subject, claim):
        if len(levels) >= wanted:
            break
        try:
            defects = [claim.defect(_by_the_code(subject, h, claim.steps), start) for start in starts]
        except (_BlownUp, CodeError) as error:
            refusal = error
            continue
        sizes, noises = np.transpose(defects)
        if np.isfinite(sizes).all() and noises.max() < _BLURRED:
            # Round-off in a stiff step is multiplied by the step times the fastest rate.
            floor = max(claim.limit, subject.round_off * h * subject.pilot.rate(subject.t_end))
            defect = Defect(float(sizes.max()), float(noises.max()))
            levels.append(_Level(h, starts[int(sizes.argmax())], defect, max(floor, _ABOVE_NOISE * defect.noise)))
    if levels[1:]:
        return levels
    if isinstance(refusal, CodeError):
        raise refusal
    raise Inconclusive("at every step tried, short runs blow up or are too noisy to show this: see the other checks")


def _lengths(subject: Subject, claim: Property) -> Iterator[tuple[float, float]]:
    """Falling steps, each with the number of levels at which to stop."""
    pilot = subject.pilot
    longest = _LONGEST * min(2 ** max(math.ceil((subject.p - HIGH_ORDER) / 2), 0), _MOST_STRETCH)
    h = longest / max(*pilot.rates, _SLOWEST / pilot.reach)
    strides = [pilot.reach / claim.steps / 4**k for k in (1, 2, 3)] if claim.long_if_stiff and pilot.stiff else []
    yield from ((stride, np.inf) for stride in strides if stride > h)
    yield from ((h / 2**k, _JUDGED) for k in range(_MOST_HALVINGS))


def _starts(subject: Subject) -> list[Vector]:
    visited, rates = [y for _, y in subject.pilot.visited], subject.pilot.rates
    starts = [visited[index] for index in sorted({0, len(visited) // 2, int(np.argmax(rates))})]
    if np.array_equal(visited[0], visited[-1]) and not subject.bounds.only_trajectory:  # at rest, anything is preserved
        moved = subject.admissible(subject.y0 + 0.1 * subject.scale * directions(len(subject.y0))[0])
        starts += [] if moved is None else [moved]
    return [subject.representable(subject.normalised(start)) for start in starts]


def _by_the_code(subject: Subject, h: float, n: int) -> Advance:
    periods = subject.view.periods

    def advance(y: Vector, direction: float) -> Vector:
        end = subject.code.solve(y, direction * h * n, n)
        if not (np.abs(end - y) < _ESCAPED * (subject.scale + np.abs(subject.f(0.0, y)) * h * n)).all():
            raise _BlownUp
        # An angle may have made more than half a turn.
        return periods.unwrapped(end, fixed_steps(subject.f, y, direction * h * n, n)) if periods.rows.size else end

    return advance


def _accurately(subject: Subject, h: float, n: int) -> Advance:
    def advance(y: Vector, direction: float) -> Vector:
        if (
            h * max(subject.pilot.rates) <= _MOST_STRETCH * _LONGEST
        ):  # equal steps, since the result may be differentiated
            return fixed_steps(subject.f, y, direction * h * n, 8 * n, high_order=True)
        found = states_at(subject.f, y, [h * n], subject.scale, True, subject.f.tolerances[1], most=40_000)
        return found[0] if found else y

    return advance


def _blind(subject: Subject, claim: Property, level: _Level) -> Finding | None:
    """At a high order, in single precision or on a short run, a method that is only accurate may pass as well."""
    high = subject.p > HIGH_ORDER
    if claim.may_be_linear and not high and subject.eps == EPS:
        return None

    def ordinary(y: Vector, direction: float) -> Vector:
        return fixed_steps(subject.f, y, direction * level.h * claim.steps, claim.steps, high)

    if not claim.defect(ordinary, level.start).size < level.limit:
        return None
    return untested("An ordinary Runge-Kutta method passes this too, so it does not show that the scheme is special.")


def _later(subject: Subject, reached: float) -> Finding | None:
    """The code's clock always starts at 0, so a term that is switched on later plays no part in a short run."""
    if not subject.pilot.time_dependent or reached >= subject.t_end:
        return None
    return untested(f"rhs depends on time, and steps after t = {reached:.3g} were not tested for this.")


def _table(levels: list[_Level]) -> Finding:
    rows = [f"{level.h:>12.3g}{level.defect.size:>12.1e}{level.limit:>12.1e}" for level in levels]
    return Finding(Topic.TABLE, "\n".join([f"{'h':>12}{'defect':>12}{'allowed':>12}", *rows]))


def _why(subject: Subject, broken: list[_Level]) -> Finding:
    with suppress(CodeError):
        if fault := confirmed_fault(subject):
            return cause(fault)
    sizes = np.array([level.defect.size for level in broken])
    if sizes[1:].size and (sizes[:-1] > _TRUNCATION * sizes[1:]).all():
        return note("The defect falls with the step, like the error of a method that is only accurate.")
    return note("If the step is solved by iteration, run that to round-off: a loose one leaves such a defect.")
