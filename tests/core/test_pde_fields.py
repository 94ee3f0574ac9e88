"""Vectors and derived fields as a solver returns them, broken symmetry, spectral claims, and causes in systems."""

import re
from functools import partial

import numpy as np
import pytest
import sympy

import pytest_physverify as physverify
from physverify_core import run

from . import pde_solvers as codes
from .pde_solvers import LINE
from .test_pde import BURGERS, HEAT, pde_checks

SQUARE = {"x": (0, 1), "y": (0, 1)}
MEMBRANE = {"p": 2, "equation": "-k*laplacian(u) + c*u = 0", "domain": SQUARE, "parameters": {"k": 1.0, "c": 3.0}}


def screened(case, n, fault=None, field=None):
    """Five points and Dirichlet walls, by the eigenvectors of the two second differences."""
    counts = n if isinstance(n, tuple) else (n, n)
    (xs, dx), (ys, dy) = (codes.nodes(case, count, name) for count, name in zip(counts, "xy", strict=True))
    k, c = (case.parameters[name] for name in ("ck" if fault == "swapped" else "kc"))
    k, dy = 1.0 if fault == "k unread" else k, dx if fault == "dx for dy" else dy
    exact, source = (each[field] if field else each for each in (case.exact, case.source))
    points = np.meshgrid(xs, ys, indexing="ij")
    u = exact(*points)
    u[1:-1, 1:-1] = 0
    right = source(*points)[1:-1, 1:-1] + k * (np.diff(u[:, 1:-1], 2, 0) / dx**2 + np.diff(u[1:-1], 2, 1) / dy**2)
    (a, p), (b, q) = (
        np.linalg.eigh(-k * codes.second_difference(m, h)[1:-1, 1:-1]) for m, h in zip(counts, (dx, dy), strict=True)
    )
    u[1:-1, 1:-1] = p @ (p.T @ right @ q / (a[:, None] + b + c)) @ q.T
    return tuple(points), u


def first(solve, problem, **options):
    return run(pde_checks(partial(solve, **options), **problem)[0]).results[0]


def untested(result):
    return " ".join(finding.text for finding in result.findings if finding.topic == "untested")


def with_further(case, n, key="grad(u)", change=lambda slopes: slopes):
    points, u = screened(case, n)
    return {"u": (points, u), key: (points, change(np.array(np.gradient(u, 1 / n, edge_order=2))))}


def test_a_derived_field_has_an_order_of_its_own():
    result = first(with_further, MEMBRANE | {"p": {"u": 2, "grad(u)": 1}})
    assert result
    assert {study.label: study.claimed for study in result.studies}["rms error of grad(u)"] == 1
    flux = MEMBRANE | {"define": {"q": "-k*grad(u)"}}
    assert first(with_further, flux, key="q", change=np.negative)
    wrong = first(with_further, flux, key="q")
    assert (wrong.verdict, "the fault is in how q is computed" in wrong.message) == ("FAIL", True)


@pytest.mark.parametrize(
    ("key", "p", "words"),
    [("slope", 2, "no expression of u"), (7, 2, "no expression"), ("grad(u)", {"u": 2}, "no order")],
)
def test_a_key_that_is_not_judged_gets_a_skip(key, p, words):
    report = run(pde_checks(partial(with_further, key=key), **MEMBRANE | {"p": p}))
    assert [result.verdict for result in report.results] == ["PASS", "SKIP"]
    assert re.search(f"{re.escape(repr(key))}.*{words}", report.results[1].message)


def test_a_claimed_key_must_be_returned_with_its_components_first():
    claim = MEMBRANE | {"p": {"u": 2, "grad(u)": 1}}
    assert "returned no field 'grad(u)'" in first(screened, claim).message
    assert "they come first, as in shape (2, ...)" in first(with_further, claim, change=np.transpose).message
    with pytest.raises(ValueError, match=r"p names 'grad\(v\)'"):
        pde_checks(screened, **MEMBRANE | {"p": {"u": 2, "grad(v)": 1}})


def components(case, n, whole=False, fault=None):
    x, y = screened(case, n, field="u_x"), screened(case, n if whole else 2 * n, fault, field="u_y")
    return (x[0], np.array([x[1], y[1]])) if whole else {"u_x": x, "u_y": y}


