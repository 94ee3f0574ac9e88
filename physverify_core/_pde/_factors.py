"""Finding the term that the code multiplies by a wrong factor.

A code that solves the equation with one term scaled by c converges as it should if it is given the source of that
equation. So fit c until the error vanishes, extrapolate it to h = 0, and then put the claim to the test: the order
study, on a fresh solution of the altered equation, must pass where the original one fails.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import sympy
from numpy.typing import NDArray

from .._convergence.roundoff import orders
from .._symbolic import DIFF, LAPLACIAN, Expr, nodes, symbol
from ._case import Case, case_of
from ._problem import Problem, T, Term
from ._rates import Rates
from ._series import Outcome
from ._solutions import frozen, manufactured
from ._study import CHEAP_WORK, Runs, has_blown_up

_NUDGE = 0.02


class Suspect(NamedTuple):
    """Some terms that share a factor, or one of the derivatives that the code takes from its case.

    For `data`, the source or a derivative, the code's factor is the inverse of the one that cures it.
    """

    name: str
    terms: tuple[Term, ...] = ()
    derivative: tuple[str, ...] = ()
    data: bool = False
    where: str = ""


class Fit(NamedTuple):
    """The factors that leave the least error at one level, and the share of the error that they leave."""

    suspects: tuple[Suspect, ...]
    factors: NDArray[Any]
    residual: float


class Trials:
    """The solver on one solution, with sources that allow for suspected factors."""

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self._parts: dict[Term, Expr] = {}
        self._responses: dict[tuple[Suspect, int], NDArray[Any]] = {}

    def altered(self, suspects: Sequence[Suspect], factors: Sequence[float] | NDArray[Any]) -> Runs:
        case, problem = self.runs.case, self.runs.problem
        sources, gains = dict(case._sources), {}
        for suspect, factor in zip(suspects, map(float, factors), strict=True):
            gains[suspect.derivative] = factor
            for term in suspect.terms:
                if term not in self._parts:
                    self._parts[term] = problem.apply(term.expr, case._solution)
                sources[term.field] += (factor - 1) * self._parts[term]
        return self.runs.on(Case(problem, case._solution, sources, gains))

    def response(self, suspect: Suspect, n: int) -> NDArray[Any]:
        if (suspect, n) not in self._responses:
            self._responses[suspect, n] = (
                _error(self.altered([suspect], [1 + _NUDGE]), n) - _error(self.runs, n)
            ) / _NUDGE
        return self._responses[suspect, n]

    def fit(self, suspects: tuple[Suspect, ...], n: int, solves: int = 0) -> Fit:
        """Least squares on the responses, then Broyden's method, as a nonlinear code's are not proportional."""
        error = start = _error(self.runs, n)
        slopes = np.column_stack([self.response(suspect, n) for suspect in suspects])
        factors = np.ones(len(suspects))
        while np.isfinite(slopes).all():
            step = np.linalg.lstsq(slopes, -error, rcond=1e-6)[0]
            factors = factors + step
            if not solves or np.max(np.abs(step)) <= 1e-4 * np.max(np.abs(factors - 1)):
                return Fit(suspects, factors, _norm(error + slopes @ step) / _norm(start))
            previous, error, solves = error, _error(self.altered(suspects, factors), n), solves - 1
            slopes = slopes + np.outer(error - previous - slopes @ step, step) / (step @ step)
        return Fit(suspects, factors, math.inf)


def wrong_factor(runs: Runs, outcome: Outcome, steady: bool = False) -> str:
    """A sentence that names the term and its factor, or nothing."""
    levels, spare = _levels(runs, outcome)
    if any(has_blown_up(runs[n]) for n in levels[-2:]) and runs.problem.evolving:
        runs, levels = _briefly(runs, levels[2]), levels[:3]
        spare = []
    if not all(np.isfinite(_error(runs, n)).all() for n in levels[-2:]):
        return ""
    trials, fresh = Trials(runs), Trials(runs.on(_fresh_case(runs, steady)))
    for candidates in _candidates(trials, levels[-2]):
        if found := [words for fit in candidates if (words := _confirmed(fit, trials, fresh, levels, spare))]:
            rivals = "".join(f"\nOr, as far as these solutions can tell: {words}" for words in found[1:])
            return found[0] + rivals
    return ""


def _norm(values: NDArray[Any]) -> float:
    return float(np.linalg.norm(values))


def _error(runs: Runs, n: int) -> NDArray[Any]:
    """The errors of all fields as one real vector, in which each field weighs the same."""
    parts = [out.error / ((out.scale or 1.0) * math.sqrt(out.error.size)) for out in runs[n].values()]
    return np.concatenate(parts).view(float)


def _levels(runs: Runs, outcome: Outcome) -> tuple[list[int], list[int]]:
    """As few as show the fault, up to the first at which the error has levelled off; and one to spare."""
    ns = list(outcome.ladder.ns)
    errors = [sample.error for sample in outcome.ladder.samples]
    # A small fault, whose order is still falling, shows only on the finest levels.
    before, last = orders([1 / n for n in ns[-3:]], errors[-3:])
    affordable = CHEAP_WORK * (16 if last < before or len(ns) < 5 else 1)
    while len(ns) > 3 and (
        has_blown_up(runs[ns[-1]]) or 0.9 < errors[len(ns) - 2] / errors[-1] < 1.1 or runs.work[ns[-1]] > affordable
    ):
        ns.pop()
    return ns, [n for n in outcome.ladder.ns[len(ns) :][:1] if runs.work[n] <= affordable and not has_blown_up(runs[n])]


def _briefly(runs: Runs, n: int) -> Runs:
    """A run too short to blow up, even with a diffusion of the wrong sign."""
    t_end = runs.problem.t_end or 0.0
    halvings = math.ceil(math.log2(max(t_end * Rates(runs.case).fastest(n) * 8, 2)))
    return runs.on(Case(replace(runs.problem, t_end=t_end / 2**halvings), runs.case._solution, runs.case._sources))


def _fresh_case(runs: Runs, steady: bool) -> Case:
    """The user's own solution is only rescaled, which keeps the conditions that it was chosen to meet."""
    problem, given = runs.problem, runs.claim.given
    factor = 0.7 + 0.2 * sympy.sin(2.5 * T / problem.t_end + 0.4) if problem.t_end else 0.7
    rescaled = {field: expr if field in problem.ranges else factor * expr for field, expr in given.items()}
    solution = manufactured(problem, runs.claim.seed, rescaled, variant=1)
    return case_of(problem, frozen(problem, solution) if steady else solution)


