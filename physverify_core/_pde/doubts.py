"""Why a ladder's verdict may say nothing about the code."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from .._execution.budget import OutOfTime
from .._execution.runner import out_of_time
from .._order import FEWEST_LEVELS, NORMS, SPECTRAL, Ladders, Trend
from .._results import Verdict
from .case import Case
from .diagnosis import passes_when_steady
from .problem import Written
from .runs import Runs
from .solutions import bump
from .study import turns_back

_LINGERING = 0.15  # what extrapolation leaves of a correct code's error changes by far more from level to level
_TOO_GOOD = 0.5  # of an order above the claim
_NUDGE = 0.02  # of a field's swing: far above the noise, and within any range
_NIL, _FAINT, _FADING = 1e-6, 0.3, 0.5  # of a nudge: no answer at all; a weak one; and its fall from the first level
_SHORT, _SHORTER = 256, 4096  # half periods in the box
_UNBOUNDED = 4.0  # a rate of growth that gains this much between those two waves has no bound
_EXPLOSIVE = 12.0  # e-foldings over the run, which turn a truncation error of 1e-5 into one of 1
_FAIR_GROWTH = 3.0
_LONG_WAVES = (1e-3, 1, 2, 4, 8, 16)
_RESOLVED = 0.05  # of the solution: an error below this has not been amplified much


def doubt_about(runs: Runs, ladders: Ladders, moving: bool) -> str:
    """The reason why the verdict cannot stand, with its remedy; or nothing. `moving` is false on a frozen solution."""
    try:
        if ladders.deciding.trend == Trend.OUT_OF_TIME:
            return f"{ladders.deciding.judgement.reason}, or name three or more coarse levels="
        small = ladders.deciding.ok or ladders.deciding.trend == Trend.UNMEASURED
        if moving and small and runs.problem.t_end and len(faint_terms(runs, ladders)) == len(runs.problem.written):
            return "the run is too short for any term to change the solution by more than the error: lengthen t_end"
        if not ladders.deciding.ok:
            return _turned(ladders) or _unfit_solution(runs, ladders) or _same_steps(runs, ladders)
        return _copies_the_solution(runs, ladders) or _lingering_limit(ladders)
    except OutOfTime:
        return out_of_time()


def faint_terms(runs: Runs, ladders: Ladders) -> list[Written]:
    """The terms that could be left out without changing the result by more than its error."""
    problem, reach = runs.problem, 1.0
    if problem.evolving and (fastest := runs.rates.fastest(2)):
        reach = min(1.0, fastest * (problem.t_end or 0.0)) ** min(problem.evolving.values())
    sizes = {
        each: NORMS["l2"](np.array(problem.probe(problem.apply(t.expr, runs.case._solution) for t in each.terms)))
        for each in problem.written
    }
    resolution = min(ladder.resolution for ladder in ladders)
    largest = {name: max(size for each, size in sizes.items() if each.equation == name) for name in problem.unknowns}
    return [each for each, size in sizes.items() if reach * size < resolution * largest[each.equation]]


def _turned(ladders: Ladders) -> str:
    """An error that grows towards a limit had only been cancelled by the truncation error."""
    suspects = [ladders.deciding] if ladders.deciding.verdict == Verdict.FAIL else ladders
    if not any(map(turns_back, suspects)) or any(ladder.limit.settled for ladder in ladders):
        return ""
    least = min(sample.error / (sample.scale or 1.0) for sample in ladders.deciding.samples)
    return (
        f"the error falls as claimed to {least:.0e} of the solution and then grows, as it does when an iteration "
        "stops at a tolerance, or a small term has a wrong power of h. Tighten any iteration, or state the "
        "accuracy of the code's own solves with tolerance=; if there is none, the code is wrong"
    )


def _lingering_limit(ladders: Ladders) -> str:
    for ladder in ladders:
        if ladder.samples[-1].signed is not None and ladder.limit.change < _LINGERING:
            share = ladder.limit.size / (ladder.samples[-1].scale or 1.0)
            return (
                f"the order holds up to n = {ladder.ns[-1]}, but the error seems to tend to {share:.0e} of the "
                "solution instead of 0: allow finer levels, or state the accuracy of the code's solves with tolerance="
            )
    return ""


def _unfit_solution(runs: Runs, ladders: Ladders) -> str:
    """No code converges where the equation itself is singular, ill-posed or explosive on our solution."""
    problem, rates, ladder = runs.problem, runs.rates, ladders.deciding
    bound = f"bound the fields, as in ranges={{{problem.fields[0]!r}: (1, 2)}}"
    for field in problem.fields:
        worst = runs[ladder.ns[-1]][field].worst
        if not np.isfinite(runs.case._source(field)(*worst, *problem.end)):
            place = ", ".join(f"{name} = {x:g}" for name, x in zip(problem.domain, worst, strict=True))
            return f"the source is infinite at {place}, on the grid: pass a solution= that is regular there"
    if not problem.evolving:
        return f"the equation changes type on the manufactured solution: {bound}" if rates.changes_type() else ""
    t_end = problem.t_end or 0.0
    if rates.growth(_SHORTER) > max(_UNBOUNDED * rates.growth(_SHORT), _EXPLOSIVE / t_end):
        return f"the equation is ill-posed on the manufactured solution (short waves explode): check signs, or {bound}"
    growth = max(map(rates.growth, _LONG_WAVES)) * t_end
    if growth > _EXPLOSIVE and not ladder.share < _RESOLVED:
        shorter = _FAIR_GROWTH * t_end / growth
        return f"the equation may amplify errors by exp({growth:.0f}): shorten t_end to {shorter:.1g}"
    return ""


def _same_steps(runs: Runs, ladders: Ladders) -> str:
    """An error in time cannot fall while the step stays the same, as it does in a run of less than one stable step."""
    for coarse, fine in pairwise(ladders.deciding.ns[-FEWEST_LEVELS:]):
        times = runs.meters[fine].times
        if runs.problem.has_source and times and times == runs.meters[coarse].times:
            if passes_when_steady(runs, ladders.deciding.ns[-FEWEST_LEVELS:]):
                return (
                    f"a steady solution passes, but the time steps are the same at n = {coarse} and {fine}, so the "
                    "error in time cannot fall: take more steps as n grows, lengthen t_end, or pass p_time="
                )
            break
    return ""


def _copies_the_solution(runs: Runs, ladders: Ladders) -> str:
    """A code that returns `case.exact`, or starts an iteration from it and stops early, converges and solves nothing.

    So `case.exact` is nudged inside the box, where an honest code does not read it. The error must then show the nudge.
    """
    problem, ladder = runs.problem, ladders.deciding
    exact = any(each.trend == Trend.EXACT for each in ladders)
    too_good = exact or min(ladder.orders[:2]) > ladder.p + _TOO_GOOD or ladder.p == SPECTRAL
    if problem.evolving and not too_good:
        return ""
    first, last = ladder.ns[0], ladder.ns[-1 if too_good else -2]
    sizes = {field: _NUDGE * _swing(runs, field) for field in problem.fields}
    nudged = {field: expr + sizes[field] * bump(problem) for field, expr in runs.case._solution.items()}
    other = runs.on(Case(problem, nudged, runs.case._sources))

    def response(n: int, field: str) -> float:
        return NORMS["max"](other[n][field].error - runs[n][field].error) / sizes[field]

    fine, field = min((response(last, field), field) for field in problem.fields)
    if fine < _NIL:
        return (
            f"the result{problem.of(field)} copies case.exact and does not change with case.source, so it was not "
            "tested: take from case.exact only the initial and boundary values"
        )
    if fine < _FAINT and fine < _FADING * response(first, field):
        return (
            f"at n = {last} the code undoes only {fine:.1%} of a change in case.exact{problem.of(field)} inside the "
            "box, so its small error proves nothing: do not start an iteration from case.exact, and let it converge"
        )
    return ""


def _swing(runs: Runs, field: str) -> float:
    (values,) = runs.problem.probe([runs.case._solution[field]])
    return float(np.max(np.abs(values - values.mean())) or np.abs(values).max() or 1.0)
