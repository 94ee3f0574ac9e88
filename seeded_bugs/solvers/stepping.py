"""The fixed-step integrators that the three ODE solvers share."""

import numpy as np


def forced(derivative, source):
    """The right-hand side f(t, y) of a free system with `source(t)` added."""
    return lambda t, y: derivative(y) + source(t)


def euler(f, y0, t_end, n_steps):
    y, h = np.array(y0, dtype=float), t_end / n_steps
    for step in range(n_steps):
        y = y + h * f(step * h, y)
    return y


def rk4_step(f, t, y, h):
    k1 = f(t, y)
    k2 = f(t + h / 2, y + h / 2 * k1)
    k3 = f(t + h / 2, y + h / 2 * k2)
    k4 = f(t + h, y + h * k3)
    return y + h * (k1 + 2 * k2 + 2 * k3 + k4) / 6


def rk4(f, y0, t_end, n_steps):
    y, h = np.array(y0, dtype=float), t_end / n_steps
    for i in range(n_steps):
        y = rk4_step(f, i * h, y, h)
    return y
