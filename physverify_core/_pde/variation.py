"""Symmetry hides faults: dx for dy on a square, a forgotten nu at nu = 1. Breaking it, or saying that it stands."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import combinations, permutations

from .._results import Finding, untested
from .._symbolic import holds, nodes, symbol
from .claim import Claim
from .planes import switches
from .problem import Problem

_COUNTS = (1.0, 0.75, 0.5)  # of n: whole and even at n = 8, and none above the level that the user allowed
_SIDES = (0.9, 0.7, 0.8)  # of each length: a box that only shrinks stays where its coefficients are defined
_CHANGE = (0.07, 0.25)  # of a parameter: far above what a study resolves, and too little to leave its regime
_ALIKE = 0.01  # two values this near hide a mix-up about as well as equal ones


def cells(claim: Claim, problem: Problem, n: int) -> tuple[int, ...]:
    """The cells in each direction at level `n`. Where the counts differ, so do the spacings."""
    if not claim.unequal:
        return (n,) * len(problem.domain)
    lengths, first = [high - low for low, high in problem.domain.values()], claim.levels[0]
    options = [[max(1, round(s * first)) for s in shares] for shares in permutations(_COUNTS[: len(lengths)])]
    counts = min(options, key=lambda counts: _some_alike(a / b for a, b in zip(lengths, counts, strict=True)))
    return tuple(round(count * n / first) for count in counts)


def varied(problem: Problem) -> list[Problem]:
    """The problem with other sides and parameters; then with only one of the two, should the rest not allow both."""
    boxes = (_shrunk(problem, shares) for shares in permutations(_SIDES))
    box = min(boxes, key=lambda box: _some_alike(_lengths(problem.changed(domain=box)).values()))
    free = _free_parameters(problem)
    values = {name: _moved(value, i / len(free)) for i, (name, value) in enumerate(free.items())}
    options = [(box, values), *[({}, values), (box, {})] * bool(box and values)]
    return [problem.changed(*option) for option in options if any(option)]


def changes(problem: Problem, other: Problem) -> str:
    """How `other` differs from `problem`, in words."""
    sides = [f"{x} from {a:g} to {b:g}" for x, (a, b) in other.domain.items() if (a, b) != problem.domain[x]]
    values = [f"{name} = {value:g}" for name, value in other.constants.items() if value != problem.constants[name]]
    return ", ".join(sides + values)


def blind_spots(claim: Claim, problem: Problem) -> Iterator[Finding]:
    """The mix-ups that cannot show on these sides and these parameters."""
    advice = "" if claim.vary else ": pass other values, or vary=True"
    for a, b in _alike(_lengths(problem))[:1]:
        slip = "one length for the other" if claim.unequal else f"d{a} for d{b}"
        also = " or unequal=True" * (not claim.vary and not claim.unequal)
        yield untested(f"The sides in {a} and {b} are equal, so {slip} would not show{advice}{also}.")
    used = {name: value for name, value in problem.constants.items() if _is_used(problem, name)}
    trivial = [f"{name} = {value:g}" for name, value in used.items() if value in (0, 1)]
    same = [f"{a} = {b}" for a, b in _alike(used) if used[a] == used[b] and used[a] not in (0, 1)]
    if trivial or same:
        yield untested(f"With {', '.join(trivial + same)}, a forgotten or swapped parameter would not show{advice}.")


def _lengths(problem: Problem) -> dict[str, float]:
    angles = ("theta", "phi") if problem.frame.is_curved else ()
    return {name: high - low for name, (low, high) in problem.domain.items() if name not in angles}


def _alike(values: dict[str, float]) -> list[tuple[str, str]]:
    return [(a, b) for a, b in combinations(values, 2) if _some_alike([values[a], values[b]])]


def _some_alike(values: Iterable[float]) -> bool:
    return any(math.isclose(a, b, rel_tol=_ALIKE) for a, b in combinations(values, 2))


def _shrunk(problem: Problem, shares: tuple[float, ...]) -> dict[str, tuple[float, float]]:
    spans = zip(problem.resizable, map(problem.domain.__getitem__, problem.resizable), shares, strict=False)
    return {name: (low, low + share * (high - low)) for name, (low, high), share in spans}


def _is_used(problem: Problem, name: str) -> bool:
    exprs = [*(term.expr for term in problem.terms), *problem.stated_parameters.values()]
    return any(holds(expr, {symbol(name)}) for expr in exprs)


def _free_parameters(problem: Problem) -> dict[str, float]:
    """An exponent sets the kind of the equation, and the place of a jump must stay on the code's grid."""
    exprs = [*(term.expr for term in problem.terms), *problem.stated_parameters.values()]
    parts = [node for e in exprs for node in nodes(e)]
    fixed = [*(node.exp for node in parts if node.is_Pow), *(switch for e in exprs for switch in switches(e))]
    return {k: v for k, v in problem.constants.items() if v and not any(holds(e, {symbol(k)}) for e in fixed)}


def _moved(value: float, turn: float) -> float:
    """Away from 1, so that a ratio of specific heats stays above it and a fraction below."""
    change = _CHANGE[0] + turn * (_CHANGE[1] - _CHANGE[0])
    return float(f"{value * (1 + change if abs(value) > 1 else 1 - change):.3g}")
