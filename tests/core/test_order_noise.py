"""The order verdict on measurements with each kind of noise: a correct code beside its faulty twin."""

import math
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from physverify_core import check_convergence, check_order
from physverify_core.steppers import midpoint, rk4

quick = settings(max_examples=25, derandomize=True, deadline=None)
HS = 0.1 / 2 ** np.arange(6)
TANH = math.tanh(2.0)
# By the order of the derivative: the weights of a central difference of order 2.
CENTRAL = {1: (-0.5, 0, 0.5), 2: (1, -2, 1), 3: (-0.5, 1, 0, -1, 0.5), 4: (1, -4, 6, -4, 1)}


def untested(result):
    return " ".join(finding.text for finding in result.findings if finding.topic == "untested")


def falling(n, step=rk4, drag=1.0, real=float):
    """The speed of a body with quadratic drag, which is tanh(t)."""
    v, h = real(0), real(2 / n)
    for _ in range(n):
        v = step(lambda t, v: 1 - real(drag) * v * v, 0, v, h)
    return float(v)


@pytest.mark.parametrize("ratio", [2, 3])
@pytest.mark.parametrize("derivative", CENTRAL)
def test_round_off_that_grows_after_a_clean_stretch(derivative, ratio):
    weights, last = CENTRAL[derivative], 1e-16 ** (1 / (2 + derivative)) / 100
    hs = 0.4 / float(ratio) ** np.arange(round(math.log(0.4 / last, ratio)))
    offsets = np.arange(len(weights)) - len(weights) // 2
    quotients = np.array([sum(weights * np.exp(0.3 + offsets * h)) / h**derivative for h in hs])

    def verdict(p, factor=1.0):
        return check_order(hs, np.abs(factor * quotients - math.exp(0.3)), p, scale=math.exp(0.3)).verdict

    assert (verdict(2), verdict(3), verdict(2, factor=1.01)) == ("PASS", "FAIL", "FAIL")


@pytest.mark.parametrize("form", ["%.5g", "%f", "%.6e", "%.10f"])
@pytest.mark.parametrize(("step", "p"), [(midpoint, 2), (rk4, 4)])
def test_printed_digits(form, step, p):
    def verdict(claim, drag=1.0):
        return check_convergence(lambda n: float(form % falling(n, step, drag)), p=claim, exact=TANH).verdict

    assert (verdict(p), verdict(p, drag=1.002), verdict(p + 2)) == ("PASS", "FAIL", "FAIL")


def test_exact_decimals_are_not_taken_for_printed_ones():
    assert check_convergence(lambda n: 1 + 1 / n**2, p=2, exact=1, levels=[10, 100, 1000]).verdict == "PASS"


@pytest.mark.parametrize("form", ["%r", "%.9g", "%.6g"])
def test_single_precision_that_comes_back_as_double(form):
    def verdict(p, drag=1.0):
        return check_convergence(lambda n: float(form % falling(n, rk4, drag, np.float32)), p=p, exact=TANH).verdict

    assert (verdict(4), verdict(4, drag=1.002), verdict(8)) == ("PASS", "FAIL", "FAIL")


def test_an_order_that_noise_hides_does_not_pass():
    result = check_order(HS, [3e-3, 1e-3, 4e-3, 2e-3, 1e-3, 3e-3], 1, scale=1, stderr=2e-3)
    assert result.verdict == "INCONCLUSIVE"
    assert "no order was measured" in result.message
    assert "No order was measured" in untested(check_convergence(lambda n: 0.5, p=2, exact=0.5))


@quick
@given(st.integers(0, 10**6), st.sampled_from([1, 2]))
def test_a_table_with_standard_errors(seed, p):
    hs = 0.5 ** np.arange(10)
    stderr = hs[4] ** p / 20
    noisy = hs**p + stderr * np.random.default_rng(seed).standard_normal(len(hs))

    def verdict(claim, bias=0.0):
        return check_order(hs, np.abs(noisy + bias), claim, scale=10, stderr=stderr).verdict

    assert (verdict(p), verdict(p + 1), verdict(p, bias=30 * stderr)) == ("PASS", "FAIL", "FAIL")


