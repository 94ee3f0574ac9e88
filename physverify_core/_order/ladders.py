"""Judged studies, and how they are worded."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._results import Finding, Result, Study, Topic, Verdict, explained, note, untested
from .judge import judge
from .limit import Limit, limit
from .sample import Sample, orders
from .trend import Judgement, Trend

_GRAVITY = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS, Verdict.EXACT)
_WIDTHS = {"n": 8, "h": 12, "error": 12, "order": 8}
_NO_ORDER = "No order was measured, since there is no error to measure it by."


@dataclass(frozen=True)
class Ladder:
    """The levels of one error, and the judgement on them. `ns` is empty for a table that came without counts."""

    judgement: Judgement
    p: float
    samples: tuple[Sample, ...]
    ns: tuple[int, ...] = ()
    noise: float = 0.0  # of the finest level
    label: str = "error"
    findings: tuple[Finding, ...] = ()  # on how the levels were come by

    @property
    def trend(self) -> Trend:
        return self.judgement.trend

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    @property
    def observed(self) -> float | None:
        return self.judgement.observed

    @property
    def ok(self) -> bool:
        return self.verdict in (Verdict.PASS, Verdict.EXACT)

    @property
    def orders(self) -> list[float]:
        return orders(self.samples)

    @property
    def share(self) -> float:
        """The finest level's error as a share of the solution, or NaN where its size is not known."""
        return self.samples[-1].error / (self.samples[-1].scale or math.nan)

    @property
    def limit(self) -> Limit:
        """What the errors tend to."""
        return limit(self.samples, self.p)

    @property
    def resolution(self) -> float:
        """The size of fault that the study rules out, as a share of the solution where its size is known."""
        last = self.samples[-1]
        after = self.samples[min(max(self.judgement.judged, default=0) + 1, len(self.samples) - 1)]
        most = min(sample.error + sample.noise for sample in (after, last))  # a measurement may read too low
        return max(most, self.noise, last.leeway) / (last.scale or 1.0)

    def summary(self) -> str:
        """The verdict's reason in one line. A PASS says what it rules out."""
        if self.verdict != Verdict.PASS:
            return self.judgement.reason
        unit = " of the solution" if self.samples[-1].scale else ""
        return f"{self.judgement.reason}; rules out faults above {self.resolution:.0e}{unit}"

    def table(self) -> Finding:
        """The errors and the orders between them."""
        columns = [["n", *map(str, self.ns)]] if self.ns else []
        # Where only the count is known, 1/n under the name h would pass for the spacing of the user's grid.
        if [sample.h for sample in self.samples] != [1 / n for n in self.ns]:
            columns.append(["h", *(f"{sample.h:.4g}" for sample in self.samples)])
        columns.append(["error", *(f"{sample.error:.3e}" for sample in self.samples)])
        columns.append(["order", "", *(f"{rate:z.2f}" * math.isfinite(rate) for rate in self.orders)])
        widths = [_WIDTHS[column[0]] for column in columns]
        lines = ("".join(map(str.rjust, row, widths)).rstrip() for row in zip(*columns, strict=True))
        return Finding(Topic.TABLE, "\n".join(lines))

    def study(self) -> Study:
        """The ladder as a result keeps it."""
        hs, errors = tuple(float(s.h) for s in self.samples), tuple(float(s.error) for s in self.samples)
        return Study(self.label, hs, errors, self.p, float(self.noise) or None, self.judgement.judged)

    def result(self, *findings: Finding | None, advice: str = "") -> Result:
        """The ladder's own verdict. `advice` says what to change, if the order has not settled."""
        summary = self.summary()
        if advice and self.trend == Trend.UNSETTLED:
            summary += f"{f', up to n = {self.ns[-1]}' if self.ns else ''}: {advice}"
        return self.evidence_for(self.verdict, summary, untested(_NO_ORDER * (self.trend == Trend.EXACT)), *findings)

    def evidence_for(self, verdict: Verdict, summary: str, *findings: Finding | None) -> Result:
        """A verdict that rests on more than this ladder, such as a control run, with the ladder to show for it."""
        ok = verdict in (Verdict.PASS, Verdict.EXACT)
        numbers = {"resolution": self.resolution} if ok else {}
        result = Result(
            verdict, message=summary, claimed=self.p, observed=self.observed, studies=(self.study(),), numbers=numbers
        )
        return explained(result, None if ok else self.table(), *self.findings, *findings)


def assess(
    samples: Sequence[Sample], p: float, ns: Sequence[int] = (), *, label: str = "error", slack: float = 0.0
) -> Ladder:
    """Judge the samples as they stand. `slack` is how much further than usual the order may lie below `p`."""
    judgement, noise = judge(samples, p, slack)
    return Ladder(judgement, p, tuple(samples), tuple(ns), noise, label)


class Ladders(tuple[Ladder, ...]):
    """Several ladders on the same runs, such as one for each field and norm. The gravest decides."""

    @property
    def deciding(self) -> Ladder:
        return min(self, key=lambda ladder: _GRAVITY.index(ladder.verdict))

    def result(self, *findings: Finding | None, advice: str = "") -> Result:
        """The deciding ladder in full under its label, the orders of the others, and the findings."""
        return self._with_the_others(self.deciding.result(advice=advice), *findings)

    def evidence_for(self, verdict: Verdict, summary: str, *findings: Finding | None) -> Result:
        """As `Ladder.evidence_for`."""
        return self._with_the_others(self.deciding.evidence_for(verdict, summary), *findings)

    def _with_the_others(self, result: Result, *findings: Finding | None) -> Result:
        deciding = self.deciding
        others = [
            f"{ladder.observed:z.2f} in the {ladder.label}"
            for ladder in self
            if ladder is not deciding and ladder.trend != Trend.BLOWS_UP
            if ladder.observed is not None and math.isfinite(ladder.observed)
        ]
        message = f"{deciding.label}: {result.message}" if self[1:] else result.message
        result = replace(result, message=message, studies=tuple(ladder.study() for ladder in self))
        return explained(result, note(f"The order is {', '.join(others)}.") if others else None, *findings)
