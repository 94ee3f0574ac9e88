"""Whether a step that misses the tolerance is thrown away, and whether anything of it is left behind."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..._execution.calls import Inconclusive, SkipCheck
from ..._order import FEW_OPERATIONS
from ..._results import Finding, Result, Verdict, cause, explained, note
from .. import problems
from .run import LOOSE, SETTLED_STEPS, Run
from .solver import Solver

_BURSTS = 4
# A burst is this many times as fast as the calm. No controller foresees that, so it must reject a step.
_SPEED = 12.0
# In the solver's calm steps: the time from one burst to the next, its length, and how abruptly it begins.
_APART, _LENGTH, _EDGE = 6.0, 1.5, 0.02
_EXACT_FROM = 2  # the order from which y' = t is followed exactly
# A step is inexact on y' = t if it errs by this share of what Euler's method would. Differences for df/dt leave less.
_INEXACT = 1e-3


def _bursts(solver: Solver) -> tuple[Run, problems.Array]:
    """A run through sudden bursts, which are laid out by the steps that this solver takes; and their onsets."""
    if solver.bursts is None:
        rng = solver.rng("bursts")
        plain = next((run for run in solver.sweep() if len(run.h) >= SETTLED_STEPS), solver.sweep()[-1])
        step = plain.mean(plain.h)
        onsets = step * _APART * (np.arange(1, _BURSTS + 1) + rng.uniform(-0.15, 0.15, _BURSTS))
        calm = problems.sheared(rng, driven=False)
        problem = problems.in_bursts(calm, onsets.tolist(), _LENGTH * step, _EDGE * step, _SPEED)
        solver.bursts = solver.run(problems.with_clocks(problem), plain.rtol, plain.atol), onsets
    return solver.bursts


def check_rejection(solver: Solver) -> Result:
    """An estimate may miss a change that begins after its last stage: so large errors alone are no fault."""
    run, onsets = _bursts(solver)
    nearest = np.abs(run.t[:-1, None] + run.h[:, None] / 2 - onsets).argmin(axis=1)
    worst = np.array([run.errors[nearest == burst].max(initial=0.0) for burst in range(_BURSTS)])
    missed = int((worst > LOOSE).sum())
    # The first step may follow a probe of rhs, which looks like an attempt.
    retries = None if run.retried is None else int(run.retried[run.t[1:] > onsets[0] / 2].sum())
    if missed < _BURSTS / 2 or retries:
        seen = "" if retries is None else f", with {retries} steps shortened by a rejection"
        return Result(Verdict.PASS, message=f"the solver gets through {_BURSTS} sudden bursts{seen}")
    step = int(np.argmax(run.errors))
    message = f"where the solution suddenly speeds up, {run.name_of(step)} has {run.errors[step]:.2g} times the "
    message += "tolerated error"
    if retries is None:
        raise Inconclusive(f"{message}; the calls of rhs would tell why, but they are compiled: use jax.disable_jit()")
    why = "The calls of rhs show that no step is ever tried again: one that misses the tolerance must be thrown away."
    return explained(Result(Verdict.FAIL, message=message), cause(why))


def check_retries(solver: Solver) -> Result:
    """Above first order, y' = t is followed exactly, unless a step uses a slope that belongs to another time."""
    if solver.p is None or solver.p < _EXACT_FROM:
        raise SkipCheck("a slope that is kept from a rejected step shows only at a fixed order of 2 or more")
    run, onsets = _bursts(solver)
    euler = run.h**2 / 2
    roundoff = FEW_OPERATIONS * run.eps * (run.sizes[-1] + run.t[1:] ** 2)
    slack = _INEXACT * euler + roundoff
    off = np.abs(run.defects[-1])
    # A multistep method may start, and start again, with one of Euler's steps.
    inexact = (off > slack) & (np.abs(off - euler) > slack) & (run.t[:-1] > onsets[0] / 2)
    if not inexact.any():
        return Result(Verdict.PASS, message="y' = t is followed exactly, before and after every rejection")
    step = int(np.argmax(inexact * off / slack))
    message = (
        f"{inexact.sum()} of {len(run.h)} steps are not exact on y' = t, as any of order 2 or more is; "
        f"{run.name_of(step)} is off by {off[step] / run.h[step] ** 2:.2g} h**2"
    )
    return explained(Result(Verdict.FAIL, message=message), _pattern(run, inexact))


def _pattern(run: Run, inexact: NDArray[np.bool_]) -> Finding | None:
    if run.retried is None:
        return None
    if run.retried[inexact].all():
        return cause(
            "Each of them follows a rejection, so something of the rejected attempt is kept: most often its last "
            "slope, which then serves as the first slope of the retry."
        )
    return note("Not all of them follow a rejection: look at the stage times, and at weights that assume equal steps.")
