"""How fast the equations move and amplify short waves: their symbol, frozen at points of a solution."""

from __future__ import annotations

import math
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy
from numpy.typing import NDArray

from .._budget import checkpoint
from .._symbolic import Tape, derivative, nodes
from ._case import Case

_POINTS = 48


class _Entry(NamedTuple):
    """One coefficient of the linearised equations, at each point. `orders` counts the derivatives by each variable."""

    row: int
    column: int
    orders: tuple[int, ...]
    values: NDArray[Any]


class Rates:
    """The rates s of the perturbations exp(s t + i k.x) of a case's solution."""

    def __init__(self, case: Case) -> None:
        self._problem, self._solution = case._problem, case._solution
        self._lengths = np.array([high - low for low, high in case.domain.values()])
        self._found: dict[float, NDArray[Any]] = {}

    def fastest(self, n: int) -> float:
        """The largest |s| on a grid of n cells, for an exact derivative: above that of any central difference."""
        return float(np.max(np.abs(self._rates(n)), initial=0.0))

    def growth(self, n: float) -> float:
        """The largest rate of growth of a wave with n half periods in each direction."""
        rates = self._rates(n)
        return float(np.max(rates.real - 1e-4 * np.abs(rates), initial=0.0))  # a repeated root is found less exactly

    def changes_type(self) -> bool:
        """Whether the coefficient of the highest derivatives of a steady problem changes sign."""
        signs = self._determinants(1e4 * math.pi / self._lengths)[:, 0]
        return bool(np.all(np.abs(signs.imag) <= np.abs(signs.real)) and signs.real.min() < 0 < signs.real.max())

    def _rates(self, n: float) -> NDArray[Any]:
        if n not in self._found:
            corners = [(1, *signs) for signs in product((1, -1), repeat=len(self._lengths) - 1)]
            rows = [row for corner in corners for row in self._determinants(math.pi * n * (corner / self._lengths))]
            roots = [np.roots(row[::-1]) for row in rows if np.isfinite(row).all()]
            self._found[n] = np.concatenate([[], *roots]) / (self._problem.t_end or 1.0)
        return self._found[n]

    def _determinants(self, k: NDArray[Any]) -> NDArray[Any]:
        """At each point, the determinant of the symbol as a polynomial in s t_end, lowest power first."""
        size, degree = len(self._problem.fields), max(self._problem.evolving.values(), default=0)
        matrix = np.zeros((_POINTS, size, size, degree + 1), complex)
        for row, column, orders, values in self._entries:
            in_time = sum(orders[len(k) :])
            factor = np.prod((1j * k) ** orders[: len(k)]) / (self._problem.t_end or 1.0) ** in_time
            matrix[:, row, column, in_time] += factor * values
        matrix /= np.maximum(np.abs(matrix).max(axis=(2, 3), keepdims=True), 1e-300)
        found = [_determinant(one) for one in matrix]
        return np.array([np.pad(row, (0, size * degree + 1 - len(row))) for row in found])

    @cached_property
    def _entries(self) -> list[_Entry]:
        problem = self._problem
        points = [row[:_POINTS] for row in problem.probes]
        unknowns = {name: sympy.Function(name)(*problem.variables) for name in problem.fields}
        entries = []
        for row, field in enumerate(problem.fields):
            side = problem.apply(problem.side(field), unknowns)
            jets = [node for node in nodes(side) if node.is_Derivative or node in unknowns.values()]
            marks = [sympy.Dummy(real=True) for _ in jets]
            side = side.xreplace(dict(zip(jets, marks, strict=True)))
            parts = [(jet.expr.name, jet.variables) if jet.is_Derivative else (jet.name, ()) for jet in jets]
            states = problem.probe([derivative(self._solution[name], by) for name, by in parts], points)
            tape = Tape([derivative(side, [mark]) for mark in marks], [*problem.variables, *marks])
            for (name, by), values in zip(parts, tape.quietly(*points, *states), strict=True):
                orders = tuple(by.count(variable) for variable in problem.variables)
                entries.append(_Entry(row, problem.fields.index(name), orders, values))
        return entries


def _determinant(matrix: NDArray[Any]) -> NDArray[Any]:
    """Of a matrix of polynomials. Expansion by minors keeps exact zeros, which constraints such as div u = 0 leave."""
    minors: dict[frozenset[int], Any] = {frozenset(): np.ones(1, complex)}
    for row in matrix:
        if len(minors) > 20:
            checkpoint()
        larger: dict[frozenset[int], Any] = {}
        for used, minor in minors.items():
            for column, entry in enumerate(row):
                if column not in used and entry.any():
                    part = (-1) ** sum(other > column for other in used) * np.convolve(minor, entry)
                    larger[used | {column}] = larger.get(used | {column}, 0) + part
        minors = larger
    return np.asarray(next(iter(minors.values()), np.zeros(1)))
