import math
import subprocess
import sys
import time

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from physverify_core import ode_checks, run
from physverify_core.steppers import euler, integrator, midpoint, rk4


def damped(c=0.3):
    return lambda t, y: np.array([y[1], -4 * y[0] - c * y[1]])


def checked(integrate, **claim):
    """The results by family and name."""
    claim = {"p": 4, "rhs": damped(), "y0": [1.0, 0.0], "t_end": 2.0, "slow": False} | claim
    return {f"{r.family} {r.name}".strip(): r for r in run(ode_checks(integrate, **claim)).results}


def not_ok(results):
    return {name: str(result) for name, result in results.items() if not result.ok and result.verdict != "SKIP"}


def without_hook(integrate):
    return lambda y0, t_end, n_steps: integrate(lambda t: 0.0, y0, t_end, n_steps)


def lorenz(t, y):
    return np.array([10 * (y[1] - y[0]), y[0] * (28 - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]])


HAMILTONIAN = np.array([[0.5, 1.0], [1.0, -0.5]])
PROBLEMS = {
    "scalar": (lambda t, y: -y * y, 1.0),
    "integers": (damped(), [1, 0]),
    "complex from a real start": (lambda t, y: -1j * HAMILTONIAN @ y, [1.0, 0.0]),
    "matrix": (lambda t, y: HAMILTONIAN @ y - y @ y.T @ y, np.arange(6.0).reshape(2, 3) / 6),
    "mixed units": (lambda t, y: np.array([1e-24 * y[1], -1e24 * y[0]]), [1e-13, 0.0]),
    "logarithm": (lambda t, y: np.array([-y[0] * math.log(y[0])]), [0.01]),
    "at rest": (damped(), [0.0, 0.0]),
    "a component that stays zero": (lambda t, y: np.array([y[2], y[3], -y[0], -y[1]]), [1e11, 0.0, 0.0, 0.0]),
    "float32": (lambda t, y: damped()(t, y).astype(np.float32), np.float32([1, 0])),
}


@pytest.mark.parametrize(("rhs", "y0"), PROBLEMS.values(), ids=PROBLEMS)
def test_a_correct_code_passes_and_its_twin_fails_on_any_kind_of_state(rhs, y0):
    assert not not_ok(checked(integrator(rk4, rhs), rhs=rhs, y0=y0))
    twin = integrator(rk4, lambda t, y: 1.01 * rhs(t, y))
    assert checked(twin, rhs=rhs, y0=y0)["mms right-hand side"].verdict == "FAIL"


@pytest.mark.parametrize(("step", "order"), [(euler, 1), (midpoint, 2), (rk4, 4)])
def test_each_stepper_has_its_order_and_no_more(step, order):
    assert not not_ok(checked(integrator(step, damped()), p=order, patch=True))
    assert f"the stepper is of order {order}" in checked(integrator(step, damped()), p=order + 1)["reference"].message


def test_a_wrong_constant_names_its_equation_at_a_simple_state():
    results = checked(integrator(rk4, damped(0.303)))
    for name in ("mms right-hand side", "mms order", "reference"):
        assert results[name].verdict == "FAIL"
        assert "dy[1]/dt differs from rhs by 1.0% at y = [0, " in results[name].message
    assert "error   order" in results["reference"].message


def test_a_fault_off_the_run_is_found_and_bounds_narrow_the_search():
    claim = {"rhs": lambda t, y: -y * np.abs(y), "y0": [1.0]}
    code = integrator(rk4, lambda t, y: -y * y)
    failures = not_ok(checked(code, **claim))
    assert list(failures) == ["mms right-hand side"]
    assert "at y = [-1]" in failures["mms right-hand side"]
    assert "bounds=" in failures["mms right-hand side"]
    for bounds in [(0, None), {0: (0, 5)}, "trajectory"]:
        assert not not_ok(checked(code, bounds=bounds, **claim))


