"""A mass on a spring with a damper, advanced by the classical Runge-Kutta method."""

import numpy as np

STIFFNESS = 4.0
DAMPING = 0.3


def slope(y):
    position, velocity = y
    return np.array([velocity, -STIFFNESS * position - DAMPING * velocity])


def integrate(source, y0, t_end, n_steps):
    y, h = y0, t_end / n_steps
    for step in range(n_steps):
        t = step * h
        k1 = slope(y) + source(t)
        k2 = slope(y + h / 2 * k1) + source(t + h / 2)
        k3 = slope(y + h / 2 * k2) + source(t + h / 2)
        k4 = slope(y + h * k3) + source(t + h)
        y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return y
