"""`check_derivative` and `check_adjoint`, on correct pairs and on their faulty twins."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator, cg

import pytest_physverify as physverify
from physverify_core import check_adjoint, check_derivative

RNG = np.random.default_rng(3)
MIXING = RNG.normal(size=(3, 3))
FEATURES, READOUT = RNG.normal(size=(200, 8)).astype("f"), RNG.normal(size=40).astype("f")


def waves(x):
    return np.sum(np.sin(x))


def cube_root(x):
    low, high = 0.0, 3.0
    while high - low > 1e-6:
        low, high = (middle, high) if (middle := (low + high) / 2) ** 3 < x else (low, middle)
    return low


def network(w):
    return np.mean((np.maximum(FEATURES @ w, 0) @ READOUT) ** 2)


def network_gradient(w):
    return FEATURES.T @ ((np.maximum(FEATURES @ w, 0) @ READOUT)[:, None] / 100 * READOUT * (FEATURES @ w > 0))


HARD = {
    "a number": (math.sin, math.cos, 1.0),
    "a minimum at zero": (lambda x: x @ x, lambda x: 2 * x, np.zeros(2)),
    "atomic lengths from zero": (lambda x: waves(1e10 * x), lambda x: 1e10 * np.cos(1e10 * x), np.zeros(2)),
    "far from the origin": (waves, np.cos, [1e7, 2.0]),
    "tiny by chance": (waves, np.cos, [math.sin(math.pi), 2.0]),
    "hidden cancellation": (lambda x: (1e9 + waves(x)) - 1e9, np.cos, [1.0, 2.0]),
    "six printed digits": (lambda x: float(f"{waves(x):.6g}"), np.cos, [1.0, 2.0]),
    "single precision inside": (lambda x: float(waves(x.astype("f"))), np.cos, [1.0, 2.0]),
    "bisection": (cube_root, lambda x: x ** (-2 / 3) / 3, 2.0),
    "a kink at x0": (np.linalg.norm, lambda x: x / np.linalg.norm(x), np.zeros(2)),
    "undefined below x0": (lambda x: math.pow(x, 2.5) + x, lambda x: 2.5 * math.pow(x, 1.5) + 1, 0.0),
    "complex values": (lambda x: np.exp(1j * x), lambda x: np.diag(1j * np.exp(1j * x)), [1.0, 2.0]),
    "many kinks in single precision": (network, network_gradient, RNG.normal(size=(8, 40)).astype("f")),
}


@pytest.mark.parametrize("name", HARD)
def test_a_hard_function_passes_and_its_faulty_twin_fails(name):
    f, derivative, x0 = HARD[name]
    assert check_derivative(f, derivative, x0).verdict == "PASS"
    assert check_derivative(f, lambda x: 1.1 * derivative(x), x0).verdict == "FAIL"


@settings(max_examples=6, derandomize=True, deadline=None)
@given(st.lists(st.integers(-12, 12), min_size=6, max_size=6), st.integers(0, 2), st.integers(0, 2))
def test_a_wrong_entry_is_named_in_any_units(exponents, row, column):
    inputs, outputs = 10.0 ** np.reshape(exponents, (2, 3))

    def jacobian(x):
        right = outputs[:, None] * MIXING * np.exp(x / inputs) / inputs
        right[row, column] *= 1.0001
        return right

    result = check_derivative(lambda x: outputs * (MIXING @ np.exp(x / inputs)), jacobian, inputs)
    assert f"jacobian[{row}, {column}]" in result.message
    assert "1.0001 times" in result.message


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (np.transpose, "is transposed"),
        (np.negative, "All of the Jacobian has the wrong sign"),
        (lambda m: m * [1, 2, 1], "Column 1 is 2 times"),
        (lambda m: m * [[1], [1], [0]], "Row 2 is missing"),
        (lambda m: np.where(np.eye(3)[0] * np.eye(3)[:, 1:2], np.nan, m), "jacobian[1, 0] is nan"),
    ],
)
def test_a_pattern_is_named(spoil, words):
    result = check_derivative(lambda x: MIXING @ np.sin(x), lambda x: spoil(MIXING * np.cos(x)), [0.3, 0.5, 0.9])
    assert result.verdict == "FAIL"
    assert words in result.message


@pytest.mark.parametrize("kind", [sparse.csr_array, aslinearoperator])
def test_one_entry_among_thousands_is_found_in_few_calls(kind):
    def jacobian(x):
        above = x[:-1].copy()
        above[1234] *= 1.0001
        return kind(sparse.diags([x[1:], above], [0, 1], shape=(len(x) - 1, len(x))))

    result = check_derivative(lambda x: x[1:] * x[:-1], jacobian, np.linspace(1, 2, 3000))
    assert "jacobian[1234, 1235]" in result.message
    assert result.numbers["calls"] < 800


def test_the_code_is_never_called_out_of_bounds_and_may_overwrite_its_argument():
    seen = []

    def entropy(x):
        seen.append(x.copy())
        x *= np.log(x)
        return x.sum()

    assert check_derivative(entropy, lambda x: np.log(x) + 1, [1e-3, 1.0], bounds=(0, 1))
    assert 0 <= np.min(seen) < np.max(seen) <= 1


def test_a_derivative_may_reuse_the_work_of_f():
    kept = {}

    def f(x):
        kept["exp"] = np.exp(x)
        return kept["exp"].sum()

    assert check_derivative(f, lambda x: kept["exp"], [0.5, 1.0])


@physverify.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_the_tolerance_of_a_linear_solver_is_no_fault(seed):
    matrix = sparse.diags([-1, 2.5, -1], [-1, 0, 1], shape=(60, 60), format="csr")
    inverse, x0 = np.linalg.inv(matrix.toarray()), np.random.default_rng(1).normal(size=60)
    assert check_derivative(lambda b: cg(matrix, b, rtol=1e-6)[0], lambda b: inverse, x0, seed=seed)


@pytest.mark.parametrize("f", [lambda x: 1.0, lambda x: 1e17 + x, lambda x: x + 0.01 * RNG.normal()])
def test_what_cannot_be_measured_does_not_pass(f):
    assert check_derivative(f, lambda x: float(f(2.0) != 1), 1.0).verdict == "INCONCLUSIVE"


@pytest.mark.parametrize(
    ("f", "derivative", "words"),
    [
        (np.sin, np.cos, "scipy.sparse.diags"),
        (np.diff, lambda x: np.ones((3, 2)), "transposed"),
        (lambda x: np.nan, np.cos, "f(x0) is NaN"),
        (waves, lambda x: x.missing, "AttributeError"),
    ],
)
def test_a_broken_code_is_an_error(f, derivative, words):
    result = check_derivative(f, derivative, [1.0, 2.0, 3.0])
    assert result.verdict == "ERROR"
    assert words in result.message


@pytest.mark.parametrize(
    ("x0", "bounds", "words"),
    [([1j], None, "real"), ([2.0], (0, 1), "outside"), ([1.0], (2, 0), "lower below"), ([1.0], 3, r"\(lower, upper\)")],
)
def test_bad_arguments_are_refused(x0, bounds, words):
    with pytest.raises(ValueError, match=words):
        check_derivative(waves, np.cos, x0, bounds=bounds)


OPERATOR = (RNG.normal(size=(5, 7)) + 1j * RNG.normal(size=(5, 7))) * np.logspace(0, -16, 5)[:, None]


def test_a_fault_that_a_symmetric_start_hides_is_not_put_down_to_a_tolerance():
    def gradient(x):
        return np.cos(x) * (1 + 0.01 * (np.roll(x, 1) - x))

    result = check_derivative(waves, gradient, np.ones(8))
    assert result.verdict == "FAIL"
    assert all(words in result.message for words in ("Other entries are wrong", "The state is x = [", "equal values"))
    assert "tolerance" not in result.message


def with_entry(factor):
    matrix = OPERATOR.conj().T.copy()
    matrix[2, 4] *= factor
    return matrix.dot


@pytest.mark.parametrize(
    ("adjoint", "verdict", "words"),
    [
        (with_entry(1), "PASS", "rules out"),
        (with_entry(1.001), "FAIL", "y[4] to x[2]"),
        (OPERATOR.T.dot, "FAIL", "lacks the complex conjugate"),
        (lambda y: with_entry(1)(y) / 7, "FAIL", "0.1429 times"),
        (lambda y: with_entry(1)(y) + 1, "FAIL", "zero to zero"),
        (lambda y: y, "ERROR", "must be that of x0"),
    ],
)
def test_adjoints_with_rows_of_very_different_sizes(adjoint, verdict, words):
    result = check_adjoint(OPERATOR.dot, adjoint, np.zeros(7, complex))
    assert result.verdict == verdict
    assert words in result.message


def test_a_real_input_and_single_precision():
    assert check_adjoint(np.fft.fft, lambda y: 16 * np.fft.ifft(y).real, np.zeros(16))
    assert check_adjoint(np.cumsum, lambda y: np.cumsum(y[::-1])[::-1], np.zeros(300, "f"))
    assert check_adjoint(np.cumsum, np.cumsum, np.zeros(300, "f")).verdict == "FAIL"
    assert check_adjoint(np.zeros_like, np.zeros_like, np.zeros(3)).verdict == "INCONCLUSIVE"
