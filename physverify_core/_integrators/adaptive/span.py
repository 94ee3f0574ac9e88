"""Whether each state belongs to the time that it is listed under."""

from __future__ import annotations

import numpy as np

from ..._order import FEW_OPERATIONS
from ..._results import Result, Verdict, cause, explained
from .. import problems
from .run import Run
from .solver import LOOSEST, Solver

# From zero; late, and shorter than a usual first step; and up to zero.
_SPANS = ((0.0, 1.75), (7.0, 7.0 + 2**-7), (-2.5, 0.0))
# A step is timed wrongly if y' = 1 is off by this share of it. Coefficients typed to six digits leave less.
_ON_TIME = 1e-4


def check_span(solver: Solver) -> Result:
    """Every consistent method follows y' = 1 exactly, and y' = t to within a step: so they time each step."""
    solver.level(0)  # the first run, which shows a code that cannot be called
    for span in _SPANS:
        run = solver.run(problems.with_clocks(problems.sheared(solver.rng("span"), span)), LOOSEST, LOOSEST)
        failure = _wrong_length(run)
        if failure is not None or (failure := _wrong_time(run)) is not None:
            return failure
    return Result(Verdict.PASS, message=f"{len(_SPANS)} runs start at t_span[0], end at t_span[1], and keep the time")


def _roundoff(run: Run, row: int) -> problems.Array:
    sizes: problems.Array = run.sizes[row] + np.abs(run.t).max()
    return FEW_OPERATIONS * run.eps * sizes


def _wrong_length(run: Run) -> Result | None:
    wrong = np.abs(run.defects[-2]) > _ON_TIME * run.h + _roundoff(run, -2)
    if not wrong.any():
        return None
    step, shares = int(np.argmax(wrong)), 1 + run.defects[-2] / run.h
    message = f"on {run.name_of(step)}, y' = 1 advances by {shares[step] * run.h[step]:.6g}, not {run.h[step]:.6g}"
    if wrong.sum() > 1 and np.ptp(shares) < _ON_TIME:
        why = f"So it is on every step: the weights add up to {shares[step]:.6g}, not 1."
    elif step == len(run.h) - 1:
        why = "The steps before it are right, so the last time is set to t_span[1] but the step is not cut to match."
    else:
        why = ""
    return explained(Result(Verdict.FAIL, message=message), cause(why))


def _wrong_time(run: Run) -> Result | None:
    shift = float(run.defects[-1].sum() / run.problem.duration)
    if abs(shift) < run.h.max() + _roundoff(run, -1).sum() / run.problem.duration:
        return None
    start = run.problem.span[0]
    message = f"for t_span = {run.problem.span}, the times at which rhs is called are off by {shift:.3g}"
    from_zero = bool(abs(shift + start) < run.h.max())
    return explained(Result(Verdict.FAIL, message=message), cause("The clock of rhs starts at 0." * from_zero))
