"""u_t = 0.3 u_xx + s on a rod with given end temperatures, by Crank-Nicolson with dt proportional to dx."""

import numpy as np
from scipy.linalg import solve_banded

DIFFUSIVITY = 0.3


def solve(initial, ends, source, width, t_end, interior):
    """The nodes and their temperatures. `ends(t)` gives the two end values, and `interior` counts the other nodes."""
    x = np.linspace(0, width, interior + 2)
    dx = width / (interior + 1)
    steps = interior + 1
    dt = t_end / steps
    r = DIFFUSIVITY * dt / (2 * dx**2)
    bands = np.outer([-r, 1 + 2 * r, -r], np.ones(interior))
    u = initial(x)
    for k in range(steps):
        left, right = ends((k + 1) * dt)
        known = u[1:-1] + r * np.diff(u, 2) + dt * source(x[1:-1], (k + 0.5) * dt)
        known[[0, -1]] += r * left, r * right
        u = np.concatenate([[left], solve_banded((1, 1), bands, known), [right]])
    return x, u
