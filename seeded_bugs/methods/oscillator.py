"""A damped pendulum by classical RK4, forwards or backwards in time, keeping every step."""

import numpy as np


def rate(y):
    return np.array([y[1], -np.sin(y[0]) - 0.1 * y[1]])


def step(source, t, y, h):
    middle, end = t + h / 2, t + h
    k1 = rate(y) + source(t)
    k2 = rate(y + h / 2 * k1) + source(middle)
    k3 = rate(y + h / 2 * k2) + source(middle)
    k4 = rate(y + h * k3) + source(end)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def integrate(source, y0, t_end, n_steps):
    h = t_end / n_steps
    times, states = [0.0], [np.array(y0, dtype=float)]
    while abs(times[-1]) < abs(t_end - h / 2):
        states.append(step(source, times[-1], states[-1], h))
        times.append(len(times) * h)
    return np.array(times), np.array(states)
