"""What a scheme preserves, and states that wrap, are constrained, are observed or are dicts."""

import math
from functools import partial

import numpy as np
import pytest
from scipy.integrate import DOP853, solve_ivp

import pytest_physverify as physverify
from physverify_core import ode_checks, requires, run
from physverify_core.steppers import integrator, midpoint, rk4

TURN = 2 * np.pi


def duffing(t, y):
    return np.array([y[1], -y[0] - y[0] ** 3])


def energy(y):
    return y[1] ** 2 / 2 + y[0] ** 2 / 2 + y[0] ** 4 / 4


def results(integrate, only=None, **claim):
    """The results by family and name, of all checks or of one family."""
    claim = {"p": 2, "rhs": duffing, "y0": [1.0, 0.0], "t_end": 3.0, "slow": False} | claim
    checks = [check for check in ode_checks(integrate, **claim) if only in (None, check.family)]
    return {f"{r.family} {r.name}".strip(): r for r in run(checks).results}


def one(family, integrate, **claim):
    return next(iter(results(integrate, family, **claim).values()))


def not_ok(found):
    return {name: result for name, result in found.items() if not result.ok and result.verdict != "SKIP"}


def unforced(step, f=duffing):
    return lambda y0, t_end, n: integrator(step, f)(lambda t: 0.0, y0, t_end, n)


def leapfrog(f, t, y, h):
    q = y[0] + h / 2 * y[1]
    p = y[1] + h * f(t, np.array([q, 0.0]))[1]
    return np.array([q + h / 2 * p, p])


def euler_cromer(f, t, y, h):
    p = y[1] + h * f(t, y)[1]
    return np.array([y[0] + h * p, p])


def eighth_order(f, t, y, h):
    slopes = np.zeros((len(DOP853.B), len(y)))
    for stage, weights in enumerate(DOP853.A):
        slopes[stage] = f(t, y + h * weights @ slopes)
    return y + h * DOP853.B @ slopes


def discrete_gradient(f, t, y, h, tolerance=1e-15):
    """It conserves Duffing's energy as far as its iteration has converged."""
    q, p = y
    new = q
    for _ in range(100):
        force = -(q + new) / 2 * (1 + (q * q + new * new) / 2)
        new, old = q + h * p + h * h / 2 * force, new
        if abs(new - old) < tolerance:
            break
    return np.array([new, p + h * force])


@pytest.mark.parametrize(
    ("step", "p", "preserved"),
    [
        (leapfrog, 2, {"symplectic", "reversible"}),
        (euler_cromer, 1, {"symplectic"}),
        (discrete_gradient, 2, {"reversible", "conserves"}),
        (partial(discrete_gradient, tolerance=1e-6), 2, set()),
        (rk4, 4, set()),
        pytest.param(eighth_order, 8, set(), marks=physverify.slow),
    ],
    ids=["leapfrog", "Euler-Cromer", "discrete gradient", "loose iteration", "RK4", "order 8"],
)
def test_each_scheme_has_its_own_properties_and_no_others(step, p, preserved):
    claims = {"symplectic": True, "reversible": True, "conserves": energy}
    verdicts = {name: one(name, unforced(step), p=p, **{name: value}).verdict for name, value in claims.items()}
    assert {name for name, verdict in verdicts.items() if verdict != "FAIL"} == preserved
    assert "INCONCLUSIVE" not in verdicts.values()


@pytest.mark.parametrize("claim", [{"t_end": 0.05}, {"y0": [0.0, 0.0]}], ids=["short run", "at rest"])
def test_a_dull_run_does_not_make_a_method_symplectic(claim):
    assert one("symplectic", unforced(rk4), p=4, symplectic=True, **claim).verdict == "FAIL"


@pytest.mark.parametrize(("claim", "value"), [("symplectic", True), ("conserves", energy)])
def test_a_property_that_the_equations_lack_is_not_held_against_the_code(claim, value):
    def damped(t, y):
        return duffing(t, y) - [0, 0.1 * y[1]]

    result = one(claim, unforced(rk4, damped), rhs=damped, **{claim: value})
    assert result.verdict == "INCONCLUSIVE"
    assert "rhs itself" in result.message


def test_reversibility_needs_a_code_that_steps_back_and_equations_without_a_drive():
    def forwards_only(y0, t_end, n):
        return unforced(leapfrog)(y0, abs(t_end), n)

    assert "does not step back" in one("reversible", forwards_only, reversible=True).message
    driven = one("reversible", unforced(leapfrog), rhs=lambda t, y: duffing(t, y) + t, reversible=True)
    assert driven.verdict == "INCONCLUSIVE"


RELAXATION = np.array([[-2e4, 2e4], [1.0, -2.0]])


