"""A second route to the traces, which shares no lattice, basis, Hamiltonian or propagator with the reference."""

from __future__ import annotations

from itertools import combinations, product

import numpy as np

from ._model import Floats, Instance

ROUTE = "fixed-magnetisation sector, bonds as 2 SWAP - 1, scipy.sparse.linalg.expm_multiply"


def sector_traces(instance: Instance, times: Floats) -> Floats:
    """<Z_i>(t) at ascending times."""
    from scipy import sparse
    from scipy.sparse.linalg import expm_multiply

    places = list(product(range(instance["Lx"]), range(instance["Ly"])))
    start = 1 - 2 * np.array(instance["initial_bits"])
    choices = list(combinations(range(len(places)), int((start > 0).sum())))
    spins = np.full((len(choices), len(places)), -1)
    np.put_along_axis(spins, np.array(choices, dtype=int), 1, axis=1)
    digits = 3 ** np.arange(len(places), dtype=np.int64)
    spins = spins[np.argsort(spins @ digits)]
    keys, size = spins @ digits, len(spins)

    matrix = sparse.diags(spins @ np.array(instance["fields"], dtype=float), format="csr")
    for (i, a), (j, b) in combinations(enumerate(places), 2):
        if abs(a[0] - b[0]) + abs(a[1] - b[1]) == 1:
            swapped = np.searchsorted(keys, keys + (spins[:, j] - spins[:, i]) * (digits[i] - digits[j]))
            swap = sparse.csr_matrix((np.ones(size), swapped, np.arange(size + 1)), shape=(size, size))
            matrix = matrix + instance["J"] * (2 * swap - sparse.identity(size, format="csr"))

    state, rows = (keys == start @ digits).astype(complex), []
    for step in np.diff(times, prepend=0.0):
        state = expm_multiply(-1j * step * matrix, state)
        rows.append(np.abs(state) ** 2 @ spins)
    return np.array(rows)