def test_the_slow_search_goes_further():
    code = integrator(rk4, lambda t, y: -y * np.where(np.abs(y) < 4e-3, 0, 1))
    claim = {"rhs": lambda t, y: -y, "y0": [1.0]}
    assert checked(code, **claim)["mms right-hand side"].verdict == "PASS"
    assert checked(code, slow=True, **claim)["mms right-hand side"].verdict == "FAIL"


def test_a_wrong_stage_time_shows_only_under_forcing():
    def ssprk3(f, t, y, h):
        u = euler(f, t, y, h)
        u = 0.75 * y + 0.25 * euler(f, t + h, u, h)
        return y / 3 + 2 / 3 * euler(f, t + h, u, h)

    failures = not_ok(checked(integrator(ssprk3, damped()), p=3))
    assert list(failures) == ["mms order"]
    assert "of order 1 under time-dependent forcing and samples it at t + (0, 1, 1) h" in failures["mms order"]
    assert "with weights (1/6, 1/6, 2/3)" in failures["mms order"]


def test_a_wrong_stage_time_is_not_acquitted_where_the_equations_have_a_drive():
    def driven(t, y):
        return damped()(t, y) + np.array([0, np.sin(t)])

    def heun(f, t, y, h):
        return (y + euler(f, t, euler(f, t, y, h), h)) / 2

    failures = not_ok(checked(integrator(heun, driven), p=2, rhs=driven))
    assert "samples it at t + (0, 0) h" in failures["mms order"]
    assert "without forcing" not in failures["mms order"]
    assert "the times of the stages" in failures["reference"]


def test_wrong_weights_are_not_blamed_on_the_equations():
    code = integrator(lambda f, t, y, h: y + 2 / 3 * (rk4(f, t, y, h) - y), damped())
    assert "weights add up to 0.66" in checked(code)["mms right-hand side"].message


def looping(count):
    def integrate(source, y, t_end, n_steps):
        h = t_end / n_steps
        for i in range(count(t_end, h, n_steps)):
            y = y + h * (damped()(i * h, y) + source(i * h))
        return y

    return integrate


def accumulated(t_end, h, n):
    t = count = 0
    while t < t_end:
        t, count = t + h, count + 1
    return count


@pytest.mark.parametrize("t_end", [1.0, 1.6, 3.0])
@pytest.mark.parametrize(
    ("count", "words"),
    [
        (lambda t_end, h, n: n + 1, "one step late, at every step count"),
        (lambda t_end, h, n: int(t_end / h), "one step early for t_end"),
        (accumulated, "one step late for t_end"),
    ],
    ids=["one too many", "truncated", "accumulated"],
)
def test_a_wrong_count_of_steps_fails_even_at_first_order(count, words, t_end):
    checks = ode_checks(looping(count), p=1, rhs=damped(), y0=[1.0, 0.0], t_end=t_end)
    (result,) = run([check for check in checks if check.name == "end time"]).results
    assert result.verdict == "FAIL"
    assert words in result.message


@pytest.mark.parametrize(("factor", "words"), [(0, "source is ignored"), (-1, "multiplied by -1")])
def test_a_misused_source_is_named(factor, words):
    def integrate(source, y0, t_end, n_steps):
        return integrator(rk4, damped())(lambda t: factor * source(t), y0, t_end, n_steps)

    assert words in not_ok(checked(integrate))["mms order"]


def symplectic_euler(rows):
    def step(f, t, y, h):
        y = y + h * f(t, y) * [0, 1]
        return y + h * f(t, y) * [1, 0]

    return lambda source, *rest: integrator(step, damped(0))(lambda t: source(t) * rows, *rest)


def test_exactness_on_a_linear_solution_is_demanded_only_where_declared():
    claim = {"p": 1, "rhs": damped(0), "has_source": True}
    assert not not_ok(checked(symplectic_euler([1, 1]), **claim))
    assert list(not_ok(checked(symplectic_euler([1, 1]), patch=True, **claim))) == ["patch linear solution"]


