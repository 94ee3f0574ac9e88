from pathlib import Path

import method

import pytest_physverify as physverify
from physverify_core import dynamics


def test_method(verify_dynamics):
    verify_dynamics(method.simulate, tolerance=1e-10)


@physverify.slow
def test_benchmark_score():
    evidence = dynamics.score(Path(method.__file__))
    assert evidence
    assert evidence.score <= 1e-10
    assert evidence.probe_error <= 1e-10
    assert evidence.peak_memory_mib < 1024
