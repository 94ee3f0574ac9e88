"""What a solver is given, and the errors for a problem that is badly stated or a result that is badly returned."""

import pickle

import numpy as np
import pytest
import sympy

from physverify_core import manufacture, pde_checks, run

from .pde_solvers import LINE, PLATE

HEAT = {"equation": "diff(u,t) = laplacian(u)", "domain": PLATE, "t_end": 1.0}
PAIR = {"equation": {"h": "diff(h,t) + diff(h*v,x) = 0", "v": "diff(v,t) + diff(h,x) = 0"}, "domain": LINE, "t_end": 1}


def test_functions_broadcast_and_return_new_arrays():
    case, x = manufacture(**HEAT, solution="x"), np.array([0.1, 0.2])
    first = case.exact(x, 0, 0)
    first += 1
    assert case.exact(x, 0, t=0).tolist() == x.tolist() == [0.1, 0.2]
    assert case.source(x[:, None], x, x[:, None, None]).shape == (2, 2, 2)
    x *= 2  # a grid that moves in place
    assert case.exact(x, 0, 0).tolist() == [0.2, 0.4]
    assert case.derivative("x").expr == 1
    with pytest.raises(TypeError, match=r"case.exact\(x, y, t\)"):
        case.exact(x, 0)


def test_large_arrays_give_the_same_values_piece_by_piece():
    case, x, y = manufacture(**HEAT), np.linspace(0, 2, 1100)[:, None], np.linspace(-1, 0, 900)
    assert case.source(x, y, 0.3)[::50] == pytest.approx(case.source(x[::50], y, 0.3))
    assert case.exact(x, y[:99], 0.3, widths=(0.1, 0.2))[::50] == pytest.approx(
        case.exact(x[::50], y[:99], 0.3, widths=(0.1, 0.2))
    )


def test_cell_and_face_averages():
    case, x = manufacture(**HEAT, solution="x^2*y^2 + t"), np.array([0.5, 1.0])
    assert case.exact(x, -0.5, x, widths=(x, 0.2)) == pytest.approx(13 / 12 * x**2 * (0.25 + 0.04 / 12) + x)
    assert case.exact(1, -0.5, 0, widths=(0, 0.2)) == pytest.approx(0.25 + 0.04 / 12)
    assert case.derivative("t")(x, 0, x, widths=(0.1, 0.1)).tolist() == [1, 1]


@pytest.mark.parametrize("seed", range(4))
def test_fields_change_sign_unless_bounded(seed):
    case = manufacture(**PAIR, ranges={"h": (1, 2)}, periodic="x" * (seed % 2) or (), seed=seed)
    x = np.linspace(0, 1, 99)
    for time in (0, 0.5, 1):
        assert case.exact["v"](x, time).min() < -0.05 < 0.05 < case.exact["v"](x, time).max()
        assert 1 < case.exact["h"](x, time).min() < case.exact["h"](x, time).max() < 2
    assert case.derivative["h"]("x") is case.derivative("x")["h"]
    assert pickle.loads(pickle.dumps(case)).source["h"](0.3, 0.2) == case.source["h"](0.3, 0.2)


