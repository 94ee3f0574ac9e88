"""Sampling until there is a verdict, with one false-alarm rate over all the looks."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._execution.budget import OutOfTime
from .._execution.runner import out_of_time
from .._results import Estimate, Result, Verdict
from .comparison import Comparison, Targets, compare

# The shares of alpha add up to 1: all the early looks, the first look that reaches the resolution, and two more that
# are taken only when that one was suspicious.
_EARLY, _PLANNED, _FURTHER = 0.2, 0.5, (0.15, 0.15)
_SUSPICIOUS = 0.1
_MOST_ESTIMATES = 64


class Outcome(NamedTuple):
    """A verdict and the look that gave it."""

    verdict: Verdict
    look: Comparison
    targets: Targets
    timed_out: bool = False


def decide(
    more: Callable[[int], NDArray[Any]], targets: Targets, alpha: float, first: int, give_up: float = math.inf
) -> Outcome:
    """Look at ever more rows. `more(n)` gives all rows so far, grown to about `n`, or no new ones at its limit.

    It ends without a verdict once the resolution seems to need more than `give_up` rows.
    """
    rows = more(first)
    for early in count(1):
        look = compare(rows, targets, _PLANNED * alpha)
        shortfall = float(look.shortfall.max())
        if shortfall <= 1:
            break
        strict = compare(rows, targets, _EARLY * alpha / (early * (early + 1)))
        if strict.significant:
            return Outcome(Verdict.FAIL, strict, targets)
        if look.n * shortfall * shortfall > give_up:
            return Outcome(Verdict.INCONCLUSIVE, look, targets)
        try:
            wanted = math.ceil(look.n * min(max(1.05 * min(shortfall, 2) ** 2, 1.2), 2))
            rows = more(min(wanted, targets.rows or wanted))
        except OutOfTime:
            return Outcome(Verdict.INCONCLUSIVE, look, targets, timed_out=True)
        if len(rows) == look.n:
            return Outcome(Verdict.FAIL if look.significant else Verdict.INCONCLUSIVE, look, targets)
    planned = look
    for share in _FURTHER:
        if look.significant or not compare(rows, targets, _SUSPICIOUS).significant:
            break
        rows = more(2 * look.n)
        if len(rows) == look.n:
            break
        look = compare(rows, targets, share * alpha)
    if look.significant:
        return Outcome(Verdict.FAIL, look, targets)
    return Outcome(Verdict.PASS, look if look.shortfall.max() <= 1 else planned, targets)


def report(outcome: Outcome, alpha: float, unit: str, remedy: str) -> Result:
    """The outcome in words. `unit` names the rows, as in "draws"; `remedy` says how to get more evidence."""
    verdict, look, targets, timed_out = outcome
    bias = np.broadcast_to(targets.bias, look.value.shape)
    if verdict == Verdict.FAIL:
        off = [int(i) for i in np.argsort(-look.excess, kind="stable") if look.excess[i] > 1]
        worst = off[0]
        lines = [f"{_stated(outcome, worst)} ({look.n} {unit}, alpha = {alpha:g})"]
        lines += [_stated(outcome, i) for i in off[1:4]]
        if len(off) > 4:
            lines.append(f"and {len(off) - 4} more of the {len(look.value)} values")
    elif verdict == Verdict.PASS:
        worst = int(np.argmax(look.reach + bias))
        subject = _stated(outcome, 0) if len(bias) == 1 else f"all {len(bias)} values agree with the exact ones"
        where = "" if len(bias) == 1 else " in any"
        caught = f"a bias of {look.reach[worst] + bias[worst]:.2g}{where} would have been caught"
        lines = [f"{subject}; {caught} ({look.n} {unit}, alpha = {alpha:g})"]
    else:
        worst = int(np.argmax(look.shortfall))
        lines = [f"{_too_little(outcome, worst, unit)}: {out_of_time() if timed_out else remedy}"]
        lines.append(f"So far {_stated(outcome, worst)}")
    numbers = {unit: float(look.n), "alpha": alpha}
    if np.isfinite(look.reach).all():
        numbers["detectable_bias"] = float((look.reach + bias).max())
    shown = sorted(np.argsort(-look.excess, kind="stable")[:_MOST_ESTIMATES])
    estimates = tuple(
        Estimate(targets.labels[i], float(look.value[i]), float(look.error[i]), float(targets.exact[i])) for i in shown
    )
    return Result(verdict, message="\n".join(lines), estimates=estimates, numbers=numbers)


def _too_little(outcome: Outcome, i: int, unit: str) -> str:
    look, label = outcome.look, outcome.targets.labels[i]
    if not np.isfinite(look.shortfall[i]):
        return f"too little evidence: in {look.n} {unit}, {label} rests on a few rare values or none"
    if look.planned:
        return f"too little evidence: only {look.n:,} of the {look.planned:,} {unit} were taken"
    needed = look.n * float(look.shortfall[i]) * float(look.shortfall[i])
    return (
        f"too little evidence: {look.n} {unit} resolve {look.reach[i]:.2g} in {label}, "
        f"and {look.resolution[i]:.2g} needs about {float(f'{needed:.2g}'):,.0f}"
    )


def _stated(outcome: Outcome, i: int) -> str:
    value, error, exact = outcome.look.value[i], outcome.look.error[i], outcome.targets.exact[i]
    size = max(abs(value), abs(exact))
    digits = int(np.clip(np.log10(size / error) + 2, 3, 16)) if error > 0 and size > 0 else 12
    text = f"{outcome.targets.labels[i]} is {value:.{digits}g} +- {error:.2g}, and should be {exact:.{digits}g}"
    if outcome.look.excess[i] > 1 and error > 0:
        return f"{text}: {abs(value - exact) / error:.1f} standard errors too {'high' if value > exact else 'low'}"
    return text.replace("and should be", "against") if outcome.look.excess[i] <= 1 else text
