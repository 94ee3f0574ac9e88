"""Rows and tables, built from the plan and the ledger."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .._ledger import Entry
from .._seeded import Label
from .plan import Plan

if TYPE_CHECKING:
    from physverify_core import Result

_DETAILS = ("predicted", "change", "symptom", "note", "known_miss")
_FIRST = ("mms", "reference", "invariant", "limit", "patch")


@dataclass
class Row:
    """One solver with one bug, or with none, over all the tests that name the two."""

    solver: str
    bug: str | None
    predicted: tuple[str, ...] | None = None
    change: str = ""
    symptom: str = ""
    note: str = ""
    known_miss: str = ""
    results: list[Result] = field(default_factory=list)
    unscored: list[Result] = field(default_factory=list)
    # Whether any of its tests is scored, and why any of them gave no verdicts.
    scored: bool = False
    gaps: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        """The solver and the bug."""
        return f"{self.solver} / {self.bug or 'no bug'}"

    @property
    def failed(self) -> list[str]:
        """The families that gave a FAIL."""
        return in_order(result.family for result in self.results if result.verdict == "FAIL")

    @property
    def outcome(self) -> str:
        """One of caught, MISSED and known miss for a bug; clean, FALSE ALARM and NOT VERIFIED for a baseline."""
        if self.bug is not None:
            return "caught" if self.failed else "known miss" if self.known_miss else "MISSED"
        if self.failed:
            return "FALSE ALARM"
        return "clean" if all(result.ok or result.verdict == "SKIP" for result in self.results) else "NOT VERIFIED"


@dataclass
class Table:
    """The rows that name one table. Each line added to `problems` fails the run."""

    name: str
    rows: list[Row] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def scored(self) -> list[Row]:
        """The rows that count."""
        return [row for row in self.rows if row.scored]

    @property
    def families(self) -> list[str]:
        """The families that ran on some row."""
        return in_order(result.family for row in self.rows for result in row.results)


def in_order(families: Iterable[str]) -> list[str]:
    """Each family once: the five standard ones, then the others as they come."""
    return sorted(dict.fromkeys(families), key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST))


def build(plan: Plan, entries: Iterable[Entry]) -> list[Table]:
    """Every table of the plan. Nothing here depends on the order in which the tests ran."""
    by_id = {entry.nodeid: entry for entry in entries}
    tables: dict[str, Table] = {}
    rows: dict[tuple[str, str, str | None], Row] = {}
    for nodeid, source, label in plan.tests:
        table = tables.setdefault(label.table, Table(label.table))
        key = (label.table, label.solver, label.bug)
        if key not in rows:
            rows[key] = Row(label.solver, label.bug)
            table.rows.append(rows[key])
        row = rows[key]
        table.problems += _describe(row, label, nodeid)
        if source not in table.sources:
            table.sources.append(source)
        entry = by_id.get(nodeid)
        if gap := _gap(entry):
            row.gaps.append(f"{nodeid} {gap}")
        elif source not in plan.whole_files:
            row.gaps.append(f"only a part of {source} was collected")
        if entry is not None:
            (row.results if label.scored else row.unscored).extend(entry.results)
    for table in tables.values():
        _finish(table)
    return list(tables.values())


def _describe(row: Row, label: Label, nodeid: str) -> Iterable[str]:
    """Add what one marker says to its row, and yield what contradicts an earlier one."""
    row.scored |= label.scored
    for key in _DETAILS:
        known, given = getattr(row, key), getattr(label, key)
        if known in (None, ""):
            setattr(row, key, given)
        elif given not in (None, "", known):
            yield f"{nodeid} gives {row.title} another {key} than an earlier test does: state it once, or the same"


def _gap(entry: Entry | None) -> str:
    if entry is None or not entry.finished:
        return "did not run"
    if entry.outcome == "failed":
        lost = any("lost with its worker" in result.message for result in entry.results)
        return "was lost with its worker" if lost else "failed outside a check"
    # The ledger's own stand-in for a skipped test is of the family "test"; a check that does not apply did run.
    if any(result.family == "test" and result.verdict == "SKIP" for result in entry.results):
        return "was skipped"
    return ""


def _finish(table: Table) -> None:
    solvers = {solver: index for index, solver in enumerate(dict.fromkeys(row.solver for row in table.rows))}
    table.rows.sort(key=lambda row: (solvers[row.solver], row.bug is not None))
    table.sources.sort()
    for row in table.scored:
        if not row.gaps and all(result.verdict == "SKIP" for result in row.results):
            row.gaps.append(f"every check of {row.title} was skipped")
