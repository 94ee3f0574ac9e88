"""What the two kinds of driver share: the claim, the seeds, the precision, and the words for a call that fails."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._execution.adapters import library_at_fault, step_arguments
from .._order import Ladder, Precision
from .._results import Result, Verdict

# The answers are exact, so a study may go almost to round-off, where a slip in a coefficient's last digits shows.
DEPTH = 1e-12


def stream(seed: int, purpose: str, attempt: int = 0) -> np.random.Generator:
    """Draws for one purpose, so that a verdict does not depend on which checks ran before it."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), attempt])


def precision(states: NDArray[Any]) -> float:
    """The round-off of a code that returned these states: single precision may come back dressed as double."""
    return Precision().see(states).eps


def by_majority(ladders: Iterable[Ladder], passes: int) -> tuple[Ladder, Result]:
    """The first study once `passes` of them hold and none failed; otherwise the verdict that two of them share.

    On one problem the leading error may happen to be small, and the next one then blurs the order.
    """
    held: list[Ladder] = []
    failed: list[Ladder] = []
    for ladder in ladders:
        held += [ladder] * ladder.ok
        failed += [ladder] * (ladder.verdict == Verdict.FAIL)
        if len(failed) > 1:
            return failed[0], failed[0].result()
        if len(held) >= max(passes, len(failed) + 1):
            return held[0], held[0].result()
    summary = f"no two of our problems agree on an order; on the last, {ladder.summary()}"
    return ladder, ladder.evidence_for(Verdict.INCONCLUSIVE, summary)


def remedy(solve: Callable[..., Any], error: BaseException | None, usage: str, *, takes_dt: bool) -> str:
    """How to call a code whose very first run failed."""
    if library_at_fault(error) == "numba":
        return "Numba cannot compile our rhs, a Python function: pass solve.py_func, or set NUMBA_DISABLE_JIT=1."
    if takes_dt and (names := step_arguments(solve, np.zeros(2))):
        step = f"step({names.replace('h', 'min(dt, span[1] - t)')})"
        return (
            f"This is one step, step({names}), and a whole run is needed. With functools.reduce, pass\n"
            f"    lambda f, span, y0, dt: reduce(lambda y, t: {step}, np.arange(*span, dt), y0)"
        )
    return f"It is called as {usage}."
