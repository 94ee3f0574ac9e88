"""The process that runs a test: record its results, and turn them into its outcome."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from dataclasses import replace
from typing import TYPE_CHECKING

import pytest

from . import _transport
from ._markers import CLAIMS, claim

if TYPE_CHECKING:
    from physverify_core import Report, Result

SEVERITY = ("SKIP", "EXACT", "PASS", "INCONCLUSIVE", "ERROR", "FAIL")
_PROMISES = ("physverify_order", "physverify_stochastic", "physverify_seeded")
# Set on a test that names one of our fixtures, and so promises a check.
TAKES_FIXTURE = pytest.StashKey[bool]()


class NotVerified(AssertionError):
    """A check did not pass."""

    def __init__(self, results: list[Result]) -> None:
        from physverify_core._results import title

        from ._text import for_a_log

        # A code that crashes does so in every check: say it once.
        groups: dict[tuple[str, ...], list[Result]] = {}
        for result in results:
            groups.setdefault((result.verdict, result.message, result.traceback), []).append(result)
        merged = (replace(group[0], family=", ".join(map(title, group)), name="") for group in groups.values())
        super().__init__(for_a_log("\n\n".join(map(str, merged))))
        self.inconclusive = all(result.verdict == "INCONCLUSIVE" for result in results)


class _Misuse(Exception):
    """The test is written so that it cannot verify anything."""


class Recorder:
    """Holds the running test and its results, so that fixtures can outlive a test, as `@given` demands."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._item: pytest.Item | None = None
        self._unsent: list[Result] = []
        self._verdicts: set[str] = set()
        self._skip_reason = ""

    @property
    def item(self) -> pytest.Item:
        """The test that is running."""
        if self._item is None:
            raise RuntimeError("a physverify fixture works only while a test runs")
        return self._item

    def verify(self, checks: object) -> Report:
        """Run, record and assert."""
        __tracebackhide__ = True
        from physverify_core import run

        report = run(checks)  # type: ignore[arg-type]
        if not report.results:
            raise ValueError("there is nothing to verify: the list of checks is empty")
        self._unsent += report.results
        self._verdicts |= {result.verdict for result in report.results}
        self._skip_reason = self._skip_reason or report.results[0].message
        tolerated = {"PASS", "EXACT", "SKIP"}
        if self._config.option.physverify_allow_inconclusive:
            tolerated.add("INCONCLUSIVE")
        bad = [result for result in report.results if result.verdict not in tolerated]
        if bad and not self.item.get_closest_marker("physverify_seeded"):
            raise NotVerified(bad)
        return report

    def give_up(self, budget: float) -> None:
        """End the process, naming the cause: compiled code that never returns cannot be interrupted."""
        capture = self._config.pluginmanager.getplugin("capturemanager")
        if capture is not None:
            capture.suspend_global_capture()
        where = self._item.nodeid if self._item else "collection"
        print(
            f"\nphysverify: ERROR {where}: the code hung, past the budget of {budget:g} s, where Python cannot "
            "interrupt it, so this process ends. If it is only slow, raise --physverify-budget. "
            "Under `-n 1` the other tests go on in a new process.",
            file=sys.__stderr__,
            flush=True,
        )
        os._exit(1)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        self._item, self._unsent, self._verdicts, self._skip_reason = item, [], set(), ""
        if misuse := _misuse(item):
            item.stash[_MISUSE] = misuse
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        if _MISUSE in item.stash:
            raise _Misuse(item.stash[_MISUSE])
        yield
        if self._verdicts == {"SKIP"}:
            pytest.skip(self._skip_reason)
        if not self._verdicts and _promises_a_check(item):
            raise _Misuse(
                "this test ran no check, so it verified nothing: call a physverify fixture in it, "
                "such as verify(check_order(...)) or verify_ode(...)"
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        results, self._unsent = self._unsent, []
        if not results and item.get_closest_marker("physverify") is None:
            return (yield)
        given = getattr(getattr(item, "obj", None), "is_hypothesis_test", False)
        results = _one_per_check(results) if given else results
        item.user_properties += map(_transport.junit_property, results)
        report = yield
        error = call.excinfo.value if call.excinfo else None
        if (
            isinstance(error, NotVerified | _Misuse)
            and report.failed
            and not given
            and not item.config.option.fulltrace
        ):
            _show_only_the_message(item, call, report)
        allowed = call.when == "call" and report.passed and "INCONCLUSIVE" in self._verdicts
        _transport.attach(report, results, error.inconclusive if isinstance(error, NotVerified) else allowed)
        return report


_MISUSE = pytest.StashKey[str]()


def _misuse(item: pytest.Item) -> str:
    try:
        for key in CLAIMS:
            claim(item, key)
        if item.get_closest_marker("physverify_seeded"):
            from ._seeded import label_of

            label_of(item)
    except ValueError as error:
        return str(error)
    slow = item.get_closest_marker("physverify_slow")
    return "@physverify.slow takes no arguments" if slow and (slow.args or slow.kwargs) else ""


def _promises_a_check(item: pytest.Item) -> bool:
    return item.stash.get(TAKES_FIXTURE, False) or any(map(item.get_closest_marker, _PROMISES))


def _show_only_the_message(item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport) -> None:
    """The verdict says what to fix; the frames that raised it add nothing."""
    assert call.excinfo is not None
    report.longrepr = call.excinfo.getrepr(style="value", chain=False)
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        path, line, _ = item.reportinfo()
        crash.path, crash.lineno, crash.message = str(path), (line or 0) + 1, str(call.excinfo.value)


def _one_per_check(results: list[Result]) -> list[Result]:
    """Under `@given`, each check's worst result. The last of the worst is the example that Hypothesis shrank."""
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        groups.setdefault((result.family, result.name), []).append(result)
    summaries = []
    for group in groups.values():
        worst = max(reversed(group), key=lambda result: SEVERITY.index(result.verdict))
        message = f"{worst.message}\n(the worst of {len(group)} examples)"
        summaries.append(replace(worst, message=message, seconds=sum(result.seconds for result in group)))
    return summaries


RECORDER = pytest.StashKey[Recorder]()
