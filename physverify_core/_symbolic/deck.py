"""An expression as one line of an input deck, in what muParser and FParser have in common."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import sympy

from .printing import require_printable
from .tree import Expr, Sign, rebuild

_MAX_CHARACTERS = 1_000_000  # a deck has no names for shared parts, so the text can double with every function
_SAME = "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp log"
_FUNCTIONS = {name: name for name in _SAME.split()} | {"Magnitude": "abs", "Larger": "max", "Smaller": "min"}
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


class _Piece(NamedTuple):
    """Some text, and how tightly it binds. One that starts with a minus sign counts as a sum."""

    text: str
    binding: int = _ATOM
    factors: tuple[str, ...] = ()  # of a product, ready to be joined

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def to_text(expr: Expr, variables: Sequence[Expr]) -> str:
    """One expression, without spaces, with `^` for powers and every digit of its numbers."""
    require_printable(expr)
    for name in map(str, variables):
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(f"an input deck cannot name the coordinate {name}: call it by ASCII letters in domain")
    return str(rebuild(expr, _piece).text)


def _piece(node: Expr, args: list[_Piece]) -> _Piece:
    if sum(len(arg.text) for arg in args) > _MAX_CHARACTERS:
        raise ValueError(f"as one expression this has over {_MAX_CHARACTERS} characters: use to_c or to_fortran")
    if node.is_Symbol:
        return _Piece(node.name)
    if node.is_Number or node.is_NumberSymbol:
        text = repr(float(node)).removesuffix(".0")
        return _Piece(text, _SUM if text.startswith("-") else _ATOM)
    if node.is_Add:
        return _Piece(_sum([arg.factors or (arg.text,) for arg in args]), _SUM)
    if node.is_Mul:
        return _product(node, args)
    if node.is_Pow:
        if node.exp == sympy.S.Half:
            return _Piece(f"sqrt({args[0].text})")
        return _Piece("^".join(arg.within(_ATOM) for arg in args), _POWER)
    if node.func == Sign:  # FParser has none, but both read a comparison as 0 or 1
        return _Piece(f"(({args[0].text}>0)-({args[0].text}<0))")
    if node.func.__name__ not in _FUNCTIONS:
        raise ValueError(f"input decks have no common form of {_name(node)}: use to_c or to_fortran, or an array")
    return _Piece(f"{_FUNCTIONS[node.func.__name__]}({','.join(arg.text for arg in args)})")


def _product(node: Expr, args: list[_Piece]) -> _Piece:
    """Parsers disagree on -x^2, so a minus sign only ever stands before a number."""
    first = args[0].text if node.args[0].is_Number else args[0].within(_PRODUCT)
    factors = (first, *(arg.within(_PRODUCT) for arg in args[1:]))
    return _Piece("*".join(factors), _SUM if first.startswith("-") else _PRODUCT, factors)


def _sum(terms: list[tuple[str, ...]]) -> str:
    """With common factors taken out, the longest first: muParser reads only 20,000 characters."""
    texts = []
    while terms:
        # A term may hold one text twice: to SymPy, sin(2*x) and sin(2.0*x) are different factors.
        counts = Counter(factor for term in terms for factor in dict.fromkeys(term) if not factor.startswith("-"))
        common = max(counts, key=lambda factor: (counts[factor] - 1) * len(factor), default="")
        if counts[common] <= 1:
            texts += ["*".join(term) or "1" for term in terms]
            break
        inside = [term[: (at := term.index(common))] + term[at + 1 :] for term in terms if common in term]
        texts.append(f"{common}*({_sum(inside)})")
        terms = [term for term in terms if common not in term]
    return texts[0] + "".join(text if text.startswith("-") else f"+{text}" for text in texts[1:])


def _name(node: Expr) -> str:
    return str(node.func.__name__) if node.is_Function else "Piecewise (write it with sign)"
