"""Building and differentiating expressions, with a bound on the work that any input can cause.

An equation is kept as it was written: unknowns are symbols, and diff and laplacian are inert functions.
`realise` puts a solution in and carries the derivatives out.
"""

from __future__ import annotations

import cmath
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from .computed import Computed
from .numeric import Tape
from .tree import DIFF, LAPLACIAN, STANDARD, Expr, ExpressionError, Magnitude, nodes, rebuild, symbol

MAX_EXPONENT = 32
MAX_DERIVATIVE = 6
_MAX_FACTORS = 20_000
_REMEMBERED = 256  # derivatives: each term of an equation asks for the same few
MAX_WHOLE = 10**9  # larger numbers become floats: exact arithmetic has no bound on its cost


def bounded(expr: Expr) -> Expr:
    """`expr`, if its constant factor fits a float and its exponents are within the limit."""
    for factor in sympy.Mul.make_args(expr):
        if factor.is_Pow and factor.exp.is_Number and abs(factor.exp) > MAX_EXPONENT:
            raise ExpressionError(f"an exponent may be at most {MAX_EXPONENT} in size")
        if factor in (sympy.zoo, sympy.nan) or (factor.is_Number and not cmath.isfinite(complex(factor))):
            raise ExpressionError("this is infinite or undefined, or too large for a float")
    constant, rest = expr.as_coeff_Mul()
    if constant.is_Rational and max(abs(constant.p), constant.q) > MAX_WHOLE:
        return sympy.Float(constant.p / constant.q) * rest
    return expr


def power(base: Expr, exponent: Expr) -> Expr:
    """base ** exponent, refused before it is computed if it is past the limits."""
    if _is_constant(exponent):
        value = complex(exponent)
        small = abs(value) <= MAX_EXPONENT
        if small and value == round(value.real):  # a negative base needs a whole exponent, in Fortran
            exponent = sympy.Integer(round(value.real))
            if exponent < 0 and base.func == sympy.tan:  # which is finite at the poles of tan, and has those of 1/sin
                return apply(sympy.sin, *base.args) ** exponent / apply(sympy.cos, *base.args) ** exponent
        elif _is_constant(base):  # such as 10**-34
            return _number(sympy.Pow(base, exponent, evaluate=False))
        elif not small:
            raise ExpressionError(f"an exponent may be at most {MAX_EXPONENT} in size")
        elif not base.is_Symbol:  # SymPy would search the base for signs and exact roots
            return sympy.Pow(base, exponent, evaluate=False)
    return bounded(base**exponent)


def apply(function: Any, *args: Expr) -> Expr:
    """function(*args) as written: a constant becomes a float, and nothing else is simplified."""
    call = function(*args, evaluate=False)
    return _number(call) if all(map(_is_constant, args)) else call


def _is_constant(expr: Expr) -> bool:
    return not any(node.is_Symbol or isinstance(node, AppliedUndef) for node in nodes(expr))


def _number(expr: Expr) -> Expr:
    value = complex(Tape([expr], ()).quietly()[0])
    if not cmath.isfinite(value):
        raise ExpressionError("this is infinite or undefined, or too large for a float")
    return sympy.Float(value.real) + sympy.Float(value.imag) * sympy.I if value.imag else sympy.Float(value.real)


def derivative(expr: Expr, variables: Sequence[Expr]) -> Expr:
    """`expr` differentiated once by each of `variables`."""
    for variable in variables:
        if sum(len(node.args) ** 2 if node.is_Mul else len(node.args) for node in nodes(expr)) > _MAX_FACTORS:
            raise ExpressionError(f"the derivatives grow past {_MAX_FACTORS} factors: simplify the expression")
        expr = _differentiate(expr, variable)
    return expr


@lru_cache(maxsize=_REMEMBERED)
def _differentiate(expr: Expr, variable: Expr) -> Expr:
    def build(node: Expr, slopes: list[Expr]) -> Expr:
        moving = [(i, slope) for i, slope in enumerate(slopes) if slope is not sympy.S.Zero]
        if not moving:
            return sympy.S.One if node == variable else sympy.S.Zero
        if node.is_Add:
            return sympy.Add(*slopes)
        if node.is_Mul:
            return sympy.Add(*(sympy.Mul(*node.args[:i], slope, *node.args[i + 1 :]) for i, slope in moving))
        if node.is_Pow:
            by_base = node.exp * slopes[0] * node.base ** (node.exp - 1)
            return by_base if slopes[1] is sympy.S.Zero else by_base + node * sympy.log(node.base) * slopes[1]
        if node.func in (sympy.sin, sympy.cos):
            sign, partner = (1, sympy.cos) if node.func == sympy.sin else (-1, sympy.sin)
            return sympy.Mul(sign, partner(node.args[0], evaluate=False), slopes[0])
        if node.func in STANDARD or node.func in (sympy.exp, Computed):
            return sympy.Add(*(node.fdiff(i + 1) * slope for i, slope in moving))
        if isinstance(node, sympy.Expr):
            return node.diff(variable)
        return sympy.S.One  # part of a Piecewise or a Derivative, which SymPy differentiates whole

    return rebuild(expr, build)


def realise(expr: Expr, values: Mapping[Expr, Expr], space: Sequence[Expr]) -> Expr:
    """`expr` with `values` in place of its symbols, and its derivatives carried out."""

    def build(node: Expr, args: list[Expr]) -> Expr:
        if not args:
            return sympy.Float(float(node)) if node.is_NumberSymbol else values.get(node, node)
        if node.func == DIFF:
            return derivative(args[0], args[1:])
        if node.func == LAPLACIAN:
            return sympy.Add(*(derivative(args[0], [x, x]) for x in space))
        if node.is_Pow:
            return power(*args)
        if node.func == Magnitude and sympy.I in nodes(args[0]):
            return power(args[0] * args[0].xreplace({sympy.I: -sympy.I}), sympy.S.Half)
        if node.is_Function and all(isinstance(arg, sympy.Expr) for arg in args):
            return apply(node.func, *args)
        return bounded(node.func(*args)) if node.is_Mul else node.func(*args)

    return rebuild(expr, build)


def derivative_order(expr: Expr) -> int:
    """The most differentiations that any part of `expr` undergoes."""

    def build(node: Expr, inner: list[int]) -> int:
        return max(inner, default=0) + (len(inner) - 1 if node.func == DIFF else 2 * (node.func == LAPLACIAN))

    return int(rebuild(expr, build))


def time_order(expr: Expr, unknown: Expr) -> int:
    """The most times that `unknown` is differentiated by t, or -1 if `expr` does not hold it."""

    def build(node: Expr, inner: list[int]) -> int:
        order = max(inner, default=0 if node == unknown else -1)
        return order + int(node.args[1:].count(symbol("t"))) if node.func == DIFF and order >= 0 else order

    return int(rebuild(expr, build))


def differentiated(expr: Expr) -> Expr:
    """`expr`, if its derivatives are within the limit."""
    if derivative_order(expr) > MAX_DERIVATIVE:
        raise ExpressionError(f"derivatives may be of order {MAX_DERIVATIVE} at most")
    return expr
