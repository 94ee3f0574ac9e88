"""The end-time test, and every entry of the table in docs/patch.md."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from physverify_core import pde_checks, run

from . import pde_solvers as codes
from .test_pde import ADVECTION, HEAT, POISSON, SCREENED, WAVE

# Each scheme, and a solution of the next degree, which it must not reproduce.
SCHEMES = {
    "Three-point differences, forward Euler": (codes.euler_heat, HEAT, "t^2"),
    "Three-point differences, backward Euler": (partial(codes.theta_heat, theta=1), HEAT, "x^4"),
    "Three-point differences, Crank-Nicolson": (codes.theta_heat, HEAT, "t^3"),
    "Leapfrog": (codes.leapfrog, WAVE, "t^3"),
    "Upwind, forward Euler": (codes.advect, ADVECTION, "x^2"),
    "Lax-Wendroff": (partial(codes.advect, scheme="lax-wendroff"), ADVECTION, "x^3"),
    "Five-point differences": (codes.five_point, POISSON, "y^4"),
    "P1 elements": (partial(codes.elements, mesh="scattered"), SCREENED, "x^2"),
    "P2 elements": (partial(codes.elements, mesh="scattered", degree=2), SCREENED, "x^3"),
}
PAGE = (Path(__file__).parents[2] / "docs" / "patch.md").read_text(encoding="utf-8")
TABLE = dict(re.findall(r"^\| ([^|`]+) \|.*\| `([^`]+)` \|$", PAGE, re.MULTILINE))


@pytest.mark.parametrize("scheme", sorted({*TABLE, *SCHEMES}))
def test_the_documented_patch_is_exact_and_the_next_degree_is_not(scheme):
    solve, problem, beyond = SCHEMES[scheme]
    if "elements" in scheme:
        pytest.importorskip("skfem")
    report = run(pde_checks(solve, **problem, patch=[TABLE[scheme], beyond])[-2:])
    assert [result.verdict for result in report.results] == ["EXACT", "FAIL"], report


def test_a_patch_sees_what_the_order_cannot():
    report = run(pde_checks(partial(codes.euler_heat, fault="late source"), **HEAT, patch="(1 + t)*x^2"))
    assert [result.verdict for result in report.results] == ["PASS", "EXACT", "FAIL"]


DECAY = HEAT | {"equation": HEAT["equation"] + " - u"}


def implicit_decay(case, n):
    """Correct and of first order: its error on u = t is uniform, and no fault of the clock."""
    (x, _), dt = codes.nodes(case, n), case.t_end / n
    u = case.exact(x, 0)
    for k in range(n):
        u = (u + dt * case.source(x, k * dt)) / (1 + dt)
    return (x,), u


def powers_of_two_only(case, n):
    assert n & (n - 1) == 0
    return codes.euler_heat(case, n)


@pytest.mark.parametrize(
    ("solve", "problem", "verdict", "words"),
    [
        (partial(codes.euler_heat, fault="extra step"), HEAT, "FAIL", "one step too many"),
        (partial(codes.euler_heat, fault="extra step", decay=1), DECAY, "FAIL", "late at n = 8"),
        (partial(codes.euler_heat, fault="truncated count"), HEAT, "FAIL", "on time at n = 8, 16"),
        (implicit_decay, HEAT | {"equation": "diff(u,t) = -u"}, "SKIP", "patch="),
        (partial(codes.theta_heat, fault="stale boundary"), HEAT, "SKIP", "cannot be read"),
        (powers_of_two_only, HEAT, "EXACT", "round-off, at n = 8, 16"),
    ],
)
def test_end_time(solve, problem, verdict, words):
    (result,) = run(pde_checks(solve, **problem)[1]).results
    assert (result.verdict, words in result.message) == (verdict, True), result


@pytest.mark.parametrize("t_end", [0.05, 0.07, 0.1, 0.13, 0.2, 0.3])
def test_a_summed_clock_is_tried_until_it_falls_short(t_end):
    def solve(case, n):
        x, dt = np.linspace(0, 1, n + 1), t_end / np.ceil(2.7 * t_end * n**2)
        u, t = case.exact(x, 0), 0.0
        while t < t_end:
            u[1:-1] += dt * (np.diff(u, 2) * n**2 + case.source(x[1:-1], t))
            t += dt
            u[[0, -1]] = case.exact(x[[0, -1]], t)
        return (x,), u

    checks = pde_checks(solve, p=2, equation="diff(u,t) = diff(u,x,2)", domain={"x": (0, 1)}, t_end=t_end, slow=False)
    assert run(check for check in checks if check.name == "end time").results[0].verdict == "FAIL"


def test_a_round_constant_in_one_field_excuses_no_error_in_another():
    def both(case, n):
        x, dt = np.linspace(0, 1, n + 1), case.t_end / n**2
        u = case.exact["u"](x, 0)
        for t in dt * np.arange(1, n**2 + 1):  # the source is a step late
            u[1:-1] += dt * (np.diff(u, 2) * n**2 + case.source["u"](x[1:-1], t))
            u[[0, -1]] = case.exact["u"](x[[0, -1]], t)
        return {"u": ((x,), u), "rho": ((x,), case.exact["rho"](x, 0))}

    equation = {"u": "diff(u,t) = diff(u,x,2)", "rho": "diff(rho,t) = 0"}
    patch = {"u": "(1 + t)*(1 + x^3)", "rho": "1.225"}
    checks = pde_checks(both, p=2, equation=equation, domain=codes.LINE, t_end=0.1, patch=patch)
    assert checks[-1].run().verdict == "FAIL"


def split_damping(case, n, lost=0):
    x, dt = np.arange(n) / n, case.t_end / (2 * n)
    u, v = case.exact(x, 0), case.derivative("t")(x, 0)

    def kick(t):
        return dt / 2 * ((np.roll(u, 1) - 2 * u + np.roll(u, -1)) * n**2 + case.source(x, t))

    for k in range(2 * n - lost):
        v = v * np.exp(-dt) + kick(k * dt)
        u = u + dt * v
        v = (v + kick((k + 1) * dt)) * np.exp(-dt)
    return (x,), u


def split_exchange(case, n, lost=0):
    x, dt = np.arange(n) / n, case.t_end / n
    a, b = (case.exact[name](x, 0) for name in "ab")
    for t in dt * np.arange(n - lost):
        a, b = (
            (one + dt * (other + case.source[name](x, t))) / (1 + dt) for name, one, other in (("a", a, b), ("b", b, a))
        )
    return {"a": ((x,), a), "b": ((x,), b)}


@pytest.mark.parametrize(("lost", "verdict"), [(0, "SKIP"), (1, "FAIL")])
@pytest.mark.parametrize(
    ("solve", "equation"),
    [
        (split_damping, "diff(u,t,2) + 2*diff(u,t) = diff(u,x,2)"),
        (split_exchange, {"a": "diff(a,t) = b - a", "b": "diff(b,t) = a - b"}),
    ],
    ids=["damping", "exchange"],
)
def test_a_split_term_that_is_constant_on_the_ramp_is_not_the_clock(solve, equation, lost, verdict):
    checks = pde_checks(partial(solve, lost=lost), p=1, equation=equation, domain=codes.LINE, periodic="x", t_end=1)
    assert run(checks[-1]).results[0].verdict == verdict
