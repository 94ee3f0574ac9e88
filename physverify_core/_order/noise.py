"""The noise that a table of errors shows by itself.

A fault leaves a smooth error: it converges at a steady order, or levels off. Noise jitters, or grows as the step
shrinks. So a small tail that does either of those is noise, and its size is that of the noise on every level.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from .sample import FEW_OPERATIONS, FEWEST_LEVELS, PILED_UP, UNRESOLVED, Sample, orders, round_off

CLEAR = 3.0  # a level is evidence once its error is this many times its noise
ITERATION = 3e-8  # the share of the solution that an iteration leaves, at the tolerances that people choose
_CONVERGING = 0.4  # the lowest order that any scheme has, such as 1/2 at a jump, less its scatter
_STEADY = 0.1  # two orders that differ by less than this share are not those of noise
_ROUGHLY, _CLOSELY = 0.3, 0.033  # chance meets that once in some dozens, so a third order or a closer match must help
_FLAT = 0.05  # an order this near 0: noise changes by more than 4% from level to level
_NEARLY_FLAT = 0.1  # enough, where the order before it was on its way there
_EQUAL = 1e-5  # orders this near 0 are a repeat: on its way to a plateau, an error passes through larger ones
# Past a dip where errors cancel, the error rises to its limit: at orders down to -0.32 if the code is of second order,
# and to -0.58 if it is of first.
_LEVELLING, _SLOWLY_LEVELLING = 0.33, 0.7
_SUSTAINED = 10.0  # an error that has grown by this factor since the level after its smallest is not levelling off
_FAR = 100.0  # beyond what jitter adds to any size
_DERIVATIVES = 4  # the most that codes take by differences, so round-off grows no faster than h^-4
_SECOND_DIFFERENCES = 2  # which every Laplacian takes
_INSTABILITY = -6.0  # an order that is beyond even that, with its jitter
_AMPLIFIED = 1e4  # a stencil's weights times a problem's condition, in units of eps
_LARGEST_AMPLIFIED = 0.03  # of the solution: a larger error is of no use, whatever its cause
_UNSTATED_SCALE = 1e4  # with no scale, the solution may be this many times the first error


class Noise(NamedTuple):
    """The size of a tail's noise. From level `start` on, all is noise, however large."""

    size: float
    start: int
    sure: bool = True  # or else the tail is too short to tell from the onset of a fault


def known_noise(samples: Sequence[Sample]) -> list[float]:
    """What each level's measurement states, and at least the round-off that no code is without."""
    last = samples[-1]
    return [max(sample.noise, FEW_OPERATIONS * last.eps * (last.scale or 0.0)) for sample in samples]


def found_noise(samples: Sequence[Sample], lowest: float) -> Noise | None:
    """The noise in the errors' tail, if there is any. `lowest` is the least order that would pass."""
    tail = _Errors(samples, lowest)
    return tail.growing() or tail.irregular() or tail.doubtful()


def is_unstable(samples: Sequence[Sample]) -> bool:
    """Whether the last error grew too fast, and too far, to be round-off."""
    last, (rate,) = samples[-1], orders(samples[-2:])
    ordinary = max(samples[-3].error, _amplified(last.eps, 1.0, 1.0) * (last.scale or 0.0))
    return rate < _INSTABILITY and last.error > _FAR * ordinary


def _amplified(eps: float, order: float, growth: float) -> float:
    """The share of the solution at which a truncation error h^order meets round-off that grows as h^-growth."""
    order = min(max(order, 1.0), 2.0)  # above order 2 they meet so low that the size of the noise is a matter of luck
    growth = min(max(growth, order), _DERIVATIVES)
    return float(min((_AMPLIFIED * eps) ** (order / (order + growth)), _LARGEST_AMPLIFIED))