def test_a_source_may_reach_only_the_force():
    results = checked(symplectic_euler([0, 1]), p=1, rhs=damped(0), has_source=True)
    assert not not_ok(results)
    assert "reaches 1 of 2 rows" in results["mms order"].message


def test_a_chaotic_run_is_verified_in_part_and_says_so():
    result = checked(without_hook(integrator(rk4, lorenz)), rhs=lorenz, y0=[-8.0, 7.0, 27.0], t_end=20.0)["reference"]
    assert result.verdict == "PASS"
    assert result.numbers["horizon"] < 20
    assert " of 20 (" in result.message


def test_a_fault_that_comes_after_the_horizon_is_still_found():
    def dosed(amount):
        return lambda t, y: damped()(t, y) + np.array([0, amount * math.exp(-((t - 17) ** 2))])

    claim = {"p": 1, "rhs": dosed(1), "t_end": 20.0}
    assert not not_ok(checked(integrator(euler, dosed(1)), **claim))
    assert "but not from t = " in not_ok(checked(integrator(euler, dosed(1.05)), **claim))["reference"]


def test_a_rough_problem_is_not_held_against_the_code():
    def rhs(t, y):
        return math.sqrt(t) - y

    assert not not_ok(checked(integrator(rk4, rhs), rhs=rhs, y0=1.0))


def test_an_order_that_was_never_measured_does_not_pass():
    def rhs(t, y):
        return math.sqrt(t) - y

    assert not not_ok(checked(without_hook(integrator(rk4, rhs)), rhs=rhs, y0=1.0))
    assert not_ok(checked(without_hook(integrator(midpoint, rhs)), rhs=rhs, y0=1.0))
    assert checked(without_hook(integrator(euler, damped())), y0=[0.0, 0.0])["reference"].verdict == "FAIL"


@pytest.mark.parametrize(
    ("rhs", "y0", "p"),
    [
        (lambda t, y: np.array([y[1], -y[0] - 0.1 * np.sign(y[1])]), [1.0, 0.0], 4),
        (lambda t, y: y * y, 1.0, 4),
        (lambda t, y: np.array([y[1], -y[0] - 2 * y[1] / t if t else -y[0] / 3]), [1.0, 0.0], 2),
    ],
    ids=["starts on a jump", "ends in a singularity", "singular at t = 0"],
)
def test_singular_equations_raise_no_false_alarm(rhs, y0, p):
    assert not not_ok(checked(integrator(rk4, rhs), rhs=rhs, y0=y0, p=p))


def test_a_code_may_normalise_its_state_or_wrap_an_angle():
    def spin(t, y):
        return np.cross([0.3, 0.2, 1.0], y)

    def normalised(f, t, y, h):
        y = rk4(f, t, y, h)
        return y / np.linalg.norm(y)

    def pendulum(t, y):
        return np.array([y[1], -np.sin(y[0])])

    def wrapped(f, t, y, h):
        y = rk4(f, t, y, h)
        return np.array([(y[0] + np.pi) % (2 * np.pi) - np.pi, y[1]])

    assert not not_ok(checked(integrator(normalised, spin), rhs=spin, y0=[1.0, 0.0, 0.0]))
    assert not not_ok(checked(without_hook(integrator(wrapped, pendulum)), rhs=pendulum, y0=[2.5, 0.0]))


def test_invariants():
    def energy(y):
        return 4 * y[0] ** 2 + y[1] ** 2

    invariants = {"energy": energy, "position": lambda y: y[0], "one": lambda y: 1.0}
    results = checked(integrator(rk4, damped(0)), rhs=damped(0), invariant=invariants)
    assert results["invariant energy"].verdict == "PASS"
    assert "rhs itself does not conserve" in not_ok(results)["invariant position"]
    assert "tests nothing" in not_ok(results)["invariant one"]
    for code in (integrator(rk4, damped(1e-3)), integrator(euler, damped(0))):
        assert checked(code, rhs=damped(0), invariant=energy)["invariant energy"].verdict == "FAIL"


