"""Expressions as the text of an equation, and as C and Fortran functions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby

import sympy
from sympy.printing.c import C99CodePrinter
from sympy.printing.codeprinter import CodePrinter
from sympy.printing.fortran import FCodePrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from .computed import is_computed
from .notation import ENTRY, LIST
from .tree import DIFF, Expr, Sign, nodes, plain, rebuild

_SPELLING = {"Magnitude": "abs", "Sign": "sign", "Larger": "max", "Smaller": "min"}
_FORTRAN_2008 = {name: name for name in ("asinh", "acosh", "atanh", "erfc", "gamma")}  # which SymPy does not know
_DIGITS = 17  # all those of a double; Fortran would get 15


class _Text(StrPrinter):  # type: ignore[misc]
    def _print_Float(self, expr: Expr) -> str:
        return f"{float(expr):.12g}"

    def _print_Function(self, expr: Expr) -> str:
        args = [self._print(arg) for arg in expr.args]
        if not args:
            return str(expr.func.__name__)
        if expr.func == LIST:
            return f"[{','.join(args)}]"
        if expr.func == ENTRY:
            return f"{self.parenthesize(expr.args[0], PRECEDENCE['Pow'])}[{','.join(args[1:])}]"
        if expr.func == DIFF:
            runs = [(name, len(list(run))) for name, run in groupby(args[1:])]
            args[1:] = [name if count == 1 else f"{name},{count}" for name, count in runs]
        return f"{_SPELLING.get(expr.func.__name__, expr.func.__name__)}({','.join(args)})"


class _Fortran(FCodePrinter):  # type: ignore[misc]
    # SymPy's own evaluates the function again, and prints x*abs(exp(x) + 1) as x*exp(x) + 1.
    _print_Function = CodePrinter._print_Function


def show(expr: Expr) -> str:
    """`expr` as one would write it in an equation."""
    return str(_Text().doprint(expr))


def to_c(name: str, expr: Expr, variables: Sequence[Expr]) -> str:
    """A C99 function of doubles."""
    args, steps, value = _program(name, expr, variables)
    printer = C99CodePrinter()
    lines = [f"    const double {step} = {_code(printer, part)};" for step, part in steps]
    head = f"double {name}({', '.join(f'double {arg}' for arg in args)})"
    return "\n".join(["#include <math.h>", "", head, "{", *lines, f"    return {_code(printer, value)};", "}", ""])


def to_fortran(name: str, expr: Expr, variables: Sequence[Expr]) -> str:
    """An elemental free-form Fortran function in double precision."""
    args, steps, value = _program(name, expr, variables)
    listed = ", ".join(args)
    lines = ["implicit none", f"double precision, intent(in) :: {listed}", f"double precision :: {name}"]
    lines += [f"double precision :: {step}" for step, _ in steps]
    printer = _Fortran({"source_format": "free", "standard": 2008, "user_functions": _FORTRAN_2008})
    for target, part in [*steps, (sympy.Symbol(name), value)]:
        lines += _code(printer, part, target).splitlines()
    body = [f"  {line}" for line in lines]
    return "\n".join([f"elemental function {name}({listed})", *body, f"end function {name}", ""])


def require_printable(expr: Expr) -> None:
    """Refuse what has no formula, or no real one."""
    if is_computed(expr):
        raise ValueError(
            "with has_source=False this solution is computed, so it has no formula to print. Hand it over as an "
            "array of its values on your grid, as in program(initial=case.exact(x, 0)): a Program writes an array "
            "to a file, and puts the file's name in place of $initial"
        )
    if sympy.I in nodes(expr):
        raise ValueError("a complex function has no printed form here: print the two parts of .expr with SymPy")


def _program(name: str, expr: Expr, variables: Sequence[Expr]) -> tuple[list[str], list[tuple[Expr, Expr]], Expr]:
    """The arguments, the shared subexpressions and the value, in names and numbers that both languages accept."""
    legal = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,30}")
    if not (isinstance(name, str) and legal.fullmatch(name)):
        raise ValueError(f"name must be up to 31 letters, digits and underscores, a letter first, not {name!r:.60}")
    require_printable(expr)
    args = [str(variable) for variable in variables]
    if not all(map(legal.fullmatch, args)) or len({word.lower() for word in [*args, name]}) <= len(args):
        args = [f"arg{i}_" for i in range(len(args))]
    named = expr.xreplace(dict(zip(variables, sympy.symbols(args, real=True), strict=True)))
    shared, (value,) = sympy.cse(named, sympy.numbered_symbols("part_", real=True), order="none")
    steps, conditions = [], dict[Expr, Expr]()
    for step, part in shared:
        if isinstance(part, sympy.Expr):
            steps.append((step, _printable(part.xreplace(conditions))))
        else:  # a condition of a Piecewise, which is no double
            conditions[step] = part.xreplace(conditions)
    return args, steps, _printable(value.xreplace(conditions))


def _printable(expr: Expr) -> Expr:
    """Every number as a double: whole ones overflow, Fortran will not mix the two, and M_PI is not standard C."""

    def build(node: Expr, args: list[Expr]) -> Expr:
        if node.is_Number or node.is_NumberSymbol:
            return sympy.Float(float(node), _DIGITS)
        if node.func == Sign:  # SymPy's Fortran takes it for a complex function
            return sympy.Piecewise((1.0, args[0] > 0), (-1.0, args[0] < 0), (0.0, True))
        if node.is_Pow and node.exp.is_Rational:  # a negative base needs a whole exponent
            return args[0] ** node.exp
        return node if tuple(args) == node.args else node.func(*args)

    return plain(rebuild(expr, build))


def _code(printer: CodePrinter, expr: Expr, target: Expr = None) -> str:
    try:
        return str(printer.doprint(expr, target))
    except NotImplementedError as error:
        function = str(error).splitlines()[0].rpartition(" ")[2]
        raise ValueError(f"this language has no {function}: hand over an array of the values on your grid") from None
