"""mcising's three algorithms sample the 2D Ising model."""

from types import SimpleNamespace

import numpy as np
import pytest

import pytest_physverify as physverify

mcising = physverify.requires("mcising")


@pytest.mark.parametrize("algorithm", ["metropolis", "wolff", "swendsen_wang"])
def test_mcising(verify_ising, algorithm):
    def sample(L, T, h, n_sweeps, seed, n_chains):
        series = []
        for chain_seed in np.random.default_rng(seed).integers(2**63, size=n_chains):
            sim = mcising.IsingSimulation(L, 1.0, 0.0, 0.0, h, chain_seed, algorithm)
            sim.sweep(200, temperature=T)
            series.append(sim.production_sweeps(n_sweeps, 1, temperature=T, store_configs=False))
        return [s["energies"] for s in series], [s["magnetizations"] for s in series]

    error_bar = mcising.statistics.blocking_se
    verify_ising(SimpleNamespace(sample=sample, error_bar=error_bar, has_field=algorithm == "metropolis"))
