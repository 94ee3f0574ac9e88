from kinetics import integrate

import pytest_physverify as physverify


def robertson(t, y):
    a, b, c = y
    return [-0.04 * a + 1e4 * b * c, 0.04 * a - 1e4 * b * c - 3e7 * b**2, 3e7 * b**2]


@physverify.order(p=1)
def test_kinetics(verify_ode):
    verify_ode(integrate, rhs=robertson, y0=[1.0, 0.0, 0.0], t_end=40.0, invariant={"mass": sum})
