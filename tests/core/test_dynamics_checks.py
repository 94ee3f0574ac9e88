"""`dynamics_checks` on awkward but correct codes, and on faulty ones."""

import numpy as np
import pytest

import pytest_physverify as physverify
from physverify_core import dynamics_checks, run
from physverify_core.dynamics import exact_traces
from seeded_bugs.changes import with_bug
from seeded_bugs.dynamics import chebyshev
from seeded_bugs.dynamics.bugs import BUGS

from .test_dynamics_reference import METHOD

exact = METHOD["simulate"]


def frozen(instance, times):
    return np.tile(1 - 2 * np.array(instance["initial_bits"]), (len(times), 1))


def second_order(instance, times):
    spins = frozen(instance, [0]).reshape(instance["Lx"], instance["Ly"])
    padded = np.pad(spins, 1)
    opposite = sum(np.roll(padded, step, axis)[1:-1, 1:-1] == -spins for step in (1, -1) for axis in (0, 1))
    return spins.ravel() * (1 - 8 * np.outer(times**2, opposite))


def one(simulate, family="traces", name="2 x 3", **options):
    checks = [check for check in dynamics_checks(simulate, **options) if (check.family, check.name) == (family, name)]
    (result,) = run(checks).results
    return result


def test_the_reference_is_exact_and_skips_what_it_cannot_do():
    assert one(exact_traces).verdict == "EXACT"
    assert one(exact_traces, "short-time", "6 x 6").verdict == "SKIP"


def test_a_code_may_change_its_arguments_and_return_complex_lists():
    def untidy(instance, times):
        traces = chebyshev.simulate(instance, times)
        instance["fields"].clear()
        times *= 0
        return (traces + 1e-17j).tolist()

    assert run(dynamics_checks(untidy, max_sites=9))


def test_lattices_above_max_sites_are_skipped_and_never_run():
    sizes = []

    def simulate(instance, times):
        sizes.append(len(instance["fields"]))
        return exact(instance, times)

    checks = dynamics_checks(simulate, max_sites=6, slow=True)
    assert sizes == []
    report = run(checks)
    assert report
    assert sizes == [4, 6, 6]
    skipped = [result.name for result in report.results if result.verdict == "SKIP"]
    assert {"4 x 4", "4 x 5", "6 x 6"} <= set(skipped)


DIAGNOSES = {
    "spin_half": "spin-1/2 operators",
    "hopping_j": "hopping amplitude of J",
    "field_sign": "sign flipped",
    "field_order": "fields in reverse order",
    "row_wrap": "end of each row",
    "lx_ly_swapped": "Lx and Ly swapped",
    "neel_parity": "i % 2",
    "step_10_over_41": "16 times have 15 intervals",
    "series_cut": "series cut too early",
    "float32": "single precision",
}


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.name)
def test_each_seeded_bug_fails_and_is_named(bug):
    result = one(with_bug(chebyshev, bug).simulate, name="3 x 2, other times")
    assert result.verdict == "FAIL"
    assert DIAGNOSES[bug.name] in result.message
    assert "; or " not in result.message


@pytest.mark.parametrize(
    ("simulate", "name", "words"),
    [
        (lambda i, t: exact(i | {"J": 1}, t), "3 x 3, J = 0.7", "use the instance's J"),
        (lambda i, t: exact(i, 0.25 * np.arange(len(t))), "3 x 2, other times", "use the times that are passed"),
        (lambda i, t: exact(i, t + t[1]), "2 x 2", "one step late"),
        (lambda i, t: exact(i, t) / 2, "2 x 2", "<Z> / 2"),
        (lambda i, t: exact(i, t).astype("float32"), "2 x 2", "The result is float32"),
        (lambda i, t: exact(i, np.minimum(t, 7)), "2 x 2", "right up to t = 7 and then departs"),
        (lambda i, t: np.where(t[:, None] > 9, np.nan, exact(i, t)), "2 x 2", "is nan at t = 9.25"),
        (lambda i, t: exact(i | {"J": 1 + 1e-7}, t), "2 x 2", "An error this small"),
        # A symmetric state cannot tell these two apart.
        (lambda i, t: exact(i, t)[:, ::-1], "2 x 2", "belongs to site i; or the sites returned in reverse"),
    ],
)
def test_other_faults(simulate, name, words):
    result = one(simulate, name=name)
    assert result.verdict == "FAIL"
    assert words in result.message


def test_tolerance_serves_an_approximate_method():
    def rough(instance, times):
        return exact(instance, times * 1.001)

    assert one(rough, tolerance=0.1).verdict == "PASS"
    assert one(rough, tolerance=1e-3).verdict == "FAIL"


def test_a_tolerance_below_the_references_round_off_blames_nobody():
    assert one(chebyshev.simulate, tolerance=1e-17).verdict == "INCONCLUSIVE"


@pytest.mark.parametrize(
    ("row", "change", "words"),
    [(3, [np.inf, 0], "finite"), (3, [1e-5, -1e-5], "outside"), (0, [-0.01, 0.01], "t = 0"), (3, [0, 0.1], "total Z")],
)
def test_each_gate_fails_whatever_the_tolerance(row, change, words):
    def simulate(instance, times):
        traces = frozen(instance, times).astype(float)
        traces[row, :2] += change
        return traces

    result = one(simulate, "gates", "4 x 4", tolerance=1.9)
    assert result.verdict == "FAIL"
    assert words in result.message


def test_frozen_spins_pass_the_gates_and_fail_the_expansion_whatever_the_tolerance():
    assert one(frozen, "gates", "4 x 4")
    for tolerance in (1e-8, 1.9):
        result = one(frozen, "short-time", "4 x 7, another state", tolerance=tolerance)
        assert result.verdict == "FAIL"
        assert "spins that never move" in result.message


def test_a_large_lattice_need_only_be_right_at_second_order():
    assert one(second_order, "short-time", "4 x 7, another state")
    assert not one(lambda i, t: second_order(i, 1.01 * t), "short-time", "4 x 7, another state")


def test_a_noisy_method_passes_the_expansion_with_a_tolerance():
    def noisy(instance, times):
        return second_order(instance, times) + np.random.default_rng(0).normal(0, 0.1, 36) * times[:, None]

    assert one(noisy, "short-time", "6 x 6", tolerance=0.1)


@physverify.slow
def test_a_wrong_field_is_seen_at_large_size_although_it_enters_at_fourth_order():
    result = one(lambda i, t: exact(i | {"fields": i["fields"][::-1]}, t), "short-time", "6 x 6")
    assert result.verdict == "FAIL"
    assert "fields in reverse order" in result.message


def out_of_memory(instance, times):
    raise MemoryError


@pytest.mark.parametrize(
    ("simulate", "words"),
    [
        (lambda i, t: frozen(i, t).T, "transpose it"),
        (lambda i, t: None, "returned None"),
        (lambda i, t: frozen(i, t) + 0.1j, "imaginary"),
        (out_of_memory, "pass max_sites="),
    ],
)
def test_a_code_that_gives_no_traces_is_an_error(simulate, words):
    result = one(simulate, "short-time", "6 x 6")
    assert result.verdict == "ERROR"
    assert words in result.message


def test_the_seed_draws_the_fields():
    messages = [one(frozen, name="2 x 2", seed=seed).message for seed in (1, 1, 2)]
    assert messages[0] == messages[1] != messages[2]


@pytest.mark.parametrize("options", [{"tolerance": 0}, {"tolerance": 2}, {"max_sites": 3}, {"max_sites": 9.5}])
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        dynamics_checks(frozen, **options)
