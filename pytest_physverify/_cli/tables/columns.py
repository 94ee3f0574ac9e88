"""Which column is the step and which are judged. Where a guess could turn the verdict, the file is refused."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from . import cells, names
from .cells import Number
from .layout import Line, Table


@dataclass(frozen=True)
class Choices:
    """What the user says of a table. A column is given by its name, or its position from 1."""

    step: str | None = None
    count: str | None = None
    dim: int | None = None
    errors: Sequence[str] = ()
    values: Sequence[str] = ()
    exact: float | None = None
    decimal: str | None = None
    scale: float | None = None
    dtype: str = "float64"


class Column(NamedTuple):
    """One column to judge, coarsest step first. `exact` is known only for some columns of values."""

    label: str
    numbers: list[Number]
    is_error: bool
    exact: list[Number] | None = None


class Reading(NamedTuple):
    """A table understood. `counts` is kept where the steps came from counts and the dimension was assumed."""

    steps: list[Number]
    columns: list[Column]
    notes: list[str]
    counts: list[float] | None = None


def interpret(table: Table, choices: Choices) -> Reading:
    """The steps and the columns to judge, with a note of every assumption."""
    reader = _Reader(table, choices)
    at, kind = reader.refinement()
    steps, note = reader.steps(at, kind)
    order = reader.coarsest_first(steps)
    columns = reader.judged(at, order)
    notes = [
        note,
        *(f"line {line.number} ({line.text[:40]!r}) is no row, and is left out" for line in table.footer[:5]),
    ]
    counts = [1 / steps[row].value for row in order] if kind == "count" and choices.dim is None else None
    return Reading([steps[row] for row in order], columns, notes + reader.notes, counts)


class _Reader:
    def __init__(self, table: Table, choices: Choices) -> None:
        self.table, self.choices = table, choices
        self.notes: list[str] = []
        self.roles = [names.role(name) if any(table.header) else "" for name in table.header]
        self.filled = [at for at in range(len(table.header)) if any(line.numeric[at] for line in table.rows)]
        marks = cells.decimal_marks(cell for line in table.rows for cell in line.cells)
        if not marks and table.separator != ";" and not any("," in "".join(line.cells) for line in table.rows):
            marks = {"."}
        named = {"point": ".", "comma": ","}.get(choices.decimal or "")
        self.decimal = named or (marks.pop() if len(marks) == 1 else None)

    def label(self, at: int) -> str:
        return self.table.header[at] or f"column {at + 1}"

    def listed(self, positions: Sequence[int]) -> str:
        return ", ".join(repr(self.label(at)) for at in positions)

    def named(self, name: str, option: str) -> int:
        header = self.table.header
        found = [at for at, own in enumerate(header) if own == name]
        found = found or [at for at, own in enumerate(header) if own.casefold() == name.casefold()]
        if not found and name.isdecimal() and 1 <= int(name) <= len(header):
            return int(name) - 1
        if len(found) != 1:
            raise ValueError(
                f"{option} {name} names {len(found) or 'no'} column(s) among {self.listed(range(len(header)))}: "
                "give a name, or a position from 1"
            )
        return found[0]

    def column(self, at: int) -> list[Number]:
        return [self._cell(line, at) for line in self.table.rows]

    def _cell(self, line: Line, at: int) -> Number:
        cell = line.cells[at]
        try:
            if line.numeric[at]:
                return cells.number(cell, self.decimal)
            fault = f"{cell[:40]!r} is not a number" if cell else "the cell is empty"
            if set(cell) == {"*"}:
                raise ValueError(f"{fault}; it overflowed its Fortran format: print it with ES")
            raise ValueError(f"{fault}: correct it, write NaN for a run that blew up, or start the line with #")
        except ValueError as error:
            raise ValueError(f"line {line.number}, {self.label(at)}: {error}") from None

    def refinement(self) -> tuple[int, str]:
        """The column that is refined, and its role."""
        if self.choices.step is not None:
            return self.named(self.choices.step, "--step"), "step"
        if self.choices.count is not None:
            at = self.named(self.choices.count, "--count")
            return at, self.roles[at] if self.roles[at] in ("direction", "total") else "count"
        if not any(self.roles[at] for at in self.filled):  # no header, or a title that only looks like one
            return self.filled[0], self._unnamed_kind(self.filled[0])
        varying = [at for at in self.filled if len({line.cells[at] for line in self.table.rows}) > 1]
        for kind in ("step", "direction", "count", "total"):
            found = [at for at in varying if self.roles[at] == kind and not self._is_index(at)]
            if found and not all(self._proportional(found[0], other) for other in found[1:]):
                option = "--step" if kind == "step" else "--count"
                raise ValueError(
                    f"{self.listed(found)} are refined at different rates: choose one with {option} COLUMN"
                )
            if found:
                return found[0], kind
        if len(self.table.rows) == 1:
            raise ValueError("it has one row, but an order needs at least three")
        raise ValueError(
            f"none of {self.listed(self.filled)} is a step (h, dt, dx) or a count (n, cells) that varies: "
            "name it with --step COLUMN or --count COLUMN"
        )

    def _is_index(self, at: int) -> bool:
        """Whether the column may only number the levels. Read as counts, 3, 4, 5 would show far too high an order."""
        found = sorted(
            int(line.cells[at]) for line in self.table.rows if line.cells[at].isdecimal() and line.numeric[at]
        )
        doubtful = self.roles[at] in ("", "count") or names.plain(self.table.header[at]) == "step"
        return doubtful and len(found) > 2 and found == list(range(found[0], found[0] + len(self.table.rows)))

    def _proportional(self, one: int, other: int) -> bool:
        ratios = [a.value / (b.value or math.nan) for a, b in zip(self.column(one), self.column(other), strict=True)]
        return all(abs(ratio - ratios[0]) <= 0.05 * abs(ratios[0]) for ratio in ratios)

    def _unnamed_kind(self, at: int) -> str:
        sizes = [item.value for item in self.column(at)]
        if not all(size.is_integer() or cells.is_grid(self.table.rows[0].cells[at]) for size in sizes):
            return "step"
        if (self.choices.dim is not None or sizes == sorted(sizes)) and not self._is_index(at):
            return "count"
        raise ValueError(
            f"no header names the columns, and the whole numbers in column {at + 1} may be steps or counts: "
            "name the refined column with --step COLUMN or --count COLUMN"
        )

    def steps(self, at: int, kind: str) -> tuple[list[Number], str]:
        """The step of each row, and how it was found."""
        label, given, dim = self.label(at), self.column(at), self.choices.dim
        for line, item in zip(self.table.rows, given, strict=True):
            if not 0 < item.value < math.inf:
                hint = "; with decimal commas, use semicolons" if self.table.separator == "," and not item.value else ""
                raise ValueError(f"line {line.number}, {label}: {line.cells[at]!r} must be positive and finite{hint}")
        if all(cells.is_grid(line.cells[at]) for line in self.table.rows):
            kind, dim = "direction", 1
        elif kind == "step":
            sizes = [item.value for item in given]
            if self.choices.step is None and "size" in label.lower() and sizes == sorted(sizes) and sizes[0] > 1:
                raise ValueError(f"{label!r} may be a step or a count: name it with --step or --count")
            return given, f"the step is {label}"
        if kind == "total" and dim is None:
            raise ValueError(
                f"the step that {label!r} stands for depends on the dimension: "
                "pass --dim 2 or --dim 3 for totals, or --dim 1 for a line or a count per direction"
            )
        if (dim or 1) == 1 or (kind == "direction" and self.choices.count is None):
            return [Number(1 / item.value) for item in given], f"the step is 1/({label}), a count per direction"
        return [Number(item.value ** (-1 / (dim or 1))) for item in given], f"the step is ({label})^(-1/{dim})"

    def coarsest_first(self, steps: list[Number]) -> list[int]:
        """The rows' indices by falling step. A row that is there twice counts once."""
        rows = self.table.rows
        distinct = {tuple(line.cells): index for index, line in enumerate(rows)}
        order = sorted(distinct.values(), key=lambda index: -steps[index].value)
        for one, other in pairwise(order):
            if steps[other].value > steps[one].value * (1 - 1e-9):
                raise ValueError(
                    f"lines {rows[one].number} and {rows[other].number} have the same step: keep one study to a file, "
                    "print more digits, or name the refined column with --step or --count"
                )
        if len(order) < 2:
            raise ValueError("it has one row, but an order needs at least three")
        return order

    def judged(self, step: int, order: list[int]) -> list[Column]:
        """The columns of errors and of values."""

        def arranged(at: int) -> list[Number]:
            numbers = self.column(at)
            return [numbers[row] for row in order]

        errors = [self.named(name, "--errors") for name in self.choices.errors]
        values = [self.named(name, "--values") for name in self.choices.values]
        if step in errors + values:
            raise ValueError(f"{self.label(step)!r} is the refined column, so it cannot be judged too: name another")
        if not errors + values:
            errors, values = self._by_name(step, order)
        known = [at for at in self.filled if self.roles[at] == "exact" and at not in values]
        exact = None
        if values and self.choices.exact is not None:
            exact = [Number(self.choices.exact)] * len(order)
        elif len(known) == len(values) == 1:
            exact = arranged(known[0])
            if not all(math.isfinite(item.value) for item in exact):
                raise ValueError(f"{self.label(known[0])!r} must be finite in every row: correct it, or pass --exact")
        elif self.choices.exact is not None:
            raise ValueError("--exact goes with a column of values: name it with --values")
        return [
            *(Column(self.label(at), arranged(at), True) for at in dict.fromkeys(errors)),
            *(Column(self.label(at), arranged(at), False, exact) for at in dict.fromkeys(values)),
        ]

    def _by_name(self, step: int, order: list[int]) -> tuple[list[int], list[int]]:
        for at in self.filled:  # an order has none in its first row, but the error of a pressure named p has
            if names.plain(self.label(at)) == "p" and (self._is_full(at) or self._falls_to_zero(at, order)):
                self.roles[at] = ""
        errors, values, unknown = (
            [at for at in range(len(self.roles)) if self.roles[at] == role and at != step and at in self.filled]
            for role in ("error", "value", "")
        )
        for at, role in enumerate(self.roles):
            if role == "error" and at not in self.filled:
                self.column(at)  # raises: a column of errors without one number must not go unnoticed
        if self.choices.exact is not None and (values or len(unknown) == 1):
            errors, values = [], values or unknown
        elif errors:
            unknown, values = unknown + values, []
        elif not values and unknown and all(self._falls_to_zero(at, order) for at in unknown):
            errors = unknown
            self.notes.append(f"{self.listed(errors)} falls towards zero, so it is read as an error")
        elif not values:
            raise ValueError(
                f"{self.listed(unknown) or 'no column'} may hold errors or values: name the columns to judge "
                "with --errors COLUMN, or with --values COLUMN where there is no exact answer"
            )
        if others := [at for at in unknown if at not in errors + values]:
            self.notes.append(f"not judged: {self.listed(others)}; --errors and --values choose the columns")
        return errors, values

    def _is_full(self, at: int) -> bool:
        numeric = all(line.numeric[at] for line in self.table.rows)
        return numeric and all(0 < abs(item.value) < math.inf for item in self.column(at))

    def _falls_to_zero(self, at: int, order: list[int]) -> bool:
        if not all(line.numeric[at] for line in self.table.rows):
            return False
        numbers = self.column(at)
        sizes = [abs(numbers[row].value) for row in order if math.isfinite(numbers[row].value)]
        return bool(sizes) and 3 * sizes[-1] <= max(sizes)
