"""A seeded sample of the pairs behind results/robustness.md."""

import random

import pytest

import pytest_physverify as physverify
from seeded_bugs.robustness.pairs import COUNT, pair, verdict

# First the hardest: high orders that meet the floor early, and a wrong driving frequency under Euler's method.
SAMPLE = [16, 270, 279, 292, 337, 410, 469, *random.Random(0).sample(range(COUNT), 40)]


@pytest.mark.parametrize("index", [*SAMPLE[:6], *(pytest.param(index, marks=physverify.slow) for index in SAMPLE[6:])])
def test_the_correct_solver_passes_and_its_twin_fails(index):
    one = pair(index)
    assert (verdict(one.correct()), verdict(one.faulty())) == ("PASS", "FAIL"), one[:4]
