"""Euler-Maruyama for the Ornstein-Uhlenbeck process dx = -rate x dt + sqrt(2 D) dW."""

import numpy as np


def final_positions(x0, rate, D, t_end, n_steps, n_paths, rng):
    dt = t_end / n_steps
    x = np.full(n_paths, float(x0))
    for kick in np.sqrt(2 * D * dt) * rng.standard_normal((n_steps, n_paths)):
        x += kick - rate * x * dt
    return x