def test_the_users_own_manufactured_solution():
    def y(t):
        return [math.sin(3 * t), math.exp(-t)]

    assert checked(integrator(rk4, damped()), solution=y)["mms order"].verdict == "PASS"
    assert checked(integrator(rk4, damped(0.31)), solution=y)["mms order"].verdict == "FAIL"
    assert "not the derivative" in checked(integrator(rk4, damped()), solution=(y, y))["mms order"].message


def test_a_symbolic_right_hand_side():
    assert not not_ok(checked(integrator(rk4, damped()), rhs={"x": "v", "v": "-4*x - 0.3*v"}))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda y: None, "returned None"),
        (lambda y: y[:, None], "shape (2, 1)"),
        (lambda y: y[0], "shape ()"),
        (lambda y: y * np.nan, "NaN"),
        (lambda y: y[5], "IndexError"),
        (lambda y: sys.exit(), "sys.exit"),
        (lambda y: time.sleep(600), "hung"),
        (lambda y: y, "the code has 0"),
    ],
)
def test_a_broken_code_passes_no_study(body, words):
    results = checked(lambda source, y0, t_end, n_steps: body(y0), budget_s=0.2 if words == "hung" else None)
    assert words in results["mms right-hand side"].message
    assert not any(result.ok for result in results.values())


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        ({"y0": [1.0, math.nan]}, "y0 must be finite"),
        ({"t_end": -1}, "t_end must be positive"),
        ({"rhs": lambda y: y}, r"called as rhs\(t, y\)"),
        ({"rhs": lambda t, y: y[0]}, "shaped like y0"),
        ({"bounds": (2, 3)}, "y0 lies outside bounds"),
        ({"bounds": 3}, "bounds must be"),
        ({"invariant": 1.0}, "must be a function"),
        ({"levels": [8, 8, 16]}, "levels must be"),
    ],
)
def test_bad_arguments_are_refused_at_once(claim, words):
    with pytest.raises((ValueError, TypeError), match=words):
        checked(integrator(rk4, damped()), **claim)


def test_an_unreadable_signature_asks_for_has_source():
    with pytest.raises(TypeError, match="has_source="):
        checked(lambda *arguments: None)


