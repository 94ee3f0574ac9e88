"""Each reference against a computation that shares no formula with it."""

import itertools
import math
from functools import reduce

import numpy as np
import pytest
import sympy
from scipy import integrate, linalg, optimize

from physverify_core import references as ref

PENDULUM = {"m1": 1.3, "m2": 0.8, "l1": 1.1, "l2": 0.7, "g": 9.81}
DELAYED = {"fractions": [2e-4, 1.4e-3, 1.3e-3, 2.6e-3], "decay_rates": [0.0124, 0.0305, 0.111, 0.301]}


def ode(f, span, start, **options):
    return integrate.solve_ivp(f, span, start, method="DOP853", rtol=1e-12, atol=1e-14, **options)


def chebyshev(n, low, high):
    """Collocation nodes, rising, and the matrix of the first derivative on them."""
    x = low + (high - low) * (1 - np.cos(np.pi * np.arange(n + 1) / n)) / 2
    weights = np.r_[0.5, np.ones(n - 1), 0.5] * (-1.0) ** np.arange(n + 1)
    D = weights / weights[:, None] / (x[:, None] - x + np.eye(n + 1))
    return x, D - np.diag(D.sum(axis=1))


def levels(potential, low, high, mass, hbar):
    x, D = chebyshev(120, low, high)
    return np.sort(linalg.eigvals((-(hbar**2) / (2 * mass) * D @ D + np.diag(potential(x)))[1:-1, 1:-1]).real)


def test_every_reference_names_its_source():
    assert all("Source: " in getattr(ref, name).__doc__ for name in ref.__all__)


def test_ising_against_every_state():
    spins = np.array(list(itertools.product([-1, 1], repeat=9))).reshape(-1, 3, 3)
    energy = -(spins * (np.roll(spins, 1, 1) + np.roll(spins, 1, 2) + 0.3)).sum(axis=(1, 2))
    assert ref.ising_torus(3, 2.5, 0.3).e == pytest.approx(np.average(energy, weights=np.exp(-energy / 2.5)) / 9)


@pytest.mark.parametrize(("T", "J"), [(0.1, 1), (0.99, 1), (1.01, 1), (2, -1.5), (1e4, 1)])
def test_heisenberg_chain_against_quadrature(T, J):
    cosines, weights = np.polynomial.legendre.leggauss(60)
    expected = np.average(-J * cosines, weights=weights * np.exp(J * cosines / T))
    assert ref.heisenberg_chain_energy(T, J=J) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("boundary", ["dirichlet", "neumann", "periodic"])
def test_heat_modes_against_a_fine_grid(boundary):
    n, options = 200, {"diffusivity": 0.3, "length": 2.0, "mode": 2, "boundary": boundary}
    x, A = (np.arange(n) + 0.5) * 2 / n, np.eye(n, k=1) - 2 * np.eye(n) + np.eye(n, k=-1)
    A[[0, -1], [-1, 0] if boundary == "periodic" else [0, -1]] += -1 if boundary == "dirichlet" else 1
    expected = linalg.expm(0.1 * 0.3 * (n / 2) ** 2 * A) @ ref.heat_mode(x, 0, **options)
    assert np.abs(expected).max() > 0.2
    assert ref.heat_mode(x, 0.1, **options) == pytest.approx(expected, abs=2e-4)


def test_the_gaussian_against_fourier_propagation():
    x = np.linspace(-20, 20, 512, endpoint=False)
    k = 2 * np.pi * np.fft.fftfreq(512, x[1] - x[0])
    expected = np.fft.ifft(np.fft.fft(np.exp(-((x + 1) ** 2) / 0.5)) * np.exp(-(0.3 * k**2 + 1.5j * k) * 2)).real
    found = ref.gaussian_pulse(x, 2, diffusivity=0.3, width=0.5, velocity=1.5, centre=-1)
    assert found == pytest.approx(expected, abs=1e-13)


def test_the_step_against_the_sine_series_of_a_long_rod():
    x, k = np.linspace(0, 3, 7), np.arange(1, 400)[:, None] * np.pi / 20
    share = 1 - x / 20 - (0.1 / k * np.sin(k * x) * np.exp(-0.3 * k**2 * 2)).sum(axis=0)
    assert ref.semi_infinite_step(x, 2, diffusivity=0.3, surface=5, initial=1) == pytest.approx(1 + 4 * share)
    assert list(ref.semi_infinite_step([0, 1], 0, diffusivity=0.3)) == [1, 0]


