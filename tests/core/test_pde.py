"""Correct solvers of many designs pass, and faulty ones fail with their fault named."""

import math
import re
import time
from functools import partial

import numpy as np
import pytest
from scipy.linalg import solve_banded

import physverify_core
import pytest_physverify as physverify
from physverify_core import run
from physverify_core._execution.budget import OutOfTime

from . import pde_solvers as codes
from .pde_solvers import LINE, PLATE

pde_checks = partial(physverify_core.pde_checks, slow=False)  # the same levels under --physverify-slow

HEAT = {"p": 2, "equation": "diff(u,t) = 0.1*diff(u,x,2)", "domain": LINE, "t_end": 0.5}
WAVE = {"p": 2, "equation": "diff(u,t,2) = 4*diff(u,x,2)", "domain": LINE, "t_end": 0.7}
ADVECTION = {"p": 2, "equation": "diff(u,t) + 0.7*diff(u,x) = 0", "domain": LINE, "t_end": 0.5}
RING = {"p": 2, "domain": LINE, "t_end": 0.3, "periodic": ("x",)}
BURGERS = RING | {"p": 4, "equation": "diff(u,t) + u*diff(u,x) = 0.01*diff(u,x,2)"}
SCHROEDINGER = RING | {"equation": "I*diff(u,t) = -0.05*diff(u,x,2) + abs(u)^2*u"}
SOUND = RING | {"equation": {"p": "diff(p,t) + 4*diff(v,x) = 0", "v": "diff(v,t) + diff(p,x) + 0.5*v = 0"}}
POROUS = RING | {"equation": "diff(u,t) = 0.1*diff(u*diff(u,x),x)"}
ROD = {"p": 2, "equation": "-diff(k*diff(u,x),x) = 0", "domain": LINE, "parameters": {"k": "1 + x^2"}}
POISSON = {"p": 2, "equation": "-laplacian(u) = 0", "domain": PLATE}
SCREENED = POISSON | {"equation": "-laplacian(u) + u = 0"}
NANO = {
    "equation": "diff(u,t) = 1e-19*laplacian(u)",
    "domain": {"x": (1e-9, 3e-9)},
    "t_end": 10,
    "ranges": (1e24, 2e24),
}
CRUST = {"equation": "diff(u,t) = 1e-6*laplacian(u)", "domain": {"x": (0, 1e5)}, "t_end": 3e14, "ranges": (300, 1600)}


def row(name, solve, problem, *more, slow=False, **options):
    return pytest.param(partial(solve, **options), problem, *more, id=name, marks=[physverify.slow] * slow)


def results(solve, problem):
    if solve.func is codes.elements:
        pytest.importorskip("skfem")
    return run(pde_checks(solve, **problem))


CORRECT = [
    row("float32", codes.euler_heat, HEAT | {"patch": "(1 + t)*x^2"}, dtype=np.float32),
    row("nanometres", codes.euler_heat, HEAT | NANO, alpha=1e-19),
    row("short run", codes.euler_heat, HEAT | {"t_end": 1e-3}),
    row("stiff", codes.theta_heat, HEAT | {"t_end": 500}),
    row("leapfrog", codes.leapfrog, WAVE),
    row("limiter", codes.limited, RING | {"equation": "diff(u,t) + diff(u,x) = 0", "norm": "L1"}),
    row("Fourier", codes.spectral, BURGERS),
    row("Chebyshev", codes.chebyshev, POISSON | {"domain": LINE, "p": 8}),
    row("Robin", codes.robin, ROD),
    row("staggered system", codes.acoustics, SOUND),
    row("free constant", codes.periodic_poisson, POISSON | {"domain": LINE, "periodic": "x", "up_to_constant": "u"}),
    row("conjugate gradients", codes.five_point, POISSON | {"max_n": 256}, rtol=1e-5),
    row("stated tolerance", codes.five_point, POISSON | {"tolerance": 1e-3}, rtol=1e-4, slow=True),
    row("Crank-Nicolson apart", codes.theta_heat, HEAT | {"p_time": 2}, slow=True),
    row("Lax-Wendroff apart", codes.advect, ADVECTION | {"p_time": 2}, scheme="lax-wendroff"),
    row("complex", codes.split_step, SCHROEDINGER, slow=True),
    row("sonic point", codes.godunov, RING | {"p": 1, "equation": "diff(u,t) = -diff(u^2/2,x)", "t_end": 1}, slow=True),
    row("geological", codes.euler_heat, HEAT | CRUST | {"p_time": 1}, alpha=1e-6, slow=True),
    row("leapfrog apart", codes.leapfrog, WAVE | {"p_time": 2}, slow=True),
    row("Fourier apart", codes.spectral, BURGERS | {"p_time": 4}, slow=True),
    row("system apart", codes.acoustics, SOUND | {"p_time": 4}, slow=True),
    row("stiff apart", codes.theta_heat, HEAT | {"p_time": 2, "t_end": 500}, slow=True),
    row("degenerate diffusion", codes.porous, POROUS | {"ranges": (1, 2)}, slow=True),
    row("Neumann corners", codes.elements, SCREENED, neumann=True, slow=True),
    row("scattered mesh", codes.elements, SCREENED, mesh="scattered", slow=True),
    row("disc", codes.elements, SCREENED, mesh="disc", slow=True),
]