def test_a_wrong_constant_fails_although_round_off_follows_it():
    errors = [5.03e-2, 1.754e-2, 1.395e-2, 1.355e-2, 1.35e-2, 1.332e-2, 1.342e-2, 0.2534, 115.0]
    result = check_order(0.4 / 3.0 ** np.arange(9), errors, 2, scale=1.35)
    assert (result.verdict, "stops falling at 1.34e-02" in result.message) == ("FAIL", True)


def test_what_a_pass_rules_out_allows_for_the_noise():
    errors = [45.4, 32.7, 20.5, 12.1, 6.3, 0.9, 0.4, 4.1, 5.9, 7.0]  # a bias of -8.8 lies under them
    result = check_order(0.5 ** np.arange(10), errors, 0.5, scale=400, stderr=1)
    assert not result or result.numbers["resolution"] > 8.8 / 400


@pytest.mark.parametrize("stderr", [[1, 2], -1.0, math.nan])
def test_malformed_standard_errors_are_refused(stderr):
    with pytest.raises(ValueError, match="stderr"):
        check_order(HS, HS, 1, stderr=stderr)


@pytest.mark.parametrize(("p", "rate", "verdict"), [(1, 1.0, "PASS"), (2, 1.0, "FAIL"), (1, 1.02, "FAIL")])
def test_sampling_noise_is_found_by_repeating_a_level(p, rate, verdict):
    rng = np.random.default_rng(5)
    result = check_convergence(lambda n: (1 + rate / n) ** n + 0.003 * rng.standard_normal(), p=p, exact=math.e)
    assert result.verdict == verdict
    assert "random" in result.message


@quick
@given(st.integers(0, 10**6))
def test_scatter_raises_no_alarm_and_passes_no_higher_order(seed):
    errors = HS**2 * np.exp(0.08 * np.random.default_rng(seed).standard_normal(len(HS)))
    assert check_order(HS, errors, 2, scale=1).verdict != "FAIL"
    assert not check_order(HS, errors, 3, scale=1)


@pytest.mark.parametrize("x", [0.2137, 0.2532, 0.618, 0.8871])
def test_an_erratic_error_does_not_pass_for_one_order_more(x):
    def parabola(n):
        nodes = (int(x * n) + np.arange(3)) / n
        return np.polyval(np.polyfit(nodes - x, np.exp(3 * nodes), 2), 0.0)

    assert [check_convergence(parabola, p=p, exact=math.exp(3 * x)).verdict for p in (3, 4)] == ["PASS", "FAIL"]


def test_a_run_and_its_table_get_one_verdict():
    def verdicts(run):
        ns = [8 * 2**k for k in range(7)]
        table = check_order([1 / n for n in ns], [abs(run(n) - TANH) for n in ns], 4, scale=TANH)
        return {table.verdict, check_convergence(run, p=4, exact=TANH, levels=ns).verdict}

    assert verdicts(lambda n: falling(n) + 1e-8) == {"FAIL"}
    assert verdicts(lambda n: falling(n) + 2e-9 * math.sin(n)) == {"PASS"}


def test_a_plateau_that_vanishes_once_it_is_resolved_is_no_stall():
    assert check_order(HS, [0.06, 0.06, 0.06, 0, 4e-16, 0], 1, scale=1)


@pytest.mark.parametrize(
    ("small", "exact", "verdict"),
    [
        (lambda n: 2 + 1 / n**2, 2.0, "PASS"),
        (lambda n: 2 + 1 / n, 2.0, "FAIL"),
        (lambda n: 2.5, 2.0, "FAIL"),
        (lambda n: 0.0, 2.0, "FAIL"),
        (lambda n: 0.0, 1e20 * math.sin(math.pi), "PASS"),
        (lambda n: 1e4 * math.sin(n), 0.0, "PASS"),
    ],
    ids=["right", "first order", "wrong", "left out", "a computed zero", "round-off"],
)
def test_a_small_entry_is_judged_on_its_own(small, exact, verdict):
    result = check_convergence(lambda n: [1e20 * (1 + 0.3 / n**2), small(n)], p=2, exact=[1e20, exact])
    assert result.verdict == verdict
    assert result or "entry [1]" in result.message


