"""mcmc_checks: exact balance, statistical invariance and reach."""

import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pytest_physverify as physverify
from physverify_core import mcmc_checks, run


def one(family, step, **arguments):
    (result,) = run(check for check in mcmc_checks(step, slow=False, **arguments) if check.family == family).results
    return result


def ring(size=5, coupling=0.5):
    def log_prob(s):
        return coupling * (s[1:] @ s[:-1] + s[0] * s[-1])

    return {"log_prob": log_prob, "x0": np.ones(size, int), "states": (-1, 1)}


def flipper(T=2.0, site=lambda rng, n: rng.integers(n), accepts=lambda rng, p: rng.random() < p):
    def step(s, rng):
        i = site(rng, len(s))
        if accepts(rng, math.exp(-2 * s[i] * (s[i - 1] + s[(i + 1) % len(s)]) / T)):
            s[i] = -s[i]
        return s

    return step


def sweeper(T=2.0):
    def sweep(s, rng):
        for i, u in enumerate(rng.random(len(s))):
            s[i] = 1 if u < 1 / (1 + math.exp(-2 * (s[i - 1] + s[(i + 1) % len(s)]) / T)) else -1
        return s

    return sweep


WAYS = {
    "plain": {},
    "site from a uniform": {"site": lambda rng, n: int(n * rng.random())},
    "site from choice": {"site": lambda rng, n: rng.choice(n)},
    "logarithm of the other end": {"accepts": lambda rng, p: np.log1p(-rng.uniform()) < np.log(p)},
    "exponential": {"accepts": lambda rng, p: p >= 1 or rng.exponential() > -math.log(p)},
    "single precision": {"accepts": lambda rng, p: rng.random(dtype=np.float32) < np.float32(p)},
}


@pytest.mark.parametrize("way", WAYS)
def test_a_ten_thousandth_in_temperature_is_named_however_the_draws_are_used(way):
    result = one("balance", flipper(2.0002, **WAYS[way]), **ring())
    assert result.verdict == "FAIL"
    assert result.numbers["temperature"] == pytest.approx(1.0001, abs=2e-6)


@pytest.mark.parametrize("way", ["plain", *(pytest.param(way, marks=physverify.slow) for way in list(WAYS)[1:])])
def test_a_correct_update_is_exact(way):
    assert one("balance", flipper(**WAYS[way]), **ring(), reversible=True).verdict == "EXACT"


def matrix_step(matrix):
    edges = np.cumsum(matrix, axis=1)[:, :-1]
    return lambda x, rng: edges[x].searchsorted(rng.random())


@physverify.slow
@settings(max_examples=4, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(1, 9), min_size=9, max_size=9))
def test_any_matrix_keeps_its_own_stationary_distribution_and_no_other(weights):
    matrix = np.reshape(weights, (3, 3)) / np.reshape(weights, (3, 3)).sum(1, keepdims=True)
    logs = np.log(np.linalg.matrix_power(matrix, 500)[0])
    step, space = matrix_step(matrix), {"x0": 0, "states": range(3)}
    assert one("balance", step, log_prob=lambda x: logs[x], **space).verdict == "EXACT"
    assert one("balance", step, log_prob=lambda x: logs[x] + 0.01 * (x == 1), **space).verdict == "FAIL"


def test_a_circulation_breaks_only_the_claim_of_detailed_balance():
    step = matrix_step([[0.2, 0.7, 0.1], [0.1, 0.2, 0.7], [0.7, 0.1, 0.2]])
    result = one("balance", step, log_prob=lambda x: 0.0, x0=0, states=range(3), reversible=True)
    assert result.verdict == "FAIL"
    assert "reversible=True" in result.message
    assert re.search(r"probability (0.7, and the way back 0.1|0.1, and the way back 0.7):", result.message)


def test_a_fault_at_one_site_of_many_is_found_and_named():
    def step(s, rng):
        i = rng.integers(60)
        if rng.random() < math.exp(-s[i] * (s[i - 1] + s[min(i + 1, 59)])):
            s[i] = -s[i]
        return s

    result = one("balance", step, **ring(60))
    assert result.verdict == "FAIL"
    assert "x[59]" in result.message