@pytest.mark.parametrize(("solve", "problem"), CORRECT)
def test_a_correct_solver_passes(solve, problem):
    assert results(solve, problem)


@physverify.slow
@pytest.mark.parametrize("seed", range(1, 5))
@pytest.mark.parametrize(("solve", "problem"), CORRECT[:15])
def test_it_passes_with_any_seed(solve, problem, seed):
    assert results(solve, problem | {"seed": seed})


@pytest.mark.parametrize(
    ("solve", "problem", "words"),
    [
        row("1%", codes.euler_heat, HEAT, r"^The code .* `0.1\*diff\(u,x,2\)` multiplied by 1.010;", alpha=0.101),
        row("blows up", codes.euler_heat, HEAT, r"multiplied by -1.00 \(it has the wrong sign\)", alpha=-0.1),
        row("no source", codes.euler_heat, HEAT, "^The source is ignored", gain=0),
        row("negated source", codes.euler_heat, HEAT, "with the source multiplied by -1.00", gain=-1),
        row("nonlinear", codes.spectral, BURGERS, r"`u\*diff\(u,x\)` multiplied by 0.50;", advection=0.5),
        row(
            "missing",
            codes.acoustics,
            SOUND,
            r"`0.5\*v` in the equation for v multiplied by 0.00 \(it is missing",
            damping=0,
        ),
        row("one direction", codes.five_point, POISSON, r"`diff\(u,y,2\)` multiplied by 0.25;", fault="dx for dy"),
        row(
            "one node",
            codes.five_point,
            POISSON,
            "^max error: order 1.00(?s:.*)the x = 0 and y = -1 boundary",
            fault="one node",
        ),
        row(
            "wall",
            codes.robin,
            ROD,
            "^rms error: order 1.00(?s:.*)largest at the x = 0 boundary",
            fault="first-order wall",
        ),
        row("unstable", codes.euler_heat, HEAT, "blows up beyond", fault="unstable"),
        row("in time", codes.theta_heat, HEAT, "A steady solution passes", fault="early source"),
        row("offset", codes.periodic_poisson, POISSON | {"domain": LINE, "periodic": "x"}, "up_to_constant="),
        row("fixed grid", lambda case, n: codes.robin(case, 8), ROD, "^n is ignored"),
        row("first step", codes.leapfrog, WAVE, "^rms error: order 1", fault="first step", slow=True),
        row("short", codes.euler_heat, HEAT | {"t_end": 1e-3}, "multiplied by 1.10;", alpha=0.11, slow=True),
        row("complex", codes.split_step, SCHROEDINGER, "multiplied by -1.00", strength=-1, slow=True),
        # Faults that no factor describes must not be given one.
        row("spacing", codes.euler_heat, HEAT, "^(rms error|The code acts as if)", fault="spacing", slow=True),
        row("extra term", codes.euler_heat, HEAT, "^rms error", decay=0.1, slow=True),
        row(
            "abs",
            codes.spectral,
            BURGERS | {"equation": BURGERS["equation"] + " - u"},
            "^rms",
            reaction=lambda u: -abs(u),
            slow=True,
        ),
    ],
)
def test_a_fault_is_named(solve, problem, words):
    (result,) = run(pde_checks(solve, **problem)[0]).results
    assert result.verdict == "FAIL", result
    assert re.search(words, result.message), result