@pytest.mark.parametrize(
    ("matrix", "theta", "verdict"),
    [(RELAXATION, 1.0, "PASS"), (RELAXATION, 0.5, "PASS"), (RELAXATION, 0.4, "FAIL"), (-2e4 * np.eye(2), 1.0, "FAIL")],
    ids=["backward Euler", "not L-stable", "not A-stable", "stable but frozen"],
)
def test_stiffness(matrix, theta, verdict):
    def step(f, t, y, h):
        return y + np.linalg.solve(np.eye(2) - theta * h * matrix, h * RELAXATION @ y)

    claim = {"p": 1, "rhs": lambda t, y: RELAXATION @ y, "y0": [0.0, 1.0], "stiff": True}
    assert one("stiff", unforced(step), **claim).verdict == verdict


def test_stiffness_is_not_passed_on_equations_that_are_not_stiff():
    assert one("stiff", unforced(rk4), stiff=True).verdict == "INCONCLUSIVE"


def pendulum(t, y):
    return np.array([y[1], -math.sin(y[0])])


def wrapping(turn, gravity=1.0):
    def step(f, t, y, h):
        q, p = leapfrog(lambda t, y: [0.0, -gravity * np.sin(y[0])], t, y, h)
        return np.array([(q + turn / 2) % turn - turn / 2, p])

    return unforced(step)


ROTOR = {"rhs": pendulum, "y0": [0.0, 3.0], "t_end": 6.0}


def test_a_wrapped_angle():
    assert not not_ok(results(wrapping(TURN), **ROTOR, period={0: TURN}, symplectic=True, reversible=True))
    assert one("reference", wrapping(6.283), **ROTOR, period={0: TURN}).verdict == "FAIL"


def test_a_code_that_wraps_without_saying_so_is_told_the_option_and_still_judged():
    trouble = not_ok(results(wrapping(TURN), **ROTOR))
    assert {result.verdict for result in trouble.values()} == {"INCONCLUSIVE"}
    assert "period={0: 2 * np.pi}" in trouble["reference"].message
    assert "differs from rhs by 1.0%" in one("reference", wrapping(TURN, 1.01), **ROTOR).message


def bead(t, y):
    """On a unit circle, in the potential x**2."""
    force = np.array([-2 * y[0], 0.0])
    return np.concatenate([y[2:], force - (y[2:] @ y[2:] + force @ y[:2]) * y[:2]])


def on_the_wire(y):
    return [y[:2] @ y[:2] - 1, y[:2] @ y[2:]]


def rattle(stiffness):
    def step(f, t, y, h):
        q, free = y[:2], y[:2] + h * y[2:] - [h * h / 2 * stiffness * y[0], 0.0]
        new = free
        for _ in range(8):
            new = new - (new @ new - 1) / (2 * new @ q) * q
        v = (new - q) / h - [h / 2 * stiffness * new[0], 0.0]
        return np.concatenate([new, v - (v @ new) * new])

    return unforced(step)


BEAD = {"rhs": bead, "y0": [0.7071, 0.7071, 0.0, 0.0], "t_end": 2.0}


def test_a_constraint():
    assert not not_ok(results(rattle(2.0), **BEAD, constraint=on_the_wire, symplectic=True))
    assert "dy[3]/dt differs from rhs" in one("mms", rattle(2.02), **BEAD, constraint=on_the_wire).message


def insisting(y0, t_end, n):
    assert np.abs(on_the_wire(y0)).max() < 1e-9
    return rattle(2.0)(y0, t_end, n)


@pytest.mark.parametrize(
    ("code", "bounds", "verdict"),
    [(rattle(2.0), None, "PASS"), (rattle(2.0), "trajectory", "INCONCLUSIVE"), (insisting, None, "INCONCLUSIVE")],
)
def test_a_code_that_projects_without_saying_so_is_told_the_option(code, bounds, verdict):
    result = one("mms", code, **BEAD | {"y0": [0.6, 0.8, 0.0, 0.0]}, bounds=bounds)
    assert result.verdict == verdict
    assert "constraint=" in result.message


QUBIT = np.array([[1.0, 0.4], [0.4, -0.3]])


def test_only_what_is_observed_is_compared():
    def shifted(coupling, extra=0):
        code = unforced(midpoint, lambda t, y: -1j * (QUBIT * [[1, coupling], [coupling, 1]] - 0.35 * np.eye(2)) @ y)
        return lambda y0, t_end, n: code(y0, t_end * (n + extra) / n, n + extra)

    claim = {"rhs": lambda t, y: -1j * QUBIT @ y, "observe": lambda y: np.outer(y, y.conj())}
    assert not not_ok(results(shifted(1.0), **claim))
    assert one("mms", shifted(1.0), **claim | {"observe": None}).verdict == "FAIL"
    assert "observe(y)" in one("mms", shifted(1.01), **claim).message
    assert "one step late" in one("patch", shifted(1.0, extra=1), **claim).message


