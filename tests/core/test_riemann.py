"""The exact Riemann solution, against published star states and the conservation laws themselves."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from physverify_core.references import euler_riemann


# Toro's five tests: pressure and velocity between the waves, and the densities left and right of the contact.
@pytest.mark.parametrize(
    ("left", "right", "star"),
    [
        ((1, 0, 1), (0.125, 0, 0.1), (0.30313, 0.92745, 0.42632, 0.26557)),
        ((1, -2, 0.4), (1, 2, 0.4), (0.00189, 0, 0.02185, 0.02185)),
        ((1, 0, 1000), (1, 0, 0.01), (460.894, 19.5975, 0.57506, 5.99924)),
        ((1, 0, 0.01), (1, 0, 100), (46.0950, -6.19633, 5.99242, 0.57511)),
        ((5.99924, 19.5975, 460.894), (5.99242, -6.19633, 46.0950), (1691.64, 8.68975, 14.2823, 31.0426)),
    ],
)
def test_star_states(left, right, star):
    density, velocity, pressure = euler_riemann([star[1] - 0.01, star[1] + 0.01], 1.0, left, right)
    assert [pressure[0], velocity[1], *density] == pytest.approx(star, rel=2e-5, abs=1e-5)


gases = st.tuples(st.floats(0.1, 10), st.floats(-8, 8), st.floats(0.1, 10))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(gases, gases, st.floats(1.1, 3))
def test_it_conserves_mass_momentum_and_energy(left, right, gamma):
    def amounts(rho, u, p):
        return np.array([rho, rho * u, p / (gamma - 1) + rho * u * u / 2])

    def fluxes(rho, u, p):
        return amounts(rho, u, p) * u + [0, p, p * u]

    x = (np.arange(40_000) + 0.5) / 500 - 40
    inside = amounts(*euler_riemann(x, 1.0, left, right, gamma=gamma))
    expected = 40 * (amounts(*left) + amounts(*right)) + fluxes(*left) - fluxes(*right)
    assert np.all(np.abs(inside.sum(axis=1) / 500 - expected) <= 0.005 * np.abs(inside).max(axis=1) + 1e-9)


def test_vacuum_start_and_units():
    assert [float(v) for v in euler_riemann(0.5, 1.0, (1, -20, 1), (1, 20, 1))] == [0, 0.5, 0]
    assert euler_riemann([0.4, 0.6], 0, (1, 0, 1), (2, 0, 3), x0=0.5)[0].tolist() == [1, 2]
    assert euler_riemann(0.0, 1.0, (1e-24, 0, 1e-12), (1.25e-25, 0, 1e-13))[2] / 1e-12 == pytest.approx(0.30313, 1e-5)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"left": (1, 0)}, "density, velocity, pressure"),
        ({"right": (1, 0, -1)}, "right pressure must be positive"),
        ({"gamma": 1}, "above 1"),
        ({"t": -1}, "0 or more"),
        ({"x": np.nan}, "finite"),
    ],
)
def test_bad_input(change, words):
    with pytest.raises(ValueError, match=words):
        euler_riemann(**{"x": 0.0, "t": 1.0, "left": (1, 0, 1), "right": (1, 0, 2)} | change)
