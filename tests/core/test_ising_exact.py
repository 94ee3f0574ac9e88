"""The exact references against each other and against brute force, and the error bars of a series."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from physverify_core import ising

quick = settings(derandomize=True, max_examples=25, deadline=None)


def every_state(L):
    s = np.array(list(itertools.product((-1, 1), repeat=L * L)), np.int8).reshape(-1, L, L)
    return -(s * (np.roll(s, 1, 1) + np.roll(s, 1, 2))).sum((1, 2)), s.sum((1, 2))


@pytest.mark.parametrize("L", [2, 3, 4])
def test_counts_equal_brute_force(L):
    levels, counts = np.unique(np.column_stack(every_state(L)), axis=0, return_counts=True)
    assert ising.density_of_states(L) == dict(zip(map(tuple, levels.tolist()), counts.tolist(), strict=True))


@pytest.mark.parametrize("L", [5, 6])
def test_counts_add_up(L):
    counts, N = ising.density_of_states(L), L * L
    for up in range(N + 1):
        assert sum(count for (_, M), count in counts.items() if 2 * up - N == M) == math.comb(N, up)


@quick
@given(st.floats(0.5, 20), st.floats(-2, 2))
def test_averages_equal_brute_force(T, h):
    E, M = every_state(3)
    e, m = (E - h * M) / 9, M / 9
    weight = np.exp(-9 * e / T)
    expected = [math.log(weight.sum()), *(np.average(x, weights=weight) for x in (e, e**2, m, abs(m), m**2, m**4))]
    assert list(vars(ising.exact(3, T, h)).values()) == pytest.approx(expected, abs=1e-12)


@quick
@given(st.integers(2, 6), st.sampled_from([1e-3, 0.051, ising.T_C, 1e9]) | st.floats(0.1, 100))
def test_kaufman_equals_the_counts(L, T):
    counted, closed = ising.exact(L, T), ising.kaufman(L, T)
    assert (closed.log_z, closed.e, closed.e2) == pytest.approx((counted.log_z, counted.e, counted.e2), 1e-13, 1e-13)


@pytest.mark.parametrize("T", [0.2, 1.5, 2.1, 2.5, 10, 999, 1001, 1e7])
def test_a_large_torus_has_onsagers_energy(T):
    assert ising.exact(512, T).e == pytest.approx(ising.onsager_energy(T), rel=1e-9)


def test_at_t_c_the_energy_closes_in_as_one_over_l():
    assert ising.onsager_energy(ising.T_C) == pytest.approx(-math.sqrt(2), abs=1e-13)
    gaps = [L * (ising.exact(L, ising.T_C).e + math.sqrt(2)) for L in (100, 10_000)]
    assert gaps[0] == pytest.approx(gaps[1], rel=1e-3)


def test_yang_is_the_limit_of_the_counts():
    assert ising.yang_magnetization(1.2) == pytest.approx(ising.exact(6, 1.2).abs_m, abs=1e-5)
    assert [ising.yang_magnetization(T) for T in (1e-9, ising.T_C, 3)] == [1, 0, 0]


@pytest.mark.parametrize(
    ("args", "words"),
    [((1, 2), "L must"), ((4.0, 2), "L must"), ((4, 0), "T must"), ((4, 2, math.nan), "h must"), ((8, 2, 0.1), "h=0")],
)
def test_bad_arguments(args, words):
    with pytest.raises(ValueError, match=words):
        ising.exact(*args)


@pytest.mark.parametrize("rho", [-0.5, 0.0, 0.9])
def test_error_bars_of_an_autoregressive_series(rho):
    noise = np.random.default_rng(1).standard_normal(100_000) * math.sqrt(1 - rho**2)
    series = 1e6 + np.array(list(itertools.accumulate(noise.tolist(), lambda x, kick: rho * x + kick)))
    tau = (1 + rho) / (1 - rho) / 2
    assert ising.tau_int(series) == pytest.approx(tau, rel=0.15)
    assert ising.blocked_error(series) == pytest.approx(math.sqrt(2 * tau / len(series)), rel=0.15)


@pytest.mark.parametrize(
    ("series", "words"),
    [
        ([1.0], "two or more"),
        (np.ones((3, 3)), "1-D"),
        ([1, math.nan], "NaN"),
        ([2, 2], "constant"),
        (range(99), "few"),
    ],
)
def test_series_without_a_correlation_time(series, words):
    with pytest.raises(ValueError, match=words):
        ising.tau_int(series)
