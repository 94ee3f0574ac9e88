"""Two states and the probabilities of going between them, and what a set of such pairs says about a kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._results import Estimate, Finding, Result, Verdict, cause, explained, note
from .._sampling.thresholds import TOLERANCE
from .space import Space, State

# A code that sums its energy in float32 is off by a few of these times the size of log_prob. Only a temperature that
# fits every pair is failed for less than that, or for less than the floor.
_SINGLE, _FLOOR = 4 * float(np.finfo(np.float32).eps), 1e-4
# That size is no excuse for more: log_prob may hold any constant, and rounding as coarse as this is a fault itself.
_CEILING = 1e-2
_ROUND_OFF = 16
_KNOWN_TEMPERATURES = {
    0.5: "every energy counted twice, as when each bond is summed from both its ends",
    2.0: "a missing factor 2 in the change of energy",
    -1.0: "the wrong sign in the change of energy",
}
# A temperature is taken for a known one within this many of its standard errors.
_NEAR = 3
_MOST_ESTIMATES = 16


class Way(NamedTuple):
    """A probability or density of one move, its absolute error, and the factor of it that is the acceptance."""

    p: float
    error: float
    acceptance: float = math.nan


@dataclass(frozen=True)
class Pair:
    """`there` is from x to y. `logs` holds log_prob of both, and `eps` is their relative precision."""

    x: State
    y: State
    logs: tuple[float, float]
    there: Way
    back: Way
    eps: float

    @property
    def gain(self) -> float:
        return self.logs[1] - self.logs[0]

    def mismatch(self, beta: float = 1.0) -> float:
        """The gap between the two flows beyond their errors, as a share of the larger, at the power `beta`."""
        one, other = math.exp(min(-beta * self.gain, 0)), math.exp(min(beta * self.gain, 0))
        flows = one * self.there.p, other * self.back.p
        round_off = _ROUND_OFF * self.eps * max(1, *map(abs, self.logs)) * max(flows)
        gap = abs(flows[0] - flows[1]) - one * self.there.error - other * self.back.error - round_off
        return gap / max(flows) if gap > 0 else 0.0

    def broken(self) -> bool:
        """Whether the flows differ by more than any code's round-off."""
        return self.mismatch() > leeway(max(map(abs, self.logs)))

    def log_ratio(self) -> float:
        """What `gain` would have to be for balance."""
        return math.log(self.there.p / self.back.p)

    def noise(self) -> float:
        """The error of `log_ratio`."""
        if not (self.there.p and self.back.p):
            return math.inf
        return self.there.error / self.there.p + self.back.error / self.back.p

    def blur(self) -> float:
        """The relative error in the temperature that this pair leaves open."""
        return max(self.noise(), TOLERANCE) / abs(self.gain) if self.gain else math.inf


def leeway(log_prob: float) -> float:
    """The relative error in a probability that single precision explains."""
    return min(max(_FLOOR, _SINGLE * abs(log_prob)), _CEILING)


def fitted_power(pairs: Sequence[Pair]) -> float | None:
    """The power of the target, other than 1, with which every pair is in detailed balance, if there is one.

    A kernel that keeps that distribution, and moves between states of unequal probability, cannot keep the target.
    """
    sharpest = min(pairs, key=Pair.blur)
    if math.isinf(sharpest.blur()) or not any(pair.mismatch() for pair in pairs):
        return None
    beta = sharpest.log_ratio() / sharpest.gain
    return beta if all(pair.mismatch(beta) <= sharpest.blur() * abs(pair.gain) for pair in pairs) else None


def runs_at(ratio: float, error: float) -> str:
    """The words for a step whose temperature is `ratio` times the target's."""
    digits = max(2 - math.floor(math.log10(max(error / abs(ratio), TOLERANCE))), 2)
    shown = f"{ratio:.{digits - 1}g}" if error < _FLOOR else f"{ratio:.{digits}g} +- {error:.1g}"
    near = [why for known, why in _KNOWN_TEMPERATURES.items() if abs(ratio - known) <= _NEAR * error]
    hint = f", which matches {near[0]}" if near else ""
    return f"the code really runs at {shown} times the temperature of log_prob{hint}"