def test_a_passing_run_imports_neither_sympy_nor_hypothesis():
    program = """if True:
        import sys
        import scipy.integrate
        sys.modules.pop("pytest", None)  # which NumPy 2.6 has just imported by itself
        from physverify_core import ode_checks, run, steppers
        def f(t, y): return -y
        assert run(ode_checks(steppers.integrator(steppers.rk4, f), p=4, rhs=f, y0=1.0, t_end=1.0))
        assert not {"sympy", "hypothesis", "pytest"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def driven_filter(drift, theta):
    """A stiff two-stage filter: the theta method on it, and its equations."""
    matrix = np.array([[-1e6, 0], [30, -30]])

    def drive(t):
        return np.array([1e6 * np.cos(100 * np.pi * t * (1 + drift * t)), 0])

    def integrate(y, t_end, n):
        h = t_end / n
        inverse = np.linalg.inv(np.eye(2) - theta * h * matrix)
        for i in range(n):
            y = inverse @ (y + (1 - theta) * h * (matrix @ y + drive(i * h)) + theta * h * drive((i + 1) * h))
        return y

    return integrate, lambda t, y: matrix @ y + drive(t)


def reference_check(integrate, **claim):
    return run(check for check in ode_checks(integrate, slow=False, **claim) if check.family == "reference").results[0]


@pytest.mark.parametrize(("theta", "p"), [(1.0, 1), (0.5, 2)], ids=["damped", "undamped"])
def test_a_wrong_drive_is_not_hidden_by_the_short_horizon_of_a_stiff_problem(theta, p):
    (right, rhs), (wrong, _) = driven_filter(0, theta), driven_filter(1, theta)
    claim = {"p": p, "rhs": rhs, "y0": [0.0, 0.0], "t_end": 0.1}
    assert reference_check(right, **claim)
    result = reference_check(wrong, **claim)
    assert result.verdict == "FAIL"
    assert "terms that depend on t" in result.message


def test_long_steps_that_stride_over_a_pulse_are_not_held_against_the_code():
    def drive(t):  # wide tails, which the reference notices, round a core that no level's steps meet
        return 1 / (1 + ((t - 0.25012) / 1e-6) ** 2)

    def rhs(t, y):
        return np.array([-1e8 * (y[0] - drive(t)), 1e6 * y[0] - y[1]])

    def integrate(y, t_end, n):
        h = t_end / n
        for i in range(1, n + 1):
            fast = (y[0] + 1e8 * h * drive(i * h)) / (1 + 1e8 * h)
            y = [fast, (y[1] + 1e6 * h * fast) / (1 + h)]
        return y

    assert reference_check(integrate, p=1, rhs=rhs, y0=[0.0, 1.0], t_end=1.0)


@pytest.mark.parametrize(
    ("rtol", "c", "verdict"), [(1e-3, 0.3, "INCONCLUSIVE"), (1e-11, 0.3, "INCONCLUSIVE"), (1e-6, 0.31, "FAIL")]
)
def test_an_adaptive_code_is_told_that_no_order_was_measured(rtol, c, verdict):
    def integrate(y0, t_end, n_steps):
        return solve_ivp(damped(c), (0, t_end), y0, "DOP853", rtol=rtol, atol=rtol / 1000).y[:, -1]

    result = reference_check(integrate, p=4, rhs=damped(), y0=[1.0, 0.0], t_end=2.0)
    assert result.verdict == verdict
    assert "no order was measured" in result.message


def test_the_textbook_signature_is_told_what_source_is():
    result = checked(lambda f, y0, t_end, n: y0 + t_end * f(0.0, y0))["reference"]
    assert "source(t) is a term to add" in result.message


@pytest.mark.parametrize("form", ["%.6g", "%f", "%.7e", "%.12g"])
def test_output_that_went_through_a_text_file(form):
    def printing(c):
        plain = integrator(rk4, damped(c))
        return lambda source, y0, t_end, n: np.char.mod(form, plain(source, y0, t_end, n)).astype(float)

    assert not not_ok(checked(printing(0.3)))
    assert checked(printing(0.303))["reference"].verdict == "FAIL"


@pytest.mark.parametrize("hook", [True, False])
def test_single_precision_does_not_make_a_low_order_look_exact(hook):
    def integrate(source, y0, t_end, n_steps):
        y, h = np.float32(y0), np.float32(t_end / n_steps)
        for k in range(n_steps):
            y = rk4(lambda t, y: np.float32(damped()(t, y) + source(t)), k * h, y, h)
        return y.astype(float)

    code, claim = integrate if hook else without_hook(integrate), {"t_end": 0.5}
    assert not not_ok(checked(code, p=4, **claim))
    assert "FAIL" in {result.verdict for result in checked(code, p=8, **claim).values()}


def test_a_mistake_in_rhs_is_not_taken_for_the_edge_of_its_domain():
    def misspelt(t, y):
        return damped()(t, y) if y[0] > 0 else dampde()(t, y)  # noqa: F821

    def too_short(t, y):
        return damped([0.3][int(t)])(t, y)

    for rhs, words in ((misspelt, "NameError"), (too_short, "IndexError")):
        result = checked(integrator(rk4, damped()), rhs=rhs)["reference"]
        assert result.verdict == "ERROR"
        assert words in result.message


def test_a_pass_on_a_small_part_of_the_run_lists_that_as_untested():
    def stiff(t, y):
        return np.array([-1e4 * (y[0] - y[1]), -0.1 * y[1]])

    result = reference_check(integrator(rk4, stiff), p=4, rhs=stiff, y0=[0.0, 1.0], t_end=40.0)
    left_out = " ".join(finding.text for finding in result.findings if finding.topic == "untested")
    assert result.verdict == "PASS"
    assert "of 40" in left_out
    assert "blows up" in left_out
