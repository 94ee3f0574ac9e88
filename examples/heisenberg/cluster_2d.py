"""The baseline: cut the lattice into 2 x 2 clusters, drop the bonds between them, and solve each exactly."""

import itertools

import numpy as np

PRIORS = {
    "family": "cluster_2d",
    "parameters": {"cluster": [2, 2]},
    "notes": "Uncoupled clusters, smaller at an odd edge, each diagonalised. No training or preprocessing.",
}


def simulate(instance, times):
    """<Z_i>(t), times by sites."""
    sites = np.arange(instance["Lx"] * instance["Ly"]).reshape(instance["Lx"], instance["Ly"])
    traces = np.empty((len(times), sites.size))
    for x, y in itertools.product(range(0, instance["Lx"], 2), range(0, instance["Ly"], 2)):
        cluster = sites[x : x + 2, y : y + 2]
        traces[:, cluster.ravel()] = _solve(instance, cluster, times)
    return traces


def _solve(instance, cluster, times):
    places, states = list(np.ndindex(cluster.shape)), np.arange(2**cluster.size)
    spins = 1 - 2 * (states[:, None] >> np.arange(cluster.size) & 1)
    hamiltonian = np.diag(spins @ np.take(instance["fields"], cluster.ravel()).astype(float))
    for (i, a), (j, b) in itertools.combinations(enumerate(places), 2):
        if np.abs(np.subtract(a, b)).sum() == 1:
            hamiltonian[states, states] += instance["J"] * spins[:, i] * spins[:, j]
            hamiltonian[states, states ^ (1 << i | 1 << j)] += instance["J"] * (1 - spins[:, i] * spins[:, j])
    energies, vectors = np.linalg.eigh(hamiltonian)
    start = np.take(instance["initial_bits"], cluster.ravel()) @ (1 << np.arange(cluster.size))
    amplitudes = np.exp(-1j * np.outer(times, energies)) * vectors[start] @ vectors.T
    return np.abs(amplitudes) ** 2 @ spins
