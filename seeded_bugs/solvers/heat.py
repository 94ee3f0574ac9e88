"""u_t = 0.7 u_xx + s on [0, 1], by three-point differences and forward Euler."""

import math

import numpy as np

ALPHA = 0.7
DIFFUSION_NUMBER = 0.25


def solve(initial, t_end, nodes, *, source=None, ends=None, n_steps=None):
    """The nodes and u there at `t_end`, from `initial(x)` with `source(x, t)`.

    Both ends are held at 0, or at `ends(x, t)`. Without `n_steps`, a stable step is chosen.
    """
    x = np.linspace(0, 1, nodes)
    dx = x[1] - x[0]
    n_steps = n_steps or math.ceil(t_end * ALPHA / (DIFFUSION_NUMBER * dx**2))
    dt = t_end / n_steps
    u, edge = np.array(initial(x), dtype=float), [0, -1]
    for step in range(n_steps):
        t = step * dt
        rate = ALPHA * (u[2:] - 2 * u[1:-1] + u[:-2]) / dx**2
        if source:
            rate += source(x[1:-1], t)
        u[1:-1] += dt * rate
        u[edge] = ends(x[edge], t + dt) if ends else 0
    return x, u
