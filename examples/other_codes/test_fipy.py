"""FiPy's finite volumes are of order 2 on steady convection and diffusion in a rectangle."""

import pytest_physverify as physverify

fipy = physverify.requires("fipy")


def solve(case, n):
    mesh = fipy.Grid2D(nx=n, ny=n, Lx=2.0, Ly=1.0)
    u, source = fipy.CellVariable(mesh), fipy.CellVariable(mesh, value=case.source(*mesh.cellCenters.value))
    u.constrain(case.exact(*mesh.faceCenters.value), mesh.exteriorFaces)
    (fipy.CentralDifferenceConvectionTerm((1.0, -2.0)) == fipy.DiffusionTerm(0.5) + source).solve(u)
    return tuple(mesh.cellCenters.value), u.value


@physverify.order(p=2)
def test_convection_diffusion(verify_pde):
    verify_pde(solve, equation="diff(u,x) - 2*diff(u,y) = 0.5*laplacian(u)", domain={"x": (0, 2), "y": (0, 1)})