@physverify.slow
def test_a_site_chosen_by_the_state_is_no_fault():
    """With its draws held, this update is far from balanced. As a whole it is exact."""

    def step(s, rng):
        if rng.integers(2):
            full = np.flatnonzero(s)
            if len(full) and rng.random() < len(full) / (5 - len(full)) / 0.7:
                s[rng.choice(full)] = 0
        else:
            empty = np.flatnonzero(s == 0)
            if len(empty) and rng.random() < 0.7 * len(empty) / (5 - len(empty)):
                s[rng.choice(empty)] = 1
        return s

    gas = {"log_prob": lambda s: s.sum() * math.log(0.7), "x0": np.zeros(4, int), "states": (0, 1)}
    assert one("balance", step, **gas, reversible=True).verdict == "EXACT"


@physverify.slow
def test_a_uniform_drawn_first_and_a_loop_that_draws_again():
    def step(s, rng):
        u, i = rng.random(), rng.integers(len(s))
        while (new := rng.integers(4)) == s[i]:
            pass
        others = [s[i - 1], s[i - 2]]
        if u < math.exp(1.001 * (others.count(new) - others.count(s[i]))):
            s[i] = new
        return s

    result = one("balance", step, log_prob=lambda s: np.sum(s == s[[1, 2, 0]]), x0=[0, 0, 0], states=range(4))
    assert result.numbers["temperature"] == pytest.approx(1 / 1.001, abs=1e-5)


def quartic(x):
    return -np.sum(np.square(x) ** 2) / 4


def langevin(T=1.0, hastings=1):
    def step(x, rng):
        y = x - 0.1 * x**3 + 0.45 * rng.standard_normal(x.shape)
        forth, back = (np.sum((b - a + 0.1 * a**3) ** 2) / (2 * 0.45**2) for a, b in ((x, y), (y, x)))
        return y if math.log(rng.random()) < (quartic(y) - quartic(x)) / T + hastings * (forth - back) else x

    return step


@pytest.mark.parametrize(
    ("step", "verdict", "words"),
    [
        (langevin(), "EXACT", "detailed balance"),
        (langevin(T=1.0001), "FAIL", "runs at 1.0001 times"),
        (langevin(hastings=0), "FAIL", "Hastings factor or Jacobian is missing"),
        (langevin(hastings=-1), "FAIL", "upside down"),
    ],
    ids=["correct", "warm", "missing", "inverted"],
)
def test_continuous_proposals(step, verdict, words):
    result = one("balance", step, log_prob=quartic, x0=np.zeros(2), reversible=True)
    assert result.verdict == verdict
    assert words in result.message


def mixture_of_proposals(x, rng):
    """Each component alone is in balance with a wrong density, and only their sum with the target."""
    y = rng.normal((-1, 1)[rng.integers(2)])
    return y if rng.random() < math.cosh(x) / math.cosh(y) else x


def truncated_proposal(x, rng):
    """Draws until it is positive, and corrects for that."""
    while (y := x + rng.normal()) <= 0:
        pass
    return y if rng.random() < math.exp(x - y) * math.erfc(-x / 2**0.5) / math.erfc(-y / 2**0.5) else x


@pytest.mark.parametrize(
    ("step", "arguments"),
    [
        (mixture_of_proposals, {"log_prob": lambda x: -x * x / 2, "reversible": True}),
        (truncated_proposal, {"log_prob": lambda x: -x, "bounds": (0, None), "reversible": True}),
        (lambda x, rng: x + rng.normal(0.3, 0.2), {"log_prob": lambda x: 0.0, "period": 6.0}),
    ],
    ids=["mixture", "truncated", "drift round a circle"],
)
def test_a_correct_kernel_whose_moves_do_not_balance_one_by_one_is_skipped(step, arguments):
    assert one("balance", step, x0=1.0, **arguments).verdict == "SKIP"


@physverify.slow
def test_unit_vectors_have_a_density_on_the_sphere():
    def step(s, rng):
        z, turn = rng.uniform(-1, 1), rng.uniform(0, 2 * np.pi)
        new = np.array([math.sqrt(1 - z * z) * math.cos(turn), math.sqrt(1 - z * z) * math.sin(turn), z])
        return new if rng.random() < math.exp(1.001 * (z - s[2])) else s

    result = one("balance", step, log_prob=lambda s: s[2], x0=[0.0, 0.0, 1.0])
    assert result.numbers["temperature"] == pytest.approx(1 / 1.001, abs=1e-5)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (sweeper(), "as sweeps and clusters do"),
        (flipper(accepts=lambda rng, p: np.random.random() < p), "np.random"),
        (flipper(accepts=lambda rng, p: rng.beta(1, 1) < p), "cannot script"),
    ],
    ids=["sweep", "global", "unscripted"],
)
def test_a_skip_says_why(step, words):
    result = one("balance", step, **ring(9))
    assert result.verdict == "SKIP"
    assert words in result.message