def test_the_double_pendulum_against_lagrange_in_cartesian_coordinates():
    m1, m2, l1, l2, g = PENDULUM.values()
    q, w = sympy.Matrix(sympy.symbols("a b")), sympy.Matrix(sympy.symbols("u v"))
    rods = [length * sympy.Matrix([sympy.sin(a), -sympy.cos(a)]) for length, a in zip((l1, l2), q, strict=True)]
    bobs = [(m1, rods[0]), (m2, rods[0] + rods[1])]
    kinetic = sum(m * (r.jacobian(q) * w).dot(r.jacobian(q) * w) / 2 for m, r in bobs)
    potential, state = sum(m * g * r[1] for m, r in bobs), [2.0, -0.7, 1.3, -2.1]
    lagrangian, at = sympy.Matrix([kinetic - potential]), dict(zip([*q, *w], state, strict=True))
    momenta = lagrangian.jacobian(w).T
    expected = momenta.jacobian(w).subs(at).solve((lagrangian.jacobian(q).T - momenta.jacobian(q) * w).subs(at))
    assert ref.double_pendulum_accelerations(state, **PENDULUM) == pytest.approx(np.array(expected, float).ravel())
    assert ref.double_pendulum_energy(state, **PENDULUM) == pytest.approx(float((kinetic + potential).subs(at)))


def test_the_cantilever_against_its_integrated_curvature():
    bent = ode(lambda x, y: [y[1], (0.4 + 3 * (2 - x) + 5 * (2 - x) ** 2 / 2) / 70], (0, 2), [0, 0]).y[0, -1]
    assert ref.cantilever_tip(length=2, rigidity=70, force=3, load=5, moment=0.4) == pytest.approx(bent)


def test_the_well_and_morse_levels_against_collocation():
    well = [ref.infinite_well_energy(n, width=1.5, mass=2, hbar=0.7) for n in (1, 2, 5)]
    assert well == pytest.approx(levels(np.zeros_like, 0, 1.5, 2, 0.7)[[0, 1, 4]])
    morse = [ref.morse_energy(n, depth=10, a=0.8, mass=2, hbar=0.7) for n in range(7)]
    assert morse == pytest.approx(levels(lambda x: 10 * (1 - np.exp(-0.8 * x)) ** 2, -3, 12, 2, 0.7)[:7])


def test_the_morse_width_against_root_finding():
    ends = [optimize.brentq(lambda x: 10 * (1 - math.exp(-0.8 * x)) ** 2 - 7, 0, far) for far in (-9, 9)]
    assert ref.morse_width(7, depth=10, a=0.8) == pytest.approx(ends[1] - ends[0])


@pytest.mark.parametrize(("energy", "height"), [(1, 3), (3, 3), (5, 3), (1, -3)])
def test_the_barrier_against_the_integrated_wave(energy, height):
    k = math.sqrt(4 * energy) / 0.7
    psi, slope = ode(lambda x, y: [y[1], 4 * (height - energy) / 0.49 * y[0]], (0.9, 0), [1, 1j * k]).y[:, -1]
    found = ref.barrier_transmission(energy, height=height, width=0.9, mass=2, hbar=0.7)
    assert found == pytest.approx(4 / abs(psi + slope / (1j * k)) ** 2)


def test_a_very_thick_barrier_transmits_nothing():
    assert ref.barrier_transmission(1, height=2, width=1e4) == 0


@pytest.mark.parametrize(("sites", "h", "J"), [(1, 0.5, 1), (6, 0.3, 1), (6, 1, 1), (5, -2, -0.7), (4, 0, 1)])
def test_the_transverse_ising_chain_against_diagonalisation(sites, h, J):
    def on(i, *operators):
        return reduce(np.kron, [np.eye(2**i), *operators, np.eye(2 ** (sites - i - len(operators)))])

    X, Z = np.array([[0, 1], [1, 0]]), np.diag([1, -1])
    H = -J * sum(on(i, Z, Z) for i in range(sites - 1)) - h * sum(on(i, X) for i in range(sites))
    assert ref.transverse_ising_energy(sites, h=h, J=J) == pytest.approx(linalg.eigvalsh(H)[0], rel=1e-12)


