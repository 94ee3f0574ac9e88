"""A body in orbit round a fixed mass. The state is (x, y, vx, vy)."""

import math

import numpy as np

from .stepping import forced, rk4

GM = 1.0


def derivative(state):
    x, y, vx, vy = state
    r = math.sqrt(x * x + y * y)
    pull = GM / r**3
    return np.array([vx, vy, -pull * x, -pull * y])


def integrate(source, y0, t_end, n_steps):
    """The state at `t_end` by RK4, with `source(t)` added to the derivative."""
    return rk4(forced(derivative, source), y0, t_end, n_steps)
