"""After a FAIL: what further solves show about its cause. It reports what it saw, and never guesses."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._budget import Hang, OutOfTime
from .._calls import CodeError, Inconclusive, SkipCheck
from .._convergence.roundoff import orders
from .._convergence.verdict import tolerance
from .._results import Result, Verdict
from ._case import Case, case_of
from ._factors import wrong_factor
from ._series import Outcome
from ._solutions import frozen, rms
from ._study import Runs, has_blown_up


def diagnose(runs: Runs, outcome: Outcome, notes: Sequence[str]) -> Result:
    """The FAIL, with a confirmed cause in its first line, or else with observations."""
    label, ladder = outcome.deciding
    field = next(name for name in runs.problem.fields if label.endswith(f"error{runs.problem.of(name)}"))
    cause, seen = "", [largest_error(runs, field, ladder.ns[-1])]
    try:
        cause = next(filter(None, (_attempt(find, runs, outcome) for find in _CAUSES)), "")
        if not cause:
            seen.extend(_observations(runs, outcome))
    except (OutOfTime, Hang):
        seen.append("The budget ended before the diagnosis did: raise it with --physverify-budget or budget_s=.")
    result = outcome.result(*seen, *notes)
    return replace(result, message=f"{cause}\n{result.message}") if cause else result


def largest_error(runs: Runs, field: str, n: int) -> str:
    """Where the error of `field` is largest at level `n`."""
    output, problem = runs[n][field], runs.problem
    sizes = np.abs(output.error)
    if not np.isfinite(sizes).all():
        return ""
    if np.max(np.abs(output.error - output.error.mean())) <= 0.01 * sizes.max():
        return f"At n = {n} the error{problem.of(field)} is the same everywhere."
    place, walls = [], []
    for (name, (low, high)), x in zip(problem.domain.items(), output.worst, strict=True):
        place.append(f"{name} = {x:.3g}")
        walls += [f"{name} = {wall:g}" for wall in (low, high) if abs(x - wall) <= 1.01 * (high - low) / n]
    where = f"the {' and '.join(walls)} boundary" if walls else ", ".join(place)
    if walls and len(place) > len(walls):
        where += f" ({', '.join(place)})"
    return (
        f"At n = {n} the error{problem.of(field)} is largest at {where}: {sizes.max() / rms(sizes):.1f} times its rms."
    )


def _attempt(find: Callable[[Runs, Outcome], str], runs: Runs, outcome: Outcome) -> str:
    """A code may refuse an altered case. That costs a hint, never the verdict."""
    with suppress(CodeError, Inconclusive, SkipCheck, ValueError):
        return find(runs, outcome)
    return ""


def _n_ignored(runs: Runs, outcome: Outcome) -> str:
    first, last = runs[outcome.ns[0]], runs[outcome.ns[-1]]
    same = all(np.array_equal(first[field].error, last[field].error) for field in first)
    return f"n is ignored: solve returns the very same values at n = {outcome.ns[0]} and {outcome.ns[-1]}." * same


def _source_ignored(runs: Runs, outcome: Outcome) -> str:
    problem, case, n = runs.problem, runs.case, outcome.ns[0]
    ignored = []
    for field, source in case._sources.items():
        parts = problem.probe(
            [source, *(problem.apply(t.expr, case._solution) for t in problem.terms if t.field == field)]
        )
        if rms(parts[0]) > 1e-9 * max(map(rms, parts)):
            doubled = runs.on(Case(problem, case._solution, {**case._sources, field: 2 * source}))[n]
            if all(np.array_equal(doubled[name].error, runs[n][name].error) for name in problem.fields):
                ignored.append(f"case.source[{field!r}]" if problem.system else "case.source")
    if not ignored:
        return ""
    return (
        f"The source is ignored: doubling {' or '.join(ignored)} changes nothing. "
        "Add it on the right of the equation, or pass a solution= that needs none."
    )


def _constant_offset(runs: Runs, outcome: Outcome) -> str:
    """Only a field without a time derivative can be free to shift."""
    ns, loose = outcome.ns[-3:], []
    for field, p in runs.claim.p.items():
        errors = [runs[n][field].error for n in ns]
        spreads = [rms(error - error.mean()) for error in errors]
        shifted = field not in runs.problem.evolving and rms(errors[-1]) > 3 * spreads[-1]
        if not orders([1 / n for n in ns], spreads)[-1] >= p - tolerance(p):
            return ""
        loose += [field] * shifted
    if not loose:
        return ""
    return (
        f"The code converges as claimed, but for a constant added to {' and '.join(loose)}. "
        f"If the problem leaves that constant free, pass up_to_constant={tuple(loose)!r}."
    )


_CAUSES = (_n_ignored, _source_ignored, _constant_offset, wrong_factor)


def _observations(runs: Runs, outcome: Outcome) -> Iterator[str]:
    ladder = outcome.ladder
    stable = [n for n in outcome.ns if not has_blown_up(runs[n])]
    if stable and stable[-1] < outcome.ns[-1] and runs.problem.evolving:
        yield f"The run stays bounded up to n = {stable[-1]} and blows up beyond, as one with an unstable time step does."
    elif stable and runs.problem.evolving:
        yield _attempt(_steady_solution, runs, outcome)
    if ladder.judgement.kind == "slow" and (ladder.judgement.observed or 0) > 1.15 and len(runs.claim.norms) > 1:
        mean = orders([1 / n for n in ladder.ns], [_mean_error(runs, n) for n in ladder.ns])[-1]
        if math.isfinite(mean) and mean >= ladder.p - tolerance(ladder.p):
            yield f'The mean error has order {mean:.2f}. If a limiter costs order at extrema by design, pass norm="L1".'


def _mean_error(runs: Runs, n: int) -> float:
    return sum(float(np.mean(np.abs(output.error))) / (output.scale or 1.0) for output in runs[n].values())


def _steady_solution(runs: Runs, outcome: Outcome) -> str:
    still = runs.on(case_of(runs.problem, frozen(runs.problem, runs.case._solution)))
    ladder = still.study(outcome.ns[:5]).ladder
    if ladder.ok:
        return f"A steady solution passes, up to n = {ladder.ns[-1]}: only one that changes in time shows the fault."
    return "A steady solution fails too." if ladder.verdict == Verdict.FAIL else ""