@pytest.mark.parametrize(
    ("field", "spin", "ell"), [("scalar", 0, 0), ("scalar", 0, 2), ("gravitational", 2, 2), ("gravitational", 2, 7)]
)
def test_quasinormal_modes_against_hyperboloidal_collocation(field, spin, ell):
    # The Regge-Wheeler equation on slices that reach the horizon and infinity: x = 2M / r, time in units of 4M.
    x, D = chebyshev(22, 0, 1)
    column = x[:, None]
    static = D @ (column**2 * (1 - column) * D) - np.diag(ell * (ell + 1) + (1 - spin**2) * x)
    moving = (1 - 2 * column**2) * D - np.diag(2 * x)
    rates = linalg.eigvals(np.block([[0 * D, np.eye(23)], [static / (1 + column), moving / (1 + column)]]))
    for overtone, within in enumerate([1e-3] if ell == 0 else [1e-6, 1e-4, 1e-2]):
        omega = ref.schwarzschild_qnm(ell, overtone, field=field, mass=2.0)
        assert np.abs(1j * rates / 4 - 2 * omega).min() < within
        assert overtone < -2 * omega.imag / 0.2 + 0.2 < overtone + 1


@pytest.mark.parametrize("spin", [-1, -0.5, 0, 1e-9, 0.7, 0.998])
def test_the_isco_is_where_circular_orbits_have_least_energy(spin):
    def energy(r):
        return (1 - 2 / r + spin * r**-1.5) / (1 - 3 / r + 2 * spin * r**-1.5) ** 0.5

    photon = 2 * (1 + math.cos(2 / 3 * math.acos(-spin)))
    least = optimize.brentq(lambda r: energy(r + 1e-30j).imag, photon + 0.01, 20, xtol=1e-14)
    assert ref.kerr_isco(spin, mass=3) == pytest.approx(3 * least, rel=1e-11)


@pytest.mark.parametrize("impact", [5.2, 6, 11, 11.5, 300])
def test_light_deflection_against_a_traced_ray(impact):
    def escaped(angle, y):
        return y[0]

    escaped.terminal, escaped.direction = True, -1
    ray = ode(lambda angle, y: [y[1], 3 * y[0] ** 2 - y[0]], (0, 30), [0, 1 / impact], events=escaped)
    assert ref.light_deflection(2 * impact, mass=2) == pytest.approx(ray.t[-1] - math.pi, rel=1e-8)


def test_light_deflection_keeps_its_digits_in_a_weak_field():
    assert ref.light_deflection(1e9) == pytest.approx(4e-9 + 15 * math.pi / 4 * 1e-18, rel=1e-13, abs=0)


@pytest.mark.parametrize("reactivity", [-0.5, -1e-3, 1e-5, 3e-3, 2e-2])
def test_the_period_against_the_kinetics_matrix(reactivity):
    betas, rates = map(np.array, DELAYED.values())
    A = np.diag([(reactivity - betas.sum()) / 1e-4, *-rates])
    A[0, 1:], A[1:, 0] = rates, betas / 1e-4
    period = ref.inhour_period(reactivity, generation_time=1e-4, **DELAYED)
    assert period == pytest.approx(1 / linalg.eigvals(A).real.max(), rel=1e-8)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ref.heat_mode(1.5, 0, diffusivity=1), "x must be between 0 and 1"),
        (lambda: ref.heat_mode(0.5, -1, diffusivity=1), "t must be at least 0"),
        (lambda: ref.heat_mode(0.5, 1, diffusivity=1, mode=1.5), "whole number"),
        (lambda: ref.gaussian_pulse([0, math.nan], 1, diffusivity=1, width=1), "finite"),
        (lambda: ref.gaussian_pulse(0, 1, diffusivity=-1, width=1), "0 or more"),
        (lambda: ref.semi_infinite_step(-1, 1, diffusivity=1), "at least 0"),
        (lambda: ref.double_pendulum_energy([0, 0], **PENDULUM), "theta1"),
        (lambda: ref.cantilever_tip(length=1, rigidity=0), "positive"),
        (lambda: ref.infinite_well_energy(0, width=1), "1 or more"),
        (lambda: ref.barrier_transmission(0, height=1, width=1), "above 0"),
        (lambda: ref.morse_energy(4, depth=10, a=1), "holds 4 levels"),
        (lambda: ref.morse_width(10, depth=10, a=1), "below depth"),
        (lambda: ref.heisenberg_chain_energy(0), "positive"),
        (lambda: ref.transverse_ising_energy(10**9, h=1), "from 1 to"),
        (lambda: ref.schwarzschild_qnm(1), "from 2 to 20"),
        (lambda: ref.schwarzschild_qnm(2, 9), "from 0 to 3"),
        (lambda: ref.kerr_isco(1.01), "between -1 and 1"),
        (lambda: ref.light_deflection(5.19), "captured"),
        (lambda: ref.inhour_period(0, generation_time=1e-4, **DELAYED), "no finite period"),
        (lambda: ref.inhour_period(1e-3, generation_time=1e-4, fractions=[0.4, 0.6], decay_rates=[1, 2]), "share"),
    ],
)
def test_arguments_outside_the_range_are_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call()
