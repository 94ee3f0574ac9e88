"""Finding the table in a file: its separator, its header and its rows. No row is dropped without a word."""

from __future__ import annotations

import csv
import json
import re
from collections import Counter
from typing import BinaryIO, NamedTuple

from . import cells, names

MAX_BYTES = 200_000
MAX_ROWS = 200
_MAX_COLUMNS = 100
_SPACES = " "
_SEPARATORS = ("\t", ";", "|", "&", ",", _SPACES)
_SPREADSHEET_ERROR = "N/A|NUM!|DIV/0|VALUE!|REF!|NAME[?]"
_COMMENT = re.compile(rf"\s*(?!#(?:{_SPREADSHEET_ERROR}))(?:[#%!]+|//)")
_TRAILING_COMMENT = re.compile(rf"\s(?:#(?!{_SPREADSHEET_ERROR}|\s?(?:of|cells|dofs?|elements|steps)\b)|!|//).*")
_SUMMARY = re.compile(r"total|sum|mean|average|order|rate|slope|fit|time|elapsed|extrapolat|exact|page", re.IGNORECASE)
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_RULE = re.compile(r"[-=+|:;,&*_~\s\u2500-\u257f]*|\s*(?:\\[a-z]+|```)\S*\s*")


class Line(NamedTuple):
    """One line, numbered from 1, cut into cells."""

    number: int
    text: str
    cells: list[str]
    numeric: list[bool]

    @property
    def has_numbers(self) -> bool:
        return sum(self.numeric) >= 2

    @property
    def words(self) -> set[int]:
        """The positions of the cells that hold text."""
        return {at for at, cell in enumerate(self.cells) if not (self.numeric[at] or cells.is_blank(cell))}


class Table(NamedTuple):
    """The header ("" for a column without a name), the rows, and the lines of text under them."""

    header: list[str]
    rows: list[Line]
    footer: list[Line]
    separator: str


