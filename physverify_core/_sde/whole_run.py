"""What no single step shows: that a run takes as many steps as it is asked for, each with noise of its own.

These runs are so short in time that the coefficients stand still, and the state is just the sum of its steps.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from .._order import assess
from .._results import Result, Verdict, explained, untested
from .bench import Bench
from .equation import Array
from .levels import Errors, as_sample
from .rules import REPLICATES, cubature
from .scales import is_regular_in_time
from .sites import Place, Site
from .steps import Window, take_steps
from .survey import FIRM_DRAW

_MOST_STEPS, _LONG_RUN = 32, 1024
# Steps of these shares of the time scale move the state by 1% of its range in 32 steps: by drift alone, and by kicks.
_QUIET_STEP, _KICKED_STEP = 2.0**-12, 2.0**-24
# They are this times a power of two, so that they round as decimal steps do: some sums of them fall short of t_end, and
# some quotients short of n.
_DECIMAL = 0.7
# Steps are counted only if each lies this close to a whole number of the usual one, which round-off must not blur.
_WHOLE = 0.1
_SPREAD_STEPS, _SPREAD_NODES, _SPREAD_ORDER = (2, 4, 8, 16, 32), 512, 0.5


def check_run(bench: Bench) -> Result:
    code, h = bench.subject.code, bench.subject.scales.tau * _QUIET_STEP
    if not np.isfinite(code.run(code.equation.y0, h, 1, np.zeros(code.shape(1)))).all():
        return Result(Verdict.FAIL, message=f"one step of {h:.3g} from y0, with no noise, gives NaN or infinity")
    counts = [found for draw in (0.0, FIRM_DRAW) if (found := _step_counts(bench, draw)) is not None]
    if fault := _ignored_start(bench) or (_miscount(counts) if counts else "") or _wrong_end_time(bench):
        return Result(Verdict.FAIL, message=fault)
    if _ignores_late_draws(bench):
        message = (
            f"the noise is drawn once, or is reused: the draws for the last quarter of a run of {_LONG_RUN} steps have "
            "no effect on it. Each step needs new ones"
        )
        return Result(Verdict.FAIL, message=message)
    if bench.memory is None and (spread := _wrong_spread(bench)) is not None:
        return spread
    result = Result(Verdict.PASS, message="a run takes the steps that it is asked for, and keeps taking new noise")
    return explained(result, None if counts else untested("the steps could not be counted, since they are too unequal"))


def _step_counts(bench: Bench, draw: float) -> Array | None:
    """The steps taken when 1, 2, 3... are asked for, if they can be told apart. Every draw has the same value."""
    subject, site = bench.subject, bench.home
    h = math.ldexp(
        _DECIMAL, math.floor(math.log2(site.scales.tau * (_KICKED_STEP if draw else _QUIET_STEP) / _DECIMAL))
    )
    table = np.full(subject.code.shape(2 * _MOST_STEPS), draw)
    states = [subject.code.attempt(site.y, h, n, table) for n in range(_MOST_STEPS + 1)]
    moves = np.diff(states, axis=0) / site.scales.size
    usual = np.median(moves, axis=0)
    counts: Array = np.round(moves @ usual / (usual @ usual))
    blur = bench.traits.eps * np.linalg.norm(site.y / site.scales.size)
    misfit = np.linalg.norm(moves - np.outer(counts, usual), axis=1).max() + blur
    return counts.cumsum() if misfit < _WHOLE * np.linalg.norm(usual) else None


def _miscount(counts: list[Array]) -> str:
    """A fault of the loop shows in the drift and in the noise alike."""
    asked = np.arange(1, _MOST_STEPS + 1)
    excess = counts[0] - asked
    if not excess.any() or not all(np.array_equal(other, counts[0]) for other in counts):
        return ""
    n = int(np.flatnonzero(excess)[0])
    said = f"asked for {asked[n]} step{'s' * (n > 0)}, the code takes {counts[0][n]:.0f}"
    if (excess == excess[0]).all():
        return (
            f"{said}: every run {'stops short of' if excess[0] < 0 else 'goes past'} t_end, so check its loop's range"
        )
    return f"{said}: some runs miss t_end. Loop over range(n_steps), since `t < t_end` and int(t_end / dt) are rounded"


def _ignored_start(bench: Bench) -> str:
    code, site = bench.subject.code, bench.home
    starts, table = (site.y, code.equation.y0), np.zeros(code.shape(1))
    ends = [code.attempt(y, site.scales.tau * _KICKED_STEP, 1, table) for y in starts]
    ignored = np.array_equal(ends[0], ends[1]) and not np.allclose(*starts, rtol=_WHOLE, atol=0)
    return "the answer does not depend on y0: start from the state that is passed in" * ignored


def _wrong_end_time(bench: Bench) -> str:
    """With dt = t_end / (n_steps + 1) the steps are all there, but a long run is a step short in time."""
    code, site = bench.subject.code, bench.home
    if not is_regular_in_time(code.equation, 0.0, site.y, site.scales):  # the first step is then unlike the others
        return ""
    h, table = site.scales.tau * _QUIET_STEP / _MOST_STEPS, np.zeros(code.shape(4 * _MOST_STEPS))
    half, whole = (
        (code.attempt(site.y, h, n, table) - site.y) / site.scales.size for n in (_MOST_STEPS, 2 * _MOST_STEPS)
    )
    step, offset = (whole - half) / _MOST_STEPS, 2 * half - whole
    blur = _MOST_STEPS * bench.traits.eps * np.linalg.norm(site.y / site.scales.size)
    for sign, words in {-1: "short of", 1: "past"}.items():
        if np.linalg.norm(offset - sign * step) + blur < _WHOLE * np.linalg.norm(step):
            return f"a long run ends one step {words} t_end: is dt equal to t_end / n_steps?"
    return ""


def _ignores_late_draws(bench: Bench) -> bool:
    code, site = bench.subject.code, bench.home
    h, quarter = site.scales.tau / _LONG_RUN / _MOST_STEPS, _LONG_RUN // 4
    table = bench.subject.rng("long run").standard_normal(code.shape(_LONG_RUN))
    answer = code.attempt(site.y, h, _LONG_RUN, table)

    def matters(rows: slice) -> bool:
        changed = table.copy()
        changed[rows] = bench.subject.rng("other draws").standard_normal(table[rows].shape) + FIRM_DRAW
        return not np.array_equal(code.attempt(site.y, h, _LONG_RUN, changed), answer, equal_nan=True)

    return not matters(slice(-quarter, None)) and matters(slice(quarter))


def _wrong_spread(bench: Bench) -> Result | None:
    """For steps that never stop depending on earlier ones: the variance of ever longer runs must tend to b b' t."""
    subject, layout = bench.subject, bench.subject.code.layout
    site = Site(0.0, bench.home.y, bench.home.scales, Place.START)
    h = site.scales.tau * max(_KICKED_STEP, bench.traits.eps**0.5 / _MOST_STEPS)

    def errors(n: int) -> Errors:
        window = Window(n, layout.extra_rows, layout.columns)
        rule = cubature(window.draws, 3) if bench.traits.smooth else bench.sample(window, _SPREAD_NODES, 3)
        terms, noise = bench.moments(range(2, 3)).defects(
            site, rule, take_steps(subject.code, site, h, window, rule.nodes)
        )
        value, stderr, grain = rule.estimate(terms)
        share = n * h / site.scales.tau
        return Errors(value / share, (noise + grain) / share + math.sqrt(share), stderr / share)

    samples = [as_sample(1 / n, errors(n), subject.alpha, REPLICATES) for n in _SPREAD_STEPS]
    ladder = assess(samples, _SPREAD_ORDER, _SPREAD_STEPS, label="the variance of a run")
    if ladder.verdict != Verdict.FAIL:
        return None
    summary = "the variance of a run of n steps does not tend to n times the equation's: is a draw used more than once?"
    return replace(ladder.evidence_for(Verdict.FAIL, summary), claimed=None, observed=None)
