"""The speed of a shock against the Rankine-Hugoniot conditions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from .._arguments import finite, function, positive
from .._execution.calls import Inconclusive
from .._execution.runner import run_now
from .._order import Ladder, Sample, Series, Trend, counts, refine_together
from .._results import Estimate, Finding, Result, Topic, Verdict, explained, note
from ..references._riemann import waves
from .profiles import GAS, LEVELS, USUAL_LEVELS, Profile, read_profile

_WEAKEST = 1e-4  # of the pressure: a smaller jump is a sound wave
_ROUND_OFF = 1e-9
_HALFWAY = 0.5  # of the jump: where the front is first looked for
_ROOM, _WIDEST = 0.4, 0.15  # of the way to the next wave, and of the grid: how far from the front we look
_PLATEAU = 0.7  # of that reach: the states on either side are read beyond it
_CLEAR_JUMP = 0.25  # of the exact jump: between states that differ by less, no sharp front can be placed
_LOCATED = 0.1  # cells: how well the front is placed
_ITS_CELL = 1.0  # cells added to its distance, so that a front that is by chance in place still shows an order
_SMEARED = 2.0  # cells by which start-up may displace a shock of the right speed
_SLACK = 0.15  # a weak shock forms slowly, and its distance in cells creeps up meanwhile


class _Shock(NamedTuple):
    """A jump in the last variable. `room` is how fast the nearest other jump or fan in that variable moves away."""

    label: str
    speed: float
    behind: float
    ahead: float
    faces_right: bool
    room: float = math.inf


class _Reading(NamedTuple):
    """The speed at one level, and how many cells the shock is then from its place."""

    n: int
    speed: float
    cells: float
    speed_of_a_cell: float


def check_shock_speed(
    solve: Callable[[int], Any],
    *,
    left: Any,
    right: Any,
    x0: float,
    t_end: float,
    gamma: float = 1.4,
    flux: Callable[[float], float] | None = None,
    levels: Iterable[int] | None = None,
    family: str = "limit",
    name: str = "",
    budget_s: float | None = None,
) -> Result:
    """Judge whether each shock of a Riemann problem moves at the speed that the Rankine-Hugoniot conditions give.

    The arguments are those of `check_riemann`. With `flux`, the law is the scalar u_t + flux(u)_x = 0: `left` and
    `right` are then numbers, and `solve(n)` returns `(x, u)`.

    Args:
        solve: The code under test.
        left: The state on the left of `x0`.
        right: The state on its right.
        x0: Where the jump is at t = 0.
        t_end: The time of the result.
        gamma: The ratio of specific heats.
        flux: The flux of a scalar law, in place of the Euler equations.
        levels: Three or more values of `n`, in place of the automatic ones.
        family: The family under which the result is reported.
        name: Tells several checks in one test apart.
        budget_s: The seconds that the check may take.
    """
    function("solve", solve)
    x0, t_end = finite("x0", x0), positive("t_end", t_end)
    shocks = _gas_shocks(left, right, gamma) if flux is None else [_scalar_shock(flux, left, right)]
    chosen = None if levels is None else counts(levels)
    profile = cache(partial(read_profile, solve, GAS if flux is None else ("u",)))

    def follow(shock: _Shock) -> Result:
        read = cache(lambda n: _locate(n, profile(n), shock, x0, t_end))
        series = Series(f"error in the {shock.label}'s speed", 1.0, lambda n: _sample(read(n), shock), _SLACK)
        (ladder,) = refine_together([series], chosen or LEVELS, cheap=None if chosen else USUAL_LEVELS.__contains__)
        return _result(shock, ladder, [read(n) for n in ladder.ns])

    def body() -> Result:
        results = [follow(shock) for shock in shocks]
        gravest = min(results, key=lambda result: (result.ok, result.verdict != Verdict.FAIL))
        message = "; ".join(result.message for result in results) if gravest.ok else gravest.message
        return replace(gravest, message=message, estimates=tuple(e for r in results for e in r.estimates))

    return run_now(family, name, body, budget_s)


def _gas_shocks(left: Any, right: Any, gamma: float) -> list[_Shock]:
    """They are followed in the pressure, which a smeared contact does not disturb."""
    one, two = waves(left, right, gamma)
    shocks = [
        _Shock(f"{side} shock", wave.head, wave.behind.pressure, wave.ahead.pressure, wave is two, two.tail - one.tail)
        for side, wave in (("left", one), ("right", two))
        if wave.behind.pressure > wave.ahead.pressure * (1 + _WEAKEST)
    ]
    if not shocks:
        raise ValueError("these two states make no shock, only rarefactions or a contact: use check_riemann")
    return shocks if len(shocks) > 1 else [shocks[0]._replace(label="shock")]


def _scalar_shock(flux: Callable[[float], float], left: Any, right: Any) -> _Shock:
    function("flux", flux)
    left, right = finite("left", left), finite("right", right)
    if left == right:
        raise ValueError("left and right are the same, so there is no shock")
    states = np.linspace(left, right, 65)
    fluxes = np.array([finite(f"flux({u:g})", flux(u)) for u in states])
    chords = (fluxes[1:] - fluxes[0]) / (states[1:] - left)
    if chords.min() < chords[-1] - _ROUND_OFF * np.abs(chords).max():  # Oleinik's entropy condition
        raise ValueError(f"the jump from {left:g} to {right:g} is not a single shock of this flux: it spreads out")
    return _Shock("shock", float(chords[-1]), left, right, True)


def _locate(n: int, profile: Profile, shock: _Shock, x0: float, t_end: float) -> _Reading:
    """Find the front, then the sharp jump that holds as much as the smeared one: that is good to a part of a cell."""
    x, faces, row, due = profile.x, profile.faces, len(profile.values) - 1, x0 + shock.speed * t_end
    if not faces[2] < due < faces[-3]:
        raise Inconclusive(f"by t_end the {shock.label} is at x = {due:g}, off the grid: shorten t_end, or check x0")
    cell = float(np.diff(faces)[np.searchsorted(faces, due) - 1])
    passed = (profile.values[row] - shock.ahead) / (shock.behind - shock.ahead) > _HALFWAY
    if not np.isfinite(profile.values).all() or not passed.any() or passed[-1 if shock.faces_right else 0]:
        return _Reading(n, math.nan, math.nan, cell / t_end)
    at = float(faces[1:][passed][-1] if shock.faces_right else faces[:-1][passed][0])
    reach = min(_ROOM * shock.room * t_end, _WIDEST * (x[-1] - x[0]), at - faces[0], faces[-1] - at)
    if reach > 0:
        one, other = (
            profile.mean(row, at - reach, at - _PLATEAU * reach),
            profile.mean(row, at + _PLATEAU * reach, at + reach),
        )
        if abs(one - other) > _CLEAR_JUMP * abs(shock.behind - shock.ahead):
            at += (profile.integral(row, at - reach, at + reach) - reach * (one + other)) / (one - other)
    return _Reading(n, float(at - x0) / t_end, float(at - due) / cell, cell / t_end)


def _sample(reading: _Reading, shock: _Shock) -> Sample:
    """A shock at the right speed stays a few cells from its place, so the error of its speed is of first order."""
    unit = reading.speed_of_a_cell
    return Sample(
        1 / reading.n,
        (abs(reading.cells) + _ITS_CELL) * unit,
        scale=unit * reading.n,
        noise=_LOCATED * unit,
        signed=reading.speed - shock.speed,
        negligible=_SMEARED * unit,
    )


def _result(shock: _Shock, ladder: Ladder, readings: Sequence[_Reading]) -> Result:
    last, name, due = readings[-1], f"the {shock.label}", f"Rankine-Hugoniot gives {shock.speed:.5g}"
    rows = [f"{'n':>8}{'speed':>12}{'cells off':>12}", *(f"{r.n:>8}{r.speed:>12.5g}{r.cells:>12.2f}" for r in readings)]
    table = Finding(Topic.TABLE, "\n".join(rows))
    if ladder.trend == Trend.OUT_OF_TIME:
        return ladder.result()
    if math.isnan(last.cells):
        head = f"there is no {shock.label} at n = {last.n}: the result is not finite, or has no front between "
        return explained(Result(Verdict.FAIL, message=f"{head}{shock.behind:.4g} and {shock.ahead:.4g}"), table)
    if not last.speed_of_a_cell < readings[0].speed_of_a_cell:
        raise Inconclusive(f"the cells are no smaller at n = {last.n} than at {readings[0].n}: make solve use n")
    estimates = (Estimate(f"{shock.label} speed", last.speed, last.speed_of_a_cell, shock.speed),)
    if ladder.ok:
        bound = f"rules out a speed outside {shock.speed:.5g} +- {ladder.samples[-1].error:.1g}"
        return Result(Verdict.PASS, message=f"{name} moves at {last.speed:.5g} and {due}; {bound}", estimates=estimates)
    if ladder.verdict == Verdict.FAIL:
        tends = last.speed + (last.speed - readings[-2].speed) / (last.n / readings[-2].n - 1)
        advice = "Check the flux, gamma and the end time. A scheme that is not in conservation form does this too."
        result = Result(Verdict.FAIL, message=f"{name} moves at {tends:.5g}, but {due}", estimates=estimates)
        return explained(result, table, note(advice))
    head = f"{name} is {abs(last.cells):.1f} cells from its place at n = {last.n} and has not settled"
    return explained(
        Result(ladder.verdict, message=f"{head}: check x0, or pass finer levels=", estimates=estimates), table
    )
