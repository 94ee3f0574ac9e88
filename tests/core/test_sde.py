"""Stochastic differential equations: each kind of scheme passes, and its faulty twin fails with its cause."""

import math
import re
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import ndtr

import pytest_physverify as physverify
from physverify_core import run, sde_checks


def model(drift, diffusion, y0, t_end=1.0, **more):
    return {"drift": drift, "diffusion": diffusion, "y0": y0, "t_end": t_end, **more}


CUBIC = model(lambda t, y: y - y**3, lambda t, y: 0.7 * y, [1.5])
WELL = model(lambda t, y: y - y**3, lambda t, y: [0.7], [0.0])
FORCED = model(lambda t, y: np.cos(3 * t) - y**3, lambda t, y: [0.5], [0.2])
PAIR = model(lambda t, y: np.array([y[1], -y[0]]), lambda t, y: np.array([[0.4, 0.3 * y[1]], [0, 0.5]]), [1.0, 0.5])
APART = model(lambda t, y: np.array([np.sin(t) - y[0], y[0] - y[1]]), lambda t, y: np.array([0.4, 0.7]), [1.0, 0.5])


def results(integrate, equation, **claim):
    return {result.family: result for result in run(sde_checks(integrate, **equation | claim, slow=False)).results}


def passes(integrate, equation, **claim):
    found = results(integrate, equation, **claim)
    assert all(found.values()), found
    return found


def fails(family, pattern, integrate, equation, **claim):
    """One fault gives one FAIL."""
    found = results(integrate, equation, **claim)
    assert [name for name, result in found.items() if result.verdict == "FAIL"] == [family], found
    assert re.search(pattern, found[family].message), found


def euler(equation, increments=lambda noise, n, dt: noise.dW, dtype=float, **changed):
    drift, diffusion = (changed.get(key, equation[key]) for key in ("drift", "diffusion"))

    def integrate(y, t_end, n_steps, noise):
        dt = t_end / n_steps
        for k, dW in enumerate(increments(noise, n_steps, dt)):
            b = np.asarray(diffusion(k * dt, y))
            y = (y + drift(k * dt, y) * dt + (b @ dW if b.ndim == 2 else b * dW)).astype(dtype)
        return y

    return integrate


def rounded(transform):
    return lambda noise, n, dt: transform(noise.standard_normal(n)) * math.sqrt(dt)


def milstein(y, t_end, n_steps, noise, half=0.5, mean=1):
    dt = t_end / n_steps
    for dW in noise.dW:
        y = y + (y - y**3) * dt + 0.7 * y * dW + half * 0.49 * y * (dW**2 - mean * dt)
    return y


def heun(y, t_end, n_steps, noise, later=1):
    dt, drift = t_end / n_steps, FORCED["drift"]
    for k, dW in enumerate(noise.dW):
        change = drift(k * dt, y) * dt + 0.5 * dW
        y = y + (change + drift((k + later) * dt, y + change) * dt + 0.5 * dW) / 2
    return y


def taylor(y, t_end, n_steps, noise, mixed=lambda dW, dZ, dt: dZ):
    dt = t_end / n_steps
    for dW, dZ in zip(noise.dW, noise.dZ, strict=True):
        a, slope = y - y**3, 1 - 3 * y**2
        y = y + a * dt + 0.7 * dW + 0.7 * slope * mixed(dW, dZ, dt) + (a * slope - 1.47 * y) * dt**2 / 2
    return y


def adams_bashforth(y, t_end, n_steps, noise, sign=1):
    old = y - y**3
    for dW in noise.dW:
        y, old = y + (1.5 * (y - y**3) - 0.5 * old) * t_end / n_steps + sign * 0.7 * dW, y - y**3
    return y


def smoothed(noise, n, dt):
    draws = noise.standard_normal(n + 1)
    return (draws[1:] + draws[:-1]) / 2 * math.sqrt(dt)


# The orders


