"""SciPy's implicit Radau IIA, held to a fixed step, is of order 5."""

import numpy as np
from scipy.integrate import solve_ivp

import pytest_physverify as physverify


def van_der_pol(t, y):
    return np.array([y[1], (1 - y[0] ** 2) * y[1] - y[0]])


def integrate(source, y0, t_end, n_steps):
    h = t_end / n_steps
    fixed = {"first_step": h, "max_step": h, "atol": 1e3, "rtol": 1e3}  # finite: Newton's iteration uses them too
    return solve_ivp(lambda t, y: van_der_pol(t, y) + source(t), (0, t_end), y0, method="Radau", **fixed).y[:, -1]


@physverify.order(p=5)
def test_radau(verify_ode):
    verify_ode(integrate, rhs={"x": "v", "v": "(1 - x**2)*v - x"}, y0=[2.0, 0.0], t_end=5.0)
