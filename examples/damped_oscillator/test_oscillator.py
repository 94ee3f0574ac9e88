from oscillator import integrate

import pytest_physverify as physverify


@physverify.order(p=4)
def test_oscillator(verify_ode):
    verify_ode(integrate, rhs=lambda t, y: [y[1], -4 * y[0] - 0.3 * y[1]], y0=[1.0, 0.0], t_end=5.0)