def test_a_small_field_is_judged_on_its_own_but_the_tail_of_one_is_not():
    def fields(n, order=math.inf):
        x = np.linspace(1, 2, n + 1)
        return np.array([1e15 * x * (1 + 0.3 * n ** -min(order * 2, 2.0) * (order < math.inf)), x + n**-order / 3])

    assert check_convergence(lambda n: fields(n, 2), p=2, exact=fields)
    assert "entry [1, :]" in check_convergence(lambda n: fields(n, 1), p=2, exact=fields).message
    pulse = np.exp(-(np.linspace(-9, 9, 101) ** 2))
    assert check_convergence(lambda n: pulse * (pulse > 1e-20) * (1 + n**-2.0 / 3), p=2, exact=pulse)


def test_zero_stands_for_a_residual_of_any_shape():
    assert check_convergence(lambda n: np.arange(5) / 3 / n**2, p=2, exact=0)
    assert check_convergence(lambda n: np.ones(3), p=2, exact=1).verdict == "ERROR"


@pytest.mark.parametrize(("refused", "verdict"), [({8}, "PASS"), ({8, 16}, "ERROR"), ({32}, "ERROR")])
def test_only_the_coarsest_level_may_be_refused(refused, verdict):
    def run(n):
        if n in refused:
            raise ValueError("too few cells")
        return falling(n)

    result = check_convergence(run, p=4, exact=TANH)
    assert result.verdict == verdict
    assert "too few cells" in (untested(result) if result else result.message)


@pytest.mark.parametrize("pole", [1.01, 1.2, 2.0])
def test_a_spectral_claim(pole):
    def mean(n):
        return np.mean(1 / (pole + np.sin(2 * np.pi * np.arange(n) / n)))

    def verdict(run):
        return check_convergence(run, p="spectral", exact=(pole**2 - 1) ** -0.5).verdict

    assert verdict(mean) == "PASS"
    assert verdict(lambda n: mean(n) * (1 + 1e-9)) == "FAIL"
    assert verdict(lambda n: mean(n) + (4 / n) ** 4) == "FAIL"


def test_a_misspelt_claim_is_refused():
    with pytest.raises(ValueError, match='"spectral"'):
        check_order(HS, HS, "exponential")


@pytest.mark.parametrize("max_n", [16, 50])
def test_no_level_above_max_n_is_asked_for(max_n):
    asked = []
    assert check_convergence(lambda n: asked.append(n) or falling(n), p=4, exact=TANH, max_n=max_n)
    assert max_n / 2 < max(asked) <= max_n
    with pytest.raises(ValueError, match="max_n"):
        check_convergence(falling, p=4, levels=[8, 16, 32, 64], max_n=max_n)


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
@pytest.mark.parametrize("p", [4, 5])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_executor_changes_no_verdict(pool, p):
    with pool(2) as executor:
        assert check_convergence(falling, p=p, exact=TANH, executor=executor) == check_convergence(
            falling, p=p, exact=TANH
        )


def test_a_level_that_cannot_end_in_time_is_not_started(monkeypatch):
    spent, real = [0.0], time.monotonic

    def costly(n):
        spent[0] += (n / 8) ** 3
        return TANH + (1 + 0.1 / n) / n**2 / 7

    monkeypatch.setattr(time, "monotonic", lambda: real() + spent[0])
    result = check_convergence(costly, p=2, exact=TANH, budget_s=300)
    assert result.verdict == "PASS"
    assert "n = 64 would not have ended" in untested(result)
    assert spent[0] < 300


def test_one_level_of_round_off_does_not_excuse_a_steadily_low_order():
    hs = 0.1 / 2 ** np.arange(10)
    assert check_order(hs, hs * [*np.ones(9), 0.7], 2, scale=1).verdict == "FAIL"


def test_a_hang_on_an_executor_is_an_error():
    def forever(n):
        while True:
            time.sleep(0.01)

    with ThreadPoolExecutor(4) as executor:
        result = check_convergence(forever, p=1, executor=executor, budget_s=0.3)
    assert result.verdict == "ERROR"
    assert "hung" in result.message


def test_an_order_that_rises_into_place_is_no_round_off_of_single_precision():
    assert check_order(HS[:4], [1.552e-3, 1.076e-3, 3.559e-4, 9.694e-5], 2, scale=0.77, dtype="float32")


def test_an_error_of_zero_among_scattered_ones_raises_no_warning():
    assert not check_order(HS, [1e-2, 0.0, 3e-3, 1e-4, 2e-3, 1e-3], 2)