def test_euler_has_its_two_orders():
    found = passes(euler(CUBIC), CUBIC, strong=0.5, weak=1)
    assert list(found) == ["run", "equation", "weak", "strong"]
    assert (found["weak"].observed, found["strong"].observed) == pytest.approx((1, 0.5), abs=0.02)


@physverify.slow
def test_euler_has_no_milstein_term():
    fails("strong", "no Milstein term", euler(CUBIC), CUBIC, strong=1)


@physverify.slow
def test_a_weak_noise_does_not_hide_the_strong_order():
    faint = CUBIC | {"diffusion": lambda t, y: 0.01 * y}
    fails("strong", "order 0.50", euler(faint), faint, strong=1)


def test_a_milstein_term_is_measured():
    passes(milstein, CUBIC, strong=1)
    fails("strong", "Milstein term is 0.98 times", partial(milstein, half=0.49), CUBIC, strong=1)


@pytest.mark.parametrize(
    ("integral", "words"),
    [(lambda i: i[0, 1], None), (lambda i: i[1, 0], "wrong sign"), (lambda i: (i[0, 1] + i[1, 0]) / 2, "not commute")],
)
def test_levy_areas(integral, words):
    area = model(lambda t, y: -y, lambda t, y: np.array([[1, 0], [0, y[0]]]), [0.5, 0.0])

    def integrate(y, t_end, n_steps, noise):
        for dW, integrals in zip(noise.dW, noise.iterated, strict=True):
            y = y * (1 - t_end / n_steps) + [dW[0], y[0] * dW[1] + integral(integrals)]
        return y

    fails("strong", words, integrate, area, strong=1) if words else passes(integrate, area, strong=1)


def test_strong_order_three_halves_needs_the_right_mixed_integral():
    assert passes(taylor, WELL, strong=1.5)["strong"].observed == pytest.approx(1.5, abs=0.05)
    fails("strong", "swaps the mixed", partial(taylor, mixed=lambda dW, dZ, dt: dW * dt - dZ), WELL, strong=1.5)
    fails("strong", "never reads noise.dZ", euler(WELL), WELL, strong=1.5)


def test_weak_order_2_is_measured_at_later_times_too():
    assert passes(heun, FORCED, weak=2)["weak"].observed == pytest.approx(2, abs=0.1)
    fails("weak", r"at t = 0\.\d(.|\n)*times at which", partial(heun, later=0), FORCED, weak=2)


@pytest.mark.parametrize(("d", "verdicts"), [(8, {"FAIL"}), (80, {"FAIL", "INCONCLUSIVE"})])
@physverify.slow
def test_weak_order_2_with_many_noises(d, verdicts):
    many = model(lambda t, y: y[::-1] - y**3, lambda t, y: np.full(d, 0.5), np.linspace(0, 1, d))

    def integrate(y, t_end, n_steps, noise):
        for dW in noise.dW:
            change = many["drift"](0, y) * t_end / n_steps + dW / 2
            y = y + (change + many["drift"](0, y + change) * t_end / n_steps + dW / 2) / 2
        return y

    assert passes(integrate, many, weak=2)["weak"].observed == pytest.approx(2, abs=0.1)
    assert results(euler(many), many, weak=2)["weak"].verdict in verdicts


@physverify.slow
def test_a_mirrored_path_has_the_right_law_and_no_strong_order():
    mirrored = euler(WELL, lambda noise, n, dt: -noise.dW)
    fails("strong", r"moves y\[0\] by -0.7 dW", mirrored, WELL, weak=1, strong=1)


@physverify.slow
def test_a_claim_beyond_measurement_is_inconclusive_unless_it_fails_lower_down():
    found = results(taylor, WELL, weak=3, strong=2)
    assert [(found[sense].verdict, found[sense].claimed) for sense in ("weak", "strong")] == [
        ("INCONCLUSIVE", 3),
        ("INCONCLUSIVE", 2),
    ]
    assert "more than can be measured" in found["weak"].message
    fails("weak", "order 1.0", euler(WELL), WELL, weak=3)


