"""A recursive-descent parser for equations. The text never reaches Python's `eval`, nor `sympify`, which calls it.

equation = sum "=" sum          sum = product {("+" | "-") product}        product = signed {("*" | "/") signed}
signed = ("+" | "-") signed | atom [list] [("**" | "^") signed]            list = "[" sum {"," sum} "]"
atom = number | name | call | list | "(" sum ")"
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import sympy

from .algebra import MAX_DERIVATIVE, MAX_WHOLE, apply, bounded, power
from .frame import Frame, Tensor
from .notation import ENTRY, IDENTITY, LIST, OPERATORS, Notation
from .tree import Expr, ExpressionError, Larger, Magnitude, Sign, Smaller

MAX_LENGTH = 2000
MAX_DEPTH = 30

_ELEMENTARY = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp log erf erfc"
FUNCTIONS = {name: getattr(sympy, name) for name in _ELEMENTARY.split()} | {"abs": Magnitude, "sign": Sign}
FUNCTIONS |= {"ln": sympy.log, "Abs": Magnitude} | {
    f"arc{name}": FUNCTIONS[f"a{name}"] for name in ("sin", "cos", "tan")
}
_OF_TWO = {"max": Larger, "min": Smaller, "atan2": sympy.atan2}
CALLS = (*FUNCTIONS, *_OF_TWO, "sqrt", "diff", "laplacian")
_CONSTANTS = {"pi": sympy.pi, "\N{GREEK SMALL LETTER PI}": sympy.pi, "I": sympy.I, "identity": IDENTITY}
# What papers and other programs call our operators.
_ELSEWHERE = {
    **dict.fromkeys(("nabla", "Delta", "del"), "grad(u), div(u), curl(u) or laplacian(u)"),
    **dict.fromkeys(("inner", "ddot"), "dot(a, b) for vectors, and trace(dot(transpose(A), B)) for tensors"),
    **dict.fromkeys(("Identity", "eye", "Id"), "identity"),
    "cot": "1/tan(x)",
    "sec": "1/cos(x)",
    "csc": "1/sin(x)",
    "tr": "trace(A)",
    "rot": "curl(u)",
    "norm": "sqrt(dot(u, u))",
}
_CLOSING = {"(": ")", "[": "]"}
_SHOWN_BEFORE, _SHOWN_AFTER = 60, 40  # characters around a slip
_ALIKE = 0.7  # difflib's score from which one name may be a slip for another

# What a paper or a word processor puts in place of an operator. One character for one, so positions hold.
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2212\u2010\u2011\u2012\u2013\u2014", "-")
    | dict.fromkeys("\u00d7\u00b7\u22c5\u2217", "*")
    | dict.fromkeys("\ufeff\u200b", " ")
)
_RAISED = "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079"
NAME = rf"[^\W\d{_RAISED}][^\W{_RAISED}]*"
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eEdD][-+]?[0-9]+)?)|(?P<raised>[{_RAISED}]+)|(?P<name>{NAME})"
    r"|(?P<sign>\*\*|==|\S)"
)


class Vocabulary(NamedTuple):
    """The names that an expression may use, and those among them that it may differentiate by."""

    names: Mapping[str, Expr]
    variables: tuple[str, ...]
    # Advice on particular names that are not allowed here, and on all others.
    advice: Mapping[str, str] = {}
    otherwise: str = ""
    frame: Frame = Frame()
    meanings: Mapping[str, Tensor] = {}  # of the names that stand for a vector, a tensor or an expression

    def notation(self) -> Notation:
        return Notation(self.frame, self.meanings)

    def unknown(self, name: str) -> str:
        """What to tell someone who wrote `name`."""
        if name in self.advice:
            return self.advice[name]
        field, _, letters = name.partition("_")
        if field in self.names and letters and set(letters) <= {*self.variables, "t"}:
            hint = f"write diff({field},{','.join(letters)})"
        elif name in _ELSEWHERE:
            hint = f"write {_ELSEWHERE[name]}"
        elif name in ("np", "numpy", "math", "sympy", "sp"):
            hint = "write functions without a module, as in sin(x)"
        elif close := difflib.get_close_matches(name, [*self.names, *CALLS, *OPERATORS, "pi", "identity"], 1, _ALIKE):
            hint = f"did you mean {close[0]}?"
        else:
            hint = f"the names here are {', '.join([*self.names, 'pi'])}{self.otherwise}"
        return f"unknown name {name!r:.40}: {hint}"


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


class Parser:
    """One pass over one text. `what` names the text in errors."""

    def __init__(self, what: str, text: str, vocabulary: Vocabulary) -> None:
        if len(text) > MAX_LENGTH:
            raise ExpressionError(f"{what} has {len(text)} characters, and the limit is {MAX_LENGTH}")
        self.what, self.text, self.vocabulary = what, text, vocabulary
        found = _TOKEN.finditer(text.translate(_TYPOGRAPHY))
        self.tokens = [_Token(str(match.lastgroup), match.group(), match.start()) for match in found]
        self.tokens.append(_Token("end", "", len(text.rstrip())))
        self.at = self.depth = 0
        self.notation = vocabulary.notation()

    def equation(self) -> tuple[Expr, Expr]:
        """The two sides of the whole text."""
        left = self._sum()
        if self.next.kind == "end":
            raise self._error("there is no '=': write both sides, as in 'laplacian(u) = 0'", self.next)
        if not (sign := self._take("=", "==")):
            raise self._unexpected()
        right = self.expression()
        with self._blaming(sign):
            self.notation.require_alike(left, right, "equate")
        return left, right

    def expression(self) -> Expr:
        """The rest of the text."""
        value = self._sum()
        if self.next.kind != "end":
            raise self._unexpected()
        return value

    @property
    def next(self) -> _Token:
        return self.tokens[self.at]

    def _take(self, *texts: str) -> _Token | None:
        token = self.next
        if token.text not in texts:
            return None
        self.at += 1
        return token

    def _sum(self) -> Expr:
        first, terms = self.next, [self._product()]
        while sign := self._take("+", "-"):
            term = self._product()
            with self._blaming(sign):
                self.notation.require_alike(next((known for known in terms if known != 0), term), term, "add")
            terms.append(term if sign.text == "+" else -term)
        with self._blaming(first):
            return sympy.Add(*map(bounded, sympy.Add.make_args(sympy.Add(*terms))))

    def _product(self) -> Expr:
        value = self._signed()
        while sign := self._take("*", "/"):
            factor = self._signed()
            with self._blaming(sign):
                if sign.text == "/":
                    self.notation.require_scalar(factor, "a divisor")
                    factor = power(factor, sympy.S.NegativeOne)
                self.notation.require_factors([value, factor])
                value = bounded(value * factor)
        return value

    def _signed(self) -> Expr:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self._error(f"this is nested more than {MAX_DEPTH} deep", self.next)
        if sign := self._take("+", "-"):
            value = self._signed() if sign.text == "+" else -self._signed()
        else:
            value = self._power(self._entry(self._atom()))
        self.depth -= 1
        return value

    def _power(self, base: Expr) -> Expr:
        token = self.next
        if token.kind == "raised":
            self.at += 1
            exponent = sympy.Integer(token.text.translate(str.maketrans(_RAISED, "0123456789")))
        elif self._take("**", "^"):
            exponent = self._signed()
        else:
            return base
        with self._blaming(token):
            for part in (base, exponent):
                self.notation.require_scalar(part, "each part of a power")
            return power(base, exponent)

    def _entry(self, value: Expr) -> Expr:
        opening = self._take("[")
        return value if opening is None else self._checked(ENTRY(value, *self._list(opening)), opening)

    def _list(self, opening: _Token) -> list[Expr]:
        entries = [self._sum()]
        while self._take(","):
            entries.append(self._sum())
        self._close(opening)
        return entries

    def _checked(self, value: Expr, token: _Token) -> Expr:
        with self._blaming(token):
            self.notation.expand(value)
        return value

    def _atom(self) -> Expr:
        token = self.next
        if self._take("("):
            value = self._sum()
            self._close(token)
            return value
        if self._take("["):
            return self._checked(LIST(*self._list(token)), token)
        if token.kind not in ("number", "name"):
            found = "the text ends" if token.kind == "end" else f"found {token.text!r}"
            raise self._error(f"expected a number, a name or '(', but {found}", token)
        self.at += 1
        if token.kind == "name":
            # The user's own names come before the operators: `trace` is also a tracer.
            is_operator = token.text in OPERATORS and token.text not in self.vocabulary.names
            return self._checked(self._call(token), token) if is_operator or token.text in CALLS else self._name(token)
        if token.text.isdigit() and int(token.text) < MAX_WHOLE:
            return sympy.Integer(int(token.text))
        with self._blaming(token):
            return bounded(sympy.Float(float(token.text.lower().replace("d", "e"))))

    def _name(self, token: _Token) -> Expr:
        value = self.vocabulary.names.get(token.text, _CONSTANTS.get(token.text))
        if value is None:
            raise self._error(self.vocabulary.unknown(token.text), token)
        if self.next.text == "(":
            raise self._error(f"{token.text} is not a function: write it alone, or with '*' to multiply", self.next)
        return value

    def _call(self, token: _Token) -> Expr:
        name, opening = token.text, self.next
        if not self._take("("):
            raise self._error(f"{name} is a function: write {name}(...)", token)
        args = [self._sum()]
        while self._take(","):
            args += self._variable() if name == "diff" else [self._sum()]
        self._close(opening)
        with self._blaming(token):
            if name == "diff" and len(args) == 1:
                raise ExpressionError("diff needs a variable, as in diff(u,x) or diff(u,x,2)")
            count = OPERATORS[name].arguments if name in OPERATORS else 1 + (name in _OF_TWO)
            if name != "diff" and len(args) != count:
                raise ExpressionError(f"{name} takes {'one argument' if count == 1 else 'two arguments'}")
            if name in ("diff", "laplacian", *OPERATORS):
                return sympy.Function(name)(*args)
            for arg in args:
                self.notation.require_scalar(arg, f"the argument of {name}")
            return power(args[0], sympy.S.Half) if name == "sqrt" else apply((FUNCTIONS | _OF_TWO)[name], *args)

    def _variable(self) -> list[Expr]:
        """`x` or `x, 2` inside diff."""
        token, vocabulary = self.next, self.vocabulary
        if not self._take(*vocabulary.variables):
            allowed = f"diff needs one of {', '.join(vocabulary.variables)} here"
            raise self._error(vocabulary.advice.get(token.text, allowed), token)
        times = 1
        if self.next.text == "," and (count := self.tokens[self.at + 1]).kind == "number":
            self.at += 2
            if not (count.text.isdigit() and 1 <= (times := int(count.text)) <= MAX_DERIVATIVE):
                raise self._error(f"the order of a derivative is a whole number from 1 to {MAX_DERIVATIVE}", count)
        return [vocabulary.names[token.text]] * times

    def _close(self, opening: _Token) -> None:
        if self.next.kind == "end" or self.next.text == "=":
            raise self._error(f"this {opening.text!r} is never closed", opening)
        if not self._take(_CLOSING[opening.text]):
            raise self._unexpected()

    def _unexpected(self) -> ExpressionError:
        token = self.next
        if token.kind in ("number", "name") or token.text == "(":
            return self._error(f"an operator is missing before {token.text!r:.40}: write '*' to multiply", token)
        return self._error("this ')' closes nothing" if token.text == ")" else f"unexpected {token.text!r:.40}", token)

    @contextmanager
    def _blaming(self, token: _Token) -> Iterator[None]:
        try:
            yield
        except ExpressionError as error:
            raise self._error(str(error), token) from None
        except (ZeroDivisionError, OverflowError):
            raise self._error("this is infinite or undefined, or too large for a float", token) from None

    def _error(self, problem: str, token: _Token) -> ExpressionError:
        start = max(0, token.start - _SHOWN_BEFORE)
        excerpt = "".join(c if c.isprintable() else " " for c in self.text[start : token.start + _SHOWN_AFTER])
        pointer = " " * (token.start - start) + "^"
        return ExpressionError(f"{self.what}, at character {token.start + 1}: {problem}\n    {excerpt}\n    {pointer}")