def _suspects(runs: Runs) -> Iterator[Suspect]:
    problem = runs.problem
    for field in problem.fields:
        terms = tuple(term for term in problem.terms if term.field == field)
        where = f" in the equation for {field}" * problem.system
        for term in terms:
            yield Suspect(f"`{term}`", (term,), where=where)
            yield from (Suspect(f"`{part}`", (part,), where=where) for part in _by_direction(problem, term))
        if len(terms) > 1:
            yield Suspect("the source", terms, data=True, where=where)
    for name in problem.parameters:
        holding = tuple(term for term in problem.terms if symbol(name) in nodes(term.expr))
        if len(holding) > 1 and all(symbol(name) not in nodes(term.expr / symbol(name)) for term in holding):
            yield Suspect(f"`{name}`", holding)
    for key, function in runs.case._derived.items():
        yield Suspect(f"`case.{function._name}`", derivative=key, data=True)


def _by_direction(problem: Problem, term: Term) -> list[Term]:
    found = [factor for factor in sympy.Mul.make_args(term.expr) if factor.func == LAPLACIAN]
    if len(found) != 1 or len(problem.domain) == 1:
        return []
    return [Term(term.field, term.expr / found[0] * DIFF(found[0].args[0], x, x)) for x in problem.space]


def _candidates(trials: Trials, n: int) -> Iterator[list[Fit]]:
    """The single suspects that explain the error about equally well; failing those, the best pairs in turn."""
    suspects = list(_suspects(trials.runs))

    def best(groups: list[tuple[Suspect, ...]], count: int) -> list[Fit]:
        rough = sorted((trials.fit(group, n) for group in groups), key=lambda fit: round(fit.residual, 6))
        fits = [trials.fit(fit.suspects, n, solves=5) for fit in rough[:count] if fit.residual < 0.8]
        return sorted(fits, key=lambda fit: round(fit.residual, 6))

    singles = best([(suspect,) for suspect in suspects], 3)
    yield [fit for fit in singles if fit.residual <= 1.1 * singles[0].residual]
    yield from ([fit] for fit in singles[1:] if 1.1 < fit.residual / singles[0].residual < 4)
    pairs = [
        (a, b) for a, b in combinations(suspects, 2) if not (a.data or b.data or _overlap(trials.runs.problem, a, b))
    ]
    yield from ([fit] for fit in best(list(pairs), 2) if fit.residual < 0.5)


