"""Solutions that a scheme must reproduce to round-off, so that an error as small as its truncation error shows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, combinations, repeat
from typing import NamedTuple

import numpy as np
import sympy

from .._execution.calls import CodeError, SkipCheck
from .._order import FEWEST_LEVELS, assess
from .._results import Result, Verdict, explained, note
from .case import Case, sources_of
from .demands import violation
from .diagnosis import largest_error
from .output import Output
from .problem import Problem, Solution, T
from .runs import Runs, Steps
from .solutions import band
from .study import measure

# Step counts that are not powers of two expose `int(t_end / dt)` and `while t < t_end`.
_AWKWARD_LEVELS = (10, 12, 14, 20)
_CANDIDATE_LEVELS = (14, 10, 12, 18, 20)
_STEP_LAWS = ((1, 1), (2, 1), (4, 1), (10, 1), (1, 2), (1 / 2, 2), (1 / 4, 2), (2, 2))  # (c, k) for c n^k steps
_ROUND_OFF, _LEAST_ALLOWED = 400, 1e-9  # in units of eps; and as a share, for the condition of a direct solve
_ITERATED = 1e-4  # of the solution: a smaller error may be an iteration's
_UNIFORM = 0.01  # of a reading of the clock: how far points, and grids, may differ on it
_PART_OF_A_STEP, _FEWEST_STEPS = 0.01, 100  # far less than a step may be an iteration's tolerance
_SAME = 1e-6  # of the run: a clock that is off by all of it belongs to a code without a source
_SUMMED_LEVELS = range(8, 33, 2)  # a sum falls short on about every other one
_STAGES = 4  # distinct times within a step of the usual Runge-Kutta methods
_SHORTENING = 1024
_STILL_OFF = (0.5, 1.01)  # in the shorter run: at least this share of the lateness, and at most the whole run
_WHOLE, _MOST_OF_THE_RUN = 1e-3, 0.6  # a share that is one over a count of steps, of which there are two or more


def declared_patch(study: Runs, patch: Case) -> Result:
    """The user says that the scheme is exact on `patch`, on any grid."""
    runs = study.on(Case(study.problem, patch._solution, patch._sources))
    if runs.steps is not None:  # a nonlinear equation may be stiffer here than on the manufactured solution
        runs.steps = Steps(runs.claim, runs.case)
    levels = _grids(runs, thorough=True)
    outputs = {(n, field): output for n in levels for field, output in runs[n].items()}
    # Round-off spreads from field to field. Printed digits do not, and a constant such as 1.225 only looks printed.
    shared = max(_allowance(runs, output) for output in outputs.values())
    limits = {f: shared + max(outputs[n, f].noise / outputs[n, f].scale for n in levels) for _, f in outputs}
    shares = {key: np.nan_to_num(output.share, nan=math.inf) for key, output in outputs.items()}
    n, field = max(shares, key=lambda key: (shares[key] > limits[key[1]], shares[key]))
    worst, allowed = outputs[n, field].share, limits[field]
    if worst <= allowed:
        message = f"reproduced to {worst:.0e} of its size at n = {', '.join(map(str, levels))}"
        return Result(Verdict.EXACT, message=message, numbers={"error": worst})
    size = f"is {worst:.1e} of its size at n = {n}" if math.isfinite(worst) else f"is not finite at n = {n}"
    message = f"the patch is not reproduced: the error{runs.problem.of(field)} {size}, and {allowed:.0e} is allowed"
    return explained(
        Result(Verdict.FAIL, message=message, numbers={"error": worst}),
        assess([measure(runs, field, "max", m) for m in levels], runs.claim.p[field], levels).table(),
        note(largest_error(runs, field, n)),
        note("Either the code is not the scheme that you think it is, or that scheme is not exact on this patch."),
        note(
            "If the code iterates to a tolerance, state the accuracy of its solves with tolerance=."
            * (worst < _ITERATED)
        ),
    )


def _grids(runs: Runs, thorough: bool) -> list[int]:
    """The levels that ran. Only the clock needs awkward ones, and a code may be tied to powers of two."""
    claim, t_end, found = runs.claim, runs.problem.t_end, []
    usual = claim.levels[: FEWEST_LEVELS if claim.chosen and thorough else 2]
    awkward = [] if claim.chosen or not t_end else _AWKWARD_LEVELS if thorough else _most_awkward(t_end)
    awkward = [n for n in awkward if n <= claim.levels[-1]]
    with runs.ahead([*awkward, *usual * thorough]):
        for n in awkward:
            with suppress(CodeError):
                found += [n] * bool(runs[n])
        if thorough or not found:
            first = runs.first(claim.levels)
            found += [n for n in usual if n >= first and runs[n]]
    return sorted(found)


def _most_awkward(t_end: float) -> Sequence[int]:
    """The two levels at which rounding would lose or gain a step under the most of the usual laws for their number."""

    def slips(n: int) -> set[tuple[float, ...]]:
        found = set()
        for law in _STEP_LAWS:
            steps = int(law[0] * n ** law[1])
            *_, clock = accumulate(repeat(t_end / steps, steps))
            found |= {
                (*law, kind) for kind, slip in ((True, clock < t_end), (False, t_end / (t_end / steps) < steps)) if slip
            }
        return found

    exposed = {n: slips(n) for n in _CANDIDATE_LEVELS}
    return max(combinations(exposed, 2), key=lambda pair: len(exposed[pair[0]] | exposed[pair[1]]))


def _allowance(runs: Runs, output: Output) -> float:
    return max(_ROUND_OFF * output.eps, _LEAST_ALLOWED, runs.claim.tolerance)


class _Lateness(NamedTuple):
    """By what share of t_end a run overshoots. None if the error is not uniform, and so says nothing of the clock."""

    n: int
    share: float | None


def end_time(runs: Runs) -> Result:
    """If no other term acts on u = t, a consistent scheme is exact on it: a uniform error is one of the clock."""
    problem = runs.problem
    ramp = runs.on(_ramp(problem))
    try:
        found = [_lateness(ramp, n) for n in _grids(ramp, thorough=runs.claim.slow)]
        found += _until_the_clock_falls_short(ramp)
    except CodeError as error:
        if runs.claim.solver.hung:
            raise
        raise SkipCheck(f"the code does not run on a uniform field that grows as t: {error}") from None
    wrong = [reading for reading in found if reading.share]
    if all(reading.share == 0 for reading in found):
        levels = ", ".join(str(n) for n in sorted(reading.n for reading in found))
        return Result(Verdict.EXACT, message=f"the run ends at t_end, to round-off, at n = {levels}")
    if not wrong or not _is_the_clock(ramp, wrong[0]):
        raise SkipCheck(
            "the code is not exact on a uniform field that grows as t, as many correct schemes are not, so its end "
            "time cannot be read: declare a solution that it does reproduce with patch="
        )
    with suppress(CodeError):  # the other grids tell how the count of steps goes wrong
        found = [_lateness(ramp, n) for n in sorted({*ramp.work, *_grids(ramp, thorough=True)})]
    return _wrong_end(problem.t_end or 0.0, [reading for reading in found if reading.share], found)


def _until_the_clock_falls_short(ramp: Runs) -> Iterator[_Lateness]:
    """More grids for a code that adds up its steps, until their sum is just under t_end and `while t < t_end` slips."""
    claim, t_end = ramp.claim, ramp.problem.t_end or 0.0
    takes_any = not claim.chosen and any(n.bit_count() > 1 for n in ramp.meters)  # or else only powers of two
    for n in _SUMMED_LEVELS if takes_any else ():
        ends = [_summed_clock(meter.times, t_end) for meter in ramp.meters.values()]
        if not all(end is not None and end >= t_end for end in ends):
            return
        if n not in ramp.meters and n <= claim.levels[-1]:
            with suppress(CodeError):
                yield _lateness(ramp, n)


def _summed_clock(times: set[float], t_end: float) -> float | None:
    """Where the sum of the steps ends, if the times that the code asked about are those of such a sum."""
    inside = sorted(t for t in times if 0 < t < t_end)
    for step in inside[:_STAGES]:  # the first whole step may come after some stages
        count = round(t_end / step)
        if 1 < count <= len(times):
            summed = list(accumulate(repeat(step, count)))
            if times.issuperset(summed[:-1]):
                return summed[-1]
    return None


def _rising(problem: Problem, unlike: bool = False) -> Solution:
    solution = {}
    for count, field in enumerate(problem.fields, 1):
        middle, half = band(problem, field)
        order, share = problem.evolving.get(field, 0), T / problem.t_end
        rise = half / 2 * (share**order / count if unlike else share) if order else 0
        solution[field] = sympy.Float(middle + half / 4) + rise
    return solution


def _ramp(problem: Problem) -> Case:
    solution = _rising(problem)
    try:
        if unmet := violation(problem, solution):
            raise SkipCheck(f"the end time is read from u = t, which this problem does not allow: {unmet}")
        return Case(problem, solution, sources_of(problem, solution))
    except ValueError:
        raise SkipCheck("the equation is undefined on a solution that is uniform in space") from None


def _lateness(ramp: Runs, n: int) -> _Lateness:
    problem, outputs = ramp.problem, ramp[n]
    rises = {field: band(problem, field)[1] / 2 for field in problem.evolving if field not in ramp.claim.up_to_constant}
    if not rises:
        return _Lateness(n, None)
    shares = np.concatenate([outputs[field].error / rise for field, rise in rises.items()])
    if np.max(np.abs(shares)) <= max(_allowance(ramp, outputs[f]) * outputs[f].scale / rises[f] for f in rises):
        return _Lateness(n, 0.0)
    share = float(np.mean(shares).real)
    uniform = np.max(np.abs(shares - share)) <= _UNIFORM * abs(share)
    sizeable = abs(share) > _PART_OF_A_STEP / max(len(ramp.meters[n].times), _FEWEST_STEPS) and abs(share + 1) > _SAME
    return _Lateness(n, share if uniform and sizeable else None)


def _is_the_clock(ramp: Runs, reading: _Lateness) -> bool:
    """A reaction term also leaves a uniform error, but a far smaller one in a far shorter run."""
    problem = ramp.problem
    # Damping and exchange leave a constant source on the ramp. On unlike powers of t, only the top derivatives do.
    sources = problem.probe(sources_of(problem, _rising(problem, unlike=True)).values())
    if all(np.allclose(row, row[0], rtol=_LEAST_ALLOWED, atol=0) for row in sources):
        return True
    try:
        short = _lateness(ramp.on(_ramp(replace(problem, t_end=(problem.t_end or 0.0) / _SHORTENING))), reading.n).share
    except CodeError:
        return False
    return bool(short and reading.share and short / reading.share > _STILL_OFF[0] and abs(short) < _STILL_OFF[1])


def _wrong_end(t_end: float, wrong: list[_Lateness], found: list[_Lateness]) -> Result:
    n, share = wrong[0].n, wrong[0].share or 0.0
    how = f"{abs(share) * t_end:.3g} {'late' if share > 0 else 'early'}"
    lines = [f"the run ends {how} at n = {n}: u = t comes back as {t_end * (1 + share):.6g} everywhere, not {t_end:g}"]
    if abs(1 / share - round(1 / share)) < _WHOLE and abs(share) < _MOST_OF_THE_RUN:
        lines.append(f"That is one step too {'many' if share > 0 else 'few'}, if the run has {abs(1 / share):.0f}.")
    if right := [str(reading.n) for reading in found if reading.share == 0]:
        lines.append(f"It ends on time at n = {', '.join(right)}: see how the number of steps is rounded.")
    elif len(wrong) > 1 and all(abs((reading.share or 0.0) - share) < _UNIFORM * abs(share) for reading in wrong):
        lines[0] = f"u = t comes back as {t_end * (1 + share):.6g} everywhere, not {t_end:g}, on every grid"
        lines[1:] = [f"Either the run ends {how}, or the source or the time derivative has a wrong factor."]
    return explained(Result(Verdict.FAIL, message=lines[0], numbers={"lateness": share * t_end}), *map(note, lines[1:]))
