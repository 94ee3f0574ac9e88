"""Adaptive and fixed-step drivers: the verdict, and that its message names the part at fault."""

import re
from functools import partial, reduce
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import physverify_core as pv
import pytest_physverify as physverify
from physverify_core import steppers
from physverify_core._integrators import problems
from physverify_core._integrators.watched import Watched
from seeded_bugs.changes import with_bug
from seeded_bugs.integrators import bugs, dormand_prince, fixed_step

RK4 = partial(fixed_step.march, fixed_step.rk4)


def trouble(checks, family=None):
    """The first result that is neither ok nor skipped."""
    chosen = (check for check in checks if family in (None, check.family))
    results = (pv.run(check).results[0] for check in chosen)
    return next((result for result in results if not result.ok and result.verdict != "SKIP"), None)


def seeded(module, listed, name):
    return with_bug(module, next(bug for bug in listed if bug.name == name))


PROBLEMS = {
    "sheared": lambda rng: problems.with_clocks(problems.sheared(rng, (1.0, 3.0))),
    "rescaled": lambda rng: problems.rescaled(problems.sheared(rng), size=8.0, decay=0.5, speed=2.0),
    "one moving": lambda rng: problems.one_moving(rng, 1, 3, -1.0),
    "bursts": lambda rng: problems.in_bursts(problems.sheared(rng, driven=False), [0.5, 1.5], 0.3, 0.05, 4.0),
    "stiff": lambda rng: problems.stiff(rng, 0.0),
}


@pytest.mark.parametrize("kind", PROBLEMS)
@settings(max_examples=10, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32), share=st.floats(0.1, 0.9))
def test_the_flow_of_each_problem_solves_its_equations(kind, seed, share):
    problem = PROBLEMS[kind](np.random.default_rng(seed))
    t, nudge = problem.span[0] + share * problem.duration, 1e-6
    slope = (problem.exact(t + nudge) - problem.exact(t - nudge)) / (2 * nudge)
    assert Watched(problem)(t, problem.exact(t)) == pytest.approx(slope, rel=1e-6, abs=1e-6)
    assert problem.flow(t, problem.exact(t), problem.span[1]) == pytest.approx(problem.exact(problem.span[1]))


def test_a_correct_pair_passes_every_check_and_shows_its_orders():
    report = pv.run(pv.adaptive_checks(dormand_prince.solve, p=5, dense=4, events=True, name="mine"))
    assert {result.verdict for result in report.results} == {"PASS"}
    assert [round(result.observed) for result in report.results if result.observed] == [5, 4]
    assert all(result.name.startswith("mine") for result in report.results)


@pytest.mark.parametrize(
    ("bug", "family", "words"),
    [
        ("slope_kept_after_rejection", "rejection", "Each of them follows a rejection"),
        ("every_step_accepted", "rejection", "no step is ever tried again"),
        ("estimate_left_at_zero", "tolerance", "estimate is zero"),
        ("error_weight_digit", "tolerance", "add up to zero"),
        ("tolerances_exchanged", "tolerance", "wrong way round"),
        ("scale_from_the_start", "tolerance", "shrinks"),
        pytest.param("stage_time_slip", "order", "times of the stages", marks=physverify.slow),
        ("last_step_not_cut", "span", "not cut"),
        ("interpolant_wrong_slope", "dense", "order 2.0"),
        ("event_at_the_next_node", "events", "is off by"),
        ("only_rising_events", "events", "is missed"),
    ],
)
def test_a_fault_of_an_adaptive_solver_is_named(bug, family, words):
    solve = seeded(dormand_prince, bugs.DORMAND_PRINCE, bug).solve
    result = trouble(pv.adaptive_checks(solve, p=5, dense=4, events=True), family)
    assert result.verdict == "FAIL"
    assert words in result.message


@pytest.mark.parametrize(("dropped", "kept"), [("atol", "rtol"), ("rtol", "atol")])
def test_a_tolerance_that_is_not_passed_on_is_named(dropped, kept):
    def solve(rhs, span, y0, **tolerances):
        return solve_ivp(rhs, span, y0, **{kept: tolerances[kept]})

    assert f"for any {dropped}" in trouble(pv.adaptive_checks(solve, p=5)).message


@pytest.mark.parametrize(("claims", "family"), [({"p": 6}, "order"), ({"p": 5, "stiff": True}, "stiff")])
def test_a_claim_that_is_too_high_fails(claims, family):
    result = trouble(pv.adaptive_checks(solve_ivp, **claims), family)
    assert result.verdict == "FAIL"


@pytest.mark.parametrize("kind", PROBLEMS)
def test_no_problem_makes_a_trial_step_overflow(kind):
    problem = PROBLEMS[kind](np.random.default_rng(0))
    assert np.abs(Watched(problem)(1.0, 1e100 * problem.y0)).max() < 1e110


def test_one_basic_fault_gives_one_message():
    solve = seeded(dormand_prince, bugs.DORMAND_PRINCE, "last_step_not_cut").solve
    *later, first = pv.run(pv.adaptive_checks(solve, p=5)[::-1]).results
    assert (first.family, first.verdict) == ("span", "FAIL")
    assert {(result.verdict, result.message) for result in later} == {
        ("SKIP", "cannot be judged until span (start and end) passes")
    }


