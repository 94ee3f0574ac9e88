"""Reading equations, and printing what comes of them."""

import ctypes
import math
import random
import re
import shutil
import subprocess

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import pytest_physverify as physverify
from physverify_core import manufacture
from physverify_core._symbolic import ode_rhs

PLANE = {"x": (0, 1), "y": (0, 2)}
x, y, t = sympy.symbols("x y t", real=True)
U = 2 + sympy.sin(x + 2 * y) * sympy.exp(-t)
POINT = (0.3, 0.8, 0.4)


def case_of(equation, **options):
    return manufacture(equation, PLANE, **{"t_end": 1, "solution": "2 + sin(x + 2*y)*exp(-t)"} | options)


def at_point(expr):
    return float(expr.subs(dict(zip((x, y, t), POINT, strict=True))))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("-u**2 + 10**-34*1e34", 1 - U**2),
        ("2^-x^2*u", 2 ** -(x**2) * U),
        ("u/2/x - 1 - y", U / 2 / x - 1 - y),
        ("\u2212u\u00b2 \u00d7 \u03c0\u00a0+ 1.5d-1", -(U**2) * sympy.pi + 0.15),
        ("diff(u,x,2,y) + diff(u,x,y)\n + diff(u,t,2)", U.diff(x, 2, y) + U.diff(x, y) + U.diff(t, 2)),
        ("laplacian(u^3)", (U**3).diff(x, 2) + (U**3).diff(y, 2)),
        ("diff(sqrt(u)*diff(u,x),x) + diff(u^x,x)", (sympy.sqrt(U) * U.diff(x)).diff(x) + (U**x).diff(x)),
        ("diff(abs(1 - u) + max(u,1) + min(u,1),y)", 2 * U.diff(y)),
        (
            "diff(tanh(u) + erf(u) + ln(u) + atan2(u,x),x)",
            (sympy.tanh(U) + sympy.erf(U) + sympy.log(U)).diff(x) + sympy.atan2(U, x).diff(x),
        ),
    ],
)
def test_text_means_what_it_says(text, meaning):
    assert case_of(f"diff(u,t) == {text}").source(*POINT) == pytest.approx(at_point(U.diff(t) - meaning), rel=1e-12)


def test_a_sympy_equation_in_any_function():
    a, b, time, nu = sympy.symbols("x y t nu")
    c = sympy.Function("c")(a, b, time)
    switch = sympy.Piecewise((1, a < 0.5), (a**2, True))
    equation = sympy.Eq(c.diff(time), nu * c.diff(a, 2) + sympy.besselj(0, b) * abs(c) + switch)
    expected = U.diff(t) - 0.3 * U.diff(x, 2) - sympy.besselj(0, y) * U - 1
    assert case_of(equation, parameters={nu: 0.3}).source(*POINT) == pytest.approx(at_point(expected))


