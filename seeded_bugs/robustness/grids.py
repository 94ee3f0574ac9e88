"""Second-order differences on a box, as sparse matrices that act on the unknowns followed by the boundary data."""

import numpy as np
from scipy import sparse

# The value beyond a wall: weights of the nearest unknown, of the next, and of the wall's value or h times its slope.
GHOSTS = {
    ("nodes", "Dirichlet"): (0, 0, 1),  # the wall's own node is no unknown
    ("nodes", "Neumann"): (0, 1, 2),
    ("cells", "Dirichlet"): (-1, 0, 2),
    ("cells", "Neumann"): (1, 0, 1),
}
# Each of these imposes the condition half a cell from the wall.
FIRST_ORDER_GHOSTS = {("nodes", "Neumann"): (1, 0, 1), ("cells", "Dirichlet"): (0, 0, 1)}


def line(low, high, n, layout, walls):
    """The places of the unknowns along one direction. `walls` is empty if it is periodic."""
    x = np.linspace(low, high, n + 1)
    if layout == "cells":
        return (x[1:] + x[:-1]) / 2
    return x[int(walls[0] == "Dirichlet") : n + (walls[1] == "Neumann")] if walls else x[:-1]


class Grid:
    def __init__(self, domain, n, layout, walls, fault=None):
        lines = [line(*span, n, layout, walls[name]) for name, span in domain.items()]
        self.points = tuple(x.ravel() for x in np.meshgrid(*lines, indexing="ij"))
        self.h = [(high - low) / (n + (fault == "spacing off by one cell")) for low, high in domain.values()]
        ghosts = GHOSTS | FIRST_ORDER_GHOSTS if fault == "first-order boundary" else GHOSTS
        size, shape = self.points[0].size, [x.size for x in lines]
        index = np.arange(size).reshape(shape)
        width = size + sum(len(walls[name]) * size // count for name, count in zip(domain, shape, strict=True))
        self.here, self.beside, self.walls = sparse.eye(size, width, format="csr"), {}, []

        def picking(rows, columns):
            return sparse.csr_matrix((np.ones(rows.size), (rows.ravel(), columns.ravel())), (size, width))

        used = size
        for axis, name in enumerate(domain):
            for end, side in ((0, -1), (-1, 1)):
                rolled = np.roll(index, -side, axis)
                if not walls[name]:
                    self.beside[axis, side] = picking(index, rolled)
                    continue
                kind, edge = walls[name][end], index.take([end], axis).ravel()
                nearest, following, given = ghosts[layout, kind]
                self.beside[axis, side] = (
                    picking(np.delete(index, end, axis), np.delete(rolled, end, axis))
                    + nearest * picking(edge, edge)
                    + following * picking(edge, index.take([end - side], axis))
                    + given
                    * (side * self.h[axis] if kind == "Neumann" else 1)
                    * picking(edge, used + np.arange(edge.size))
                )
                place = [domain[name][end] if i == axis else x[edge] for i, x in enumerate(self.points)]
                self.walls.append((kind, name, place))
                used += edge.size

    def data(self, exact, derivative, *t):
        """One field's values or slopes on the walls."""
        parts = [(derivative(by) if kind == "Neumann" else exact)(*place, *t) for kind, by, place in self.walls]
        return np.hstack([[], *parts])

    def one_sided(self, side, axis=0):
        return side * (self.beside[axis, side] - self.here) / self.h[axis]

    def slope(self):
        return (self.one_sided(1) + self.one_sided(-1)) / 2

    def laplacian(self):
        return sum((self.one_sided(1, axis) - self.one_sided(-1, axis)) / h for axis, h in enumerate(self.h))

    def diffusion(self, k):
        """d/dx (k(x) d/dx), with k taken at the faces."""
        x, h = self.points[0], self.h[0]
        return sum(side * sparse.diags(k(x + side * h / 2)) @ self.one_sided(side) for side in (1, -1)) / h
