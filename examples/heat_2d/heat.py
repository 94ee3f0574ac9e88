"""The heat equation on a rectangle, by five-point differences and forward Euler."""

import math

import numpy as np


def diffuse(u, x, y, t_end, *, diffusivity, source, boundary):
    """Advance `u`, given on the grid `x`, `y`, to `t_end`. `source` and `boundary` are functions of (x, y, t)."""
    dx, dy = x[1, 0] - x[0, 0], y[0, 1] - y[0, 0]
    n_steps = math.ceil(t_end * diffusivity * (1 / dx**2 + 1 / dy**2) / 0.45)
    dt = t_end / n_steps
    inner, edge = (slice(1, -1),) * 2, np.ones(u.shape, bool)
    edge[inner] = False
    u = u.copy()
    for step in range(n_steps):
        laplacian = np.diff(u[:, 1:-1], 2, axis=0) / dx**2 + np.diff(u[1:-1], 2, axis=1) / dy**2
        u[inner] += dt * (diffusivity * laplacian + source(x[inner], y[inner], step * dt))
        u[edge] = boundary(x[edge], y[edge], (step + 1) * dt)
    return u
