"""Checks that the survivors of the first mutation run asked for. The table counts their catches apart."""

from functools import partial

import numpy as np
import pytest

from physverify_core import check_riemann, check_value
from seeded_bugs.solvers import heat, physics, sod

CELLS = 64
BLAST = ((1.0, 0.0, 1000.0), (1.0, 0.0, 0.01))


@pytest.mark.parametrize("t_end", [1e-4, 3.0])
def test_heat_picks_a_stable_step_for_any_horizon(verify, t_end):
    """Every other run ends at t = 0.1, where a step count that ignores `t_end` is merely generous."""
    exact = physics.cooling(np.linspace(0, 1, 17), t_end)
    verify(check_value(lambda: heat.solve(physics.cooling, t_end, 17)[1], exact=exact, atol=1e-3, name="horizon"))


def gas(left, right, t_end):
    return np.array(sod.solve(physics.jump(left, right), t_end, CELLS)[1:])


def test_sod_has_no_preferred_direction(verify):
    """Every other tube flows to the right, where u and |u| are the same."""
    mirror = np.array([1, -1, 1])
    left, right = physics.MOVING_SOD
    expected = mirror[:, None] * gas(left, right, 0.1)[:, ::-1]
    mirrored = partial(gas, mirror * right, mirror * left, 0.1)
    verify(check_value(mirrored, exact=expected, atol=1e-10, family="invariant", name="mirror"))


def test_sod_has_no_preferred_units(verify):
    """Every other tube has densities and speeds near 1, where a formula with the wrong dimensions does as well."""
    density, speed = 8.0, 4.0
    units = np.array([density, speed, density * speed**2])
    left, right = physics.SOD

    def rescaled():
        return gas(units * left, units * right, 0.2 / speed) / units[:, None]

    verify(check_value(rescaled, exact=gas(left, right, 0.2), atol=1e-10, family="invariant", name="units"))


def test_sod_withstands_a_blast(verify):
    """A pressure ratio of 1e5 needs the whole of the flux's dissipation."""
    left, right = BLAST
    solve = partial(sod.solve, physics.jump(left, right), 0.012)
    verify(check_riemann(solve, left=left, right=right, x0=0.5, t_end=0.012, name="blast"))


def test_sod_returns_cell_centres(verify):
    """A first-order scheme's own error is larger than a shift by part of a cell."""
    centres = np.linspace(0, 1, 2 * CELLS + 1)[1::2]
    verify(check_value(lambda: sod.solve(physics.jump(*physics.SOD), 0.01, CELLS)[0], exact=centres, atol=1e-12))
