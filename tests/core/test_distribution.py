"""check_distribution, and check_mean on a histogram."""

import math

import numpy as np
import pytest
from scipy import stats

from physverify_core import check_distribution, check_mean


def sampler(method, *arguments):
    return lambda seed: getattr(np.random.default_rng(seed), method)(*arguments, size=5000)


def geometric_cdf(k):
    return 1 - 0.7 ** int(k) if k >= 0 else 0.0


@pytest.mark.parametrize(
    ("method", "right", "wrong", "exact"),
    [
        ("normal", (1e-19, 1e-22), (1e-19, 1.06e-22), stats.norm(1e-19, 1e-22)),
        ("pareto", (0.3,), (0.32,), stats.lomax(0.3)),
        ("poisson", (400,), (402,), stats.poisson(400)),
        ("power", (2,), (2.15,), lambda x: x**2),
        ("exponential", (3e8,), (3.2e8,), lambda x: 1 - math.exp(-x / 3e8)),
        ("geometric", (0.3,), (0.32,), geometric_cdf),
        ("binomial", (2, 0.5), (2, 0.52), {0: 0.25, 1: 0.5, 2: 0.25, 3: 1e-15}),
        ("integers", (100,), (99,), dict.fromkeys(range(100), 0.01)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_way_of_stating_a_distribution(method, right, wrong, exact):
    assert check_distribution(sampler(method, *right), exact=exact)
    assert check_distribution(sampler(method, *wrong), exact=exact).verdict == "FAIL"


@pytest.mark.parametrize("side", [-1, 1])
def test_a_missing_tail_of_three_in_a_thousand(side):
    def draw(seed):
        return side * stats.norm.ppf(np.random.default_rng(seed).uniform(0, 0.997, 5000))

    result = check_distribution(draw, exact=stats.norm())
    assert result.verdict == "FAIL"
    assert "is 0, and should be 0.003" in result.message


def test_the_frequencies_are_recorded_beside_the_exact_ones():
    table = {"up": 0.333, "down": 0.333, "flat": 0.333}
    result = check_distribution(sampler("choice", list(table)), exact=table)
    assert result
    assert result.numbers["frequencies"] == len(result.estimates)
    assert {e.label: e.exact for e in result.estimates}["the share of 'up'"] == 0.333
    assert sum(e.value for e in result.estimates) == pytest.approx(1)


@pytest.mark.parametrize(
    ("draw", "exact", "verdict", "words"),
    [
        (lambda seed: sampler("random")(1), stats.uniform(), "INCONCLUSIVE", "ignore its seed"),
        (lambda seed: math.nan, stats.uniform(), "FAIL", "NaN"),
        (sampler("uniform", -1e-3, 1), stats.uniform(), "FAIL", "never does"),
        (lambda seed: sampler("poisson", 2)(seed) - 0.5, stats.poisson(2), "FAIL", "never does"),
        (lambda seed: np.zeros((5, 3)), stats.uniform(), "ERROR", "1D array"),
        (lambda seed: None, stats.uniform(), "ERROR", "None"),
        (sampler("normal"), stats.norm.pdf, "ERROR", "is it a density"),
        (sampler("normal"), stats.norm(0, -1), "ERROR", "its parameters"),
    ],
)
def test_bad_draws(draw, exact, verdict, words):
    result = check_distribution(draw, exact=exact)
    assert result.verdict == verdict
    assert words in result.message


@pytest.mark.parametrize("exact", [3, [0.5, 0.5], {}, {0: 2, 1: 3}, {0: 0.5}, {0: 0.5, "a": 0.5}, stats.gamma])
def test_bad_arguments(exact):
    with pytest.raises(ValueError, match="exact"):
        check_distribution(sampler("random"), exact=exact)


@pytest.mark.parametrize("trials", [1, 1000])
@pytest.mark.parametrize("rare", [3e-8, 1e-6])
def test_a_mean_does_not_wait_for_a_rare_bin(trials, rare):
    exact = np.array([0.6, 0.4 - rare, rare])

    def histogram(chances):
        return lambda seed: np.random.default_rng(seed).multinomial(trials, chances) / trials

    result = check_mean(histogram(exact), exact=exact)
    assert result
    assert "mean[2] is too rare" in result.message
    assert check_mean(histogram([0.6, 0.39, 0.01]), exact=exact).verdict == "FAIL"


@pytest.mark.parametrize(("spins", "dtype"), [(30, np.float32), (50, float), (50, np.float32)])
def test_a_table_s_values_are_matched_to_round_off(spins, dtype):
    exact = {(2 * up - spins) / spins: stats.binom(spins, 0.5).pmf(up) for up in range(spins + 1)}

    def magnetisation(shift):
        return lambda seed: sampler("binomial", spins, 0.5)(seed).astype(dtype) * dtype(2 / spins) - 1 + shift

    assert check_distribution(magnetisation(0), exact=exact)
    assert check_distribution(magnetisation(1e-4), exact=exact).verdict == "FAIL"
