"""The exact Taylor series of <Z_i>(t) through t^6, on a lattice of up to 62 sites."""

from __future__ import annotations

import numpy as np

from ._model import Floats, Model
from ._reference import hamiltonian, index_of

_HOPS = 3


def taylor_coefficients(model: Model) -> Floats:
    """The coefficients of t^0, t^2, t^4 and t^6, by site. H and the state are real, so odd powers vanish.

    A term of order 2m in <psi(t)| Z |psi(t)> is a closed walk of 2m steps, which stays within m hops of the initial
    state. Those few states therefore give it exactly.
    """
    start = index_of(model)
    states = np.array([start], dtype=np.int64)
    for _ in range(_HOPS):
        hopped = [states[(states >> i ^ states >> j) & 1 == 1] ^ (1 << i | 1 << j) for i, j in model.bonds]
        states = np.sort(np.concatenate([states, *hopped]))
        states = states[np.diff(states, prepend=-1) > 0]
    matrix, terms = hamiltonian(model, states), [1.0 * (states == start)]
    energy = terms[0] @ (matrix @ terms[0])  # left in, it would only cancel and cost digits
    for k in range(1, 2 * _HOPS + 1):
        terms.append((matrix @ terms[-1] - energy * terms[-1]) / k)
    weights = np.array(
        [sum((-1) ** (m + k) * terms[k] * terms[2 * m - k] for k in range(2 * m + 1)) for m in range(_HOPS + 1)]
    )
    return np.array([weights @ (1.0 - 2 * (states >> site & 1)) for site in range(len(model.bits))]).T


def sum_series(coefficients: Floats, times: Floats) -> Floats:
    """The series at `times`, times by sites."""
    return np.asarray(times[:, None] ** (2 * np.arange(len(coefficients))) @ coefficients)
