"""The order of a solver that chooses its own steps.

A step's error is C(t) h**(p + 1). So the geometric means over time of the error per unit step, and of the step, are
related by the power p however the steps are spread: the mean of log C(t) is the same at every tolerance.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

from ..._execution.calls import CodeError, Inconclusive, SkipCheck
from ..._order import Ladder, Sample, Trend, refine
from ..._results import Finding, Result, Verdict, cause, note
from ..driver import DEPTH, by_majority
from ..parts import Fault
from ..problems import Problem
from .run import Run
from .solver import Solver

# Runs are told apart if their counts of steps differ by this factor. A limit on the step may hold several to one.
_DISTINCT = 1.3
# A study that holds ends at the first count of steps, and one that has not settled goes on to the second.
_CHEAP_STEPS, _MOST_STEPS = 250, 1_200


def check_order(solver: Solver) -> Result:
    """The order of the propagated solution."""
    if solver.p is None:
        raise SkipCheck("p=None claims no order")
    return study(solver, solver.p, _step_errors, "error per unit step", _why_short)


def _step_errors(run: Run) -> Sample:
    h = run.mean(run.h)
    return Sample(h, run.mean(run.relative_errors) / h, 1.0, run.eps, noise=run.eps / h)


def _why_short(solver: Solver, ladder: Ladder) -> Finding:
    with suppress(Fault, CodeError):
        if _ladder(solver, solver.smooth(driven=False), ladder.p, _step_errors, ladder.label).ok:
            return cause("The order holds where rhs does not depend on t: look at the times of the stages.")
    if ladder.observed is not None and round(ladder.p - ladder.observed) == 1:  # the two orders of a pair
        return note(
            "p is the order of the solution that is kept, which in some pairs, such as Fehlberg's, is the lower."
        )
    return note("If the method is Runge-Kutta, check_tableau tells which condition its coefficients break.")


def study(
    solver: Solver, p: float, measure: Callable[[Run], Sample], label: str, why: Callable[[Solver, Ladder], Finding]
) -> Result:
    """The order of what `measure` finds in a run, as the tolerance falls. `why` explains a failure."""
    ladders = (_ladder(solver, solver.smooth(attempt), p, measure, label) for attempt in range(3))
    ladder, result = by_majority(ladders, passes=1 + solver.slow)
    return ladder.result(why(solver, ladder)) if result.verdict == Verdict.FAIL else result


def _ladder(solver: Solver, problem: Problem, p: float, measure: Callable[[Run], Sample], label: str) -> Ladder:
    runs: dict[int, Run] = {}

    def counts() -> Iterator[int]:
        for run in solver.tightened(problem, _MOST_STEPS):
            if len(run.h) >= _DISTINCT * max(runs, default=0):
                runs[len(run.h)] = run
                yield len(run.h)

    cheap = _MOST_STEPS if solver.slow else _CHEAP_STEPS
    ladder = refine(lambda n: measure(runs[n]), counts(), p, cheap=lambda n: n <= cheap, depth=DEPTH, label=label)
    if len(runs) == 1 and ladder.verdict == Verdict.INCONCLUSIVE and ladder.trend != Trend.OUT_OF_TIME:
        raise Inconclusive(
            f"the solver takes about {max(runs)} steps at every tolerance, so they show no order: "
            "if it has a longest step, such as max_step, lift that for this test"
        )
    return ladder
