"""Running checks, so that whatever goes wrong in one becomes its verdict."""

from __future__ import annotations

import os
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace

from .._results import Accompanied, Check, Report, Result, Verdict
from .._settings import current
from .budget import Hang, OutOfTime, limited, running
from .calls import CodeError, Inconclusive, SkipCheck
from .observers import observers

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
# The key in the numbers of a result that the clock left without a verdict.
EXHAUSTED_BUDGET = "exhausted_budget_s"


def run(checks: Check | Result | Iterable[Check | Result]) -> Report:
    """Run every check, each within its budget. One that breaks does not stop the others.

    Args:
        checks: A `Check`, a `Result` or a list of them, such as a `*_checks` function returns.
    """
    results: list[Result] = []
    for item in flatten(checks):
        result = run_check(item) if isinstance(item, Check) else item
        results += [result, *result.asides] if isinstance(item, Check) and isinstance(result, Accompanied) else [result]
    return Report(tuple(results))


def flatten(checks: object) -> Iterator[Check | Result]:
    """The checks and results in any nesting of lists and reports."""
    if isinstance(checks, Check | Result):
        yield checks
    elif isinstance(checks, Report):
        yield from checks.results
    elif isinstance(checks, Iterable) and not isinstance(checks, str | bytes | dict):
        for item in checks:
            yield from flatten(item)
    else:
        hint = "; is a `return` missing?" if checks is None else ""
        raise TypeError(f"expected a Check, a Result or a list of them, but got {checks!r:.60}{hint}")


def run_now(family: str, name: str, body: Callable[[], Result], budget_s: float | None = None) -> Result:
    """What every `check_*` function does once its arguments are valid."""
    return run_check(Check(family, name, body, budget_s=budget_s))


def run_check(check: Check) -> Result:
    """Run one check. Its result carries the check's family and name, and the time taken."""
    import numpy  # noqa: F401  # here, so that a slow disk is not held against the check

    nested, watching, result = running() is not None, observers(), None
    for observer in watching:
        observer.check_began(check, nested)
    try:
        result = _within_budget(check)
        return result
    finally:
        for observer in watching:
            observer.check_ended(check, result, nested)


def _within_budget(check: Check) -> Result:
    import numpy as np

    outer = running()
    shared = outer is not None and check.budget_s is None
    seconds = outer.seconds if outer is not None and shared else check.budget_s or current().budget_s
    start, clock = time.perf_counter(), None
    try:
        # Coarse levels may overflow: that is data, and must not raise under `-W error`.
        with nullcontext(outer) if shared else limited(seconds) as clock, np.errstate(all="ignore"):
            result = _returned(check.run())
    except (Exception, SystemExit, Hang, OutOfTime) as error:
        result = _from_exception(error, seconds)
    if clock is not None and clock.ran_out and result.verdict in (Verdict.INCONCLUSIVE, Verdict.ERROR):
        result = replace(result, numbers={**result.numbers, EXHAUSTED_BUDGET: seconds})
    return replace(result, family=check.family, name=check.name, seconds=time.perf_counter() - start)


def out_of_time(seconds: float | None = None) -> str:
    """The message of a study that its budget ended."""
    clock = running()
    seconds = seconds or (current().budget_s if clock is None else clock.seconds)
    return f"the budget of {seconds:g} s ended before a verdict: raise it with --physverify-budget or budget_s="


def hung(seconds: float, what: str = "one call") -> str:
    """The message of a call that did not return."""
    return (
        f"the code hung: {what} outlasted the whole budget of {seconds:g} s. "
        "If it is only slow, raise the budget with --physverify-budget or budget_s="
    )


def _returned(value: object) -> Result:
    if isinstance(value, Result):
        return value
    raise CodeError(f"the check returned {value!r:.60} instead of a Result: return what a check_* function gives")


def _from_exception(error: BaseException, seconds: float) -> Result:
    if isinstance(error, SkipCheck):
        return Result(Verdict.SKIP, message=str(error) or "the check skipped itself")
    if isinstance(error, Inconclusive):
        return Result(Verdict.INCONCLUSIVE, message=str(error))
    if isinstance(error, OutOfTime):
        return Result(Verdict.INCONCLUSIVE, message=out_of_time(seconds))
    if isinstance(error, CodeError):
        return Result(Verdict.ERROR, message=str(error), traceback=_trace(error.__cause__))
    if isinstance(error, Hang):
        message = f"{hung(seconds)}\n{error}".rstrip()
    elif isinstance(error, SystemExit):
        message = f"the check called sys.exit({error.code!r})"
    else:
        message = f"the check raised {type(error).__name__}: {error}"
    return Result(Verdict.ERROR, message=message, traceback=_trace(error))


def _trace(error: BaseException | None) -> str:
    """The traceback without our own frames, unless it has no others, and without the middle of a library's."""
    if error is None:
        return ""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(_OURS)]
    # A compiler such as Numba is a hundred frames deep, and would push the user's own lines out of sight.
    shown = [frame for frame in theirs[:-3] if "site-packages" not in frame.filename] + theirs[-3:]
    lines = traceback.StackSummary.from_list(shown or frames).format()
    ending = [] if isinstance(error, Hang) else traceback.format_exception_only(error)
    return "".join(["Traceback (most recent call last):\n", *lines, *ending]).rstrip()
