"""Budgets, shock tubes and shock speeds."""

from functools import cache, partial

import numpy as np
import pytest

import pytest_physverify as physverify
from physverify_core import check_balance, check_riemann, check_shock_speed
from physverify_core.references import euler_riemann

from .pde_gas import TUBES, problem, tube

SOD = problem("sod")
EVERY_TUBE = [
    pytest.param(name, scheme, marks=[physverify.slow] * ((name, scheme) not in [("sod", "rusanov"), ("weak", "hll")]))
    for name in TUBES
    for scheme in ("rusanov", "hll", "lax-friedrichs", "muscl")
]


@pytest.mark.parametrize(("name", "scheme"), EVERY_TUBE)
def test_correct_schemes_pass(name, scheme):
    solve = cache(partial(tube, **problem(name), scheme=scheme))
    assert check_riemann(solve, **problem(name))
    if name not in ("parting", "contact"):
        assert check_shock_speed(solve, **problem(name))


@pytest.mark.parametrize("fault", [{"gamma": 1.45}, {"leak": 0.5}], ids=str)
def test_wrong_jump_conditions_fail_though_the_error_still_falls(fault):
    solve = cache(partial(tube, **SOD, **fault))
    assert "FAIL reference: the pressure between the waves settles at 0." in str(check_riemann(solve, **SOD))
    assert "but Rankine-Hugoniot gives 1.7522" in check_shock_speed(solve, **SOD).message


def sampled(n, t=0.2, spoil=1.0):
    x = (np.arange(n) + 0.5) / n
    return x, *(spoil * np.array(euler_riemann(x, t, SOD["left"], SOD["right"], x0=0.5)))


@pytest.mark.parametrize("check", [check_riemann, check_shock_speed])
def test_other_outcomes(check):
    assert check(partial(sampled, t=0.21), **SOD).verdict == "FAIL"
    assert check(partial(sampled, spoil=np.nan), **SOD).verdict == "FAIL"
    assert check(lambda n: sampled(100), **SOD).verdict != "PASS"
    assert check(sampled, **SOD | {"x0": 50}).verdict == "INCONCLUSIVE"
    assert "must return (x, density, velocity, pressure)" in check(lambda n: sampled(n)[1:], **SOD).message
    with pytest.raises(ValueError, match=r"same state|no shock"):
        check(sampled, **SOD | {"right": SOD["left"]})


def burgers(n, conservative):
    x = (np.arange(n) + 0.5) / n
    u = np.where(x < 0.2, 1.0, 0.2)
    for _ in range(n):
        u[1:] -= 0.5 * (np.diff(u * u / 2) if conservative else u[1:] * np.diff(u))
    return x, u


def test_a_scalar_law():
    jump = {"left": 1, "right": 0.2, "x0": 0.2, "t_end": 0.5, "flux": lambda u: u * u / 2}
    assert check_shock_speed(partial(burgers, conservative=True), **jump).estimates[0].value == pytest.approx(0.6)
    assert check_shock_speed(partial(burgers, conservative=False), **jump).verdict == "FAIL"
    with pytest.raises(ValueError, match="spreads out"):
        check_shock_speed(burgers, **jump | {"left": 0})


def insulated(n, by_copy=False, dtype=float, size=1.0):
    before = (size * np.exp((np.arange(n) + 0.5) / n)).astype(dtype)
    u = before.copy()
    for _ in range(n * n // 40):
        u += 0.25 * np.diff(np.pad(u, 1, "edge"), 2)
        if by_copy:
            u[[0, -1]] = u[[1, -2]]
    return before / n, u / n


@pytest.mark.parametrize("options", [{}, {"dtype": np.float32}, {"size": 1e-30}], ids=str)
def test_a_budget_balances_or_only_converges(options):
    assert check_balance(partial(insulated, **options)).verdict == "EXACT"
    result = check_balance(partial(insulated, by_copy=True, **options))
    assert result.verdict == "FAIL"
    assert "converges but does not conserve" in result.message


SAME = np.ones(3)


@pytest.mark.parametrize(
    ("returned", "options", "verdict", "words"),
    [
        ({"mass": (1, 3, 2), "energy": (1, 1.1)}, {}, "FAIL", "energy does not balance: 9.1e-02 of it is gained"),
        ((1, 1 + 1e-8), {}, "FAIL", "tolerance="),
        ((1, 1 + 1e-8), {"tolerance": 1e-7}, "PASS", "balances to 1e-08"),
        ((1, np.nan), {}, "FAIL", "NaN"),
        ((1, np.inf), {}, "FAIL", "infinite"),
        ((0, 1e-17), {}, "INCONCLUSIVE", "scale="),
        ((0, 1e-17), {"scale": 1}, "EXACT", "balances"),
        ((0, 0), {}, "INCONCLUSIVE", "nothing was tested"),
        ((SAME, SAME), {}, "ERROR", "same array"),
        (0.0, {}, "ERROR", "(before, after)"),
    ],
)
def test_budgets(returned, options, verdict, words):
    result = check_balance(lambda n: returned, **options)
    assert (result.verdict, words in result.message) == (verdict, True), result
