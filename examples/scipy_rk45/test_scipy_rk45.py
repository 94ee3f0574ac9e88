"""SciPy's adaptive RK45, held to a fixed step, is of order 5."""

import numpy as np
from scipy.integrate import solve_ivp

import pytest_physverify as physverify


def pendulum(t, y):
    return np.array([y[1], -np.sin(y[0])])


def integrate(source, y0, t_end, n_steps):
    h = t_end / n_steps
    fixed = {"first_step": h, "max_step": h, "atol": np.inf}  # with no tolerance, no step is ever rejected
    return solve_ivp(lambda t, y: pendulum(t, y) + source(t), (0, t_end), y0, method="RK45", **fixed).y[:, -1]


@physverify.order(p=5)
def test_rk45(verify_ode):
    verify_ode(integrate, rhs=pendulum, y0=[1.0, 0.0], t_end=5.0, invariant=lambda y: y[1] ** 2 / 2 - np.cos(y[0]))
