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
