"""Four clean samplers of the 2D Ising model, vectorised over chains.

The chain is the fastest axis in memory, so that even a 4 x 4 lattice gives NumPy long rows to work on.
"""

from functools import cache

import numpy as np

from physverify_core.ising import blocked_error


@cache
def neighbours(L):
    """Each site's right, lower, left and upper neighbour, shape (4, N)."""
    grid = np.arange(L * L).reshape(L, L)
    right, left = np.roll(grid, -1, 1), np.roll(grid, 1, 1)
    lower, upper = np.roll(grid, -1, 0), np.roll(grid, 1, 0)
    return np.array([right, lower, left, upper]).reshape(4, -1)


class State:
    """`sites` is (N, chains); `flat` and `spins` are views of it."""

    def __init__(self, sites, L):
        self.sites, self.flat, self.spins = sites, sites.reshape(-1), sites.T.reshape(-1, L, L)
        self.L, self.N, self.n = L, *sites.shape
        self.chain = np.arange(self.n)
        self.near = neighbours(L) * self.n


class Sampler:
    """What the four have in common."""

    burn_in = 100

    def init(self, L, n_chains, start, rng, h):
        up = np.full((L * L, n_chains), True) if start == "cold" else rng.random((L * L, n_chains)) < 0.5
        state = State(np.where(up, 1, -1).astype(np.int8), L)
        state.E, state.M = self.measure(state, h)
        return state

    def measure(self, state, h):
        s = state.sites
        right, lower, _, _ = neighbours(state.L)
        coupling = (s * (s[right] + s[lower])).sum(0, dtype=np.int32)
        M = s.sum(0, dtype=np.int32).astype(float)
        return -coupling - h * M, M

    def sample(self, L, T, h, n_sweeps, seed, n_chains=1, start="hot"):
        rng = np.random.default_rng(seed)
        state = self.init(L, n_chains, start, rng, h)
        for _ in range(self.burn_in):
            self.update(state, T, h, rng)
        E, M = np.empty((2, n_sweeps, n_chains))
        for t in range(n_sweeps):
            self.update(state, T, h, rng)
            E[t], M[t] = self.measure(state, h)
        return E.T / L**2, M.T / L**2

    def sweep(self, state, T, h, rng):
        self.update(state, T, h, rng)
        state.E, state.M = self.measure(state, h)

    def error_bar(self, series):
        return blocked_error(series)


class Metropolis(Sampler):
    """N attempts at random sites, with running totals."""

    algorithm = "metropolis"

    def flips(self, s, dE, u, T):
        return u < np.exp(dE * (-1 / T))

    def step(self, state, sites, u, T, h):
        at = sites * state.n + state.chain
        around = state.flat.take(state.near.take(sites, 1) + state.chain)
        s, field = state.flat.take(at), around[0] + around[1] + around[2] + around[3] + float(h)
        dE = (s + s) * field
        change = (s + s) * self.flips(s, dE, u, T)
        state.flat[at] = s - change
        state.E += change * field
        state.M -= change

    def sweep(self, state, T, h, rng):
        for _ in range(state.N):
            sites, u = rng.integers(0, state.N, state.n), rng.random(state.n)
            self.step(state, sites, u, T, h)

    update = sweep


class HeatBath(Metropolis):
    """The spin is drawn afresh from its conditional distribution."""

    algorithm = "heatbath"

    def flips(self, s, dE, u, T):
        up = u < 1 / (1 + np.exp(-dE * s / T))
        return up != (s > 0)


@cache
def colours(L):
    """The sites of each colour, with their neighbours."""
    parity = np.add(*np.divmod(np.arange(L * L), L)) % 2
    return [(own, neighbours(L)[:, own]) for own in (np.flatnonzero(parity == 0), np.flatnonzero(parity == 1))]


class Checkerboard(Sampler):
    """Metropolis on all sites of one colour at once, then on the other."""

    algorithm = "checkerboard"

    def update(self, state, T, h, rng):
        for own, near in colours(state.L):
            s = state.sites[own]
            local = state.sites[near].sum(0, dtype=np.int8) + np.float32(h)
            flip = rng.random(s.shape, np.float32) < np.exp(s * local * np.float32(-2 / T))
            state.sites[own] = s - (s + s) * flip


class Wolff(Sampler):
    """One cluster in each chain, all grown together."""

    algorithm = "wolff"

    def update(self, state, T, h, rng):
        if h != 0:
            raise ValueError("cluster flips need h = 0")
        flat, join = state.flat, 1 - np.exp(-2 / T)
        front = rng.integers(0, state.N, state.n) * state.n + state.chain
        flat[front] *= -1
        while front.size:
            site, chain = np.divmod(front, state.n)
            tried = state.near.take(site, 1) + chain
            tried = tried[flat.take(tried) != flat.take(front)]
            front = np.unique(tried[rng.random(tried.size) < join])
            flat[front] *= -1
