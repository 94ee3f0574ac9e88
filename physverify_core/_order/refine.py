"""The refine loop: measure one level after another until the verdict is firm."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from .._execution.budget import OutOfTime, running
from .._execution.calls import CodeError
from .._execution.runner import out_of_time
from .._results import Finding, Verdict, untested
from .ladders import Ladder, Ladders, assess
from .noise import CLEAR
from .precision import EPS
from .sample import FEWEST_LEVELS, PILED_UP, Sample
from .trend import Trend, tolerance

# The share of the solution down to which a passing study is followed. Constants typed to 8 digits differ by less.
DEPTH = 1e-7
_IN_THE_NOISE = (Trend.EXACT, Trend.FLOOR, Trend.UNMEASURED)
_FALLING = 0.4  # an order at which a small error may yet turn out to be no noise
_RESOLVED = 0.05  # of the solution: a larger error may be that of a run that is unstable or not yet resolved
_AT_REST = 0.05  # orders this close have stopped changing
_NEARLY_AT_REST = 0.1  # enough for a failure that has already lasted two levels
_COARSE_NOISE = 1e-4  # of the solution: a fault of this size is worth a costly level
_DRIFT = 0.004  # of the order: a lower-order term of half a percent of the error moves it by this much
_MOST_GROWTH = 16.0  # of a level's time over the last one's: three dimensions and time


class Series(NamedTuple):
    """One error to follow. `slack` is how much further than usual its order may lie below `p`."""

    label: str
    p: float
    measure: Callable[[int], Sample]
    slack: float = 0.0


def refine(
    measure: Callable[[int], Sample],
    levels: Iterable[int],
    p: float,
    *,
    cheap: Callable[[int], bool] | None = None,
    depth: float = DEPTH,
    least: int = 0,
    coarser: Iterable[int] = (),
    label: str = "error",
) -> Ladder:
    """`refine_together`, for one error."""
    series = [Series(label, p, measure)]
    return refine_together(series, levels, cheap=cheap, depth=depth, least=least, coarser=coarser)[0]


def refine_together(
    series: Sequence[Series],
    levels: Iterable[int],
    *,
    cheap: Callable[[int], bool] | None = None,
    depth: float = DEPTH,
    least: int = 0,
    coarser: Iterable[int] = (),
    spent: Mapping[int, float] | None = None,
) -> Ladders:
    """Measure every series at each level until one has firmly failed, all are firm, or `levels` (maybe lazy) ends.

    A fault below the truncation error shows only on finer levels. So a study that passes goes on while the next level
    is `cheap`, until its error is `depth` of the solution, and further if its order drifts or a limit is suspected.
    Without `cheap`, it takes every level. No study stops at a failure before level `least`. If noise hides the order,
    the `coarser` levels are tried in turn. The code may refuse the first level, but no other. `spent` has the seconds
    of any levels that were run beforehand.
    """

    def is_done(ladders: Ladders, before: Ladders, n: int, in_time: bool) -> bool:
        if len(ladders[0].ns) < FEWEST_LEVELS:
            return False
        go_on = in_time and (cheap is None or cheap(n))
        firm = [now.verdict for now, then in zip(ladders, before, strict=True) if _is_firm(now, then, go_on, depth)]
        return n > least if Verdict.FAIL in firm else len(firm) == len(ladders) and (cheap is not None or not in_time)

    return _loop(_Levels(series, spent or {}), levels, is_done, coarser)


def seek_limit(series: Series, levels: Iterable[int], *, cheap: Callable[[int], bool], depth: float) -> Ladder:
    """Refine an error whose order is no claim, to see whether it tends to a limit above `depth` of the solution."""

    def is_done(ladders: Ladders, before: Ladders, n: int, in_time: bool) -> bool:
        (ladder,) = ladders
        if ladder.share < depth or ladder.limit.settled:
            return True
        return bool(before) and not (ladder.limit.suspected or (in_time and cheap(n)))

    return _loop(_Levels([series], {}), levels, is_done, ())[0]


def _loop(
    study: _Levels,
    levels: Iterable[int],
    is_done: Callable[[Ladders, Ladders, int, bool], bool],
    coarser: Iterable[int],
) -> Ladders:
    ladders, before = Ladders(), Ladders()
    for n in levels:
        in_time = study.has_time(n)
        if ladders and is_done(ladders, before, n, in_time):
            return study.judged(ladders if in_time else study.stopped(ladders, n), coarser)
        try:
            if not in_time:
                raise OutOfTime
            study.measure(n)
        except OutOfTime:
            if not study.ns:
                raise
            return study.judged(Ladders(map(_out_of_time, ladders)), ())
        if study.ns:
            before, ladders = ladders, study.assess()
    if not study.ns:
        raise study.refusal or ValueError("there are no levels to measure")
    return study.judged(ladders, coarser)


def assess_together(series: Sequence[Series], levels: Sequence[int]) -> Ladders:
    """Judge every series on exactly these levels."""
    return Ladders(assess([s.measure(n) for n in levels], s.p, levels, label=s.label, slack=s.slack) for s in series)


class _Levels:
    """The levels measured so far, and how long each took."""

    def __init__(self, series: Sequence[Series], spent: Mapping[int, float]) -> None:
        self._series, self._spent = series, dict(spent)
        self._samples: dict[int, list[Sample]] = {}
        self._seconds: list[float] = []
        self._findings: list[Finding] = []
        self.refusal: CodeError | None = None

    @property
    def ns(self) -> list[int]:
        return sorted(self._samples)

    def measure(self, n: int) -> None:
        start = time.monotonic()
        try:
            self._samples[n] = [each.measure(n) for each in self._series]
        except CodeError as error:
            if self._samples or self.refusal:
                raise (error if self._samples else self.refusal or error) from error.__cause__
            self.refusal = error  # a wide stencil needs room
            first_line = str(error).partition("\n")[0]
            self._findings.append(untested(f"The coarsest level was left out: {first_line}"))
        self._seconds.append(self._spent.get(n, 0.0) + time.monotonic() - start)

    def has_time(self, n: int) -> bool:
        """Whether the next level can end within the budget, if the cost grows as it last did."""
        clock = running()
        if clock is None or not self._seconds[1:] or n in self._spent:
            return True
        before, last = self._seconds[-2:]
        return time.monotonic() + last * min(last / max(before, EPS), _MOST_GROWTH) < clock.deadline

    def stopped(self, ladders: Ladders, n: int) -> Ladders:
        self._findings.append(untested(f"n = {n} would not have ended within the budget, so it was not run."))
        return ladders

    def assess(self) -> Ladders:
        columns = zip(*(self._samples[n] for n in self.ns), strict=True)
        pairs = zip(self._series, columns, strict=True)
        return Ladders(assess(column, s.p, self.ns, label=s.label, slack=s.slack) for s, column in pairs)

    def judged(self, ladders: Ladders, coarser: Iterable[int]) -> Ladders:
        """The final ladders, after any coarser levels that they need."""
        for n in coarser:
            if not _needs_coarser(ladders.deciding) or self.refusal:
                break
            try:
                self.measure(n)
            except (CodeError, OutOfTime):  # these levels are our idea, and the code need not take them
                break
            ladders = self.assess()
        return Ladders(replace(ladder, findings=tuple(self._findings)) for ladder in ladders)


def _needs_coarser(ladder: Ladder) -> bool:
    """In single precision even a low order reaches round-off on the usual levels, and looks exact."""
    return ladder.trend == Trend.UNMEASURED or (ladder.trend == Trend.EXACT and ladder.samples[-1].eps > EPS)


def _out_of_time(ladder: Ladder) -> Ladder:
    if (clock := running()) is not None:
        clock.ran_out = True
    return replace(ladder, judgement=ladder.judgement._replace(trend=Trend.OUT_OF_TIME, reason=out_of_time()))


def _is_firm(ladder: Ladder, before: Ladder, next_is_cheap: bool, depth: float) -> bool:
    """Whether another level is not worth its cost. `before` is the same ladder without its last level."""
    rates, share, last = ladder.orders, ladder.share, ladder.samples[-1]
    if ladder.trend in _IN_THE_NOISE:
        # One tiny error may be luck; and one that still falls, below a stated accuracy, can yet show its order.
        wanted = depth if ladder.ok else 0.0
        falling = rates[-1] > _FALLING and share > max(wanted, PILED_UP * last.eps) and last.error > last.noise
        # A stated noise can be large, and a limit near it shows only in several levels that stay above it.
        lingers = any(sample.error > sample.noise > 0 for sample in ladder.samples[-2:])
        if lingers and (next_is_cheap or last.noise > _COARSE_NOISE * (last.scale or 0.0)):
            return False
        # A level that was set aside for its low order alone may be the first to show the true one.
        lags = rates[-1] < ladder.p - tolerance(ladder.p) < math.inf and last.error > CLEAR * last.noise
        return (before.ok or before.trend in _IN_THE_NOISE) and not (falling and (next_is_cheap or lags))
    if ladder.trend == Trend.CONVERGES:
        return share <= depth or not (next_is_cheap or _drifts(rates, ladder.p) or ladder.limit.suspected)
    if ladder.trend == Trend.UNSETTLED:
        return False
    if ladder.limit.settled and (before.verdict == Verdict.FAIL or not next_is_cheap) and share < _RESOLVED:
        return True
    if before.trend != ladder.trend:
        return False
    change = abs(rates[-1] - rates[-2])
    if ladder.trend == Trend.BLOWS_UP or not share < _RESOLVED:
        recovering = ladder.trend != Trend.BLOWS_UP and change > _AT_REST and not ladder.limit.settled
        return not (next_is_cheap or recovering)
    return change < _NEARLY_AT_REST or not next_is_cheap


def _drifts(rates: list[float], p: float) -> bool:
    """Whether the orders are moving apart: a lower-order error is coming out from under the leading one."""
    change = abs(rates[-1] - rates[-2])
    if len(rates) < FEWEST_LEVELS or not math.isfinite(rates[-3]):
        return change > tolerance(p) / 2
    return change > max(_DRIFT * p, abs(rates[-2] - rates[-3])) and abs(rates[-1] - p) > abs(rates[-2] - p)
