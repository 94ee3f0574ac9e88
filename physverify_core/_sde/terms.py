"""Which term of a one-step code spoils its strong order, from a fit of its errors on tiny steps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._results import Finding, cause
from .bench import Bench
from .equation import Array, Equation
from .paths import iterated_integrals
from .pathwise import Pathwise, parity_part
from .sites import Site

# The shortest step for a fit, in time scales. The next term of the error is smaller than the first by this share.
_SHORT = 2.0**-14
# A guess is confirmed if it leaves less than this share of the error.
_LEFT = 0.02
# After this many steps, a multistep code's response to a steady noise is steady too.
_STEADY = 8
_AREAS = {
    -1.0: "the code's Levy areas have the wrong sign: noise.iterated[k, i, j] has dW_i inside and dW_j outside, and "
    "multiplies the derivative of column j of the diffusion along column i",
    0.0: "these noises do not commute, so strong order 1 needs the Levy areas of this very path, from noise.iterated",
}


def faulty_term(pathwise: Pathwise, sites: Sequence[Site]) -> Finding | None:
    short = max(_SHORT, 2.0 ** round(math.log2(pathwise.bench.traits.eps) / 2))
    steps = [(site, site.scales.tau * short) for site in sites]
    words = (
        wrong_response(pathwise.bench, sites[0]) or _second_degree(pathwise, steps) or _time_integral(pathwise, steps)
    )
    return cause(words) if words else None


def wrong_response(bench: Bench, site: Site) -> str:
    """The law of a run may be right, and its noises in another order or of another sign."""
    code, equation = bench.subject.code, bench.subject.equation
    h = site.scales.tau * _SHORT / (4 * _STEADY) ** 2

    def moved(j: int, n: int) -> Array:
        table = np.outer(np.ones(code.shape(n)[0]), np.arange(code.layout.width) == j)
        return code.attempt(site.y, h, n, table) - code.attempt(site.y, h, n, -table)

    moves = [moved(j, 2 * _STEADY) - moved(j, _STEADY) for j in range(equation.m)]
    got, stated = np.transpose(moves) / (2 * _STEADY * math.sqrt(h)), equation.diffusion(site.t, site.y)
    gaps = abs(got - stated) * math.sqrt(site.scales.tau) / site.scales.spread[:, None]
    i, j = map(int, np.unravel_index(np.argmax(gaps), gaps.shape))
    blur = bench.traits.eps * (abs(site.y[i]) / site.scales.spread[i] + 1) * math.sqrt(site.scales.tau / h)
    if not gaps[i, j] > _LEFT + blur:
        return ""
    return f"noise {j} moves y{equation.entry(i)} by {got[i, j]:.3g} dW, where the diffusion has {stated[i, j]:.3g}"


def _second_degree(pathwise: Pathwise, steps: list[tuple[Site, float]]) -> str:
    """One factor for all components, or else for the one that is furthest off."""
    errors = np.concatenate([parity_part(pathwise.errors(site, h), 1) / site.scales.spread for site, h in steps])
    terms = np.concatenate([_milstein_terms(pathwise, site, h) for site, h in steps])
    if not (np.isfinite(errors).all() and np.isfinite(terms).all()):
        return ""
    if everywhere := _fitted(errors.ravel(), terms.reshape(-1, 2)):
        return everywhere
    i = int(np.argmax(abs(errors).max(0)))
    words = _fitted(errors[:, i], terms[:, i])
    return words and f"in y{pathwise.bench.subject.equation.entry(i)}, {words}"


def _fitted(errors: Array, terms: Array) -> str:
    # Where the noises commute, the term of the areas is round-off.
    terms = terms * (np.linalg.norm(terms, axis=0) > _LEFT**2 * np.linalg.norm(terms))
    excess = np.linalg.lstsq(terms, errors, rcond=None)[0]
    if not np.linalg.norm(errors - terms @ excess) < _LEFT * np.linalg.norm(errors):
        return ""
    milstein, areas = (round(1 + float(value), 3) + 0.0 for value in excess)
    if np.linalg.norm(terms[:, 0] * excess[0]) < _LEFT * np.linalg.norm(errors):
        return _AREAS.get(round(areas, 2), f"the code's term in the Levy areas is {areas:g} times what it should be")
    if abs(milstein) < _LEFT:
        return "the code has no Milstein term, b b' (dW^2 - dt) / 2, and without it this noise allows only order 1/2"
    return f"the code's Milstein term is {milstein:g} times what it should be"


def _milstein_terms(pathwise: Pathwise, site: Site, h: float) -> Array:
    """Paths by components by two: the terms in the symmetric part of the iterated integrals, and in the areas."""
    equation, parts = pathwise.bench.subject.equation, []
    integrals = [iterated_integrals(path, h)[0] for path in pathwise.paths(site, h)]
    for sign in (1, -1):
        terms = np.array([_contracted(equation, site, (each + sign * each.T) / 2) for each in integrals])
        parts.append(parity_part(terms, 1) / site.scales.spread)
    return np.stack(parts, axis=-1)


def _contracted(equation: Equation, site: Site, integrals: Array) -> Array:
    pairs = zip(equation.diffusion(site.t, site.y).T, integrals, strict=True)
    total: Array = np.sum([equation.kick_slope(site.t, site.y, b, row, site.scales.tau) for b, row in pairs], axis=0)
    return total


def _time_integral(pathwise: Pathwise, steps: list[tuple[Site, float]]) -> str:
    """A path that is walked backwards has the same dW, and dt dW - dZ for its dZ."""
    bench, m = pathwise.bench, pathwise.bench.subject.equation.m
    nodes = pathwise.rule.nodes.copy()
    nodes[:, m : 2 * m] *= -1
    backwards = replace(pathwise.rule, nodes=nodes)
    spreads = np.array([[site.scales.spread] for site, _ in steps])

    def size(errors: list[Array]) -> float:
        return float(abs(np.array([parity_part(rows, -1) for rows in errors]) / spreads).max())

    others = [bench.steps(site, h, pathwise.window, backwards).after - pathwise.exact(site, h) for site, h in steps]
    if pathwise.p > 1 and size(others) < _LEFT * size([pathwise.errors(site, h) for site, h in steps]):
        return "the code swaps the mixed integrals: noise.dZ is that of W(s) - W(t_k), and the other is dt dW - dZ"
    if pathwise.p > 1 and len(bench.subject.code.layout.supplied) <= m:
        return "the code never reads noise.dZ, and increments alone allow only order 1"
    return ""