def test_a_vector_comes_whole_or_by_components_on_their_own_grids():
    problem = MEMBRANE | {"vectors": ("u",), "parameters": {"k": 2.0, "c": 3.0}, "max_n": 64}
    assert first(components, problem)
    assert first(components, problem, whole=True)
    words = "`k*laplacian(u)` in the equation for u_y multiplied by 0.50"
    assert words in first(components, problem, whole=True, fault="k unread").message


def test_a_pass_says_what_symmetry_hides():
    words = untested(first(screened, MEMBRANE, fault="dx for dy"))
    assert "dx for dy would not show" in words
    assert "With k = 1, a forgotten" in words
    assert "k = c" in untested(first(screened, MEMBRANE | {"parameters": {"k": 2, "c": 2}}))
    assert not untested(first(screened, MEMBRANE | {"parameters": {"k": 2, "c": 3}, "domain": codes.PLATE}))


@pytest.mark.parametrize(
    ("option", "fault", "words"),
    [
        ("vary", "dx for dy", r"`k\*diff\(u,y,2\)` multiplied by 0\.60"),
        ("unequal", "dx for dy", r"`k\*diff\(u,y,2\)` multiplied by 1\.78"),
        ("vary", "k unread", r"k is 1 in the code, not 0\.93"),
    ],
)
def test_breaking_the_symmetry_shows_it(option, fault, words):
    assert run(pde_checks(screened, **MEMBRANE, **{option: True}))
    assert re.search(words, str(run(pde_checks(partial(screened, fault=fault), **MEMBRANE, **{option: True}))))


def test_unequal_counts_give_unequal_spacings_too():
    asked = []
    pde_checks(
        lambda case, n: asked.append(n) or screened(case, n),
        **MEMBRANE | {"domain": {"x": (0, 4), "y": (0, 3)}},
        unequal=True,
    )[0].run()
    assert all(nx != ny and 4 / nx != 3 / ny for nx, ny in asked)


def test_swapped_parameters_are_named():
    result = first(screened, MEMBRANE | {"parameters": {"k": 0.5, "c": 3.0}}, fault="swapped")
    assert result.message.startswith("k and c are swapped in the code")


GAS = {
    "p": 2,
    "equation": {"rho": "diff(rho,t) + diff(m,x) = 0", "m": "diff(m,t) + diff(m**2/rho + rho**gamma,x) = 0"},
    "parameters": {"gamma": 1.4},
    "ranges": {"rho": (1, 2)},
    "domain": LINE,
    "periodic": "x",
    "t_end": 0.1,
    "max_n": 128,
}


def isentropic(case, n, gamma=1.4, forced=("rho", "m"), early=0.0):
    x = np.arange(n) / n

    def rate(state, t):
        flux = np.array([state[1], state[1] ** 2 / state[0] + state[0] ** gamma])
        sources = [case.source[name](x, t) * (name in forced) for name in ("rho", "m")]
        return (np.roll(flux, 1, 1) - np.roll(flux, -1, 1)) * n / 2 + sources

    state = codes.runge_kutta(rate, np.array([case.exact[name](x, 0) for name in ("rho", "m")]), case.t_end, n // 4)
    return {"rho": ((x,), state[0]), "m": ((x,), state[1] - early * 4 * case.t_end / n * rate(state, case.t_end)[1])}


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"gamma": 5 / 3}, r"gamma is 1\.667 in the code, not 1\.4;"),
        ({"early": 0.5}, r"m comes back as at t_end - 0\.006.* half a step behind"),
        ({"forced": ("m",)}, r"The source is ignored: doubling case.source\['rho'\].*has_source={'rho': False}"),
    ],
)
def test_a_cause_in_a_system_is_named(fault, words):
    result = first(isentropic, GAS, **fault)
    assert result.verdict == "FAIL"
    assert re.match(words, result.message), result


def test_a_wrong_term_is_named_without_a_source():
    assert first(codes.theta_heat, HEAT | {"has_source": False})
    result = first(codes.theta_heat, HEAT | {"has_source": False}, alpha=0.102)
    assert "`0.1*diff(u,x,2)` multiplied by 1.020; confirmed" in result.message


def test_a_code_without_a_source_cannot_pass_by_copying_the_solution():
    def copy(case, n):
        x = np.linspace(0, 1, n + 1)
        return (x,), case.exact(x, case.t_end)

    assert first(copy, HEAT | {"has_source": False}).verdict == "INCONCLUSIVE"


