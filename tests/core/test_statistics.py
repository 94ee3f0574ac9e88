"""check_mean and check_coverage."""

import math
import random

import numpy as np
import pytest

import pytest_physverify as physverify
from physverify_core import check_coverage, check_mean


def normal(seed):
    return random.Random(seed).gauss(0, 1)


def pair(seed):
    return np.random.default_rng(seed).standard_normal(2)


@pytest.mark.parametrize("unit", [1e-120, 1, 1e120])
def test_the_verdict_does_not_depend_on_units(unit):
    assert check_mean(lambda seed: unit * normal(seed), exact=0)
    assert check_mean(lambda seed: unit * normal(seed), exact=0.3 * unit).verdict == "FAIL"


def test_the_bias_that_a_pass_states_is_caught():
    result = check_mean(normal, exact=0)
    stated = result.numbers["detectable_bias"]
    assert 0.15 < stated <= 0.21
    assert f"a bias of {stated:.2g} would have been caught" in result.message
    assert sum(check_mean(normal, exact=stated, seed=seed).verdict == "FAIL" for seed in range(10)) >= 8


def test_a_gross_fault_stops_early_and_a_fine_resolution_goes_on():
    assert check_mean(normal, exact=10).numbers["draws"] == 32
    assert check_mean(normal, exact=0, resolution=0.1).numbers["draws"] > 2000


def test_allowed_bias():
    assert check_mean(normal, exact=0.5, bias=0.5)
    assert check_mean(normal, exact=0.5, bias=0.2).verdict == "FAIL"


def test_too_little_evidence_is_inconclusive():
    result = check_mean(normal, exact=0, resolution=0.01, max_draws=600)
    assert result.verdict == "INCONCLUSIVE"
    assert "max_draws" in result.message


def test_the_wrong_component_is_named():
    assert "mean[1]" in check_mean(pair, exact=[0, 1]).message.splitlines()[0]
    assert "imaginary" in check_mean(lambda seed: complex(*pair(seed)), exact=1j).message.splitlines()[0]


def test_a_component_that_never_varies():
    assert check_mean(lambda seed: np.float32([0.1, normal(seed)]), exact=[0.1, 0])
    assert check_mean(lambda seed: [0.1, normal(seed)], exact=[0.2, 0]).verdict == "FAIL"


def test_rare_events_are_waited_for():
    assert check_mean(lambda seed: random.Random(seed).random() < 0.002, exact=0.002)
    assert check_mean(lambda seed: random.Random(seed).random() < 0.02, exact=0.002).verdict == "FAIL"
    assert check_mean(lambda seed: 100 * (random.Random(seed).random() < 0.01), exact=1)


@pytest.mark.parametrize(
    ("draw", "verdict", "words"),
    [
        (lambda seed: normal(1), "INCONCLUSIVE", "ignore its seed"),
        (lambda seed: 0, "INCONCLUSIVE", "ignore its seed"),
        (lambda seed: math.nan if seed % 50 == 0 else normal(seed), "FAIL", "NaN"),
        (pair, "ERROR", "shape (2,)"),
        (lambda seed: None, "ERROR", "None"),
        (lambda seed: 1j, "ERROR", "complex"),
        (lambda seed: 1 / 0, "ERROR", "ZeroDivisionError"),
    ],
)
def test_bad_draws(draw, verdict, words):
    result = check_mean(draw, exact=0)
    assert result.verdict == verdict
    assert words in result.message


@pytest.mark.parametrize(
    "option",
    [
        *({"alpha": alpha} for alpha in (0, 1, math.nan)),
        *({"exact": exact} for exact in (math.inf, "one", np.zeros(10_001))),
        *({"bias": -1}, {"bias": [1, 2]}, {"resolution": 0}, {"max_draws": 3}, {"min_draws": 10**6}),
    ],
    ids=lambda option: next(iter(option)),
)
def test_bad_arguments(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        check_mean(normal, **{"exact": 0} | option)


@physverify.slow
@pytest.mark.parametrize(
    ("draw", "exact"),
    [
        (lambda rng: rng.lognormvariate(0, 1.5), math.exp(1.125)),
        (lambda rng: rng.gauss(0, 1) + 30 * (rng.random() < 0.02), 0.6),
        (lambda rng: rng.expovariate(1) * (rng.random() < 0.02), 0.02),
    ],
    ids=["lognormal", "outliers", "sparse"],
)
def test_alpha_holds_for_skewed_draws(draw, exact):
    results = [check_mean(lambda s: draw(random.Random(s)), exact=exact, alpha=0.02, seed=seed) for seed in range(150)]
    assert sum(not result for result in results) <= 6


def posterior(width):
    def interval(truth, seed):
        centre, half = (truth + normal(seed)) / 2, width * 1.6448536 / math.sqrt(2)
        return centre - half, centre + half

    return interval


@pytest.mark.parametrize(
    ("interval", "options", "verdict", "words"),
    [
        (posterior(1), {}, "PASS", "would have been caught"),
        (posterior(0.8), {}, "FAIL", "too narrow"),
        (posterior(1.5), {}, "FAIL", "too wide"),
        (posterior(1.5), {"at_least": True}, "PASS", "coverage is"),
        (posterior(0.8), {"at_least": True}, "FAIL", "too narrow"),
        (posterior(-1), {}, "ERROR", "(low, high)"),
        (posterior(math.nan), {}, "FAIL", "NaN"),
        (lambda truth, seed: truth, {}, "ERROR", "(low, high)"),
        (lambda truth, seed: (0, 1), {"prior": lambda seed: 0.5}, "INCONCLUSIVE", "identical"),
    ],
)
def test_coverage(interval, options, verdict, words):
    result = check_coverage(interval, **{"prior": normal, "level": 0.9} | options)
    assert result.verdict == verdict
    assert words in result.message
