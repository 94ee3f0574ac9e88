"""py-pde's finite differences and Euler steps are of order 2 in h on the viscous Burgers equation."""

import pytest_physverify as physverify

pde = physverify.requires("pde")


def solve(case, n):
    class Burgers(pde.PDEBase):
        def evolution_rate(self, u, t=0):
            bc = {"x-": {"value": case.exact(0, t)}, "x+": {"value": case.exact(1, t)}}
            diffusion, slope = u.laplace(bc, backend="scipy"), u.gradient(bc, backend="scipy")[0]
            return 0.1 * diffusion - u * slope + case.source(x, t)

    grid = pde.CartesianGrid([(0, 1)], n)
    (x,) = grid.axes_coords
    start, dt = pde.ScalarField(grid, case.exact(x, 0)), case.t_end / (n * n // 4)
    # The default backend, numba, would compile afresh for every grid and every case.
    return (x,), Burgers().solve(start, case.t_end, dt, tracker=None, backend="numpy").data


@physverify.order(p=2)
def test_burgers(verify_pde):
    verify_pde(solve, equation="diff(u,t) + u*diff(u,x) = 0.1*laplacian(u)", domain={"x": (0, 1)}, t_end=0.5)
