"""A finite-element code with Dirichlet and Neumann sides, for linear and quadratic elements."""

import numpy as np
import pytest

skfem = pytest.importorskip("skfem")

from poisson import solve_poisson  # noqa: E402


@pytest.mark.parametrize(
    ("element", "p", "patch"),
    [(skfem.ElementTriP1(), 2, "1 + 2*x - y"), (skfem.ElementTriP2(), 3, "x**2 + x*y - 3*y**2 + x")],
    ids=["P1", "P2"],
)
def test_poisson(verify_pde, element, p, patch):
    def solve(case, n):
        xs, ys = (np.linspace(*case.domain[name], n + 1) for name in "xy")
        slope = case.derivative("x")
        basis, u = solve_poisson(
            xs, ys, element, source=case.source, value=case.exact, left_flux=lambda x, y: -slope(x, y)
        )
        # At the quadrature points, since the error at the nodes can be of a higher order than between them.
        return tuple(np.asarray(basis.global_coordinates())), np.asarray(basis.interpolate(u))

    verify_pde(solve, p=p, equation="-laplacian(u) = 0", domain={"x": (0, 2), "y": (0, 1)}, patch=patch)