def test_the_temperature_error_that_a_pass_states_is_caught_and_named():
    result = one("invariance", sweeper(), **ring(9))
    assert result.verdict == "PASS"
    histogram = result.estimates[: int(result.numbers["frequencies"])]
    assert sum(e.value for e in histogram) == pytest.approx(1) == sum(e.exact for e in histogram)
    stated = 1 + 1.3 * result.numbers["detectable_temperature_error"]
    warm = one("invariance", sweeper(2.0 * stated), **ring(9))
    assert warm.verdict == "FAIL"
    assert float(warm.findings[0].text.split("runs at ")[1].split()[0]) == pytest.approx(stated, abs=0.05)


def test_an_ordered_sweep_is_not_reversible():
    result = one("invariance", sweeper(), **ring(9), reversible=True)
    assert result.verdict == "FAIL"
    assert "breaks detailed balance" in result.message


@physverify.slow
def test_a_sweep_there_and_back_is_reversible():
    def step(s, rng):
        return sweeper()(sweeper()(s, rng)[::-1], rng)[::-1]

    assert "Detailed balance could not be computed" in one("invariance", step, **ring(9), reversible=True).message


def test_our_own_starts_expose_a_fault():
    result = one("invariance", sweeper(4.0), **ring(20))
    assert result.verdict == "FAIL"
    assert "our own sampler" in result.message


@physverify.slow
def test_a_rare_branch_that_the_next_step_repairs_is_caught():
    def step(x, rng):
        return rng.standard_normal(3) + (6 if rng.random() < 0.005 else 0) * np.eye(3)[0]

    assert one("invariance", step, log_prob=lambda x: -x @ x / 2, x0=np.zeros(3)).verdict == "FAIL"


def test_a_draw_that_shares_the_steps_fault_is_not_trusted():
    def wide(*arguments):
        return 1.5 * arguments[-1].standard_normal()

    result = one("invariance", wide, log_prob=lambda x: -x * x / 2, x0=0.0, draw=wide)
    assert result.verdict == "FAIL"
    assert "draw does not follow log_prob" in result.message


@physverify.slow
def test_starts_that_our_sampler_cannot_move_prove_nothing():
    def step(x, rng):
        return np.full(20, rng.random() < 0.9)

    space = {"x0": np.zeros(20, int), "states": range(200)}
    result = one("invariance", step, log_prob=lambda x: 0.0 if x[0] < 2 and (x == x[0]).all() else -np.inf, **space)
    assert result.verdict == "INCONCLUSIVE"


def test_a_classroom_script_is_reproducible_and_leaves_the_global_generator_alone():
    step = flipper(9.0, lambda rng, n: np.random.randint(n), lambda rng, p: np.random.random() < p)
    before = np.random.get_state()[1].copy()
    assert one("reach", step, **ring()) == one("reach", step, **ring())
    assert (np.random.get_state()[1] == before).all()


def swap(s, rng):
    i, j = rng.integers(len(s), size=2)
    s[[i, j]] = s[[j, i]]
    return s


FLAT = {"log_prob": lambda s: 0.0, "x0": [0, 1, 1, 0], "states": range(3)}


@pytest.mark.parametrize(
    ("step", "arguments", "verdict", "words"),
    [
        (lambda s, rng: rng.integers(2, size=4), FLAT, "FAIL", "the value 2 is never proposed"),
        (flipper(site=lambda rng, n: rng.integers(n - 1)), ring(), "FAIL", "x[4] never changed"),
        (lambda s, rng: s, ring(), "INCONCLUSIVE", "never moves"),
        (swap, FLAT, "PASS", "conserves the number of entries with each value"),
    ],
    ids=["value", "entry", "frozen", "conserved"],
)
def test_reach(step, arguments, verdict, words):
    result = one("reach", step, **arguments)
    assert result.verdict == verdict
    assert words in result.message


def test_an_entry_that_the_target_holds_still_is_no_fault():
    def log_prob(s):
        return 9.0 * s[0] * s[1]

    def step(s, rng):
        trial = s * np.where(np.arange(4) == rng.integers(4), -1, 1)
        return trial if rng.random() < math.exp(log_prob(trial) - log_prob(s)) else s

    result = one("reach", step, log_prob=log_prob, x0=np.ones(4, int), states=(-1, 1))
    assert result.verdict == "PASS"
    assert "no step changed x[0], x[1]" in result.message