def test_parameters_reach_the_solver():
    case = manufacture("diff(k*diff(u,x),x) = 0", LINE, parameters={"a": 2, "k": "1 + a*x"}, solution="a*x")
    assert (case.parameters["a"], case.parameters["k"](0.5), case.source(0.1)) == (2, 2, 4)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"t_end": None}, "character 8: t needs t_end="),
        ({"t_end": 0}, "t_end must be positive"),
        ({"equation": "laplacian(u) = 0"}, "the equation has no t"),
        ({"equation": "x = t"}, "does not depend on u"),
        ({"equation": sympy.Eq(sympy.Symbol("u").diff(sympy.Symbol("t")), 0)}, "make the unknown a Function"),
        ({"equation": {"u": "diff(u,t) = 0", "v": "u = 0"}}, "v is a key of equation, but appears in no equation"),
        ({"equation": "diff(u,t) = log(u)"}, "undefined on the manufactured solution.*ranges="),
        ({"equation": "diff(u,t) = 1/u"}, "undefined on the manufactured solution.*ranges="),
        ({"equation": "diff(u,t) = x*u", "periodic": "x"}, "coefficient of the equation is not periodic in x"),
        ({"domain": {}}, "domain is empty"),
        ({"domain": {"x": (1, 1)}}, r"domain\['x'\] is empty"),
        ({"domain": {"x": (0, np.inf)}}, "finite"),
        ({"domain": {"x": (0, 1), "t": (0, 1)}}, "time runs from 0 to t_end"),
        ({"domain": (0, 1)}, "must be a dict"),
        ({"periodic": ("z",)}, "periodic names 'z'"),
        ({"parameters": {"x": 1}}, "'x' is used twice"),
        ({"parameters": {"a": np.nan}}, "undefined"),
        ({"parameters": {"sin": 1}}, "cannot be called 'sin'"),
        ({"ranges": {"v": (0, 1)}}, "ranges names 'v'"),
        ({"solution": "x", "periodic": "x"}, "solution is not periodic in x"),
        ({"solution": "u"}, "solution, at character 1"),
        ({"p": 0}, "p must be positive"),
        ({"p_time": 2}, "n_steps"),
        ({"min_steps": abs}, "needs p_time"),
        ({"levels": (8, 16)}, "3 or more"),
        ({"norm": "H1"}, "norm must be"),
        (PAIR | {"p": {"h": 2}}, "p has no entry for v"),
        (PAIR | {"patch": "x"}, "patch must be a dict by field"),
    ],
)
def test_a_badly_stated_problem_is_refused_at_once(change, words):
    with pytest.raises((ValueError, TypeError), match=words):
        pde_checks(lambda case, n: None, **HEAT | {"p": 2} | change)


X, Y = np.meshgrid([0.0, 1.0, 2.0], [-1.0, 0.0], indexing="ij")


@pytest.mark.parametrize(
    ("problem", "returned", "words"),
    [
        (HEAT, None, "returned None, but it must return ((x, y), values)"),
        (HEAT, X, "a bare ndarray"),
        (HEAT, (X, Y, X), "put the coordinates in a tuple"),
        (HEAT, ((X,), X), "2 arrays, one for each of x, y"),
        (HEAT, ((X, Y), X.T), "x of shape (3, 2) and values of shape (2, 3)"),
        (HEAT, ((Y, X), X), "outside the domain: x runs from -1 to 0"),
        (HEAT, ((X * np.nan, Y), X), "outside the domain"),
        (HEAT, ((X, Y), X, (0.1,)), "widths as a tuple"),
        (HEAT, ((X, Y), X, (0.1, -1)), "widths in y"),
        (PAIR, ((Y,), Y), "for a system it must return {'h'"),
        (PAIR, {"h": ((-Y,), Y)}, "returned no field 'v'"),
    ],
)
def test_a_badly_returned_result_is_an_error(problem, returned, words):
    (result,) = run(pde_checks(lambda case, n: returned, p=2, **problem)[0]).results
    assert result.verdict == "ERROR"
    assert words in result.message


def test_a_node_within_round_off_of_a_jump_gets_the_mean_source():
    absorbing = {"c": "15.5 + 14.5*sign(x - 0.9)"}
    source = manufacture("c*u = diff(u,x,2)", {"x": (0, 1.2)}, parameters=absorbing).source
    assert source(np.nextafter(0.9, 0)) == pytest.approx((source(0.9 - 1e-9) + source(0.9 + 1e-9)) / 2)


def test_a_face_is_averaged_by_its_area():
    disc = {"r": (0, 1), "theta": (0, 1)}
    exact = manufacture("laplacian(u) = 0", disc, coordinates="cylindrical", solution="r^2").exact
    assert exact(0.5, 0.5, widths=(1, 0)) == pytest.approx(1 / 3)  # of r^2 dr
    assert exact(0.5, 0.5, widths=(1, 0.1)) == pytest.approx(1 / 2)  # of r^2 r dr


def test_a_term_over_a_tangent_is_defined_at_the_equator_and_the_poles():
    equation, sphere = "diff(u,theta,2) + diff(u,theta)/tan(theta) = 0", {"theta": (0, np.pi)}
    source = manufacture(equation, sphere, coordinates="spherical", solution="cos(theta)").source
    assert source(np.array([0, np.pi / 2, np.pi])) == pytest.approx([-2, 0, 2], abs=1e-8)