@pytest.mark.parametrize(
    ("text", "position", "words"),
    [
        ("diff(u,t) = nu*u", 13, "unknown name 'nu'.*parameters="),
        ("diff(u,t) = laplacain(u)", 13, "did you mean laplacian"),
        ("u_t = u", 1, r"write diff\(u,t\)"),
        ("diff(u,t) = np.sin(u)", 13, "without a module"),
        ("diff(u,t) = nabla(u)", 13, r"write grad\(u\)"),
        ("diff(u,t) = 2u", 14, "operator is missing"),
        ("diff(u,t) = (u + 1", 13, "never closed"),
        ("diff(u,t) = u)", 14, "closes nothing"),
        ("diff(u,t) = u +", 16, "the text ends"),
        ("diff(u,t) - u", 14, "no '='"),
        ("diff(u,t) = u = 0", 15, "unexpected '='"),
        ("diff(u,z) = 0", 8, "one of x, y, t"),
        ("diff(u) = 0", 1, "needs a variable"),
        ("diff(u,t) = u(x,t)", 14, "not a function"),
        ("diff(u,t) = sin(u,x)", 13, "one argument"),
        ("diff(u,t) = u/0", 14, "infinite or undefined"),
        ("diff(u,t) = 1e999*u", 13, "too large"),
        ("diff(u,t) = 9**9**9**9", 17, "too large"),
        ("diff(u,t) = (u**30)**30", 20, "exponent"),
        ("diff(u,t) = exp(exp(exp(9)))", 17, "too large"),
        ("diff(u,t,99) = 0", 10, "from 1 to 6"),
        ("laplacian(laplacian(diff(u,t,3))) = 0", 1, "order 6 at most"),
        ("(" * 31 + "u" + ")" * 31 + " = 0", 31, "nested"),
        ("u = __import__('os').getcwd()", 5, "unknown name '__import__'"),
        ("u = x.real", 6, "unexpected '.'"),
    ],
)
def test_a_slip_is_pointed_at(text, position, words):
    with pytest.raises(ValueError, match=f"at character {position}: .*{words}") as caught:
        case_of(text)
    _, excerpt, pointer = str(caught.value).split("\n")
    assert (excerpt + " ")[pointer.index("^")] == (text + " ")[position - 1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("diff(u,t) = " + "u+" * 1000 + "u", "the limit is 2000"),
        ("diff(u,t) = 3**diff(999999999*x,x)*u", "too large"),
        ("diff(u,t) = diff(" + "*".join(f"sin({k}*u)" for k in range(1, 40)) + ",x,6)", "grow past"),
        ("diff(u,t) = atan2(u,I)", "complex argument"),
    ],
    ids=["length", "hidden exponent", "growth", "complex"],
)
def test_limits(text, words):
    with pytest.raises(ValueError, match=words):
        case_of(text)


def reads_or_refuses(text):
    """Whether the text was read. Anything but a ValueError is a fault."""
    try:
        case = case_of(f"diff(u,t) = {text}")
    except ValueError:
        return False
    assert case.source(np.array([0.3, 0.4]), 0.8, 0.4).shape == (2,)
    return True


def random_text(rng, depth):
    """Well-formed, with extreme numbers, and now and then with one character changed."""
    if depth == 0:
        return rng.choice(["u", "u", "x", "t", "pi", "I", "0", "1", "2", "0.5", "31", "1e300", "1e-300", "999999999"])
    forms = "A+B A-B A*B A/B A^B (A)^(B) -A (A) diff(A,x) diff(A,t,2) laplacian(A) max(A,B) atan2(A,B)"
    calls = [f"{name}(A)" for name in ("sin", "tan", "exp", "log", "sqrt", "abs", "sign", "acos", "erf")]
    text = re.sub("[AB]", lambda _: random_text(rng, rng.randrange(depth)), rng.choice(forms.split() + calls))
    at = rng.randrange(len(text))
    return text[:at] + rng.choice("(),=.e*[\0'") + text[at + 1 :] if rng.random() < 0.03 else text


@pytest.mark.parametrize("count", [100, pytest.param(5000, marks=physverify.slow)])
def test_fuzz_with_expressions(count):
    rng = random.Random(0)
    with np.errstate(all="ignore"):
        read = sum(reads_or_refuses(random_text(rng, 4)) for _ in range(count))
    assert 0.3 * count < read < count


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text(max_size=12) | st.text("uxt12.e+-*/^(), =\u00b2", max_size=12))
def test_fuzz_with_any_text(text):
    with np.errstate(all="ignore"):
        reads_or_refuses(text)


AWKWARD = "diff(u,t) = diff(max(u,2)*diff(u,x),x) - sign(u - 2)*abs(u)^1.5/3 + sqrt(2)*pi*(1 - u)^3.0 + 1/u + 1e-30*u"
# Each is a trap for a printer, with its value at POINT.
TRAPS = {
    "sin(x)*abs(exp(-x) + 1) - x/abs(x**2 + 1)": np.sin(0.3) * (np.exp(-0.3) + 1) - 0.3 / 1.09,
    "sin(2*x)*sin(2.0*x) + 4*sin(2*x) + exp(-x)*exp(-1.0*x)": np.sin(0.6) ** 2 + 4 * np.sin(0.6) + np.exp(-0.6),
    "diff(2**x, x) + (x - 1)**3": 2**0.3 * np.log(2) - 0.343,
    "asinh(x) + acosh(1 + y) + atanh(t)": np.arcsinh(0.3) + np.arccosh(1.8) + np.arctanh(0.4),
}


