import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from physverify_core import damped_sinusoid_fit

T = np.linspace(0, 10, 400)


def ring(t, omega, amplitude=1.0):
    return (amplitude * np.exp(-1j * omega * t)).real


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.floats(0.4, 100), st.floats(-2, 0.5), st.floats(0, 6), st.integers(-25, 25))
def test_any_clean_ringdown_is_recovered_in_any_units(frequency, growth, phase, power):
    omega, amplitude, unit = complex(frequency, growth), np.exp(1j * phase), 10.0**power
    fit = damped_sinusoid_fit(unit * (T + 50), (ring(T, omega, amplitude) + 0.3) / unit)
    assert fit.omega * unit == pytest.approx(omega, rel=1e-7)
    assert fit.amplitude * unit == pytest.approx(amplitude, rel=1e-6)
    assert fit.offset * unit == pytest.approx(0.3, rel=1e-6)


def test_noise_and_uneven_dense_samples():
    rng = np.random.default_rng(1)
    t = np.sort(rng.uniform(0, 10, 5000))
    fit = damped_sinusoid_fit(t, ring(t, 3 - 0.4j) + 0.05 * rng.normal(size=t.size))
    assert fit.omega == pytest.approx(3 - 0.4j, abs=0.02)
    assert 0.1 < fit.residual < 0.3


def test_the_window_leaves_out_a_transient():
    y = ring(T, 3 - 0.2j) + 5 * ring(T, 2.5 - 4j)
    assert damped_sinusoid_fit(T, y, 5, 9).omega == pytest.approx(3 - 0.2j, abs=1e-6)
    assert damped_sinusoid_fit(T, y).residual > 0.05


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((T, np.ones(400)), "constant"),
        ((T, np.exp(-T)), "overdamped"),
        ((T, np.exp(-T) - np.exp(-3 * T)), "overdamped"),
        ((T, np.random.default_rng(0).normal(size=400)), "no damped sinusoid"),
        ((T, np.exp(1j * T)), "must be real"),
        ((T, np.sin(T), 20), "holds 0 samples"),
        ((T[::-1], np.sin(T)), "rise"),
        ((T, np.sin(T[1:])), "one length"),
        ((T, np.where(T > 5, np.nan, T)), "NaN"),
    ],
)
def test_what_has_no_frequency_is_refused(arguments, words):
    with pytest.raises(ValueError, match=words):
        damped_sinusoid_fit(*arguments)