def at_another_temperature(space: Space, pairs: Sequence[Pair], beta: float) -> Result:
    """The FAIL for a power that fits all the pairs."""
    sharpest = min(pairs, key=Pair.blur)
    if abs(beta) <= sharpest.blur():
        words, numbers = "the code ignores log_prob, as at an infinite temperature", {}
    else:
        words, numbers = runs_at(1 / beta, sharpest.blur() / beta**2), {"temperature": 1 / beta}
    message = f"step does not keep the distribution of log_prob: {words}"
    return explained(
        Result(Verdict.FAIL, message=message, estimates=estimates(space, pairs), numbers=numbers),
        note(f"All {len(pairs)} pairs of states fit that. This is one, for a given site if the step picks one:"),
        note(stated(space, sharpest)),
    )


def stated(space: Space, pair: Pair) -> str:
    """A pair's probabilities beside what balance demands."""
    kind = "density" if space.values is None else "probability"
    ratio = f"{pair.there.p / pair.back.p:.7g}" if pair.back.p else "infinity"
    return (
        f"At {space.text(pair.x)}, {space.change(pair.x, pair.y)} has {kind} {pair.there.p:.7g}, and the way back "
        f"{pair.back.p:.7g}: a ratio of {ratio}, where log_prob demands {np.exp(pair.gain):.7g}"
    )


def hastings(space: Space, pairs: Sequence[Pair], whole: bool = True) -> Finding | None:
    """The slip in the acceptance rule that accounts for every one of these broken pairs, if there is one.

    Its size is stated only if the probabilities are those of the `whole` step.
    """
    if not all(way.p and way.acceptance > 0 for pair in pairs for way in (pair.there, pair.back)):
        return None
    accepted = np.array([math.log(pair.there.acceptance / pair.back.acceptance) for pair in pairs])
    gains = np.array([pair.gain for pair in pairs])
    proposed = np.array([pair.log_ratio() for pair in pairs]) - accepted
    noise = np.array([pair.noise() for pair in pairs]) + _FLOOR
    size = f", which is {np.exp(-proposed[0]):.6g} for {space.change(pairs[0].x, pairs[0].y)}" if whole else ""
    factor = f"q(x | y) / q(y | x){size}"
    if all(way.acceptance == 1 for pair in pairs for way in (pair.there, pair.back)) and gains.any():
        return note("No move that we tried was rejected: if step discretises a dynamics, it needs a Metropolis test")
    if (abs(accepted - gains) <= noise).all():
        return cause(
            f"The proposal is not symmetric, and its Hastings factor or Jacobian is missing: it needs {factor}"
        )
    if (abs(accepted - gains - proposed) <= 2 * noise).all():
        return cause(f"The Hastings factor or Jacobian is upside down: the acceptance needs {factor}")
    return None


def estimates(space: Space, pairs: Sequence[Pair]) -> tuple[Estimate, ...]:
    """The ratios of the pairs that are furthest from balance, one for each change in log_prob."""
    two_way = sorted((pair for pair in pairs if pair.there.p and pair.back.p), key=Pair.mismatch)
    distinct = {f"{pair.gain:.4g}": pair for pair in two_way}
    return tuple(
        Estimate(
            f"there over back, as log_prob gains {gain}", pair.there.p / pair.back.p, 0.0, float(np.exp(pair.gain))
        )
        for gain, pair in sorted(distinct.items(), key=lambda item: -item[1].mismatch())[:_MOST_ESTIMATES]
    )


def balanced(space: Space, pairs: Sequence[Pair], classes: int = 0) -> Result:
    """The verdict when no pair is broken. `classes` counts the states that balance only as a whole."""
    worst = max((pair.mismatch() for pair in pairs), default=0.0)
    numbers = {"pairs": float(len(pairs))}
    message = f"{len(pairs):,} pairs of states are in detailed balance"
    if classes:
        flows = f"the flows into and out of {classes:,} states are equal without detailed balance"
        message = f"{flows}, and {message}" if pairs else flows
    if worst:
        message += f" to {worst:.1g}, which single precision explains"
    elif not classes and math.isfinite(blur := min(pair.blur() for pair in pairs)):
        numbers["detectable_temperature_error"] = blur
        message += f", so the temperature is right to {_percent(blur)}"
    verdict = Verdict.PASS if worst else Verdict.EXACT
    return Result(verdict, message=message, estimates=estimates(space, pairs), numbers=numbers)


def _percent(share: float) -> str:
    return np.format_float_positional(100 * share, precision=1, fractional=False, trim="-") + "%"