def _overlap(problem: Problem, one: Suspect, other: Suspect) -> bool:
    first, second = (
        {part for term in s.terms for part in _by_direction(problem, term) or [term]} for s in (one, other)
    )
    return not first.isdisjoint(second)


def _confirmed(coarse: Fit, trials: Trials, fresh: Trials, levels: list[int], spare: list[int]) -> str:
    """The finding in words, if it holds on the fresh solution. A `spare` level helps if the others are rough."""
    (first, before, n), suspects, p = levels[-3:], coarse.suspects, min(trials.runs.claim.p.values())
    fine = trials.fit(suspects, n, solves=4)
    if not fine.residual < 0.6:
        return ""
    change = fine.factors - coarse.factors
    factors = fine.factors + change / ((n / before) ** p - 1)
    roughness = _norm(factors - fine.factors) / _norm(factors - 1)
    if roughness > 0.1:
        # Two levels fit any trend. A third tells a constant plus truncation error from a factor of 1 + O(h).
        expected = (first**-p - before**-p) / (before**-p - n**-p)
        if not _norm(coarse.factors - trials.fit(suspects, first, solves=4).factors) > 0.8 * expected * _norm(change):
            return _drifting(coarse, fine, fresh, before, n)
    if not (spare and roughness > 0.03) and _cures(fresh, suspects, factors, levels):
        return _finding(fresh.runs.problem, suspects, factors)
    return _confirmed(fine, trials, fresh, [*levels, *spare], []) if spare and fine.residual < 0.2 else ""


def _cures(fresh: Trials, suspects: tuple[Suspect, ...], factors: NDArray[Any], levels: list[int]) -> bool:
    """Without its diffusion a scheme may have another order, so an error that all but vanishes also counts."""
    cured = fresh.altered(suspects, factors)
    previous, left = (_norm(_error(cured, n)) for n in levels[-2:])
    whole = _norm(_error(fresh.runs, levels[-1]))
    return left < whole / 2 and (cured.study(levels).ladder.ok or (left < whole / 200 and left < 0.6 * previous))


def _finding(problem: Problem, suspects: tuple[Suspect, ...], factors: NDArray[Any]) -> str:
    named = [_words(suspect, float(factor)) for suspect, factor in zip(suspects, factors, strict=True)]
    terms = suspects[0].terms
    if len(named) == len(terms) == 1 and terms == tuple(term for term in problem.terms if term.field == terms[0].field):
        named[0] += f", which is the same as {_words(Suspect('the source', data=True), float(factors[0]))}"
    return f"The code solves your equation with {' and '.join(named)}; confirmed on a fresh solution."


def _drifting(coarse: Fit, fine: Fit, fresh: Trials, before: int, n: int) -> str:
    """A factor of 1 + O(h), which a spacing that is off by one cell gives, or numerical diffusion."""
    suspect, *others = fine.suspects
    if (
        others
        or suspect.data
        or not fine.residual < 0.15
        or abs(fine.factors[0] - 1) > 0.7 * abs(coarse.factors[0] - 1)
    ):
        return ""
    if not _norm(_error(fresh.altered([suspect], fine.factors), n)) < 0.2 * _norm(_error(fresh.runs, n)):
        return ""
    return (
        f"The code acts as if {suspect.name}{suspect.where} were multiplied by {_digits(coarse.factors[0])} at "
        f"n = {before} and by {_digits(fine.factors[0])} at n = {n}; confirmed on a fresh solution."
    )


def _words(suspect: Suspect, factor: float) -> str:
    factor = 1 / factor if suspect.data else factor
    meaning = (
        " (it has the wrong sign)" if abs(factor + 1) < 0.005 else " (it is missing)" if abs(factor) < 0.005 else ""
    )
    return f"{suspect.name}{suspect.where} multiplied by {_digits(factor)}{meaning}"


def _digits(factor: float) -> str:
    """Two decimals, or as many as show how the factor differs from 1."""
    places = 2 if abs(factor - 1) > 0.095 else min(6, 1 - math.floor(math.log10(1.05 * abs(factor - 1) + 1e-9)))
    return f"{round(factor, places) + 0.0:.{places}f}"