REAL = {"log_prob": lambda x: -np.sum(x) if np.all(x < 9) else -np.inf, "x0": [1.0, 2.0], "bounds": (0, None)}


@pytest.mark.parametrize(
    ("step", "arguments", "verdict", "words"),
    [
        (lambda x, rng: None, REAL, "ERROR", "returned None"),
        (lambda x, rng: (x, True), REAL, "ERROR", "the state alone"),
        (lambda x, rng: x[:1], REAL, "ERROR", "shape (1,)"),
        (lambda x, rng: 1 / 0, REAL, "ERROR", "ZeroDivisionError"),
        (lambda x, rng: x, REAL | {"log_prob": lambda x: -x}, "ERROR", "one real number"),
        (lambda x, rng: x, REAL | {"x0": [1.0, 10.0]}, "ERROR", "log_prob(x0) is -inf"),
        (flipper(), ring() | {"states": None}, "ERROR", "states="),
        (lambda x, rng: x * np.nan, REAL, "FAIL", "NaN"),
        (lambda x, rng: x - 1.5, REAL, "FAIL", "outside bounds="),
        (lambda x, rng: x + 1.5, REAL, "FAIL", "must be rejected"),
        (lambda x, rng: x / 2, ring(), "FAIL", "0.5 is not one of states="),
    ],
)
def test_a_broken_step_gets_the_same_verdict_from_every_check(step, arguments, verdict, words):
    for result in run(mcmc_checks(step, **arguments)).results:
        assert result.verdict == verdict
        assert words in result.message


@pytest.mark.parametrize(
    "option",
    [
        *({"x0": x0} for x0 in ("up", [], [math.nan], [[1], [1, 2]], 1j, np.zeros(300_000))),
        *({"states": states} for states in (3, [1], (0, 2), "ab", range(10**9))),
        *({"bounds": bounds} for bounds in (1, (1, 0), (2, 3), (0, [1, 2, 3]))),
        *({"period": period} for period in (0, -1, math.inf, {5: 1.0})),
        {"states": (0, 1), "bounds": (0, 1)},
        {"alpha": 0},
        {"reversible": "yes"},
        {"draw": 3},
    ],
    ids=lambda option: next(iter(option)),
)
def test_bad_arguments(option):
    with pytest.raises((ValueError, TypeError), match=next(iter(option))):
        mcmc_checks(swap, **{"log_prob": quartic, "x0": [1, 1]} | option)


@pytest.mark.parametrize("constant", [0, 1e6])
def test_a_constant_in_log_prob_hides_no_missing_jacobian(constant):
    def log_prob(x):
        return constant - (x - 50) ** 2 / 8

    def stretch(x, rng):
        y = x * math.exp(0.3 * rng.normal())
        return y if math.log(rng.random()) < log_prob(y) - log_prob(x) else x

    assert one("balance", stretch, log_prob=log_prob, x0=50.0, bounds=(0, None)).verdict == "FAIL"


def test_a_large_energy_in_single_precision_is_no_fault():
    def log_prob(x):
        return -1e4 - x**2 / 2

    def walk(x, rng):
        y = x + rng.normal()
        return y if math.log(rng.random()) < float(np.float32(log_prob(y)) - np.float32(log_prob(x))) else x

    assert one("balance", walk, log_prob=log_prob, x0=0.0).verdict == "PASS"


def test_states_are_matched_to_round_off():
    angles = np.linspace(0, 2 * np.pi, 6, endpoint=False)
    assert angles[5] != 2 * np.pi * 5 / 6

    def turn(x, rng):
        y = 2 * np.pi * rng.integers(6) / 6
        return y if rng.random() < math.exp(math.cos(y) - math.cos(x)) else x

    assert one("balance", turn, log_prob=math.cos, x0=2 * np.pi * 5 / 6, states=angles).verdict == "EXACT"


def test_a_negative_zero_is_no_second_state():
    def step(s, rng):
        """Two moves at one site, which together lack detailed balance. The second can turn 0.0 into -0.0."""
        i = rng.integers(len(s))
        if s[i] >= 0 and rng.random() < math.exp(0.3 * (1 - 2 * s[i])):
            s[i] = 1 - s[i]
        if rng.random() < math.exp(-0.6 * s[i]):
            s[i] *= -1
        return s

    assert one("balance", step, log_prob=lambda s: 0.3 * s.sum(), x0=np.ones(2), states=(-1, 0, 1)).verdict == "EXACT"