@pytest.mark.parametrize(
    ("solve", "problem", "words"),
    [
        row("returns the exact solution", codes.five_point, POISSON, "does not change with case.source", sweeps=0),
        row("starts from it", codes.five_point, POISSON, "do not start an iteration from case.exact", sweeps=50),
        row("loose iteration", codes.five_point, POISSON, "tolerance=", rtol=1e-3),
        row("ill-posed", codes.porous, POROUS, "ill-posed.*ranges="),
        row("fixed steps", codes.theta_heat, HEAT, "the time steps are the same", n_steps=4),
        row("nothing happens", codes.euler_heat, HEAT | {"t_end": 1e-12}, "lengthen t_end", alpha=0.2),
    ],
)
def test_an_unfit_study_is_no_verdict_on_the_code(solve, problem, words):
    (result,) = run(pde_checks(solve, **problem)[0]).results
    assert result.verdict == "INCONCLUSIVE", result
    assert re.search(words, result.message), result


def rod(case, n, diagonal=lambda h: 0.0, gain=lambda h: 1.0, wall=lambda h: 1.0, square=lambda h: 0.0):
    """-u'' = f with Dirichlet ends, and faults that depend on h."""
    x, h = np.linspace(0, 1, n + 1, retstep=True)
    bands = np.zeros((3, n + 1))
    bands[0, 2:], bands[1], bands[2, :-2] = -1 / h**2, 2 / h**2 + diagonal(h), -1 / h**2
    bands[1, [0, -1]] = 1
    right = gain(h) * case.source(x)
    right[[0, -1]] = wall(h) * case.exact(x[[0, -1]])
    u = solve_banded((1, 1), bands, right)
    return (x,), u + square(h) * u**2


BAR = {"p": 2, "equation": "-diff(u,x,2) = 0", "domain": LINE}


@physverify.slow
def test_an_iteration_that_shows_on_fine_grids_passes_on_the_others():
    report = results(partial(codes.five_point, rtol=1e-5), POISSON | {"seed": 1, "max_n": 256})
    assert report
    assert re.search(r"Beyond n = \d+ the error is that of an iteration", str(report))


@pytest.mark.parametrize(
    "fault",
    [
        {"diagonal": lambda h: 1e-5 / h},
        {"diagonal": lambda h: -1e-7 / h**2},
        {"wall": lambda h: 1 + 1e-6 / h},
        {"square": lambda h: 1e-6 / h},
    ],
    ids=["1/h", "1/h**2", "wall", "nonlinear"],
)
def test_a_fault_that_grows_with_n_is_not_taken_for_an_iteration(fault):
    (result,) = run(pde_checks(partial(rod, **fault), **BAR)).results
    assert result.verdict == "INCONCLUSIVE", result
    assert "wrong power of h" in result.message


def upwind(case, n, leak=0.0):
    x, steps = np.arange(n) / n, n
    u, dt = case.exact(x, 0), case.t_end / steps
    for k in range(steps):
        u += dt * (case.source(x, k * dt) - n * (u - np.roll(u, 1)) - leak)
    return (x,), u


DRIFT = RING | {"p": 1, "equation": "diff(u,t) + diff(u,x) = 0"}


def test_a_fault_far_below_the_truncation_error_shows_in_the_limit():
    (result,) = run(pde_checks(partial(upwind, leak=5e-4), **DRIFT)[0]).results
    assert result.verdict == "FAIL", result
    assert re.search(r"towards .* \(\d.\de-04 of the solution", result.message), result


def test_too_few_levels_to_confirm_a_limit_are_no_pass():
    (result,) = run(pde_checks(partial(upwind, leak=5e-4), **DRIFT, levels=(16, 32, 64, 128, 256))[0]).results
    assert result.verdict == "INCONCLUSIVE", result
    assert "seems to tend to" in result.message


@pytest.mark.parametrize(("leak", "tolerance"), [(0.0, None), (2e-5, None), (5e-4, 1e-3)])
def test_a_limit_within_the_accuracy_of_the_code_is_no_fault(leak, tolerance):
    assert run(pde_checks(partial(upwind, leak=leak), **DRIFT, tolerance=tolerance)[0])


def unscaled_source(case, n, cubic=0.0):
    """Forward Euler that forgets the source's dt."""
    x, steps = np.linspace(0, 1, n + 1), math.ceil(case.t_end * n * n / 4)
    u, dt = case.exact(x, 0), case.t_end / steps
    for k in range(steps):
        u[1:-1] += dt * (0.1 * n * n * np.diff(u, 2) - cubic * u[1:-1] ** 3) + case.source(x[1:-1], k * dt)
        u[[0, -1]] = case.exact(x[[0, -1]], (k + 1) * dt)
    return (x,), u