def driven_mode(t, y):
    return {"n": -y["n"] * abs(y["a"][0]) ** 2, "a": (1j + y["n"]) * y["a"][::-1]}


def by_keys(gain):
    def integrate(source, y0, t_end, n_steps):
        def moved(y, start, t, h):
            assert np.isrealobj(y["n"])
            rates = {"a": (1j + gain * y["n"]) * np.flip(y["a"]), "n": -y["n"] * np.abs(y["a"][0]) ** 2}
            return {key: start[key] + h * (rates[key] + source(t)[key]) for key in rates}

        y, h = y0, t_end / n_steps
        for i in range(n_steps):
            y = moved(moved(y, y, i * h, h / 2), y, (i + 0.5) * h, h)
        return y

    return integrate


MODE = {"rhs": driven_mode, "y0": {"n": 0.5, "a": [1.0, 0.2]}, "t_end": 1.0}


def test_a_dict_of_real_and_complex_parts():
    options = {"bounds": {"n": (0, None)}, "scale": {"n": 0.5, "a": 1.0}}
    found = results(by_keys(1.0), **MODE, **options)
    assert not not_ok(found)
    assert found["mms order"].verdict == "PASS"
    assert "dy['a'][" in one("mms", by_keys(1.01), **MODE).message
    assert "a dict with the keys ['n', 'a']" in one("mms", lambda y0, t_end, n: {"a": y0["a"]}, **MODE).message


def test_a_dict_of_expressions_goes_with_a_dict_of_numbers():
    def integrate(y0, t_end, n):
        return dict(zip("xv", unforced(leapfrog)([y0["x"], y0["v"]], t_end, n), strict=True))

    assert one("reference", integrate, rhs={"x": "v", "v": "-x - x**3"}, y0={"v": 0.0, "x": 1.0})


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        ({"period": TURN}, r"rhs changes when y\[0\] grows"),
        ({"period": {0: 6.28}, "rhs": pendulum}, "full precision"),
        ({"period": {5: TURN}}, "period must be"),
        ({"period": -1.0}, "period must be"),
        ({"constraint": lambda y: y @ y - 2}, "y0 does not satisfy"),
        ({"constraint": lambda t, y: y}, "with the state alone"),
        ({"observe": lambda y: 1.0}, "does not change with the state"),
        ({"observe": 0}, "must be a function"),
        ({"symplectic": "yes"}, "True or False"),
        ({"symplectic": True, "rhs": lambda t, y: -y, "y0": [1.0, 2.0, 3.0]}, "as many momenta"),
        ({"y0": {"q": 1.0, "p": math.nan}}, r"y0\['p'\] must be finite"),
    ],
)
def test_bad_options_are_refused_at_once(claim, words):
    with pytest.raises((ValueError, TypeError), match=words):
        results(unforced(leapfrog), **claim)


def test_equations_that_the_code_shares_are_said_to_be_untested():
    def topics(rhs):
        return [finding.topic for finding in one("reference", unforced(leapfrog), rhs=rhs).findings]

    assert "both run duffing" in one("reference", unforced(leapfrog)).message
    assert topics(lambda t, y: list(duffing(t, y))) == ["untested"]
    assert topics(lambda t, y: np.array([y[1], -y[0] * (1 + y[0] ** 2)])) == []


def test_half_a_step_is_laid_to_the_start_or_to_a_staggered_velocity():
    def no_history(y, t_end, n):
        old, h = 0.0, t_end / n
        for _ in range(n):
            y, old = y + h * (1.5 * duffing(0, y) - 0.5 * old), duffing(0, y)
        return y

    def staggered(y, t_end, n):
        q, p, h = y[0], y[1] + t_end / n / 2 * duffing(0, y)[1], t_end / n
        for _ in range(n):
            q += h * p
            p += h * duffing(0, [q, 0.0])[1]
        return q, p

    started, kept = (one("patch", code).message for code in (no_history, staggered))
    assert ("no history" in started, "half steps" in started) == (True, False)
    assert ("no history" in kept, "half steps" in kept) == (False, True)


def test_an_adaptive_code_that_takes_only_its_first_step_from_us_is_pointed_on():
    def integrate(source, y0, t_end, n):
        return solve_ivp(lambda t, y: duffing(t, y) + source(t), (0, t_end), y0, first_step=t_end / n, rtol=1e-5).y[
            :, -1
        ]

    result = one("reference", integrate, p=5)
    assert result.verdict == "INCONCLUSIVE"
    assert "verify_adaptive" in result.message


def test_a_bare_step_is_shown_its_adapter():
    assert "steppers.integrator(step, f)" in one("reference", rk4).message


