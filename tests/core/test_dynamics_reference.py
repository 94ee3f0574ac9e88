"""The reference and the example methods, against dense Pauli matrices."""

import runpy
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pytest_physverify as physverify
from physverify_core.dynamics import exact_traces, load_suite

EXAMPLES = Path(__file__).parents[2] / "examples" / "heisenberg"
METHOD = runpy.run_path(str(EXAMPLES / "method.py"))
PAULI = np.array([[0, 1], [1, 0]]), np.array([[0, -1j], [1j, 0]]), np.array([[1, 0], [0, -1]])
PAIR = {"Lx": 1, "Ly": 2, "J": 1.0, "fields": [0.0, 0.0], "initial_bits": [0, 1]}


def dense_traces(instance, times):
    ly, sites = instance["Ly"], len(instance["fields"])
    x, y, z = (
        [reduce(np.kron, [pauli if k == i else np.eye(2) for k in range(sites)]) for i in range(sites)]
        for pauli in PAULI
    )
    matrix = sum(h * z[i] for i, h in enumerate(instance["fields"])) + 0j
    for i in range(sites):
        for j in range(i):
            if abs(i // ly - j // ly) + abs(i % ly - j % ly) == 1:
                matrix += instance["J"] * (x[i] @ x[j] + y[i] @ y[j] + z[i] @ z[j])
    energies, vectors = np.linalg.eigh(matrix)
    start = reduce(np.kron, [np.eye(2)[bit] for bit in instance["initial_bits"]])
    states = np.exp(-1j * np.outer(times, energies)) * (start @ vectors.conj()) @ vectors.T
    return np.abs(states) ** 2 @ np.array([np.diag(matrix) for matrix in z]).T


@st.composite
def instances(draw, shapes):
    lx, ly = draw(st.sampled_from(shapes))
    each_site = {"min_size": lx * ly, "max_size": lx * ly}
    return {
        "Lx": lx,
        "Ly": ly,
        "J": draw(st.sampled_from([1.0, -0.6, 0.0, 2])),
        "fields": draw(st.lists(st.floats(-3, 3), **each_site)),
        "initial_bits": draw(st.lists(st.integers(0, 1), **each_site)),
    }


some_times = st.lists(st.floats(-4, 4), min_size=1, max_size=4)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(instances([(1, 1), (1, 2), (3, 1), (2, 2), (2, 3), (3, 2)]), some_times)
def test_the_reference_equals_dense_pauli_matrices(instance, times):
    assert exact_traces(instance, times) == pytest.approx(dense_traces(instance, times), abs=1e-12)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(instances([(1, 1), (1, 2), (1, 8), (7, 1), (2, 3), (3, 2), (3, 3), (2, 5), (5, 2)]), some_times)
def test_the_method_is_exact_on_any_rectangle(instance, times):
    assert METHOD["simulate"](instance, times) == pytest.approx(exact_traces(instance, times), abs=1e-10)


@pytest.mark.parametrize("simulate", [exact_traces, METHOD["simulate"]])
def test_two_spins_oscillate_at_4j_for_a_long_time(simulate):
    times = np.array([0.0, 0.3, 500.0])
    assert simulate(PAIR, times)[:, 0] == pytest.approx(np.cos(4 * times), abs=1e-10)
    assert simulate(PAIR, []).shape == (0, 2)


def test_the_method_recovers_from_too_narrow_a_spectrum(monkeypatch):
    instance = PAIR | {"Ly": 4, "fields": [0.3, -0.9, 0.5, 0.1], "initial_bits": [0, 1, 0, 1]}
    monkeypatch.setitem(METHOD["exact"].__globals__, "_estimate_spectrum", lambda tridiagonal: (0.0, 3.0))
    assert METHOD["simulate"](instance, [0.1, 9]) == pytest.approx(exact_traces(instance, [0.1, 9]), abs=1e-9)


def test_the_approximation_is_right_early_and_within_the_gates_later():
    rng, times = np.random.default_rng(0), np.array([0, 0.05, 0.5, 1.5])
    problem = 1.0, rng.uniform(-1, 1, (3, 4)), rng.integers(0, 2, (3, 4)), times
    guess, truth = METHOD["approximate"](*problem, 8), METHOD["exact"](*problem)
    assert guess[:2] == pytest.approx(truth[:2], abs=1e-4)
    assert guess == pytest.approx(truth, abs=0.45)
    assert np.abs(guess).max() <= 1 + 1e-12
    assert guess.sum(axis=(1, 2)) == pytest.approx(truth.sum(axis=(1, 2)), abs=1e-4)


def test_the_baseline_is_exact_on_one_cluster_and_cuts_the_rest():
    simulate, times = runpy.run_path(str(EXAMPLES / "cluster_2d.py"))["simulate"], [0.4, 3.0]
    square = PAIR | {"Lx": 2, "fields": [0.3, -0.9, 0.5, 0.1], "initial_bits": [0, 1, 1, 0]}
    longer = square | {"Lx": 3, "fields": [*square["fields"], 0, 0], "initial_bits": [0, 1, 1, 0, 0, 1]}
    assert simulate(longer, times) == pytest.approx(np.hstack([exact_traces(square, times), exact_traces(PAIR, times)]))


@pytest.mark.parametrize(
    ("changes", "times", "words"),
    [
        ({"Lx": 0}, [0], "Lx must be a whole number"),
        ({"J": float("nan")}, [0], "J must be a finite number"),
        ({"fields": [0.0]}, [0], r"fields must be a flat list of Lx \* Ly = 2"),
        ({"fields": ["a", "b"]}, [0], "fields must hold finite real numbers"),
        ({"initial_bits": [1, -1]}, [0], r"0 \(up\) or 1 \(down\)"),
        ({}, [[0, 1]], "times must be a flat list"),
        ({}, [np.inf], "times must hold finite"),
        ({}, [1e9], "check the units"),
        ({"Ly": 21, "fields": [0] * 21, "initial_bits": [0] * 21}, [0], "at most 20 sites"),
    ],
)
def test_bad_input_is_named(changes, times, words):
    with pytest.raises(ValueError, match=words):
        exact_traces(PAIR | changes, times)


def test_a_missing_key_is_named():
    with pytest.raises(ValueError, match="lacks J, fields"):
        exact_traces({"Lx": 1, "Ly": 1, "initial_bits": [0]}, [0])


def test_the_shipped_traces_start_as_the_reference_does():
    suite = load_suite()
    assert exact_traces(suite.instances[9], suite.times[:2]) == pytest.approx(suite.traces[9][:2], abs=1e-13)


@physverify.slow
def test_the_method_reproduces_every_shipped_trace():
    suite = load_suite()
    for instance, traces in zip([*suite.instances, suite.probe], [*suite.traces, suite.probe_traces], strict=True):
        assert np.abs(METHOD["simulate"](instance, suite.times) - traces).max() <= 1e-10
