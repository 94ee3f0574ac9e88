import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from physverify_core import check_convergence, check_order, check_value, richardson

HS = 0.1 / 2 ** np.arange(5)
quick = settings(max_examples=40, derandomize=True, deadline=None)
units = st.integers(-13, 11).map(lambda power: 10.0**power)


def errors_with(orders, first=1e-2):
    return first / 2.0 ** np.cumsum([0, *orders])


def judged(orders, p, first=1e-2, **options):
    return check_order(0.1 / 2 ** np.arange(len(orders) + 1), errors_with(orders, first), p, **{"scale": 1} | options)


@quick
@given(st.integers(1, 6), st.floats(-1, 1), units, st.permutations(range(5)))
def test_the_verdict_depends_on_neither_units_nor_row_order(order, bend, unit, rows):
    errors = unit * 0.01 * (HS / HS[0]) ** order * (1 + bend * HS)
    assert check_order(HS[rows], errors[rows], order, scale=unit).verdict == "PASS"
    assert check_order(HS[rows], errors[rows], order + 1, scale=unit).verdict == "FAIL"


@pytest.mark.parametrize(
    ("orders", "p", "verdict", "words"),
    [
        ([4, 4, 4], 2, "PASS", "higher than the claimed 2"),
        ([0.7, 1.2, 1.76, 1.94], 2, "PASS", "rules out faults above"),
        ([4, 4, 1.5, 0.1, 0.0], 4, "FAIL", "stops falling"),
        ([4.3, 4.6, 4.1, 0.8, 1.8, 2.0], 4, "FAIL", "order 2.00"),
        ([2, 2, -20], 2, "FAIL", "blows up"),
        ([0.4, 1.0, 1.5], 2, "INCONCLUSIVE", "still rising"),
        ([2, 2, 0.9], 2, "INCONCLUSIVE", "only the last order"),
        ([2, 2.1, 6], 2, "INCONCLUSIVE", "steepens"),
        ([2], 2, "INCONCLUSIVE", "two levels"),
    ],
)
def test_shapes_of_ladders(orders, p, verdict, words):
    result = judged(orders, p)
    assert (result.verdict, bool(result)) == (verdict, verdict == "PASS")
    assert words in result.message


def test_round_off_that_grows_is_no_fault_but_a_level_error_of_the_same_size_is():
    assert judged([2, 2, 2, 2, -2, -1.8], 2, first=1e-6).verdict == "PASS"
    assert judged([2, 2, 2, 2, 0, 0], 2, first=1e-6).verdict == "FAIL"


def test_the_floor_follows_the_dtype_and_the_scale():
    errors = [2e-7, 1e-7, 3e-7, 2e-7, 2e-7]
    assert check_order(HS, errors, 2, scale=1, dtype="float32").verdict == "EXACT"
    assert check_order(HS, errors, 2, scale=1e9).verdict == "EXACT"
    assert check_order(HS, [2e-7] * 5, 2, scale=1).verdict == "FAIL"


def test_without_a_scale_only_what_hangs_on_the_floor_is_undecided():
    stalled = judged([2, 2, 0, 0], 2, scale=None)
    assert stalled.verdict == "INCONCLUSIVE"
    assert "scale=" in stalled.message
    assert judged([1, 1, 1], 2, first=1e-20, scale=None).verdict == "FAIL"
    assert check_order(HS, [0] * 5, 2).verdict == "EXACT"


@pytest.mark.parametrize("rows", [100, 1000])
def test_noise_between_close_steps_is_not_read_as_an_order(rows):
    hs = np.geomspace(0.1, 1e-3, rows)
    noise = 1 + 0.02 * np.random.default_rng(0).standard_normal(rows)
    assert [check_order(hs, hs**order * noise, 2, scale=1).verdict for order in (1, 2)] == ["FAIL", "PASS"]


def test_counts_given_as_steps_are_pointed_out():
    assert "pass 1 / n" in check_order([10, 20, 40, 80], [64, 16, 4, 1], 2).message


def test_coarse_runs_may_blow_up_but_fine_ones_may_not():
    assert check_order(HS, [np.nan, np.inf, 4e-3, 1e-3, 2.5e-4], 2, scale=1).studies[0].judged == (2, 3, 4)
    assert check_order(HS, [4e-3, 1e-3, 2.5e-4, 6e-5, np.nan], 2, scale=1).verdict == "FAIL"


@pytest.mark.parametrize(
    ("hs", "errors", "words"),
    [
        ([4, 2, 1], [1, -1, 1], "negative"),
        ([4, 2, 2], [3, 2, 1], "repeated"),
        ([4, 2, 1], [3, 2], "unequal lengths"),
        ([4, 2, 0], [3, 2, 1], "positive"),
        ([4, 2, 1], [3, None, 1], "real numbers"),
        ([], [], "at least three"),
    ],
)
def test_a_malformed_table_is_refused(hs, errors, words):
    with pytest.raises(ValueError, match=words):
        check_order(hs, errors, 2)


def trapezoid(n):
    values = np.exp(np.linspace(0, 1, n + 1))
    return (values[1:] + values[:-1]).mean() / 2