@physverify.slow
def test_jax_may_trace_and_differentiate_the_source():
    jax = requires("jax")

    def taylor(gain):
        def integrate(source, y0, t_end, n_steps):
            def f(t, y):
                return gain * source(t) - y * y

            def step(i, y):
                slope, h = f(i * t_end / n_steps, y), t_end / n_steps
                return y + h * slope + h * h / 2 * jax.jvp(f, (i * h, y), (1.0, slope))[1]

            return jax.lax.fori_loop(0, n_steps, step, jax.numpy.asarray(y0))

        return integrate

    claim = {"p": 2, "rhs": lambda t, y: -y * y, "y0": 1.0, "t_end": 1.0, "slow": False}
    verdicts = [run(ode_checks(taylor(gain), **claim)[1]).results[0].verdict for gain in (1.0, 1.05)]
    assert verdicts == ["PASS", "FAIL"]


@physverify.slow
def test_under_numba_the_remedy_is_named_and_a_shared_force_is_seen():
    numba = requires("numba")
    assert "py_func" in one("reference", numba.njit(lambda source, y, t_end, n: y + source(0.0))).message
    compiled = numba.njit(duffing)
    assert "both run duffing" in one("reference", unforced(leapfrog, compiled), rhs=compiled).message


@physverify.slow
def test_quantities_with_units_are_refused_with_the_remedy():
    units = requires("pint").UnitRegistry(None)
    units.define("m = [length]")
    assert "m_as" in one("reference", lambda y, t_end, n: y * units.m).message
    with pytest.raises(ValueError, match="y0 has units"):
        results(unforced(leapfrog), y0=[1.0 * units.m, 0.0])


def relaxing(t, y):
    return 1000 * (1 - y)


@pytest.mark.parametrize(("theta", "y0", "verdict"), [(1, 0.0, "PASS"), (0, 0.0, "FAIL"), (0, 1.0, "INCONCLUSIVE")])
def test_an_explicit_step_is_not_stiff_for_resting_on_an_equilibrium(theta, y0, verdict):
    def step(f, t, y, h):
        return y + h * f(t, y) / (1 + theta * 1000 * h)

    assert one("stiff", unforced(step, relaxing), p=1, rhs=relaxing, y0=[y0], t_end=10, stiff=True).verdict == verdict


def test_two_runs_that_blow_up_have_not_the_same_result():
    def logistic(t, y):
        return y * (1 - y)

    assert one("reference", unforced(rk4, logistic), p=4, rhs=logistic, y0=[0.1], t_end=3000).verdict == "PASS"


def test_a_leak_that_starts_later_is_said_to_be_untested():
    def pumped(t, y):
        return y[0] * (2 + np.tanh(t - 20)) * np.array([-0.1, 0.1])

    result = one("conserves", unforced(midpoint, pumped), rhs=pumped, t_end=40, conserves=np.sum)
    assert result.ok
    assert [each.topic for each in result.findings if "steps after t" in each.text] == ["untested"]


LEVELS = np.array([[1, 0.5], [0.5, 3]])


def cayley(psi, t_end, n, theta=0.5):
    turn = 1j * t_end / n * LEVELS
    for _ in range(n):
        psi = np.linalg.solve(np.eye(2) + theta * turn, psi - (1 - theta) * turn @ psi)
    return psi


@pytest.mark.parametrize(("theta", "ok"), [(0.5, True), (1, False)])
@pytest.mark.parametrize("family", ["conserves", "reversible", "symplectic"])
def test_normalising_the_state_neither_breaks_nor_makes_a_structure(family, theta, ok):
    def normalised(psi, t_end, n):
        psi = cayley(psi, t_end, n, theta)
        return psi / np.linalg.norm(psi)

    claims = {"conserves": lambda psi: np.vdot(psi, LEVELS @ psi).real, "reversible": True, "symplectic": True}
    result = one(family, normalised, rhs=lambda t, psi: -1j * LEVELS @ psi, y0=[1, 0j], **claims)
    assert (result.ok, result.verdict == "FAIL") == (ok, not ok), result


def test_a_complex_array_in_a_dict_holds_its_own_momenta():
    def both(y, t_end, n):
        q, p = unforced(leapfrog)([y["q"], y["p"]], t_end, n)
        return {"q": q, "psi": cayley(y["psi"], t_end, n), "p": p}

    def rhs(t, y):
        return {"q": y["p"], "psi": -1j * LEVELS @ y["psi"], "p": -y["q"] - y["q"] ** 3}

    assert one("symplectic", both, rhs=rhs, y0={"q": 1.0, "psi": np.array([1, 0.5j]), "p": 0.0}, symplectic=True)


def test_printed_digits_do_not_round_a_start_to_single_precision():
    def printed(y, t_end, n):
        return [float(f"{value:.12e}") for value in unforced(leapfrog, spring)(y, t_end, n)]

    def spring(t, y):
        return np.array([y[1], -y[0]])

    assert one("reversible", printed, rhs=spring, y0=[1e51, 0.0], reversible=True)
