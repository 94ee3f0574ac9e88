"""The code's own drift and diffusion, read from short steps, beside the stated ones."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .bench import Bench, Memory
from .equation import Array
from .local import Finished, Probe
from .rules import Rule
from .sites import Site

# Extrapolation from steps about this short leaves less than round-off does in double precision.
_SHORTEST = 2**14
# Differences below these shares of the natural rates are not put into words: for quadrature, and for a sample.
_EXACT_TO, _SAMPLED_TO = 1e-6, 1e-2
# A rate that follows a power of the step does so to within this, in the exponent.
_POWER_SLACK = 0.05


class Reading(NamedTuple):
    """A rate at each site, and how well it is known. `steps` holds it at three steps, each half of the last."""

    value: Array
    error: Array
    steps: Array

    def fits(self, expected: Array) -> bool:
        return bool((abs(self.value - expected) <= self.error).all())

    def part(self, *index: int) -> Reading:
        """One entry, at every site."""
        entry: Any = (..., *index)
        return Reading(*(array[entry] for array in self))

    def factor(self, of: Array, beside: Array | float = 0.0) -> float | None:
        """The one number that makes the reading `beside + factor * of`, if there is one."""
        weights = of / self.error**2
        factor = float((weights * (self.value - beside)).sum() / (weights * of).sum())
        # A single value is some multiple of any other.
        return factor if np.count_nonzero(of) > 1 and self.fits(beside + factor * of) else None

    def worst(self, expected: Array) -> tuple[int, ...]:
        """The site and entry that are furthest from `expected`."""
        return tuple(map(int, np.unravel_index(np.argmax(abs(self.value - expected) / self.error), expected.shape)))

    @property
    def power(self) -> float:
        """The power of the step that the rate follows, where it should follow none."""
        sizes = abs(self.steps).reshape(len(self.steps), -1).max(1)
        powers = np.log2(sizes[:-1] / sizes[1:])
        nearest = float(np.round(2 * powers[-1]) / 2)
        return nearest if (abs(powers - nearest) < _POWER_SLACK).all() else 0.0


def read_rates(bench: Bench, memory: Memory, found: Finished) -> tuple[Reading, Reading]:
    """The rates at which the mean and the covariance change, at the sites of a ladder."""
    probe, ladder = found
    shortest = min(_SHORTEST, 2 ** round(math.log2(bench.traits.eps) / -2 - 2))
    finest = ladder.ns[-1] if probe.late else shortest
    ns, exact_to = (finest // 4, finest // 2, finest), _SAMPLED_TO if probe.rule.sampled else _EXACT_TO
    rates = [[_rates(bench, memory, site, site.scales.tau / n, probe.rule) for site in probe.sites] for n in ns]
    blur = np.array([bench.traits.eps * finest * (abs(site.y) / site.scales.size + 1) for site in probe.sites])
    share = exact_to + memory.leftover + 16 * blur.max()
    mean = _extrapolated(np.array([[pair[0] for pair in level] for level in rates]))
    covariance = _extrapolated(np.array([[pair[1] for pair in level] for level in rates]))
    sizes = at_sites(probe, lambda site: site.scales.size / site.scales.tau)
    spreads = at_sites(probe, lambda site: np.outer(site.scales.spread, site.scales.spread) / site.scales.tau)
    # Round-off in a mean of 0 grows as 1 / h too, and must not be read as a power.
    mean = mean._replace(steps=mean.steps * (abs(mean.steps) > blur * sizes))
    return _blurred(mean, share, sizes), _blurred(covariance, share, spreads)


def at_sites(probe: Probe, function: Callable[[Site], Array]) -> Array:
    return np.array([function(site) for site in probe.sites])


def _rates(bench: Bench, memory: Memory, site: Site, h: float, rule: Rule) -> tuple[Array, Array]:
    steps = bench.steps(site, h, memory.window, rule)
    ends = []
    for states in (steps.before, steps.after):
        moves = np.broadcast_to(states - states[0], steps.after.shape)
        mean = rule.weights @ moves
        ends.append((mean + (states[0] - steps.before[0]), (moves - mean).T * rule.weights @ (moves - mean)))
    return (ends[1][0] - ends[0][0]) / h, (ends[1][1] - ends[0][1]) / h


def _extrapolated(steps: Array) -> Reading:
    coarse, fine = 2 * steps[1:] - steps[:-1]
    return Reading(fine, 2 * abs(fine - coarse), steps)


def _blurred(reading: Reading, share: float, natural: Array) -> Reading:
    return reading._replace(error=reading.error + share * np.maximum(natural, abs(reading.value)))