class _Errors:
    def __init__(self, samples: Sequence[Sample], lowest: float) -> None:
        self.last, self.lowest, floors = samples[-1], lowest, known_noise(samples)
        self.samples = [s._replace(error=max(s.error, floor)) for s, floor in zip(samples, floors, strict=True)]
        self.errors, self.rates = errors, rates = [s.error for s in self.samples], orders(self.samples)
        self.scale = self.last.scale or 0.0
        self.no_fault = max(round_off(self.scale, self.last.eps), self.last.leeway)
        pairs = {end: rates[end - 2 : end] for end in range(2, len(errors)) if errors[end] > floors[end]}
        # A plateau is a wrong constant. Equal errors before the end are not one: rounding repeats itself.
        self.past_plateau = 1 + max(
            (
                end
                for end, pair in pairs.items()
                if _EQUAL * (end < len(rates)) <= max(map(abs, pair)) < _FLAT
                if self.no_fault < errors[end] < UNRESOLVED * self.scale
                if errors[end] < _SUSTAINED * min(errors[end:])
            ),
            default=-1,
        )
        # Noise may fall steadily for two levels by chance, but seldom to a size that it has not had before.
        self.past_regular = 1 + max(
            (
                end
                for end, pair in pairs.items()
                if errors[end] <= min(errors[: end - 1])
                and (_is_steady(rates[:end]) or min(pair) >= lowest or _rises_to(lowest, rates[:end]))
            ),
            default=-1,
        )

    def growing(self) -> Noise | None:
        """Round-off that a difference quotient or an ill-conditioned matrix amplifies."""
        errors, start = self.errors, self.past_plateau
        turn = min(range(max(start - 1, 0), len(errors)), key=errors.__getitem__)  # a plateau's end may be the turn
        tail = self.rates[turn:]
        if not tail[1:] or not all(map(math.isfinite, tail)) or min(tail[1:]) > -_LEVELLING:
            return None
        peak = max(range(turn + 1, len(errors)), key=errors.__getitem__)
        slowing = all(abs(a) > abs(b) for a, b in pairwise(tail)) and abs(tail[-1]) < _SLOWLY_LEVELLING
        resting = abs(tail[-1]) < _LEVELLING and (max(tail) < 0 or abs(tail[-2]) < _LEVELLING)
        if (slowing or resting) and errors[peak] < _SUSTAINED * errors[turn + 1]:
            return None
        (overall,) = orders([self.samples[turn + (peak > turn + 1)], self.samples[peak]])
        if overall < _INSTABILITY and errors[peak] > _FAR * _amplified(self.last.eps, 1, 1) * self.scale:
            return None
        if start:
            return Noise(0.0, start)
        order = min(self.rates[max(turn - FEWEST_LEVELS, 0) : turn], default=2.0)
        largest = _amplified(self.last.eps, order, math.ceil(-min(overall, tail[-1]))) * self.scale
        if self.scale and errors[turn] > max(largest, self.last.leeway, self.last.jitter):
            return None
        # The noise falls off towards coarser levels as it grows towards finer ones.
        size = median(errors[max(turn - 1, 0) : turn + 2]) * (self.samples[turn + 1].h / self.samples[turn].h)
        return Noise(size, turn)

    def irregular(self) -> Noise | None:
        """Round-off, or an iteration's tolerance, at about one size."""
        errors, start = self.errors, self.past_regular
        if self.past_plateau or (max(map(abs, self.rates[-2:])) < _FLAT and self.last.error > self.no_fault):
            return None
        tail, largest = self.rates[max(start - 1, 0) :], max(self.no_fault, self.last.jitter)
        if not _is_smooth(tail):
            largest = max(largest, PILED_UP * self.last.eps * self.scale)
            rises = tail[1:] and min(tail) < -_LEVELLING
            if math.isfinite(self.lowest) and (rises or (start and min(self._last_regular) >= self.lowest)):
                largest = max(largest, ITERATION * self.scale)
        start = max([start, *(index + 1 for index, error in enumerate(errors) if error > largest)])
        while _is_on_its_way_down(errors[start:]):
            start += 1
        return Noise(max(errors[start:]), len(errors)) if any(errors[start:]) else None

    def doubtful(self) -> Noise | None:
        """A small tail after a regular stretch, which may be the onset of either kind of noise, or of a fault."""
        start, scale = self.past_regular, self.scale or _UNSTATED_SCALE * self.errors[0]
        if not 0 < start < len(self.errors) or self.past_plateau or (self.scale and _comes_to_rest(self.rates)):
            return None
        order, smallest, growth = (
            min(self._last_regular),
            min(self.errors[start : start + 2]),
            -min(self.rates[start - 1 :]),
        )
        if not self._is_abrupt():
            return Noise(0.0, start, sure=False) if smallest < ITERATION * scale else None
        # After an order that was steadily too low, one level is no excuse, up to the most that round-off could be.
        lone = order < self.lowest and not self.errors[start + 1 :]
        if not smallest < _amplified(self.last.eps, order, _DERIVATIVES if lone else growth + 1) * scale:
            return None
        # Growth that sets in abruptly, and no higher than second differences meet their round-off, is round-off.
        sure = (
            -self.rates[-1] > _SLOWLY_LEVELLING
            and self.last.error < _amplified(self.last.eps, order, _SECOND_DIFFERENCES) * self.scale
        )
        return Noise(0.0, start, sure)

    @property
    def _last_regular(self) -> list[float]:
        return self.rates[self.past_regular - FEWEST_LEVELS : self.past_regular - 1]

    def _is_abrupt(self) -> bool:
        """Whether the tail leaves the line by far more than any constant could that the line had been hiding."""
        (before, order), (previous, end) = self._last_regular, self.samples[self.past_regular - 2 : self.past_regular]
        ratio = previous.h / end.h
        hidden = end.error * abs(order - before) * math.log(ratio) / (1 - ratio**-order) ** 2
        tail = self.samples[self.past_regular :]
        return any(abs(s.error - end.error * (s.h / end.h) ** order) > CLEAR * hidden for s in tail)


