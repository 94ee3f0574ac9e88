"""Literals that nearly equal a physical or mathematical constant. Nothing is run.

A number that lies near a constant by chance is common, so the evidence must fit the setting: a variable named after
the constant needs little, a bare number more, and an entry in a table of data most.
"""

from __future__ import annotations

import ast
import math
import struct
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from itertools import islice

from physverify_core.loaders._source import Source

from .findings import Finding
from .known import Constant, constants

_TABLE = 4  # numbers in one bracket, from which they count as data
_BRACKETS = (ast.List, ast.Tuple, ast.Set)
_NUMERIC = (ast.Constant, ast.BinOp)
_NAMING = (ast.Assign, ast.AnnAssign, ast.Tuple, ast.keyword, ast.Dict, ast.arguments, ast.UnaryOp)


def near_constants(source: Source) -> Iterator[Finding]:
    """A finding for each literal that looks like a mistyped constant."""
    lines = source.text.split("\n")
    for node, value, name, in_table in sorted(literals(source.tree), key=lambda each: each[0].lineno):
        message = _suspicion(value, name.lower().replace("_", ""), in_table)
        if message and "physverify: ignore" not in lines[node.lineno - 1]:
            yield Finding("constant", message, *source.place(node.lineno))


def literals(tree: ast.AST) -> Iterator[tuple[ast.expr, float, str, bool]]:
    """Each number, the name that it is given, and whether it stands among data."""
    stack: list[tuple[ast.AST, str, bool]] = [(tree, "", False)]
    while stack:
        node, name, in_table = stack.pop()
        if isinstance(node, _NUMERIC) and (value := _number(node)) is not None:
            if 1e-300 < value < 1e300:
                yield node, value, name, in_table
            continue
        if isinstance(node, ast.Name):
            continue
        if isinstance(node, _BRACKETS) and not in_table:
            numbers = (each for each in ast.walk(node) if isinstance(each, ast.Constant) and _number(each) is not None)
            in_table = len(list(islice(numbers, _TABLE))) == _TABLE
        names = _names(node, name) if isinstance(node, _NAMING) else {}
        stack += [(child, names.get(child, ""), in_table) for child in ast.iter_child_nodes(node)]


def _number(node: ast.AST) -> float | None:
    """The size of a literal, also of one written as `6.67 * 10**-11`."""
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool) and abs(value) < 1e300:
            return float(value)
        case ast.BinOp(
            ast.Constant(int() | float() as digits), ast.Mult(), ast.BinOp(ast.Constant(10), ast.Pow(), power)
        ):
            try:
                return float(f"{digits!r}e{ast.literal_eval(power)}")
            except (ValueError, TypeError):
                return None
    return None


def _names(node: ast.AST, own: str) -> dict[ast.AST | None, str]:
    """For the children of `node` that are given a name, that name."""
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple() as value):
            return {value: " ".join(map(_name, targets))}
        case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, value):
            return {value: _name(target)}
        case ast.Tuple(items) if own.count(" ") == len(items) - 1:
            return dict(zip(items, own.split(" "), strict=True))
        case ast.keyword(str() as name, value):
            return {value: name}
        case ast.Dict(keys, values):
            return {
                v: k.value
                for k, v in zip(keys, values, strict=True)
                if isinstance(k, ast.Constant) and isinstance(k.value, str)
            }
        case ast.arguments():
            positional = zip(reversed(node.defaults), reversed(node.posonlyargs + node.args), strict=False)
            return {
                value: arg.arg for value, arg in [*positional, *zip(node.kw_defaults, node.kwonlyargs, strict=True)]
            }
        case ast.UnaryOp(ast.USub(), operand):
            return {operand: own}
    return {}


def _name(target: ast.expr) -> str:
    return str(getattr(target, "id", getattr(target, "attr", "")))


def _suspicion(value: float, name: str, in_table: bool) -> str:
    """What is suspect about a literal, or "" if nothing is."""
    alike = _by_first_digits().get(f"{value:.1e}"[:3], [])
    candidates = alike + [each for each in constants() if name in each.names] if name else alike
    if not candidates or (count := len(_digits(value))) < 3:
        return ""
    near = sorted((each for each in candidates if 0.5 < value / each.value < 2), key=lambda c: abs(value - c.value))
    if any(_is_honest(value, each) for each in near):
        return ""
    for constant in near:
        if _is_mistyped(value, constant, name in constant.names, in_table):
            off = abs(value / constant.value - 1)
            return f"{value:.16g} is close to {constant.title}, {constant.value:.12g}, but off by {off:.1e} of it"
    shifts = [(each, _shift(value, each)) for each in candidates if _is_remote(each)]
    if any(shift == 0 for _, shift in shifts):
        return ""
    for constant, shift in shifts:
        likely = name in constant.names or (count >= 5 and not in_table)
        power = math.floor(math.log10(constant.value))
        swapped = power - int(math.copysign(int(str(abs(power))[::-1]), power)) if abs(power) > 10 else 1
        if likely and shift in (-1, 1, 2 * power, swapped):  # 2 * power is a lost minus sign
            return f"{value:.16g} has the digits of {constant.title}, {constant.value:.12g}, but not its power of ten"
    return ""