def source_of(text):
    return case_of(f"diff(u,t) + {text} = 0", solution=0).source


@pytest.mark.parametrize("text", TRAPS)
def test_a_deck_holds_the_same_function(text):
    names = vars(math) | dict(zip("xyt", POINT, strict=True))
    assert eval(source_of(text).to_text().replace("^", "**"), names) == pytest.approx(TRAPS[text], rel=1e-12)


def test_a_function_that_the_language_lacks_is_named():
    exact = case_of("diff(u,t) = 0", solution=sympy.besselj(0, x)).exact
    for printed in (exact.to_c, exact.to_fortran):
        with pytest.raises(ValueError, match="no besselj: hand over an array"):
            printed("f")


@pytest.mark.parametrize(("compiler", "suffix"), [("cc", "c"), ("gfortran", "f90")])
def test_compiled_functions_give_the_same_numbers(tmp_path, compiler, suffix):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    case = case_of(AWKWARD, solution=None, ranges=(1.5, 2.5))
    fields = {
        "f": case.source,
        "g": case.exact,
        "h": case.derivative("x"),
        "k": case_of("diff(u,t) = 0", solution=1).source,
        "large": case_of("diff(u,t) = diff(u,x,6)", solution="sin(10000*x)").source,
        "pieces": case_of(
            "diff(u,t) + diff(u,x) = u", solution=sympy.Piecewise((sympy.erfc(x), x > 0.5), (1, True))
        ).source,
        **{f"trap{index}": source_of(text) for index, text in enumerate(TRAPS)},
    }
    code = tmp_path / f"case.{suffix}"
    code.write_text("".join(f.to_c(name) if suffix == "c" else f.to_fortran(name) for name, f in fields.items()))
    standard = "-std=c99" if suffix == "c" else "-std=f2008"
    subprocess.run([compiler, standard, "-shared", "-fPIC", code, "-o", tmp_path / "case.so", "-lm"], check=True)
    library = ctypes.CDLL(str(tmp_path / "case.so"))
    for name, field in fields.items():
        function = library[name if suffix == "c" else f"{name}_"]
        function.restype = ctypes.c_double
        for point in np.random.default_rng(0).random((10, 3)):
            args = [ctypes.c_double(v) if suffix == "c" else ctypes.byref(ctypes.c_double(v)) for v in point]
            assert function(*args) == pytest.approx(field(*point), rel=1e-13, abs=1e-13)


def test_fortran_keeps_to_its_line_length_and_names():
    case = case_of(AWKWARD)
    assert max(map(len, case.source.to_fortran("f").splitlines())) <= 132
    assert "function x(arg0_, arg1_, arg2_)" in case.exact.to_fortran("x")
    with pytest.raises(ValueError, match="a letter first"):
        case.source.to_c("f(); int g")


def test_a_symbolic_right_hand_side():
    q, v, time = sympy.symbols("q v t")
    rates = ode_rhs({q: v, v: -sympy.sin(q) + time, "w": "q^2"}, 3)
    assert rates(2.0, [0.5, 3.0, 0.0]) == pytest.approx([3.0, 2 - np.sin(0.5), 0.25])
    angle = sympy.Function("a")(time)
    assert ode_rhs({angle: -angle}, 1)(0.0, 2.0) == -2
    for rhs, words in [
        ({q: v}, "unknown name 'v'"),
        ({q: 1, v: 1}, "y0 has 1"),
        ([q], "must be a dict"),
        ({"q": "diff(q,t)"}, "first-order"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            ode_rhs(rhs, 1)