def _is_on_its_way_down(errors: Sequence[float]) -> bool:
    """Whether the first error stands clear of all the others, or heads a long fall, which noise does not make."""
    falls = all(before > after for before, after in pairwise(errors))
    return bool(errors[1:]) and (errors[0] > CLEAR * max(errors[1:]) or (falls and errors[0] > _SUSTAINED * errors[-1]))


def _is_steady(rates: Sequence[float]) -> bool:
    """Whether the last two orders agree closely, or roughly with the one before them too."""
    (before, last), recent = rates[-2:], rates[-FEWEST_LEVELS:]
    change = abs(last - before) / max(before, last, _CONVERGING)
    borne_out = max(recent) - min(recent) < _ROUGHLY * max(recent) or change < _CLOSELY
    return min(before, last) > _CONVERGING and change < _STEADY and borne_out


def _rises_to(lowest: float, rates: Sequence[float]) -> bool:
    """Whether the order has risen from the coarsest level on, by less and less, and now reaches the claim."""
    gains = [after - before for before, after in pairwise(rates)]
    return rates[0] > 0 and rates[-1] >= lowest and bool(gains[1:]) and all(a > b > 0 for a, b in pairwise(gains))


def _comes_to_rest(rates: Sequence[float]) -> bool:
    return (
        abs(rates[-1]) < _NEARLY_FLAT
        and abs(rates[-2]) < _SLOWLY_LEVELLING
        and abs(rates[-1]) <= abs(rates[-2]) + _FLAT
    )


def _is_smooth(rates: Sequence[float]) -> bool:
    """Whether a tail is that of a second error term: its order falls level by level, or comes to rest."""
    falling = all(before > after > 0 for before, after in pairwise(rates))
    return bool(rates[1:]) and (falling or _comes_to_rest(rates) or _is_steady(rates[-2:]))