@cache
def _by_first_digits() -> dict[str, list[Constant]]:
    """The constants that a number may be near, by its first two digits, so that most numbers cost one look-up."""
    index: dict[str, list[Constant]] = {}
    for constant in constants():
        for key in {f"{constant.value * factor:.1e}"[:3] for factor in (0.98, 0.99, 1.0, 1.01, 1.02)}:
            index.setdefault(key, []).append(constant)
    return index


def _shift(value: float, constant: Constant) -> int | None:
    """The power of ten that turns `value` into a rounding of the constant, if one does."""
    power = round(math.log10(constant.value) - math.log10(value))
    return power if _rounds(float(Decimal(repr(value)).scaleb(power)), constant.value, constant.spread) else None


def _digits(value: float) -> str:
    return "".join(map(str, Decimal(repr(value)).normalize().as_tuple().digits))


def _rounds(value: float, exact: float, spread: float = 0.0) -> bool:
    """Whether `value` is `exact`, give or take `spread`, rounded either way or cut at its last digit."""
    unit = 10.0 ** int(Decimal(repr(value)).normalize().as_tuple().exponent)
    return abs(value - exact) < 0.999 * unit + (spread + 1e-14) * exact


def _is_honest(value: float, constant: Constant) -> bool:
    single = struct.unpack("f", struct.pack("f", constant.value))[0]
    if any(_rounds(value, each) for each in (*constant.values, single)):
        return True
    # An unlisted older value differs from a listed one in its last figures, and not by one slip further up.
    slipped = len(_digits(value)) >= 7 and constant.spread < 1e-3 and _is_slip(value, constant, spare=2)
    return _rounds(value, constant.value, constant.spread) and not slipped


def _is_remote(constant: Constant) -> bool:
    """Few numbers are as large or as small as this by chance."""
    return not 1e-6 < constant.value < 1e6


def _is_mistyped(value: float, constant: Constant, named: bool, in_table: bool) -> bool:
    off, count, remote = abs(value / constant.value - 1), len(_digits(value)), _is_remote(constant)
    if off > (0.1 if named else 0.02):
        return False
    slip = _is_slip(value, constant)
    if named:
        # A k or an alpha of another value is ordinary, so a larger gap must look like a slip of the fingers.
        return off < (1e-2 if remote else 2e-3) or _is_swap(value, constant) or (slip and count > 3)
    famous = constant.title in ("pi", "2 pi", "e")
    if not slip and (count > 10 or not (remote or famous)):  # long numbers are computed, not remembered
        return False
    # About how often a number of this size would come so close by chance.
    chance = min(off, count * 10.0 ** (1 - count) if slip else 1.0)
    if in_table:
        return chance < (1e-5 if remote else 1e-7)
    return chance < (5e-3 if remote and count > 3 else 7e-4 if famous else 7e-5)


def _spellings(value: float, constant: Constant, extra: int = 0) -> set[str]:
    """The constant's digits, rounded or cut to as many as `value` has, plus `extra`."""
    count = len(_digits(value)) + extra
    return {
        text.replace(".", "")[:count] for each in constant.values for text in (f"{each:.{count - 1}e}", f"{each:.17e}")
    }


def _is_swap(value: float, constant: Constant) -> bool:
    typed = _digits(value)
    swaps = {typed[:i] + typed[i + 1] + typed[i] + typed[i + 2 :] for i in range(len(typed) - 1)}
    return bool(swaps & _spellings(value, constant))


def _is_slip(value: float, constant: Constant, spare: int = 0) -> bool:
    """Whether two swapped digits, or one that is wrong, missing or doubled before the last `spare`, explain it."""
    typed = _digits(value)
    places, gaps = range(1, len(typed) - spare), range(1, len(typed) - spare // 2)
    return (
        _is_swap(value, constant)
        or any(typed[:i] + right[i] + typed[i + 1 :] == right for right in _spellings(value, constant) for i in places)
        or any(right[:i] + right[i + 1 :] == typed for right in _spellings(value, constant, 1) for i in gaps)
        or any(right[:i] + right[i - 1 :] == typed for right in _spellings(value, constant, -1) for i in gaps)
    )
