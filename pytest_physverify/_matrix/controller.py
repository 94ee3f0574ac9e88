"""The end of a matrix run: judge the rows, write the whole tables, and say what happened."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from .._ledger import Ledger
from .._seeded import USAGE
from .._text import visible
from . import pages, store
from .model import Row, Table, build
from .plan import Plan, Planner

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

_HOW = f"no seeded test was found. Run your checks on a copy of your code with a bug in it, in a test marked {USAGE}"


class Controller:
    """Runs in the one process that sees every result."""

    def __init__(self, ledger: Ledger, planner: Planner) -> None:
        self._ledger, self._planner, self._config = ledger, planner, ledger.config
        self._lines: list[tuple[str, str]] = []
        self._uncollected = ""
        self._taken: set[str] = set()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollected = report.nodeid or "a file"

    @pytest.hookimpl(tryfirst=True)  # before the ledger turns its problems into the exit status
    def pytest_sessionfinish(self) -> None:
        option, plan = self._config.option, self._planner.plan
        if option.collectonly or any(getattr(option, name, None) for name in ("setuponly", "showfixtures")):
            return
        if self._uncollected or plan is None:
            cause = f"{self._uncollected} could not be collected" if self._uncollected else "the run did not finish"
            self._say(f"no table was written, and {store.FOLDER}/ is as it was: {cause}", "yellow")
        elif not plan.tests and not plan.misused:
            self._ledger.problems.append(_HOW)
        else:
            for table in build(plan, self._ledger.entries):
                self._show(table)
                self._publish(table, plan)
                table.problems += self._faults(table)
                self._ledger.problems += map(visible, table.problems)

    @pytest.hookimpl(tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        if _HOW in self._ledger.problems:  # the general advice for a run with no check would mislead
            self._ledger.problems[:] = [_HOW]
        if self._lines:
            terminalreporter.section("physverify matrix")
        for line, style in self._lines:
            terminalreporter.line(line, **({style: True} if style else {}))

    def _say(self, line: str, style: str = "") -> None:
        self._lines.append((visible(line), style))

    def _show(self, table: Table) -> None:
        whole = [row for row in table.scored if not row.gaps]
        self._say(f"{table.name}: {pages.score(whole)}" if whole else f"{table.name}:", "bold")
        if warning := pages.without_baseline(table):
            self._say(f"  {warning}", "yellow")
        verbose = self._config.option.verbose > 0
        if not verbose and not any(row.gaps for row in table.rows):
            return
        for row in table.scored:  # a partial run has no file to show its verdicts
            if row.results:
                outcome = "in part" if row.gaps else row.outcome
                self._say(f"  {row.title}: {outcome}" + (f", FAIL from {', '.join(row.failed)}" if row.failed else ""))
                for message in pages.messages(row) if verbose else ():
                    self._say("      " + message.partition("\n")[0])

    def _publish(self, table: Table, plan: Plan) -> None:
        try:
            outcome = _obstacle(table, plan) or self._write(table, plan)
        except Exception as error:  # a project's hook may raise anything, and the other tables must not be lost
            frame = traceback.extract_tb(error.__traceback__)[-1]
            ours = isinstance(error, OSError) or frame.filename == store.__file__
            cause = str(error) if ours else f"{type(error).__name__}: {error} ({frame.filename}:{frame.lineno})"
            table.problems.append(f"the table {table.name} could not be written: {cause}")
            return
        if outcome:
            self._say(f"  not written, so its files are as they were: {outcome}", "yellow")

    def _write(self, table: Table, plan: Plan) -> str:
        """Write the table's files, or return why not."""
        files = pages.standard_files(table)
        self._config.hook.pytest_physverify_tables(table=table, files=files)
        store.check_names(files, self._taken)
        if reason := store.left_out(self._config.rootpath, files, plan):
            return reason
        self._taken.update(files)
        store.write(self._config, table, files)
        names = ", ".join(f"{store.FOLDER}/{name}" for name in files)
        self._say(f"  wrote {names or 'nothing: no row is scored, and pytest_physverify_tables added no file'}")
        return ""

    def _faults(self, table: Table) -> Iterator[str]:
        untested = {"ERROR"} if self._config.option.physverify_allow_inconclusive else {"ERROR", "INCONCLUSIVE"}
        for row in table.scored:
            if row.outcome == "FALSE ALARM":
                yield f"false alarm on {row.title}: {_first(row, {'FAIL'})}"
            elif row.gaps:
                continue
            elif row.outcome == "MISSED":
                near = _first(row, {"ERROR", "INCONCLUSIVE"})
                advice = 'Add one that can see it, or declare known_miss="the reason"'
                yield f"missed {row.title}: no check gave a FAIL. {advice}" + (near and f". It got {near}")
            elif row.bug is None and (found := _first(row, untested)):
                yield f"the baseline {row.title} is not verified: {found}"


def _first(row: Row, verdicts: set[str]) -> str:
    return next((str(result).partition("\n")[0] for result in row.results if result.verdict in verdicts), "")


def _obstacle(table: Table, plan: Plan) -> str:
    """Why the table is not whole, if it is not."""
    if plan.misused:
        return f"the marker of {plan.misused[0]} is wrong, so its row has no place"
    if table.problems:
        return "its markers disagree"
    gaps = [row.gaps[0] for row in table.rows if row.gaps]
    return f"{len(gaps)} of {len(table.rows)} rows are incomplete, first because {gaps[0]}" if gaps else ""
