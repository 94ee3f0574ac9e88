"""u_t = 0.3 u_xx on nodes from 0 to 1 with insulated ends, by forward Euler with mirrored ghost nodes."""

import math

import numpy as np

DIFFUSIVITY = 0.3


def solve(u, t_end):
    dx = 1 / (len(u) - 1)
    steps = math.ceil(t_end * DIFFUSIVITY / (0.4 * dx**2))
    r = DIFFUSIVITY * t_end / steps / dx**2
    for _ in range(steps):
        u = u + r * np.diff(np.concatenate([u[1:2], u, u[-2:-1]]), 2)
    return u
