"""How the equation that a code solves differs from the stated one. A guess is said only if it fits at every site."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._results import Finding, cause, note
from .bench import Bench, Memory
from .equation import Array, Calculus, Equation
from .local import Finished, Probe
from .readings import Reading, at_sites, read_rates
from .sites import Site

_MOST_ENTRIES = 3
# A reading below this share of the stated value is printed as 0.
_ZERO = 1e-6
# By the power of the step that a rate follows.
_KICK_SCALINGS = {
    1.0: "the kick scales with dt instead of its square root (noise.dW holds the root already, and `normal` takes a "
    "standard deviation, not a variance)",
    2.0: "the kick scales with dt^1.5: noise.dW is an increment, and needs no factor of dt",
    -1.0: "the kick does not shrink with the step: a standard normal draw needs a factor of sqrt(dt)",
    -2.0: "the kick scales with 1 / sqrt(dt): white noise needs a factor of dt, as the drift does",
}
_DRIFT_SCALINGS = {
    1.0: "the drift is multiplied by dt twice",
    -0.5: "the mean of a step scales with sqrt(dt): the drift has the kick's factor, or the kicks do not average to 0",
    -1.0: "the mean of a step does not shrink with it: a term lacks its factor of dt",
}
# By the multiple of b b' / 2 that the code adds to the stated drift.
_CALCULI = {
    0: "the code reads the equation as Ito's, but it is stated as Stratonovich's: its drift lacks b b' / 2",
    1: "the code reads the equation as Stratonovich's, but it is stated as Ito's: its drift is too large by b b' / 2, "
    "as in Heun's scheme, the midpoint rule, or a Milstein term that lacks its - dt",
    2: "the code adds b b' to the stated drift: it reads the diffusion at the end of the step, "
    "or corrects the drift twice",
    -1: "the code takes b b' / 2 from the stated drift: a correction between Ito and Stratonovich has the wrong sign, "
    "or the scheme needs none",
}
_OTHER_DRIFT = "the code's drift differs from the stated one"
_VARIANCE_FACTORS = {0.5: ", as if sqrt(2 D dt) lacked its 2", 2.0: ", as if there were a 2 too many under the root"}


def differences(bench: Bench, memory: Memory, found: Finished) -> list[Finding]:
    equation, (probe, ladder) = bench.subject.equation, found
    mean, covariance = read_rates(bench, memory, found)
    if not (np.isfinite(mean.value).all() and np.isfinite(covariance.value).all()):
        return [cause("short steps give NaN or infinity")]
    if probe.late:
        probe = probe._replace(sites=[_in_the_limit(bench, memory, found, site) for site in probe.sites])
    said = list(_of_the_diffusion(equation, probe, covariance))
    if said:
        said += _of_spare_draws(bench, memory, probe, covariance)
    # Kicks of the wrong scale spoil the mean too, and a wrong Stratonovich diffusion brings its own drift.
    if not (covariance.power or (said and equation.calculus == Calculus.STRATONOVICH)):
        said += _of_the_drift(equation, probe, mean)
    if probe.late and bench.sites:
        said.append(cause("at t = 0 the code is right, so look at how its coefficients depend on time"))
    return said or [ladder.table()]


def _in_the_limit(bench: Bench, memory: Memory, found: Finished, site: Site) -> Site:
    """A late site at the state that the runs tend to, which the readings belong to."""
    steps = (bench.steps(site, site.scales.tau / n, memory.window, found.probe.rule) for n in found.ladder.ns[-2:])
    coarse, fine = (each.before[0] for each in steps)
    return replace(site, y=2 * fine - coarse)


def _of_the_drift(equation: Equation, probe: Probe, mean: Reading) -> Iterator[Finding]:
    if mean.power in _DRIFT_SCALINGS:
        yield cause(_DRIFT_SCALINGS[mean.power])
        return
    a = at_sites(probe, lambda site: equation.drift(site.t, site.y))
    correction = at_sites(probe, lambda site: equation.correction(site.t, site.y, site.scales.tau))
    frozen = at_sites(probe, lambda site: equation.mean_rate(0.0, site.y, site.scales.tau))
    induced = correction * (equation.calculus == Calculus.STRATONOVICH)
    if mean.fits(a + induced):
        return
    if everywhere := _slip_in_the_drift(mean, a, correction, induced, frozen):
        yield cause(everywhere)
    for i in [] if everywhere else _wrong(mean, a + induced):
        slip = _slip_in_the_drift(mean.part(i), *(rates[:, i] for rates in (a, correction, induced, frozen)))
        yield cause(f"in y{equation.entry(i)}, {slip or _OTHER_DRIFT}")
    site, i = mean.worst(a + induced)
    got = _beside(mean.value[site, i] - induced[site, i], a[site, i])
    yield note(f"{_where(probe, site)}, its drift{equation.entry(i)} is {got}")


def _slip_in_the_drift(mean: Reading, a: Array, correction: Array, induced: Array, frozen: Array) -> str:
    """`induced` is the part of the `correction` that the stated calculus adds to `a`. `frozen` is the rate at t = 0."""
    for multiple, words in _CALCULI.items():
        if mean.fits(a + multiple * correction):
            return words
    if mean.fits(frozen):
        return "the code's drift stays as it is at t = 0: its time does not advance"
    factor = mean.factor(a, induced)
    return "" if factor is None else f"the code's drift is {_times(factor)} the stated one"


def _of_the_diffusion(equation: Equation, probe: Probe, covariance: Reading) -> Iterator[Finding]:
    b = at_sites(probe, lambda site: equation.diffusion(site.t, site.y))
    stated = b @ b.transpose(0, 2, 1)
    if covariance.power in _KICK_SCALINGS and (covariance.power < 0 or stated.any()):
        yield cause(_KICK_SCALINGS[covariance.power])
        return
    if covariance.fits(stated):
        return
    yield from map(
        cause, _slips_in_the_matrix(equation, probe, covariance, b) or _slips_in_entries(equation, covariance, stated)
    )
    site, i, j = covariance.worst(stated)
    what = (
        f"variance of y{equation.entry(i)}"
        if i == j
        else f"covariance of y{equation.entry(i)} and y{equation.entry(j)}"
    )
    yield note(
        f"{_where(probe, site)}, the {what} grows at {_beside(covariance.value[site, i, j], stated[site, i, j])}"
    )


def _of_spare_draws(bench: Bench, memory: Memory, probe: Probe, covariance: Reading) -> Iterator[Finding]:
    """An average of independent kicks has less variance than one kick, and looks like too small an amplitude."""
    equation, draws = bench.subject.equation, memory.window.draws
    b = at_sites(probe, lambda site: equation.diffusion(site.t, site.y))
    factor = None if covariance.power else covariance.factor(b @ b.transpose(0, 2, 1))
    if factor is not None and 0 < factor < 1 and bench.traits.one_step and draws > equation.m:
        yield note(
            f"A step takes {draws} draws where the equation has {equation.m}: if a later stage draws afresh, "
            "make it reuse the noise of the first."
        )


def _slips_in_the_matrix(equation: Equation, probe: Probe, covariance: Reading, b: Array) -> list[str]:
    transposed, stated = b.transpose(0, 2, 1), b @ b.transpose(0, 2, 1)
    frozen = at_sites(probe, lambda site: equation.diffusion(0.0, site.y))
    if covariance.fits(0 * stated):
        return ["the code's state does not respond to the noise"]
    if equation.d == equation.m and covariance.fits(transposed @ b):
        return ["the code uses the transpose of the diffusion matrix: rows are components, and columns are noises"]
    if covariance.fits(frozen @ frozen.transpose(0, 2, 1)):
        return ["the code's diffusion stays as it is at t = 0: its time does not advance"]
    if (factor := covariance.factor(stated)) is not None and factor > 0:
        return [_scaled("the code's diffusion", factor)]
    if covariance.fits(stated @ stated):
        return ["the code multiplies the noise by b b', the variance, in place of its root"]
    return []


def _slips_in_entries(equation: Equation, covariance: Reading, stated: Array) -> list[str]:
    variances = Reading(*(np.diagonal(part, axis1=-2, axis2=-1) for part in covariance))
    expected = np.diagonal(stated, axis1=1, axis2=2)
    said = []
    for i in _wrong(variances, expected):
        factor, what = variances.part(i).factor(expected[:, i]), f"the code's noise in y{equation.entry(i)}"
        said.append(f"{what} differs from the stated one" if factor is None else _scaled(what, max(factor, 0)))
    if said:
        return said
    _, i, j = covariance.worst(stated)
    pair, entry = f"y{equation.entry(min(i, j))} and y{equation.entry(max(i, j))}", covariance.part(i, j)
    if entry.fits(-stated[:, i, j]):
        return [f"the correlation of the noises in {pair} has the wrong sign"]
    if entry.fits(np.copysign(np.sqrt(expected[:, i] * expected[:, j]), entry.value)):
        return [f"one noise is shared by {pair}: each has the right variance, but they need draws of their own"]
    if entry.fits(0 * expected[:, i]):
        return [f"the code's noises in {pair} are independent, but they are stated to be correlated"]
    return [f"the correlation of the noises in {pair} differs from the stated one"]


def _wrong(reading: Reading, expected: Array) -> list[int]:
    """The entries that are furthest off."""
    excess = (abs(reading.value - expected) / reading.error).max(0)
    return sorted(int(i) for i in np.argsort(-excess)[:_MOST_ENTRIES] if excess[i] > 1)


def _scaled(what: str, variance: float) -> str:
    hint = _VARIANCE_FACTORS.get(round(variance, 2), "")
    return f"{what} is {_times(math.sqrt(variance))} the stated one, and its variance {_times(variance)}{hint}"


def _times(factor: float) -> str:
    """With enough digits to show how it differs from 1."""
    return f"{round(factor, 6) + 0.0:.{_digits(factor, 1.0)}g} times"


def _beside(got: float, stated: float) -> str:
    got = got if abs(got) > _ZERO * abs(stated) else 0.0
    digits = _digits(got, stated)
    return f"{got:.{digits}g}, where the equation has {stated:.{digits}g}"


def _digits(one: float, other: float) -> int:
    gap = abs(one - other) / max(abs(one), abs(other), np.finfo(float).tiny)
    return int(np.clip(2 - np.floor(np.log10(max(gap, np.finfo(float).eps))), 4, 8))


def _where(probe: Probe, index: int) -> str:
    site = probe.sites[index]
    state = np.array2string(site.y, threshold=6, separator=", ", formatter={"float_kind": "{:.6g}".format})
    return f"at t = {site.t:.4g} and y = {state}"
