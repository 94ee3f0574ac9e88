"""A checkerboard heat bath for the 2D Ising model, with every chain in one array."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Lattices:
    spins: np.ndarray
    E: np.ndarray
    M: np.ndarray


def neighbour_sum(spins):
    return sum(np.roll(spins, shift, axis) for shift in (1, -1) for axis in (1, 2))


class CheckerboardHeatBath:
    algorithm = "checkerboard"

    def init(self, L, n_chains, start, rng, h):
        shape = (n_chains, L, L)
        spins = np.ones(shape, np.int8) if start == "cold" else rng.choice(np.int8([-1, 1]), shape)
        state = Lattices(spins, None, None)
        state.E, state.M = self.measure(state, h)
        return state

    def measure(self, state, h):
        M = state.spins.sum((1, 2), dtype=float)
        return -(state.spins * neighbour_sum(state.spins)).sum((1, 2)) / 2 - h * M, M

    def sweep(self, state, T, h, rng):
        black = np.indices(state.spins.shape[1:]).sum(0) % 2 == 0
        for colour in (black, ~black):
            field = neighbour_sum(state.spins)[:, colour] + float(h)
            new = np.where(rng.random(field.shape) < (1 + np.tanh(field / T)) / 2, 1, -1)
            change = new - state.spins[:, colour]
            state.spins[:, colour] = new
            state.E -= (change * field).sum(1)
            state.M += change.sum(1)

    def sample(self, L, T, h, n_sweeps, seed, n_chains=1, start="hot", burn_in=60):
        rng = np.random.default_rng(seed)
        state = self.init(L, n_chains, start, rng, h)
        history = []
        for _ in range(burn_in + n_sweeps):
            self.sweep(state, T, h, rng)
            history.append([state.E / L**2, state.M / L**2])
        e, m = np.moveaxis(history[burn_in:], 0, -1)
        return e, m

    def error_bar(self, series):
        """The scatter of the means of eight stretches."""
        return np.std([stretch.mean() for stretch in np.array_split(series, 8)], ddof=1) / np.sqrt(8)
