"""The 1D Euler equations on [0, 1]: first-order finite volumes, Rusanov's flux and forward Euler."""

import numpy as np

GAMMA = 1.4
CFL = 0.5


def conserved(rho, u, p):
    return np.array([rho, rho * u, p / (GAMMA - 1) + 0.5 * rho * u**2])


def primitive(state):
    rho, momentum, energy = state
    u = momentum / rho
    return rho, u, (GAMMA - 1) * (energy - 0.5 * momentum * u)


def with_ghosts(state, periodic):
    left, right = (state[:, -1:], state[:, :1]) if periodic else (state[:, :1], state[:, -1:])
    return np.concatenate([left, state, right], axis=1)


def solve(initial, t_end, cells, *, periodic=False):
    """The cell centres and (rho, u, p) there at `t_end`, from `initial(x)`. Open ends, unless periodic."""
    dx = 1 / cells
    x = (np.arange(cells) + 0.5) * dx
    state, t = conserved(*initial(x)), 0.0
    while t < t_end:
        padded = with_ghosts(state, periodic)
        rho, u, p = primitive(padded)
        speed = np.abs(u) + np.sqrt(GAMMA * p / rho)
        dt = min(CFL * dx / speed.max(), t_end - t)
        flux = np.array([padded[1], padded[1] * u + p, (padded[2] + p) * u])
        dissipation = np.maximum(speed[:-1], speed[1:])
        face = 0.5 * (flux[:, :-1] + flux[:, 1:] - dissipation * (padded[:, 1:] - padded[:, :-1]))
        state = state - dt / dx * (face[:, 1:] - face[:, :-1])
        t += dt
    return x, *primitive(state)
