"""After a failed study: what further solves confirm about its cause. Nothing here is a guess."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from .._execution.budget import OutOfTime
from .._execution.calls import CodeError, SkipCheck
from .._order import EPS, Trend
from .._results import Finding, Result, Verdict, cause, note
from . import hook
from .clock import timing
from .order import Trial, same_result, study_order
from .problems import ITERATED, referenced
from .rates import response
from .search import describe, search
from .subject import Subject

_SAME_SIZE = 0.03  # of the error: a violation this large is a part of it
_ABOVE_FIRST_ORDER = 1.5  # a wrong end time leaves an error of order 1, and a wrong right-hand side one of order 0


def confirmed_fault(subject: Subject) -> str:
    """Words for a wrong end time or a wrong right-hand side, or nothing."""
    with suppress(SkipCheck):
        if fault := timing(subject).fault:
            return fault
    with suppress(CodeError):  # the search's own check reports it
        if (found := search(subject)).finding is not None:
            return describe(subject, found)
    return ""


def ignored_steps(trial: Trial) -> Result:
    """The verdict on a code that does not take the steps that it is given. Only a fault seen elsewhere is a FAIL."""
    ladder = trial.ladder
    what = "the result is the very same" if same_result(trial.problem, ladder) else "the code does about the same work"
    same = f"{what} for n_steps = {ladder.ns[0]} and {ladder.ns[-1]}, so no order was measured"
    if fault := confirmed_fault(trial.problem.subject):
        return ladder.evidence_for(Verdict.FAIL, f"the error stays at {ladder.share:.2e}: {same}", cause(fault))
    advice = (
        "To test the order here, make integrate take n_steps equal steps. A solver that chooses its own steps is "
        "checked, as it is, by verify_adaptive."
    )
    return ladder.evidence_for(Verdict.INCONCLUSIVE, same, note(advice))


def no_order(trials: Sequence[Trial]) -> Result:
    """The verdict on a code that was too accurate to show an order, on the hardest problems too."""
    ladder, subject = trials[-1].ladder, trials[-1].problem.subject
    if all(trial.ladder.trend == Trend.EXACT for trial in trials):
        return ladder.result()
    advice = "Run the code in double precision for this test." if subject.eps > EPS else "Pass coarser levels=."
    return ladder.evidence_for(Verdict.INCONCLUSIVE, ladder.summary(), note(advice))


def explain(trial: Trial) -> list[Finding]:
    """What further solves show. The verdict stands even if the budget ends first."""
    findings: list[Finding] = []
    with suppress(OutOfTime, CodeError):
        findings.extend(_observations(trial))
    return findings


def _observations(trial: Trial) -> Iterator[Finding]:
    problem, ladder, subject = trial.problem, trial.ladder, trial.problem.subject
    # A code may have two faults, and one is the cause of this study's failure only if it can give the order seen.
    converges_fast = ladder.trend == Trend.SLOW and (ladder.observed or 0.0) > _ABOVE_FIRST_ORDER
    if not converges_fast and (fault := confirmed_fault(subject)):
        yield cause(fault)
        return
    found = search(subject)
    if found.agrees and problem.source is not None and (fault := hook.wrong_gain(subject)):
        yield cause(fault)
        return
    agrees = f"the right-hand side agrees with rhs at {found.agreed} states at t = 0; " if found.agrees else ""
    if ladder.trend == Trend.SLOW:
        yield cause(f"{agrees}the stepper is of order {ladder.observed:.0f}{_without_forcing(trial)}")
        if subject.pilot.time_dependent:
            yield note("rhs depends on time, so look at the times of the stages as well as at their coefficients.")
        yield from _off_the_constraint(trial)
        return
    errors = np.nan_to_num(problem.errors(problem.run(ladder.ns[-1])), nan=np.inf)
    when, row = np.unravel_index(np.argmax(errors), errors.shape)
    t = list(problem.truth)[when] * problem.horizon
    yield note(f"{agrees}the error is largest in {subject.view.layout.label(int(row))}, at t = {t:.4g}")
    if ladder.share < ITERATED:
        yield note("If the solver iterates to a tolerance, tighten it for this test: a loose one leaves such an error.")


def _off_the_constraint(trial: Trial) -> Iterator[Finding]:
    problem, g = trial.problem, trial.problem.subject.constraint
    if g is None:
        return
    end = problem.run(trial.ladder.ns[-1])[-1]
    off = np.abs(g(end)) / response(g, end, g(end), problem.scale)
    if np.nanmax(off) > _SAME_SIZE * trial.ladder.share:
        worst = int(np.nanargmax(off))
        yield note(
            f"The code's own run leaves the constraint by as much: {g.layout.label(worst)} is {g(end)[worst]:.1e}."
        )


def _without_forcing(trial: Trial) -> str:
    """Words for whether a low order under forcing is the forcing's doing."""
    problem, subject = trial.problem, trial.problem.subject
    if problem.source is None:
        return ""
    free = referenced(subject, problem.start, problem.horizon, None, (1.0,), problem.rate, problem.effort)
    unforced = None if free is None else study_order(free, free.sample, subject.p)
    if unforced is None:
        return ""
    if unforced.verdict == Verdict.FAIL:
        if not subject.pilot.time_dependent:
            return ", and falls short without forcing too"
        # Equations with a drive of their own are forced without our source too, so that run acquits nothing.
        return f", takes a source, and {sampled}" if (sampled := hook.sampling(subject)) else ""
    if not (unforced.ok or unforced.trend == Trend.UNMEASURED):
        return ""
    words = " under time-dependent forcing" + (f" and {sampled}" if (sampled := hook.sampling(subject)) else "")
    return words + (
        f"; without forcing it is of order {unforced.observed:.0f}" if unforced.ok and unforced.observed else ""
    )
