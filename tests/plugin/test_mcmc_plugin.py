"""verify_mcmc: one test in a plain run, and shards in a slow one."""

import pytest

import pytest_physverify as physverify

TEST = """
import numpy as np
import pytest_physverify as physverify
from physverify_core import mcmc_checks, run

def step(x, rng):
    return rng.random(9) < CHANCE

TARGET = dict(log_prob=lambda x: x.sum() * np.log(3), x0=np.zeros(9, int), states=(0, 1))

@physverify.stochastic(alpha=0.002)
def test_coins(verify_mcmc):
    verify_mcmc(step, **TARGET)
"""
SAME_AS_WHOLE = """
from pathlib import Path
from pytest_physverify import _transport

def pytest_runtest_logreport(report):
    if report.when == "call" and report.nodeid.endswith("[invariance]"):
        (merged,) = _transport.results_of(report)
        Path("merged.txt").write_text(repr((merged.verdict, merged.message, merged.estimates)))
"""


def write(pytester, chance):
    pytester.makepyfile(test_it=TEST.replace("CHANCE", str(chance)))


def test_only_a_slow_run_is_split(pytester):
    write(pytester, 0.75)
    assert [item.name for item in pytester.inline_genitems("-m", "physverify")[0]] == ["test_coins"]
    parts = ["rest", *(f"invariance-{k}of4" for k in (1, 2, 3, 4))]
    items, _ = pytester.inline_genitems("--physverify-slow")
    assert [item.name for item in items] == [f"test_coins[{part}]" for part in parts]


def test_a_case_that_is_expected_to_fail_is_not_split(pytester):
    cases = '@pytest.mark.parametrize("k", [pytest.param(1, marks=pytest.mark.xfail(strict=True))])'
    marked = TEST.replace("def test_coins(verify_mcmc)", f"{cases}\ndef test_coins(verify_mcmc, k)")
    pytester.makepyfile(test_it="import pytest" + marked.replace("CHANCE", "0.5"))
    pytester.runpytest("--physverify-slow", "-n0").assert_outcomes(xfailed=1)


def test_the_fixture_asserts_with_the_markers_alpha(pytester):
    write(pytester, 0.5)
    result = pytester.runpytest()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*FAIL invariance*alpha = 0.002*"])


@physverify.slow
def test_a_fault_in_the_shards_fails_their_merge(pytester):
    write(pytester, 0.5)
    result = pytester.runpytest("--physverify-slow", "-n0", "-k", "invariance")
    result.assert_outcomes(passed=4, failed=1)
    result.stdout.fnmatch_lines(["*FAIL invariance*"])


@physverify.slow
@pytest.mark.parametrize("workers", ["0", "2"])
def test_merged_shards_equal_the_whole_check_bit_for_bit(pytester, workers):
    write(pytester, 0.75)
    pytester.makeconftest(SAME_AS_WHOLE)
    pytester.runpytest("--physverify-slow", "--physverify-seed=7", "-n", workers).assert_outcomes(passed=6)
    code = {}
    exec(TEST.replace("CHANCE", "0.75"), code)
    checks = code["mcmc_checks"](code["step"], **code["TARGET"], alpha=0.002, seed=7, slow=True)
    (whole,) = code["run"](checks[1]).results
    assert (pytester.path / "merged.txt").read_text() == repr((whole.verdict, whole.message, whole.estimates))