@pytest.mark.parametrize(
    ("reshape", "verdict", "words"),
    [
        (lambda found: (found.t, found.y), "ERROR", "SimpleNamespace"),
        (lambda found: SimpleNamespace(t=found.t, y=found.y.T), "ERROR", "transpose"),
        (lambda found: {"t": found.t[1:], "y": found.y[:, 1:]}, "FAIL", "must begin with"),
        (lambda found: {"t": found.t[:-1], "y": found.y[:, :-1]}, "FAIL", "does not say that it failed"),
        (lambda found: {"t": found.t, "y": found.y[:, [-1] * len(found.t)]}, "FAIL", "store copies"),
        (lambda found: {"success": False, "message": "too stiff"}, "FAIL", "too stiff"),
    ],
)
def test_a_result_in_another_form_is_explained(reshape, verdict, words):
    result = trouble(pv.adaptive_checks(lambda *args, **options: reshape(solve_ivp(*args, **options)), p=5))
    assert result.verdict == verdict
    assert words in result.message


def test_a_loop_that_never_advances_is_stopped_without_the_clock():
    def solve(rhs, span, y0, **tolerances):
        while True:
            rhs(span[0], y0)

    assert "no longer advances" in trouble(pv.adaptive_checks(solve, p=2)).message


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        ({"p": 0}, "positive"),
        ({"p": 3, "dense": 4}, "pass dense=3"),
        ({"p": 3, "dense": "cubic"}, "dense must be"),
        ({"p": 3, "events": [abs]}, "True or False"),
    ],
)
def test_a_malformed_claim_is_refused(claims, words):
    with pytest.raises(ValueError, match=words):
        pv.adaptive_checks(solve_ivp, **claims)


def test_correct_fixed_step_drivers_pass():
    assert pv.run(pv.integrator_checks(RK4, p=4))
    assert trouble(pv.integrator_checks(partial(fixed_step.march, fixed_step.trapezoid), p=2, stiff=True)[-1:]) is None


@pytest.mark.parametrize(
    ("bug", "name", "words"),
    [
        ("whole_last_step", "start and end", "shorten the last one"),
        ("steps_counted_by_int", "start and end", "13 steps instead of 14"),
        ("time_counted_from_zero", "start and end", "starts at 0"),
        ("last_stage_at_the_middle", "time-dependent", "times at which the stages"),
    ],
)
def test_a_fault_of_a_fixed_step_driver_is_named(bug, name, words):
    code = seeded(fixed_step, bugs.RK4, bug)
    result = trouble(pv.integrator_checks(partial(code.march, code.rk4), p=4))
    assert (result.verdict, result.name) == ("FAIL", name)
    assert words in result.message


def test_a_method_that_is_of_its_order_only_on_linear_systems_fails_on_the_nonlinear_one():
    def nested(rhs, t, y, h):  # the Taylor series of exp(h A), by Horner's rule
        return reduce(lambda z, k: y + h / k * rhs(t + h / (k + 1) * (k < 4), z), (4, 3, 2, 1), y)

    result = trouble(pv.integrator_checks(partial(fixed_step.march, nested), p=4))
    assert (result.verdict, result.name, round(result.observed)) == ("FAIL", "nonlinear", 2)


def test_an_explicit_method_is_not_stiff():
    assert "blows up" in trouble(pv.integrator_checks(RK4, p=4, stiff=True), "stiff").message


def test_a_driver_that_ignores_dt_is_pointed_to_the_adaptive_checks():
    result = trouble(pv.integrator_checks(lambda f, span, y0, dt: solve_ivp(f, span, y0, rtol=1e-9).y[:, -1], p=5))
    assert "verify_adaptive" in result.message


@pytest.mark.parametrize("step", [steppers.midpoint, lambda f, y, t, h: steppers.midpoint(f, t, y, h)])
def test_a_bare_step_is_shown_an_adapter_that_works(step):
    result = trouble(pv.integrator_checks(step, p=2))
    assert result.verdict == "ERROR"
    adapter = eval(re.search("lambda f, .*", result.message)[0], {"step": step, "reduce": reduce, "np": np})
    assert pv.run(pv.integrator_checks(adapter, p=2))


def test_the_fixtures_take_the_marker_or_no_order(pytester):
    pytester.makepyfile(
        """
        from functools import partial
        from scipy.integrate import solve_ivp
        import pytest_physverify as physverify

        def test_variable(verify_adaptive):
            verify_adaptive(partial(solve_ivp, method="LSODA"), p=None)

        @physverify.order(p=1)
        def test_no_steps(verify_integrator):
            verify_integrator(lambda rhs, span, y0, dt: y0)
        """
    )
    result = pytester.runpytest()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["FAIL span*advances by 0 instead of 2"])


def test_a_longest_step_that_hides_the_order_is_named():
    result = trouble(pv.adaptive_checks(partial(solve_ivp, method="DOP853", max_step=0.1), p=8))
    assert (result.verdict, "such as max_step" in result.message) == ("INCONCLUSIVE", True)