# The equation


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"drift": lambda t, y: np.array([y[1], -1.001 * y[0]])}, r"in y\[1\], the code's drift is 1.001 times"),
        ({"diffusion": lambda t, y: PAIR["diffusion"](t, y).T}, "transpose"),
        ({"diffusion": lambda t, y: PAIR["diffusion"](t, y) / math.sqrt(2)}, "lacked its 2"),
        ({"diffusion": lambda t, y: PAIR["diffusion"](t, y) * [[1], [1.1]]}, r"noise in y\[1\] is 1.1 times"),
        ({"diffusion": lambda t, y: np.linalg.norm(PAIR["diffusion"](t, y), axis=1)}, "are independent"),
        ({"increments": lambda noise, n, dt: noise.normal(0, dt, (n, 2))}, "scales with dt instead"),
        ({"increments": lambda noise, n, dt: noise.standard_normal((n, 2))}, "does not shrink"),
        ({"increments": lambda noise, n, dt: 0 * noise.dW}, "does not respond"),
    ],
)
def test_a_wrong_coefficient_is_named(changed, words):
    fails("equation", words, euler(PAIR, **changed), PAIR, weak=1)


def test_a_second_draw_in_a_step_is_pointed_out_beside_the_lost_variance():
    twice = euler(PAIR, lambda noise, n, dt: noise.normal(0, math.sqrt(dt), (n, 2, 2)).mean(axis=1))
    fails("equation", r"(?s)variance 0.5 times.*4 draws where the equation has 2", twice, PAIR, weak=1)


def test_one_noise_for_two_components():
    shared = euler(APART, lambda noise, n, dt: noise.dW[:, 0])
    fails("equation", r"one noise is shared by y\[0\] and y\[1\]", shared, APART, weak=1)


def test_the_other_calculus_is_named():
    stratonovich = partial(milstein, mean=0)
    passes(stratonovich, CUBIC, calculus="stratonovich", strong=1)
    fails("equation", "reads the equation as Stratonovich", stratonovich, CUBIC, strong=1)
    fails("equation", "reads the equation as Ito", milstein, CUBIC, calculus="stratonovich", strong=1)


def test_faults_in_time():
    stuck = euler(FORCED, drift=lambda t, y: FORCED["drift"](0, y))
    fails("equation", "time does not advance", stuck, FORCED, weak=1)
    detuned = euler(FORCED, drift=lambda t, y: FORCED["drift"](1.002 * t, y))
    fails("equation", "at t = 0 the code is right", detuned, FORCED, weak=1)


@physverify.slow
def test_what_a_long_forced_run_leaves_untested_is_said():
    (finding,) = passes(euler(FORCED), FORCED, t_end=500.0, weak=1)["weak"].findings
    assert (finding.topic, finding.text[:16]) == ("untested", "steps after t = ")


@physverify.slow
@pytest.mark.parametrize(("length", "time"), [(1e-9, 1e-12), (1e11, 3e7)])
def test_units_do_not_matter(length, time):
    scaled = model(
        lambda t, y: (y - y**3 / length**2) / time, lambda t, y: [length / math.sqrt(time)], [length], 3 * time
    )
    passes(euler(scaled), scaled, strong=1, weak=1)
    fails("equation", "1.001 times", euler(scaled, drift=lambda t, y: 1.001 * scaled["drift"](t, y)), scaled, weak=1)


@physverify.slow
@pytest.mark.parametrize(
    "equation",
    [
        model(lambda t, y: -np.sign(y), lambda t, y: [1.0], [0.0]),
        model(lambda t, y: 0.1 - np.maximum(y, 0), lambda t, y: 0.8 * np.sqrt(np.maximum(y, 0)), [0.0]),
        model(lambda t, y: -y, lambda t, y: [math.sqrt(t)], [1.0]),
    ],
    ids=["a jump in the drift", "the edge of the domain", "a root of time"],
)
def test_a_singular_start_raises_no_alarm(equation):
    passes(euler(equation), equation, strong=0.5, weak=1)


# The whole run