def read(file: BinaryIO) -> Table:
    """The table in a file, or a ValueError that names the line and the fix."""
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is over the limit of {MAX_BYTES // 1000} kB: keep one row for each step size")
    text = data.decode(json.detect_encoding(data), "replace")  # UTF-8, -16 or -32, with or without a BOM
    if "\0" in text:
        raise ValueError("it is not text: save a spreadsheet as CSV first")
    texts = [(number, line) for number, line in enumerate(text.splitlines(), 1) if not _RULE.fullmatch(line)]
    if len(texts) > 10 * MAX_ROWS:
        raise ValueError(_too_many())
    plain = [(number, line) for number, line in texts if not _COMMENT.match(line)]
    cuts = {separator: [_cut(*item, separator) for item in plain] for separator in _SEPARATORS if separator in text}
    if "\t" in text and _SPACES not in cuts:
        cuts[_SPACES] = [_cut(*item, _SPACES) for item in plain]
    scores = {separator: _score(lines) for separator, lines in cuts.items()}
    if not any(scores.values()):
        raise ValueError("no line holds two numbers: each row needs a step, then an error or a value")
    refusals = []
    for separator in (separator for separator, score in scores.items() if score == max(scores.values())):
        try:
            return _table(cuts[separator], texts, separator)
        except ValueError as refusal:  # tabs that only align, say, read well as spaces
            refusals.append(refusal)
    raise refusals[0]


def _too_many() -> str:
    return f"it is over the limit of {MAX_ROWS} rows: keep one row for each step size"


def _cut(number: int, text: str, separator: str) -> Line:
    bare = _TRAILING_COMMENT.sub("", text).rstrip().removesuffix("\\\\").replace("\u2502", "|")
    if separator == _SPACES:
        parts = [part.strip('"') for part in re.findall(r'"[^"]*"|[^ \t]+', bare)]
    else:
        try:
            parts = [part.strip() for part in next(csv.reader([bare], delimiter=separator, skipinitialspace=True), [])]
        except csv.Error:
            parts = [bare]
    while parts and not parts[-1]:
        parts.pop()
    del parts[_MAX_COLUMNS + 1 :]
    return Line(number, text.strip(), parts, [cells.is_number(part) for part in parts])


def _score(lines: list[Line]) -> float:
    """How well a separator cuts the file into numbers."""
    return round(
        sum(sum(line.numeric) / (sum(line.numeric) + len(line.words)) for line in lines if line.has_numbers), 6
    )


def _table(lines: list[Line], texts: list[tuple[int, str]], separator: str) -> Table:
    full = [line for line in lines if line.has_numbers]
    widest = Counter(len(line.cells) for line in reversed(full)).most_common(1)[0][0]
    if widest > _MAX_COLUMNS:
        raise ValueError(f"it is over the limit of {_MAX_COLUMNS} columns: keep the step and the errors")
    tally = Counter(at for line in full for at in line.words)
    labels = {at for at, count in tally.items() if 2 * count > len(full)}
    first = next((line for line in full if line.words <= labels), full[0])
    lead = first.numeric.index(True)

    def is_row(line: Line) -> bool:
        """A damaged row is a row too, so that it is refused: without it the table might pass."""
        if any(_TOTAL.fullmatch(cell) for cell in line.cells):
            return False
        shaped = line.has_numbers or (any(line.numeric) and len(line.cells) == widest)
        return (shaped and not _SUMMARY.search(line.text)) or any(line.numeric[lead : lead + 1])

    start = lines.index(first)
    while start and any(lines[start - 1].numeric[lead : lead + 1]) and 1 < len(lines[start - 1].cells) <= widest:
        start -= 1
    end = max((index + 1 for index, line in enumerate(lines) if is_row(line)), default=0)
    if end <= start or not is_row(first):
        raise ValueError(f"line {first.number} ({first.text[:60]!r}) is a summary, not a row: start it with #")
    above = [item for item in texts if item[0] < lines[start].number]
    header_line, header = _header(above[-20:], separator, [line for line in lines[start:end] if is_row(line)])
    if header:
        start = next(index for index, line in enumerate(lines) if line.number > header_line and is_row(line))
    rows = []
    for line in lines[start:end]:
        if is_row(line):
            rows.append(line)
        elif line.cells != header and line.text not in (text.strip() for _, text in above):  # a header may come again
            raise ValueError(
                f"line {line.number} ({line.text[:60]!r}) lies inside the table but is no row of it: "
                "start it with # if it is a comment, and keep one table to a file"
            )
    if len(rows) > MAX_ROWS:
        raise ValueError(_too_many())
    header = header or [""] * max(len(line.cells) for line in rows)
    return Table(header, [_aligned(line, header, separator) for line in rows], lines[end:], separator)


def _header(above: list[tuple[int, str]], separator: str, rows: list[Line]) -> tuple[int, list[str]]:
    """The nearest line above the rows that names a step, or else the nearest that fits. It may be a comment."""
    width = max(len(line.cells) for line in rows)
    readings = []
    for number, text in reversed(above):
        comment = _COMMENT.match(text)
        bare = text[comment.end() :].strip(" ") if comment else text
        cuts = [_cut(number, bare, separator).cells]
        if separator == _SPACES:  # names may hold single spaces
            cuts += [re.split(r"\s{2,}|\t", bare.strip()), names.regrouped(cuts[0]), _cut(number, bare, ",").cells]
        elif comment:
            cuts.append(bare.split())
        readings += [(number, bool(comment), cut) for cut in cuts if len(cut) > 1]
    stepped = [reading for reading in readings if any(map(names.is_refinement, reading[2]))]
    for number, _, cut in stepped:
        if len(cut) == width or (len(cut) > width and separator != _SPACES):
            return number, cut
    for number, commented, cut in stepped:
        if not commented and any(names.role(name) in ("error", "value") for name in cut) and len(cut) < width + 3:
            hint = "; with decimal commas, separate the columns by semicolons" if separator == "," else ""
            raise ValueError(f"the header on line {number} has {len(cut)} names, but the rows have {width} cells{hint}")
    nearest = [(number, cut) for number, commented, cut in readings if number == above[-1][0] and not commented]
    return next((found for found in nearest if len(found[1]) == width), (0, []))


def _aligned(line: Line, header: list[str], separator: str) -> Line:
    """The row with one cell for each column. Spaces cannot show which cell is absent; orders are, at first."""
    filled, absent = list(line.cells), len(header) - len(line.cells)
    if absent and separator == _SPACES:
        derived = [at for at, name in enumerate(header) if names.role(name) == "order"]
        if len(derived) == absent:
            for at in derived:
                filled.insert(at, "")
        elif any(header) or len(filled) != 2:
            raise ValueError(
                f"line {line.number} has {len(filled)} cells, but the table has {len(header)} columns: "
                "write - for a cell that is empty"
            )
    filled += [""] * (len(header) - len(filled))
    return line._replace(cells=filled, numeric=[cells.is_number(cell) for cell in filled])