@pytest.mark.parametrize(
    ("solve", "problem", "words"),
    [
        row(
            "no dt",
            unscaled_source,
            HEAT | {"max_n": 128},
            r"the source were multiplied by 6\d.\d+ at n = 16 and by 2\d0 at n = 32",
        ),
        row(
            "no dt, blows up",
            unscaled_source,
            HEAT | {"equation": HEAT["equation"] + " - u^3", "max_n": 128},
            r"the source were multiplied by 8\d00 in a run to t = 0.000122, and by 16000 in one half as long",
            cubic=1.0,
        ),
        row("no h**2", rod, BAR, r"by 0.00024 at n = 64 and by 6.1e-05 at n = 128", gain=lambda h: h**-2),
        row("constant", rod, BAR, r"by 0.001, which is the same as the source multiplied by 1000;", gain=lambda h: 1e3),
    ],
)
def test_only_a_constant_factor_is_stated_as_one(solve, problem, words):
    (result,) = run(pde_checks(solve, **problem)[0]).results
    assert result.verdict == "FAIL"
    assert re.search(words, result.message.splitlines()[0]), result


def test_a_hang_is_waited_out_once():
    calls = []

    def solve(case, n):
        calls.append(n)
        time.sleep(60)

    report = run(pde_checks(solve, **HEAT, patch="x*t", budget_s=0.5))
    assert [result.verdict for result in report.results] == ["ERROR"] * 3
    assert all("hung in an earlier check" in result.message for result in report.results[1:])
    assert calls == [8]


def test_a_term_too_small_to_test_is_named():
    report = run(pde_checks(codes.euler_heat, **HEAT | {"equation": HEAT["equation"] + " - 1e-9*u^3"}))
    assert "Too small on this solution to be tested: `1e-09*u**3`" in report.results[0].message


def test_a_first_order_error_in_time_hides_until_it_is_measured_alone():
    asked = []

    def solve(case, n, n_steps):
        asked.append(0.1 * case.t_end / n_steps * n * n)
        return codes.euler_heat(case, n, n_steps)

    verdicts = {
        result.name: result.verdict for result in run(pde_checks(solve, **HEAT, p_time=2, levels=(8, 16, 32))).results
    }
    assert verdicts == {"": "PASS", "space": "PASS", "time": "FAIL", "end time": "EXACT"}
    assert max(asked) < 0.5


def test_a_scheme_with_a_tighter_limit_gets_more_steps():
    def solve(case, n, n_steps):
        return codes.euler_heat(case, 3 * n, n_steps)

    problem = HEAT | {"p_time": 1, "t_end": 0.1, "levels": (8, 16, 32)}
    assert run(pde_checks(solve, **problem)[0])
    assert run(pde_checks(solve, **problem, min_steps=lambda n: 0.2 * n * n)[0])


def test_ignoring_n_steps_proves_nothing():
    result = run(pde_checks(lambda case, n, n_steps: codes.theta_heat(case, n), **HEAT, p_time=2)[2]).results[0]
    assert result.verdict == "INCONCLUSIVE"
    assert "same for every n_steps" in result.message


@pytest.mark.parametrize("trouble", [OutOfTime, RuntimeError])
def test_a_diagnosis_that_breaks_leaves_the_failure(trouble):
    cases = []

    def solve(case, n):
        cases.append(case)
        if case is not cases[0]:
            raise trouble
        return codes.euler_heat(case, n, gain=0.5)

    assert run(pde_checks(solve, **HEAT)[0]).results[0].verdict == "FAIL"


def implicit_upwind(case, n):
    """Backward Euler with dt ~ h^2, whose error in time makes the numerical diffusion look like a constant's."""
    x, h, steps = (np.arange(n) + 0.5) / n, 1 / n, max(1, n * n // 16)
    dt, u = case.t_end / steps, case.exact(x, 0)
    d, c = 0.3 * dt / h**2, dt / h
    bands = np.outer([-d, 1 + 2 * d + c, -d - c], np.ones(n))
    bands[1, [0, -1]] += d
    for t in dt * np.arange(1, steps + 1):
        u = u + dt * case.source(x, t)
        u[[0, -1]] += np.array([2 * d + c, 2 * d]) * case.exact(np.array([0, 1]), t)
        u = solve_banded((1, 1), bands, u)
    return (x,), u


def test_numerical_diffusion_is_not_called_a_constant_factor():
    problem = HEAT | {"equation": "diff(u,t) + diff(u,x) = 0.3*laplacian(u)", "t_end": 0.2}
    result = run(pde_checks(implicit_upwind, **problem)[0]).results[0]
    assert result.verdict == "FAIL"
    assert "The code solves your equation" not in result.message
