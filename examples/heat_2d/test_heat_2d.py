"""A time-dependent PDE in two dimensions: its order, its end time and a patch."""

import numpy as np
from heat import diffuse

import pytest_physverify as physverify


def solve(case, n):
    x, y = np.meshgrid(*(np.linspace(*case.domain[name], n + 1) for name in "xy"), indexing="ij")
    u = diffuse(case.exact(x, y, 0), x, y, case.t_end, diffusivity=0.1, source=case.source, boundary=case.exact)
    return (x, y), u


@physverify.order(p=2)
def test_heat(verify_pde):
    verify_pde(
        solve,
        equation="diff(u,t) = 0.1*laplacian(u)",
        domain={"x": (0, 2), "y": (0, 1)},
        t_end=0.5,
        patch="(1 + t)*(x**3 + x*y**2 + y)",
    )
