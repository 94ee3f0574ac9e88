"""Poisson's equation on a rectangle in scikit-fem, with the flux given on the left side and the value elsewhere."""

import numpy as np
import skfem
from skfem.models.poisson import laplace


def solve_poisson(xs, ys, element, *, source, value, left_flux):
    """The basis and the coefficients of u, where -laplacian(u) = source. `left_flux` is the outward derivative."""
    mesh = skfem.MeshTri.init_tensor(xs, ys)
    basis = skfem.Basis(mesh, element)
    left = mesh.facets_satisfying(lambda x: np.isclose(x[0], xs[0]))
    load = skfem.LinearForm(lambda v, w: source(*w.x) * v).assemble(basis)
    load += skfem.LinearForm(lambda v, w: left_flux(*w.x) * v).assemble(skfem.FacetBasis(mesh, element, facets=left))
    fixed = basis.get_dofs(np.setdiff1d(mesh.boundary_facets(), left))
    return basis, skfem.solve(*skfem.condense(laplace.assemble(basis), load, x=value(*basis.doflocs), D=fixed))