def sound_in_a_ball(case, n, power=2):
    faces = np.linspace(0, 1, n + 1)
    r, dt = faces[:-1] + 0.5 / n, case.t_end / (2 * n)
    p, v = case.exact["p"](r, 0), case.exact["v_r"](faces, dt / 2)
    for t in dt * np.arange(1, 2 * n + 1):
        spreading = np.diff(faces**power * v) / np.diff(faces ** (power + 1) / (power + 1))
        p += dt * (case.source["p"](r, t - dt / 2) - spreading)
        step = dt / 2 if t > case.t_end - dt / 2 else dt
        v[1:-1] += step * (case.source["v_r"](faces[1:-1], t) - n * np.diff(p))
        v[-1] = case.exact["v_r"](1.0, t + step - dt / 2)
    return {"p": ((r,), p), "v_r": ((faces,), v)}


def test_spreading_from_an_axis_is_not_taken_for_growth():
    ball = {"p": 2, "coordinates": "spherical", "domain": {"r": (0, 1)}, "vectors": ("v",), "t_end": 0.8, "norm": "L2"}
    ball["equation"] = {"p": "diff(p,t) + div(v) = 0", "v": "diff(v,t) + grad(p) = 0"}
    assert first(sound_in_a_ball, ball).verdict == "PASS"
    assert first(sound_in_a_ball, ball, power=1).verdict == "FAIL"


def fourier(case, n, modes=np.inf):
    x, k = np.arange(n) / n, np.arange(n // 2 + 1)
    return (x,), np.fft.irfft(np.fft.rfft(case.source(x)) * (k <= modes) / (1 + (2 * np.pi * k) ** 2), n)


def test_a_spectral_claim():
    ring = {"p": "spectral", "equation": "u - diff(u,x,2) = 0", "domain": LINE, "periodic": "x"}
    assert first(fourier, ring).verdict == "PASS"
    assert first(fourier, ring, modes=12).verdict == "FAIL"
    assert first(fourier, ring | {"p": 8}, modes=2).verdict == "FAIL"
    assert (
        first(codes.periodic_poisson, ring | {"equation": "-diff(u,x,2) = 0", "up_to_constant": "u"}).verdict == "FAIL"
    )


@physverify.slow
def test_a_spectral_claim_beside_an_order_in_time():
    report = run(pde_checks(codes.spectral, **BURGERS | {"p": "spectral"}, p_time=4))
    assert report, report


def test_one_honest_field_does_not_cover_for_a_copy():
    def half_solved(case, n):
        points, u = screened(case, n, field="u")
        return {"u": (points, u), "v": (points, case.exact["v"](*points))}

    equation = {"u": MEMBRANE["equation"], "v": "laplacian(v) = u"}
    result = pde_checks(half_solved, **MEMBRANE | {"equation": equation})[0].run()
    assert (result.verdict, "the result of v copies case.exact" in result.message) == ("INCONCLUSIVE", True)


def test_cell_averages_of_a_vector_on_stacked_points():
    def sampled(case, n):
        points = (np.mgrid[:n, :n] + 0.5) / n
        return {"u": (points, case.source["u"](*points), (1 / n, 1 / n))}

    assert pde_checks(sampled, p=2, equation={"u": "u = 0"}, vectors="u", domain=SQUARE)[0].run()


def test_an_interface_written_with_a_step_function_is_not_varied():
    def layered(case, n):
        x, h = codes.nodes(case, n)
        k = np.where(x[1:] - h / 2 < case.parameters["a"], 1, 1 + case.parameters["jump"]) / h**2
        u, right = case.exact(x), case.source(x[1:-1])
        right[[0, -1]] += k[[0, -1]] * u[[0, -1]]
        u[1:-1] = np.linalg.solve(np.diag(k[1:] + k[:-1]) - np.diag(k[1:-1], 1) - np.diag(k[1:-1], -1), right)
        return (x,), u

    x, a, jump = sympy.symbols("x a jump")
    parameters = {"a": 0.5, "jump": 9.0, "k": 1 + jump * sympy.Heaviside(x - a)}
    checks = pde_checks(
        layered, p=2, equation="-diff(k*diff(u,x),x) = 0", domain=LINE, parameters=parameters, vary=True
    )
    assert [result.verdict for result in run(checks).results] == ["PASS", "PASS"]
