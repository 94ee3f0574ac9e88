"""The same solver as a spec: pytest makes a test of each check."""

import math

from oscillator import integrate

from physverify_core import Check, check_convergence, ode_checks


def rhs(t, y):
    return [y[1], -4 * y[0] - 0.3 * y[1]]


def position_after_one_period():
    period = 2 * math.pi / math.sqrt(4 - 0.15**2)
    return check_convergence(
        lambda n: integrate(lambda t: 0.0, [1.0, 0.0], period, n)[0], p=4, exact=math.exp(-0.15 * period)
    )


def checks():
    return [
        *ode_checks(integrate, p=4, rhs=rhs, y0=[1.0, 0.0], t_end=5.0, patch=True),
        Check("limit", "decay over one period", position_after_one_period),
    ]
