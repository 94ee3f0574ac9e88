"""Wolff's single-cluster algorithm for the 2D Ising model. The clusters of all chains grow side by side."""

from types import SimpleNamespace

import numpy as np

from physverify_core.ising import blocked_error


class Wolff:
    algorithm = "wolff"  # which also says that it takes no field

    def init(self, L, n_chains, start, rng, h):
        shape = (n_chains, L, L)
        state = SimpleNamespace(spins=np.ones(shape, int) if start == "cold" else 2 * rng.integers(2, size=shape) - 1)
        state.E, state.M = self.measure(state, h)
        return state

    def measure(self, state, h):
        s = state.spins
        return -(s * (np.roll(s, 1, 1) + np.roll(s, 1, 2))).sum((1, 2)), s.sum((1, 2))

    def sweep(self, state, T, h, rng):
        """One cluster in each chain. The count is fixed: stopping once N spins have flipped would bias the result."""
        n, L, _ = state.spins.shape
        spins, sites = state.spins.reshape(-1), np.arange(n * L * L).reshape(n, L, L)
        near = np.stack([np.roll(sites, shift, axis).ravel() for shift in (1, -1) for axis in (1, 2)], axis=1)
        edge = np.arange(n) * L * L + rng.integers(L * L, size=n)
        while edge.size:
            spins[edge] *= -1
            outside = near[edge][spins[near[edge]] != spins[edge, None]]
            edge = np.unique(outside[rng.random(outside.size) > np.exp(-2 / T)])
        state.E, state.M = self.measure(state, h)

    def sample(self, L, T, h, n_sweeps, seed, n_chains=1, start="hot", burn_in=60):
        rng = np.random.default_rng(seed)
        state = self.init(L, n_chains, start, rng, h)
        e, m = np.empty((2, n_chains, burn_in + n_sweeps))
        for t in range(burn_in + n_sweeps):
            self.sweep(state, T, h, rng)
            e[:, t], m[:, t] = state.E / L**2, state.M / L**2
        return e[:, burn_in:], m[:, burn_in:]

    def error_bar(self, series):
        return blocked_error(series)