@pytest.mark.parametrize("exact", [math.e - 1, None])
def test_a_run_is_refined_with_or_without_an_exact_answer(exact):
    assert check_convergence(trapezoid, p=2, exact=exact).observed == pytest.approx(2, abs=0.01)
    assert check_convergence(trapezoid, p=3, exact=exact).verdict == "FAIL"


def test_a_fault_far_below_the_truncation_error_shows_in_the_limit():
    assert check_convergence(lambda n: (1 + 1 / n) ** n, p=1, exact=math.e).verdict == "PASS"
    result = check_convergence(lambda n: (1 + 1 / n) ** n - 2e-5, p=1, exact=math.e)
    assert result.verdict == "FAIL"
    assert "towards 2.00e-05" in result.message


def test_a_dip_where_errors_cancel_is_refined_past():
    assert check_convergence(lambda n: 1 + (1 - 60 / n) / n**2, p=2, exact=1).verdict == "PASS"


@pytest.mark.parametrize(("norm", "order"), [("max", 1), ("L2", 1.5), ("L1", 2)])
def test_norms_on_a_growing_grid(norm, order):
    def run(n):
        return np.append(np.ones(n - 1), 1 + 1 / n)

    assert check_convergence(run, p=1, exact=np.ones, norm=norm).observed == pytest.approx(order)


def test_nested_grids_are_compared_and_others_refused():
    assert check_convergence(lambda n: np.sin(np.linspace(0, 1, n + 1)) + 1 / n**2, p=2).verdict == "PASS"
    result = check_convergence(np.ones, p=2)
    assert result.verdict == "ERROR"
    assert "cannot be compared" in result.message


@pytest.mark.parametrize("exact", [1.0, None])
@pytest.mark.parametrize("t_end", [1.13, 1.37, 1.618, 1.9])
def test_an_event_between_steps_has_an_erratic_error(t_end, exact):
    def landing(n, interpolate):
        h = t_end / n
        t = h * math.floor(1 / h)
        above, below = t * (1 - t), (t + h) * (1 - t - h)
        return t + interpolate * h * above / (above - below)

    assert check_convergence(lambda n: landing(n, True), p=2, exact=exact).verdict == "PASS"
    assert check_convergence(lambda n: landing(n, False), p=2, exact=exact).verdict == "FAIL"


def test_given_levels_and_steps_are_used():
    result = check_convergence(lambda n: 1 + 1 / n**2, p=1, exact=1, levels=[27, 3, 9], h=lambda n: n**-2.0)
    assert result.studies[0].hs == pytest.approx([1 / 9, 1 / 81, 1 / 729])
    assert result.observed == pytest.approx(1)


@pytest.mark.parametrize(
    ("run", "exact", "verdict", "words"),
    [
        (lambda n: None, 1, "ERROR", "returned None"),
        (lambda n: np.ones((3, 1)), np.ones(3), "ERROR", "shape (3, 1)"),
        (lambda n: math.nan, 1, "FAIL", "NaN"),
        (lambda n: 1.0, None, "INCONCLUSIVE", "make run use n"),
    ],
)
def test_runs_that_test_nothing_do_not_pass(run, exact, verdict, words):
    result = check_convergence(run, p=2, exact=exact)
    assert result.verdict == verdict
    assert words in result.message


@pytest.mark.parametrize(
    ("hs", "values", "order", "limit", "gci"),
    [  # Table 1 of Celik et al. (2008): monotonic, and oscillating
        ([1, 1.5, 2], [6.063, 5.972, 5.863], 1.53, 6.1685, 0.022),
        ([1, 2, 4.286], [6.0042, 5.9624, 6.0909], 1.51, 6.0269, 0.005),
    ],
)
def test_richardson_matches_the_published_examples(hs, values, order, limit, gci):
    found = richardson(hs, values)
    assert (round(found.order, 2), round(found.extrapolated, 4), round(found.gci, 3)) == (order, limit, gci)


@quick
@given(st.floats(0.5, 5), st.floats(1.1, 4), st.floats(1.1, 4))
def test_richardson_recovers_a_power_law_at_any_ratios(order, r21, r32):
    hs = np.array([1, r21, r21 * r32])
    found = richardson(hs, 7 + 0.1 * hs**order)
    assert (found.order, found.extrapolated) == pytest.approx((order, 7))


def test_richardson_gives_no_limit_for_values_that_diverge():
    found = richardson([4, 2, 1], [1, 2, 4])
    assert found.order == pytest.approx(-1)
    assert math.isnan(found.extrapolated)
    assert found.gci == math.inf


def test_one_known_value():
    verdicts = [check_value(value, exact=2, rtol=1e-3).verdict for value in (2.0, lambda: 2.001, 2.01, math.nan, None)]
    assert verdicts == ["EXACT", "PASS", "FAIL", "FAIL", "ERROR"]
    assert "entry [1]" in check_value([1, 2.5], exact=[1, 2], atol=0.1).message
    with pytest.raises(ValueError, match="rtol="):
        check_value(1, exact=1)
    with pytest.raises(ValueError, match="atol="):
        check_value(0, exact=0, rtol=0.1)
