"""The table of numbers in what a program wrote.

Lines that hold anything else are skipped. A row that is only damaged is not, because the rest could pass without it.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._files import visible

_SEPARATOR = re.compile(r"\s*,\s*|\s+")
_MANTISSA = r"[+-]?(?:[0-9]+\.[0-9]*|\.[0-9]+)"
# Fortran writes D or Q for the precision, and no letter at all before an exponent of three digits.
_FORTRAN = re.compile(rf"({_MANTISSA}|[+-]?[0-9]+)(?:[deq]([+-]?[0-9]+))?|({_MANTISSA})([+-][0-9]{{3}})")
_NOT_FINITE = re.compile(r"([+-]?)(?:(inf|infinity|1\.#inf0*)|[qs]?nan[qs]?(?:\(\w*\))?|1\.#(?:ind|[qs]nan)0*)")
_HEXADECIMAL = re.compile(r"[+-]?0x[0-9a-f]+\.?[0-9a-f]*p[+-]?[0-9]{1,4}")
# In fields of a fixed width, a minus sign may take the place of the space. It never follows a digit otherwise.
_BEFORE_A_SIGN = re.compile(r"(?<=[0-9.])(?=-[0-9]*\.|[+-]?inf|-nan)|(?<=nan)(?=-)")
_RUN_TOGETHER = re.compile(r"[+-]?[0-9]*\.[0-9]{3,}(?:[de][+-][0-9]+)?\.[0-9][0-9.de+-]*")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+(?:[de][+-]?[0-9]+)?")
_MISSING = {"", "na", "n/a", "null", "none", "missing", "#n/a", "#div/0!", "#num!", "#value!"}
_SHOWN_LETTERS = 80
_OWN_READER = "or give Program a function read=, which gets the file's path"


class Unreadable(Exception):
    """The message says what is wrong with the file, to follow its name in a sentence."""


class _Line(NamedTuple):
    number: int
    text: str

    def __str__(self) -> str:
        text = self.text.strip()
        return f'line {self.number} ("{visible(text[:_SHOWN_LETTERS])}{"..." * (len(text) > _SHOWN_LETTERS)}")'


def read_table(path: Path) -> NDArray[np.float64]:
    """The lines that hold only numbers, as the rows of an array."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return _table(file)


def _table(lines: Iterable[str]) -> NDArray[np.float64]:
    values, columns = array("d"), 0
    first = last = None  # the first and the latest row
    stars = frame = None  # the latest line of nothing but stars, and the latest above the first row
    for line in map(_Line._make, enumerate(lines, 1)):
        if row := _plain_row(line.text) or _row(line):
            if first and len(row) != columns:
                raise Unreadable(
                    f"has ragged rows: {first} holds {columns} number(s), but {line} holds {len(row)}. "
                    f"Write one table and put a word on every other line, {_OWN_READER}"
                )
            if stars and stars.number == line.number - 1:
                _refuse_lost_row(stars, line, len(row), ruled=last is None or last.number < stars.number - 1)
            frame = frame if first else stars
            values.extend(row)
            first, last, columns = first or line, line, len(row)
        elif "*" in line.text and not line.text.replace("*", "").replace(",", "").strip():
            stars = line
            if last and last.number == line.number - 1:
                _refuse_lost_row(stars, last, columns, ruled=frame is not None and frame.text == line.text)
    if not first:
        raise Unreadable(f"has no line that holds only numbers, split at commas or spaces. Write such, {_OWN_READER}")
    return np.array(values).reshape(-1, columns)


def _plain_row(text: str) -> list[float] | None:
    """The usual row, quickly."""
    try:
        return (
            list(map(float, text.split("," if "," in text else None))) if text.isascii() and "_" not in text else None
        )
    except ValueError:
        return None


def _row(line: _Line) -> list[float] | None:
    """The numbers of a line, or None if it holds words."""
    text = line.text.lower().replace("\N{MINUS SIGN}", "-").strip().strip(",").strip()
    row: list[float] = []
    damage = ""
    for field in _SEPARATOR.split(text):
        if field in _MISSING:
            damage = "an empty field, or a word in place of a number. Write NaN for a value that is missing"
            continue
        if "*" in field:
            damage = "stars, which Fortran writes for a number that overflows its field. Use a format such as ES25.16"
        for part in _BEFORE_A_SIGN.sub(" ", field).replace("*", " ").split():
            if (number := _number(part)) is not None:
                row.append(number)
            elif _RUN_TOGETHER.fullmatch(part):
                damage = "numbers that have run together. Write a space between the fields"
                row.append(np.nan)
            else:
                return None
    if "." not in text and sum(bool(_DECIMAL_COMMA.fullmatch(word)) for word in text.split()) > 1:
        damage = 'what may be decimal commas. Run the program with env={"LC_ALL": "C"}'
    if row and damage:
        raise Unreadable(f"has, in {line}, {damage}, {_OWN_READER}")
    return row


def _number(word: str) -> float | None:
    if found := _FORTRAN.fullmatch(word):
        return float(f"{found[1] or found[3]}e{found[2] or found[4] or 0}")
    if found := _NOT_FINITE.fullmatch(word):
        return float(found[1] + ("inf" if found[2] else "nan"))
    try:
        return float.fromhex(word) if _HEXADECIMAL.fullmatch(word) else None
    except OverflowError:
        return None


def _refuse_lost_row(stars: _Line, row: _Line, columns: int, *, ruled: bool) -> None:
    """Stars next to a row may be a rule where the table is `ruled`, unless they have the fields of a row."""
    as_wide = len(stars.text.rstrip()) == len(row.text.rstrip())
    fields = len(stars.text.replace(",", " ").split())
    if (fields == columns and (columns > 1 or as_wide)) or (as_wide and not ruled):
        raise Unreadable(
            f"has stars in place of a row, in {stars}, which Fortran writes for numbers that overflow their fields. "
            f"Use a format such as ES25.16, {_OWN_READER}"
        )
