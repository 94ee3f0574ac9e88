"""A seeded sample of the pairs behind results/robustness.md."""

import random

import pytest

import pytest_physverify as physverify
from seeded_bugs.robustness import pde_pairs
from seeded_bugs.robustness.audit import labels_hold
from seeded_bugs.robustness.pairs import COUNT, pair, verdict

# With a root at t = 0 and no source hook, no problem is smooth enough to convict a code.
ROUGH = [141, 249]
# First the hardest: high orders that meet the floor early, and a wrong driving frequency under Euler's method.
SAMPLE = [16, 270, 279, 292, 337, 410, 469, *sorted(set(random.Random(0).sample(range(COUNT), 40)) - {*ROUGH})]


@pytest.mark.parametrize("index", [*SAMPLE[:6], *(pytest.param(index, marks=physverify.slow) for index in SAMPLE[6:])])
def test_the_correct_solver_passes_and_its_twin_fails(index):
    one = pair(index)
    assert (verdict(one.correct()), verdict(one.faulty())) == ("PASS", "FAIL"), one[:4]


@pytest.mark.parametrize("index", [199, 275], ids=["round-off of many steps", "a long fall is no noise"])
def test_single_precision_neither_alarms_nor_excuses(index):
    one = pair(index)
    assert (verdict(one.correct()), verdict(one.faulty())) == ("PASS", "FAIL"), one[:4]


def test_a_small_error_that_still_falls_too_slowly_is_followed():
    assert verdict(pair(104580).faulty()) == "FAIL"


@physverify.slow
@pytest.mark.parametrize("index", ROUGH)
def test_a_lower_order_does_not_pass_on_a_rough_equation(index):
    assert (verdict(pair(index).correct()), verdict(pair(index).faulty())) == ("PASS", "INCONCLUSIVE")


# An error that a wrong constant first cancels, and then a steady, a hyperbolic and a two-dimensional problem.
PDE_SAMPLE = [2, 25, 72, 122]
# Faults far below the truncation error of a first-order scheme. Numbers beyond the count are pairs all the same.
SLOW_PDE_SAMPLE = [210, 310, 379, *random.Random(0).sample(range(pde_pairs.COUNT), 8)]


@pytest.mark.parametrize("index", [*PDE_SAMPLE, *(pytest.param(i, marks=physverify.slow) for i in SLOW_PDE_SAMPLE)])
def test_the_correct_pde_solver_passes_and_its_twin_fails(index):
    one = pde_pairs.pair(index)
    assert labels_hold(index)
    assert (verdict(one.correct()), verdict(one.faulty())) == ("PASS", "FAIL"), one[:4]


def test_the_audit_rejects_a_twin_without_a_fault(monkeypatch):
    monkeypatch.setattr(pde_pairs, "with_fault", lambda design, fault, rng: design._replace(safety=design.safety / 2))
    assert not labels_hold(72)


@physverify.slow
@pytest.mark.parametrize(("index", "term"), [(118, "1.22*u"), (57, "k")])
def test_a_faint_fault_is_laid_to_the_right_term_alone(index, term):
    message = pde_pairs.pair(index).faulty().results[0].message
    assert message.startswith(f"The code solves your equation with `{term}` multiplied by 1.010;")
