"""An error that converges and then stalls or grows: is it an iteration's tolerance, or a term with a wrong power of h?

Both give the same table. But a faulty stencil is still linear in its data, and conjugate gradients that stop at a
relative tolerance are not, although they scale with it as a nonlinear fault does not.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._execution.budget import OutOfTime
from .._order import FEWEST_LEVELS, NORMS, Ladders
from .case import case_of
from .problem import Solution
from .runs import REFUSALS, Runs
from .solutions import manufactured
from .study import study, turns_back

_NOT_ADDITIVE, _SCALES = 0.5, 0.1  # of the error: what is left when solutions are added, and when one is scaled


def before_the_iteration_shows(runs: Runs, ladders: Ladders) -> Ladders | None:
    """The coarser levels, if they pass, no finer one has a larger error, and what they add is an iteration's."""
    problem, claim, ns = runs.problem, runs.claim, ladders.deciding.ns
    if ladders.deciding.ok or problem.evolving or claim.chosen or claim.given or not problem.has_source:
        return None
    # An iteration leaves an error of another shape on each grid, so a settled limit spares the solves below.
    wrong_constant = any(ladder.limit.settled for ladder in ladders) and not any(map(turns_back, ladders))
    if wrong_constant or not problem.is_linear:
        return None
    for count in range(len(ns) - 1, FEWEST_LEVELS - 1, -1):
        errors = [[sample.error for sample in ladder.samples[count - 1 :]] for ladder in ladders]
        if all(max(each) == each[0] for each in errors) and (shorter := study(runs, ns[:count])).deciding.ok:
            with suppress(OutOfTime, *REFUSALS):
                grown = [
                    n for n, rate in zip(ns[1:], ladders.deciding.orders, strict=True) if rate < 0 and n > ns[count - 1]
                ]
                return shorter if _is_an_iteration(runs, min(grown, default=ns[-1])) else None
            break
    return None


def _is_an_iteration(runs: Runs, n: int) -> bool:
    problem, first, rms = runs.problem, runs.case._solution, NORMS["l2"]
    second = manufactured(problem, runs.claim.seed, {}, variant=1)

    def error(solution: Solution) -> NDArray[Any]:
        outputs = (runs if solution is first else runs.on(case_of(problem, solution)))[n]
        return np.concatenate([outputs[field].error / runs[n][field].scale for field in problem.fields])

    own, between = error(first), error({field: (first[field] + second[field]) / 2 for field in first})
    if not rms(2 * between - own - error(second)) > _NOT_ADDITIVE * rms(own):
        return False
    return rms(error({field: -2 * first[field] for field in first}) / 2 + own) < _SCALES * rms(own)