@pytest.mark.parametrize(
    ("increments", "words"),
    [
        (lambda noise, n, dt: noise.dW[:-1], "asked for 1 step, the code takes 0"),
        (lambda noise, n, dt: [noise.normal(0, dt**0.5) for _ in range(int(n * dt / dt))], "some runs miss t_end"),
        (lambda noise, n, dt: [noise.normal(0, dt**0.5)] * n, "drawn once"),
        (lambda noise, n, dt: noise.dW[np.arange(n) % 100], "reused"),
        (lambda noise, n, dt: noise.dW[np.arange(n) // 2 * 2], "used more than once"),
    ],
)
def test_faults_of_the_whole_run(increments, words):
    fails("run", words, euler(WELL, increments), WELL, weak=1)


def test_a_wrong_time_step_or_start():
    fails("run", "one step short", lambda y, t, n, noise: euler(CUBIC)(y, t * n / (n + 1), n, noise), CUBIC, weak=1)
    fails("run", "does not depend on y0", lambda y, *run: euler(CUBIC)(np.array([1.5]), *run), CUBIC, weak=1)


# Kinds of code


@pytest.mark.parametrize(
    "draws",
    [
        lambda noise, n: [noise.standard_normal(2) for _ in range(n)],
        lambda noise, n: np.random.default_rng(noise).normal(size=(2, n)).T,
        lambda noise, n: np.transpose([noise.normal(size=n + 1), noise.normal(size=n + 1)])[:n],
        lambda noise, n: np.concatenate([noise.standard_normal((512, 2)) for _ in range(n // 512 + 1)])[:n],
    ],
    ids=["in each step", "time last", "by component, one to spare", "from a buffer"],
)
@physverify.slow
def test_own_draws_are_taken_for_the_increments(draws):
    passes(euler(APART, lambda noise, n, dt: np.array(draws(noise, n)) * math.sqrt(dt)), APART, strong=1)


@physverify.slow
def test_other_draws_than_increments_have_a_weak_order_only():
    summed = euler(WELL, lambda noise, n, dt: noise.normal(0, math.sqrt(dt / 3), (n, 3)).sum(1))
    found = results(summed, WELL, weak=1, strong=1)
    assert found["weak"]
    assert found["strong"].verdict == "INCONCLUSIVE"
    assert "draws 3 numbers in a step for 1 noise" in found["strong"].message


@physverify.slow
def test_single_precision():
    passes(euler(CUBIC, dtype=np.float32), CUBIC, strong=0.5, weak=1)
    fails("strong", "no Milstein term", euler(CUBIC, dtype=np.float32), CUBIC, strong=1)


@physverify.slow
def test_a_tamed_scheme_is_judged_at_short_steps():
    def tamed(y, t_end, n_steps, noise):
        dt = t_end / n_steps
        for dW in noise.dW:
            y = y + ((y - y**3) * dt + 0.7 * y * dW) / (1 + math.sqrt(dt) * abs(y - y**3))
        return y

    passes(tamed, CUBIC, y0=[30.0], strong=0.5)
    fails("weak", "order 0.5", tamed, CUBIC, weak=1)


@physverify.slow
def test_a_truncated_scheme_is_judged_once_it_lets_go():
    def truncated(y, t_end, n_steps, noise):
        dt = t_end / n_steps
        for dW in noise.dW:
            inside = np.clip(y, None, dt ** (-1 / 12) / 2)
            y = y + (inside - inside**3) * dt + 0.7 * inside * dW
        return y

    passes(truncated, CUBIC, y0=[2.0], t_end=2.0, weak=1)


@physverify.slow
def test_a_loose_iteration_is_no_fault():
    def trapezoidal(y, t_end, n_steps, noise):
        dt = t_end / n_steps
        for dW in noise.dW:
            known, old = y + (y - y**3) * dt / 2 + 0.7 * dW, np.inf
            while abs(y - old) > 1e-6:
                y, old = known + (y - y**3) * dt / 2, y
        return y

    passes(trapezoidal, WELL, weak=2)


def test_a_code_with_memory_passes_on_single_steps():
    assert "sampled" not in passes(euler(WELL, smoothed), WELL, weak=1)["weak"].message
    fails("strong", "does not follow its path", partial(adams_bashforth, sign=-1), WELL, strong=1)


@physverify.slow
def test_a_code_with_memory_fails_only_on_sampled_runs():
    fails("strong", "sampled 192 times, at alpha = 0.001", euler(WELL, smoothed), WELL, strong=1)


@physverify.slow
@pytest.mark.parametrize("seed", range(5))
def test_a_multistep_code_does_not_pass_half_an_order_too_high(seed):
    found = results(adams_bashforth, WELL, strong=1.5, seed=seed)
    assert found["strong"].verdict in ("FAIL", "INCONCLUSIVE")


def three_points(z):
    """In an order that no quadrature rule expects."""
    return math.sqrt(3) * np.select([ndtr(z) < 1 / 6, ndtr(z) < 1 / 3], [-1, 1])


@physverify.slow
def test_three_point_increments_are_summed_exactly():
    def simplified_heun(y, t_end, n_steps, noise):
        draws = SimpleNamespace(dW=rounded(three_points)(noise, n_steps, t_end / n_steps))
        return heun(y, t_end, n_steps, draws)

    weak = passes(simplified_heun, FORCED, weak=2)["weak"]
    assert (weak.observed, weak.findings) == (pytest.approx(2, abs=0.15), ())
    fails("equation", "1.002 times", euler(WELL, rounded(lambda z: 1.002 * three_points(z))), WELL, weak=1)


@physverify.slow
def test_a_coin_among_gaussian_draws_leaves_the_rest_to_quadrature():
    def integrate(y, t_end, n_steps, noise):
        for dW in noise.dW:
            y = y + (y - y**3 + np.sign(noise.normal())) * t_end / n_steps + 0.7 * dW
        return y

    assert passes(integrate, WELL, weak=1)["equation"].numbers["resolution"] < 1e-4


@pytest.mark.parametrize("seed", range(5))
@physverify.slow
def test_a_code_may_wrap_its_state(seed):
    ring = model(lambda t, y: np.sin(2 * np.pi * y), lambda t, y: np.full(8, 0.5), np.arange(8) / 8)
    passes(lambda *arguments: euler(ring)(*arguments) % 1, ring, weak=1, seed=seed)


@physverify.slow
def test_increments_that_fool_quadrature_are_sampled():
    # At 0 and at +-sqrt(3), which is all that the rule sees, these are the draws themselves.
    three_point = rounded(lambda z: math.sqrt(3) * np.sign(z) * (abs(z) > 0.9))
    fails("equation", "variance", euler(WELL, three_point), WELL, weak=1)


@physverify.slow
@pytest.mark.parametrize("transform", [np.sign, lambda z: math.sqrt(12) * (ndtr(z) - 0.5)], ids=["coin", "uniform"])
@pytest.mark.parametrize("seed", range(5))
def test_simple_increments_have_weak_order_1(transform, seed):
    found = passes(euler(CUBIC, rounded(transform)), CUBIC, weak=1, seed=seed)
    assert "by sampling" in found["weak"].message


@physverify.slow
@pytest.mark.parametrize("seed", range(5))
def test_errors_that_cancel_between_steps_are_acquitted_by_sampling(seed):
    found = passes(euler(WELL, smoothed), WELL, strong=0.5, seed=seed)
    assert "runs were sampled" in found["strong"].message


def test_the_noise_has_the_integrals_of_one_path():
    """Ito's formula ties the iterated integrals to the increments."""
    seen = []

    def integrate(y, t_end, n_steps, noise):
        squares = noise.dW[:, :, None] * noise.dW[:, None, :] - t_end / n_steps * np.eye(2)
        seen.append(abs(noise.iterated + noise.iterated.transpose(0, 2, 1) - squares).max() * n_steps / t_end)
        assert noise.dZ.shape == noise.dW.shape == (n_steps, 2)
        return y + noise.dW.sum(0)

    passes(integrate, model(lambda t, y: 0 * y, lambda t, y: np.ones(2), [0.0, 0.0]), weak=1)
    assert max(seen) < 1e-13


@physverify.slow
def test_the_verdicts_follow_from_the_seed():
    first, again, other = (results(milstein, CUBIC, strong=1, seed=seed)["strong"] for seed in (1, 1, 2))
    assert first == again != other


# Misuse


@pytest.mark.parametrize(
    ("integrate", "changed", "words"),
    [
        (lambda y, t, n, noise: y + np.random.default_rng(0).normal(), {}, "never used `noise`"),
        (lambda y, t, n, noise: y + noise.dW.sum() + np.random.normal(), {}, "draws from elsewhere"),
        (lambda y, t, n, noise: y + noise.choice([-1, 1]), {}, "only standard_normal and normal"),
        (lambda y, t, n, noise: y + noise.dW.cumsum(0), {}, "final state of one path"),
        (lambda y, t, n, noise: noise.dW[n], {}, "raised IndexError"),
        (milstein, {"diffusion": lambda t, y: np.ones((2, 3))}, r"needs \(1, m\)"),
        (milstein, {"drift": lambda t, y: np.log(-y)}, "inside the domain"),
    ],
)
def test_a_broken_code_or_equation_is_an_error(integrate, changed, words):
    for result in results(integrate, CUBIC | changed, weak=1).values():
        assert result.verdict == "ERROR"
        assert re.search(words, result.message)


def test_nan_fails():
    fails("run", "NaN", lambda y, t, n, noise: np.nan * noise.dW[0], CUBIC, weak=1)


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"weak": None}, "no order is claimed"),
        ({"weak": 0}, "weak must be positive"),
        ({"calculus": "klimontovich"}, "'ito' or 'stratonovich'"),
        ({"y0": [1j]}, "must be real"),
        ({"y0": np.ones(1000)}, "limit is 256"),
        ({"t_end": -1}, "t_end must be positive"),
        ({"alpha": 1}, "alpha must lie"),
    ],
)
def test_bad_arguments_are_refused_at_once(changed, words):
    with pytest.raises(ValueError, match=words):
        sde_checks(milstein, **CUBIC | {"weak": 1} | changed)


def test_an_absorbing_start_tests_nothing():
    extinct = model(lambda t, y: y, lambda t, y: y, [0.0])
    found = results(euler(extinct, drift=lambda t, y: 2 * y), extinct, weak=2, strong=1.5)
    assert [found[family].verdict for family in ("equation", "weak", "strong")] == ["INCONCLUSIVE"] * 3


def test_a_component_that_never_moves_is_named():
    no_prey = model(lambda t, y: y * [-1, 1 - y[0]], lambda t, y: np.array([1, 0.3 * y[1]]), [1.0, 0.0])
    (gap,) = passes(euler(no_prey), no_prey, weak=1)["equation"].findings
    assert (gap.topic, "never moves y[1] from" in gap.text) == ("untested", True)


def test_a_force_that_switches_on_at_once_is_no_lost_step():
    square = model(lambda t, y: 20 * np.sign(np.sin(7 * t)) - y, lambda t, y: [1.0], [0.0], t_end=3.0)
    assert results(euler(square), square, weak=1)["run"]


def test_a_noise_that_lost_its_sign_is_not_called_shared():
    reaction = model(lambda t, y: y[0] * np.array([-2, 2]), lambda t, y: y[0] ** 0.5 * np.array([[-1], [1]]), [90, 9.0])
    unsigned = euler(reaction, diffusion=lambda t, y: abs(reaction["diffusion"](t, y)))
    fails("equation", "has the wrong sign", unsigned, reaction, weak=1)


def test_round_off_in_a_drift_of_zero_is_no_missing_dt():
    def ito(y, t_end, n_steps, noise):
        for dW in noise.dW[:, 0]:
            y = y + y * dW
        return y

    driftless = model(lambda t, y: 0 * y, lambda t, y: y, 1.6, calculus="stratonovich")
    fails("equation", "reads the equation as Ito's", ito, driftless, weak=1)
