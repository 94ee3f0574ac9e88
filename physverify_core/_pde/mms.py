"""The verdict on a manufactured solution: study the order, clear the doubts, then explain."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from .._execution.budget import OutOfTime
from .._order import SPECTRAL, Ladder, Ladders, Trend
from .._results import Accompanied, Finding, Result, Verdict, explained, note, untested
from .diagnosis import diagnosis
from .doubts import doubt_about, faint_terms
from .iteration import before_the_iteration_shows
from .manufacture import main_case
from .runs import REFUSALS, Runs
from .study import beneath, study

_LARGE = 0.05  # of the solution: an error that finer levels are unlikely to bring down in time
_NEAR_ZERO = 0.15  # of the solution: where the largest error lies if it piles up at a sonic point
_ONE_SIGN = ((-1.0, -0.2), (0.2, 1.0))
_SIGNS_APART = (
    "Measured on a positive and on a negative solution: the order is lower where the solution changes sign, "
    "as it is for an upwind scheme at a sonic point."
)
_ITERATION = "Beyond n = {} the error is that of an iteration's tolerance: tighten that to test further."


def order_result(runs: Runs, *findings: Finding | None, moving: bool = True) -> Result:
    """Study the order. After a FAIL, say what further solves confirm about its cause."""
    runs, ladders, remark = _fair_study(runs)
    verdict = ladders.deciding.verdict
    rest = None if verdict == Verdict.FAIL else beneath(runs, ladders.deciding.ns)
    if doubt := doubt_about(runs, ladders, moving):
        result = ladders.evidence_for(Verdict.INCONCLUSIVE, doubt)
    elif verdict == Verdict.FAIL or (rest and rest.verdict == Verdict.FAIL):
        result = _failure(runs, ladders, rest, moving)
    elif rest and ladders.deciding.ok:
        result = ladders.evidence_for(Verdict.INCONCLUSIVE, f"{_cancelled(rest)}: allow finer levels= or max_n=")
    else:
        faint = ", ".join(f"`{term}`" for term in faint_terms(runs, ladders)) if moving and ladders.deciding.ok else ""
        unseen = untested(faint and f"Too small on this solution to be tested: {faint}.")
        result = ladders.result(unseen, advice=_advice(runs, ladders))
    asides = [
        Result(Verdict.SKIP, "mms", f"returned {key}", f"solve also returned {key}, which was not judged: {reason}")
        for key, reason in (runs.reader.unjudged.items() if moving else ())
    ]
    result = explained(result, remark, *runs.case._notes, *findings)
    return Accompanied(**vars(result), asides=tuple(asides)) if asides else result


def _failure(runs: Runs, ladders: Ladders, rest: Ladder | None, explain: bool) -> Result:
    """Where our own solution may be to blame, only a confirmed fault in the code outweighs that."""
    cause, seen = diagnosis(runs, ladders, rest or ladders.deciding) if explain else (None, [])
    if cause is None and (excuse := getattr(runs.case, "_doubt", "")):
        return ladders.evidence_for(Verdict.INCONCLUSIVE, excuse, *seen)
    result = ladders.evidence_for(Verdict.FAIL, _cancelled(rest), *seen) if rest else ladders.result(*seen)
    return (
        replace(result, message=f"{cause.text}\n{result.message}", findings=(cause, *result.findings))
        if cause
        else result
    )


def _cancelled(rest: Ladder) -> str:
    return f"beneath the term in h^{rest.p:g}, the {rest.label} holds one of order {rest.orders[-1]:z.2f}"


def _advice(runs: Runs, ladders: Ladders) -> str:
    if ladders.deciding.share > _LARGE and runs.problem.t_end:
        return "shorten t_end, or narrow the solution with ranges="
    return "allow finer levels= or max_n=, or pass a smoother solution="


def _fair_study(runs: Runs) -> tuple[Runs, Ladders, Finding | None]:
    """The study, repeated where our first choice of solution or levels cannot show a correct code's order."""
    ladders = study(runs)
    if ladders.deciding.trend in (Trend.EXACT, Trend.UNMEASURED) and (sharper := _on_a_sharper_solution(runs)):
        runs, ladders = sharper
    if earlier := before_the_iteration_shows(runs, ladders):
        return runs, earlier, untested(_ITERATION.format(earlier.deciding.ns[-1]))
    if signed := _on_either_side_of_zero(runs, ladders):
        return *signed, note(_SIGNS_APART)
    return runs, ladders, None


def _on_a_sharper_solution(runs: Runs) -> tuple[Runs, Ladders] | None:
    """A method of high order resolves a few sines to the noise before it has shown any order."""
    if not (runs.claim.given or runs.problem.sharp):
        with suppress(*REFUSALS):
            other = runs.on(main_case(replace(runs.problem, sharp=True), runs.claim.seed, {}), derived=True)
            return other, study(other)
    return None


def _on_either_side_of_zero(runs: Runs, ladders: Ladders) -> tuple[Runs, Ladders] | None:
    """Where a wave speed changes sign, errors pile up and a correct upwind scheme converges slowly, but only there."""
    problem, ladder, claim = runs.problem, ladders.deciding, runs.claim
    if (
        ladder.trend not in (Trend.SLOW, Trend.UNSETTLED)
        or problem.is_complex
        or problem.is_linear
        or ladder.p == SPECTRAL
    ):
        return None
    free = [field for field in problem.evolving if field not in problem.ranges and field not in claim.given]
    outputs = runs[ladder.ns[-1]]
    if not any(
        abs(problem.at_end(runs.case._solution[f], outputs[f].worst)) < _NEAR_ZERO * outputs[f].scale for f in free
    ):
        return None
    for span in _ONE_SIGN:
        bounded = replace(problem, ranges={**dict.fromkeys(free, span), **problem.ranges})
        try:
            other = runs.on(main_case(bounded, claim.seed, claim.given), derived=True)
            found = study(other)
        except (*REFUSALS, OutOfTime):
            return None
        if not found.deciding.ok:
            return None
    return other, found
