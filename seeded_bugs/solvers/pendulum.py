"""A double pendulum. The state is (th1, th2, w1, w2): two angles from the vertical, and their rates."""

import numpy as np

from .stepping import forced, rk4

M1, M2, L1, L2, GRAVITY = 1.0, 0.8, 1.0, 0.7, 9.81


def derivative(state):
    th1, th2, w1, w2 = state
    sin_d, cos_d = np.sin(th1 - th2), np.cos(th1 - th2)
    # The two equations of motion, as a w1' + b w2' = first and c w1' + d w2' = second.
    a, b = (M1 + M2) * L1, M2 * L2 * cos_d
    c, d = L1 * cos_d, L2
    first = -M2 * L2 * w2**2 * sin_d - (M1 + M2) * GRAVITY * np.sin(th1)
    second = L1 * w1**2 * sin_d - GRAVITY * np.sin(th2)
    determinant = a * d - b * c
    return np.array([w1, w2, (d * first - b * second) / determinant, (a * second - c * first) / determinant])


def integrate(source, y0, t_end, n_steps):
    """The state at `t_end` by RK4, with `source(t)` added to the derivative."""
    return rk4(forced(derivative, source), y0, t_end, n_steps)
