"""A plain exact method: one magnetisation sector, stepped through evenly spaced times by a Chebyshev series."""

import numpy as np
from scipy import sparse
from scipy.special import jv


def simulate(instance, times):
    """<Z_i>(t), times by sites."""
    lx, ly = instance["Lx"], instance["Ly"]
    sites, coupling, fields = lx * ly, instance["J"], np.array(instance["fields"])
    bits = np.array(instance["initial_bits"])
    bonds = [(i, i + 1) for i in range(sites - 1) if (i + 1) % ly] + [(i, i + ly) for i in range(sites - ly)]

    every = np.arange(2**sites)
    down = every[:, None] >> np.arange(sites) & 1
    states = every[down.sum(axis=1) == bits.sum()]
    z = 1 - 2 * down[states]
    matrix = sparse.diags(z @ fields + coupling * sum(z[:, i] * z[:, j] for i, j in bonds), format="csr")
    for i, j in bonds:
        rows = np.flatnonzero(z[:, i] != z[:, j])
        columns = np.searchsorted(states, states[rows] ^ (1 << i | 1 << j))
        matrix += sparse.csr_matrix((np.full(len(rows), 2 * coupling), (rows, columns)), shape=matrix.shape)

    radius = abs(matrix).sum(axis=1).max()
    dt = times[-1] / (len(times) - 1)
    terms = int(radius * dt + 10 * (radius * dt) ** (1 / 3)) + 8
    dtype = np.complex128
    weights = (2 * (-1j) ** np.arange(terms) * jv(np.arange(terms), radius * dt)).astype(dtype)
    matrix, state = (matrix / radius).astype(dtype), (states == bits @ (1 << np.arange(sites))).astype(dtype)
    traces = []
    for _ in times:
        traces.append(np.abs(state) ** 2 @ z)
        before, term = state, matrix @ state
        state = weights[0] / 2 * before + weights[1] * term
        for weight in weights[2:]:
            before, term = term, 2 * (matrix @ term) - before
            state += weight * term
    return np.array(traces)
