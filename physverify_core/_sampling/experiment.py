"""Running statistical experiments: in sequence until there is a verdict, or as shards that are merged later."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._results import Result, Verdict, explained, note
from .comparison import Floats, Targets, compare
from .seeds import distinct_seeds
from .sequential import Outcome, decide, report

T = TypeVar("T")

_MOST_BATCHES = 16
# A shard aims at the resolution of a look with this share of alpha, the least that a merged experiment gets, and at a
# little more than its part of it, since the merged spread differs from its own.
_SHARD_ALPHA, _SHARD_MARGIN = 1 / 8, 0.95
# A shard stops early at a deviation so large that the merge is sure to find it too.
_GROSS = 1e-6


class Wrong(Exception):
    """The code gave an answer that no correct one can. Ends the check as FAIL."""


def failing_if_wrong(body: Callable[[], T]) -> T | Result:
    """What `body` gives, or a FAIL if it raises `Wrong`."""
    try:
        return body()
    except Wrong as error:
        return Result(Verdict.FAIL, message=str(error))


@dataclass(frozen=True)
class Experiment:
    """One kind of run, and what its rows should average to. It holds no code under test, so a merge can rebuild it."""

    where: str
    targets: Targets
    # Given the code under test, a seed and a number, that many independent rows. A row of NaN is left out.
    draw: Callable[[Any, int, int], Floats]
    # The rows in one call of `draw`. There are at most _MOST_BATCHES calls, or as many in each shard.
    batch: int
    shards: int = 1
    # Turns all rows so far into rows that average to the targets, where that takes more than one row.
    derive: Callable[[Floats], Floats] = np.asarray
    # Adds what the rows say about the cause, or withdraws a verdict that they do not bear out.
    review: Callable[[Floats, Outcome, Result], Result] | None = None
    # The batches past which a mere shortcut is no longer one.
    give_up: float = math.inf
    # For messages: what a row is, how to get more evidence, and why {} rows were left out.
    unit: str = "rows"
    remedy: str = "run with --physverify-slow"
    left_out: str = "{} rows were left out"


class _Batches:
    """The rows of one stream of seeds, grown a whole batch at a time."""

    def __init__(self, experiment: Experiment, code: object, seed: int, shard: int) -> None:
        self.experiment, self.code = experiment, code
        self.seeds = distinct_seeds(seed, experiment.where, experiment.targets.labels[0], shard)
        self.parts: list[Floats] = []

    def grow(self, n: int) -> Floats:
        batch = self.experiment.batch
        while len(self.parts) < min(math.ceil(n / batch), _MOST_BATCHES):
            self.parts.append(self.experiment.draw(self.code, next(self.seeds), batch))
        return _joined(self.parts)


def _joined(parts: Sequence[Floats]) -> Floats:
    """Batches in order. Repeats would shrink the error bars without adding evidence."""
    if any(np.array_equal(part, parts[0], equal_nan=True) and np.ptp(part, axis=0).any() for part in parts[1:]):
        raise Wrong("runs with different seeds are identical, so they are no evidence: the sampler ignores its seed")
    return np.concatenate(parts)


def run_in_sequence(experiments: Sequence[Experiment], code: object, seed: int, alpha: float) -> Result:
    """Each experiment until it has a verdict, stopping at the first FAIL."""
    results = []
    for experiment in experiments:
        results.append(_judge(experiment, _Batches(experiment, code, seed, 0).grow, alpha, len(experiments)))
        if results[-1].verdict == Verdict.FAIL:
            break
    return _combined(results, alpha, experiments[0].unit)


def run_shard(experiments: Sequence[Experiment], code: object, seed: int, alpha: float, index: int) -> Floats:
    """One shard's rows: enough for all the shards together to reach the resolution, unless they are grossly off.

    The shards are numbered through all the experiments.
    """
    experiment = [experiment for experiment in experiments for _ in range(experiment.shards)][index]
    batches, targets = _Batches(experiment, code, seed, index + 1), experiment.targets
    for count in range(1, _MOST_BATCHES + 1):
        raw = batches.grow(count * experiment.batch)
        rows = experiment.derive(_kept(raw))
        shortfall = compare(rows, targets, _SHARD_ALPHA * alpha).shortfall.max()
        enough = shortfall <= _SHARD_MARGIN * math.sqrt(experiment.shards)
        if enough or compare(rows, targets, _GROSS * alpha).significant:
            break
    return raw


def judge_shards(experiments: Sequence[Experiment], shards: Sequence[Any], alpha: float) -> Result:
    """The verdict on what `run_shard` gave for every index, in order."""
    parts, results = iter(shards), []
    for experiment in experiments:
        raw = _joined([np.asarray(next(parts), float) for _ in range(experiment.shards)])
        results.append(_judge(experiment, partial(_all, raw), alpha, len(experiments)))
    return _combined(results, alpha, experiments[0].unit)


def _all(raw: Floats, n: int) -> Floats:
    return raw


def _judge(experiment: Experiment, grow: Callable[[int], Floats], alpha: float, among: int) -> Result:
    """The verdict on the rows that `grow(n)` gives, as one of `among` experiments that share `alpha`."""
    raw = np.empty(0)

    def more(n: int) -> Floats:
        nonlocal raw
        raw = grow(n)
        return experiment.derive(_kept(raw))

    outcome = decide(more, experiment.targets, alpha / among, experiment.batch, experiment.give_up * experiment.batch)
    result = report(outcome, alpha, experiment.unit, experiment.remedy)
    if experiment.review is not None:
        result = experiment.review(_kept(raw), outcome, result)
    if left_out := len(raw) - len(_kept(raw)):
        result = explained(result, note(experiment.left_out.format(left_out)))
    if not experiment.where:
        return result
    estimates = tuple(replace(e, label=f"{e.label} at {experiment.where}") for e in result.estimates)
    return replace(result, message=f"at {experiment.where}, {result.message}", estimates=estimates)


def _combined(results: Sequence[Result], alpha: float, unit: str) -> Result:
    """One result for the experiments of a check: the worst first."""
    if len(results) == 1:
        return results[0]
    order = [Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS]
    ranked = sorted(results, key=lambda result: order.index(result.verdict))
    worst = replace(
        ranked[0],
        message="\n".join(result.message for result in ranked),
        estimates=tuple(estimate for result in results for estimate in result.estimates),
        findings=tuple(finding for result in ranked for finding in result.findings),
    )
    if not worst.ok:
        return worst
    rows = sum(result.numbers[unit] for result in results)
    bias = max(result.numbers["detectable_bias"] for result in results)
    summary = (
        f"all {len(worst.estimates)} values agree with the exact ones; a bias of {bias:.2g} in any would have been "
        f"caught ({rows:.0f} {unit}, alpha = {alpha:g})"
    )
    numbers = {unit: rows, "alpha": alpha, "detectable_bias": bias}
    return replace(worst, message=f"{summary}\n{worst.message}", numbers=numbers)


def _kept(raw: Floats) -> Floats:
    kept: Floats = raw[~np.isnan(raw[:, 0])]
    return kept
