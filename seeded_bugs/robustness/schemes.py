"""The `solve(case, n)` of a generated PDE problem: differences in space, and one of several schemes in time."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from .grids import Grid

LATE = "source at the wrong time"
# How often each term differentiates in space.
DERIVATIVES = {"laplacian(u)": 2, "laplacian(v)": 2, "diff(k*diff(u,x),x)": 2}
DERIVATIVES |= {"diff(u,x)": 1, "diff(v,x)": 1, "u*diff(u,x)": 1, "u": 0, "v": 0, "u**3": 0, "u*v": 0}
NONLINEAR = {
    "u*diff(u,x)": lambda slope, u, v=None: u * slope,
    "u**3": lambda slope, u, v=None: u**3,
    "u*v": lambda slope, u, v: u * v,
}


class Term(NamedTuple):
    """`coefficient * text`, on the right of the equation of `field`."""

    coefficient: float
    text: str
    field: str = "u"


class Design(NamedTuple):
    """All that a solver knows beforehand. `safety` is dt times the fastest rate, where stability limits dt."""

    terms: tuple[Term, ...]
    scheme: str
    layout: str
    walls: dict
    safety: float
    fault: str | None = None


class Discrete:
    """The right-hand side on a grid: `matrix @ u + rest(u, t) + source(t)`, with the fields end to end."""

    def __init__(self, design, case, n):
        self.design, self.fields = design, sorted({term.field for term in design.terms})
        self.grid = grid = Grid(case.domain, n, design.layout, design.walls, design.fault)
        self.exact, self.sources, self.derivative = (
            list(each.values()) if len(self.fields) > 1 else [each]
            for each in (case.exact, case.source, case.derivative)
        )
        self.slope, size = grid.slope(), grid.here.shape[0]
        blocks = {(row, column): 0 * grid.here for row in self.fields for column in self.fields}
        for term in design.terms:
            if term.text not in NONLINEAR:
                blocks[term.field, "v" if "v" in term.text else "u"] += term.coefficient * self.stencil(term, case)
        self.matrix, self.boundary = (
            sparse.bmat([[blocks[row, column][:, part] for column in self.fields] for row in self.fields], "csr")
            for part in (slice(size), slice(size, None))
        )

    def stencil(self, term, case):
        grid, order = self.grid, DERIVATIVES[term.text]
        if "k" in term.text:
            return grid.diffusion(lambda x: case.parameters["k"](x, *[0.0] * bool(case.t_end)))
        if order == 1 and self.design.scheme == "upwind":
            return grid.one_sided(1 if term.coefficient > 0 else -1)
        return grid.laplacian() if order == 2 else self.slope if order else grid.here

    def at(self, functions, *t):
        return np.concatenate([function(*self.grid.points, *t) for function in functions])

    def data(self, *t):
        return np.concatenate([self.grid.data(*each, *t) for each in zip(self.exact, self.derivative, strict=True)])

    def rest(self, u, *t):
        """What the walls and the nonlinear terms add. Only a single equation has u*diff(u,x)."""
        data = self.data(*t)
        total = (self.boundary @ data).reshape(len(self.fields), -1)
        for coefficient, text, field in self.design.terms:
            if text in NONLINEAR:
                slope = self.slope @ np.concatenate([u, data]) if DERIVATIVES[text] else None
                total[self.fields.index(field)] += coefficient * NONLINEAR[text](slope, *u.reshape(total.shape))
        return total.ravel()

    def rate(self, u, t, source_time):
        return self.matrix @ u + self.rest(u, t) + self.at(self.sources, source_time)


def euler(d, dt):
    return lambda u, t: u + dt * d.rate(u, t, t)


def lax_wendroff(d, dt):
    speed, (x,) = -d.design.terms[0].coefficient, d.grid.points
    matrix = -speed * d.slope + dt / 2 * speed**2 * d.grid.laplacian()
    middle = 0 if d.design.fault == LATE else dt / 2
    return lambda u, t: u + dt * (matrix @ np.append(u, d.data(t)) + d.sources[0](x - speed * dt / 2, t + middle))


def runge_kutta(d, dt):
    def step(u, t):
        total, k = u, 0
        for node, weight in ((0, 1), (0.5, 2), (0.5, 2), (1, 1)):
            k = d.rate(u + node * dt * k, t + node * dt, t if d.design.fault == LATE else t + node * dt)
            total = total + weight * dt / 6 * k
        return total

    return step


def backward_euler(d, dt):
    """Nonlinear terms lag by a step."""
    solve = splu((sparse.identity(d.matrix.shape[0]) - dt * d.matrix).tocsc()).solve
    return lambda u, t: solve(u + dt * (d.rest(u, t + dt) + d.at(d.sources, t + dt)))


def crank_nicolson(d, dt):
    """Nonlinear terms are predicted, and corrected once."""
    solve = splu((sparse.identity(d.matrix.shape[0]) - dt / 2 * d.matrix).tocsc()).solve
    passes = 1 + any(term.text in NONLINEAR for term in d.design.terms)

    def step(u, t):
        known = u + dt / 2 * (d.rate(u, t, t) + d.at(d.sources, t if d.design.fault == LATE else t + dt))
        for _ in range(passes):
            u = solve(known + dt / 2 * d.rest(u, t + dt))
        return u

    return step


def leapfrog(d, dt):
    velocity, late = d.at([d.derivative[0]("t")], 0.0), dt * (d.design.fault == LATE)

    def step(u, t):
        velocity[:] += (dt if t else dt / 2) * d.rate(u, t, t + late)
        return u + dt * velocity

    return step


# The order in h, and the step. Forward Euler's dt is proportional to h**2, and every other's to h.
SCHEMES = {
    "forward Euler": (2, euler),
    "upwind": (1, euler),
    "Lax-Wendroff": (2, lax_wendroff),
    "RK4": (2, runge_kutta),
    "backward Euler": (1, backward_euler),
    "Crank-Nicolson": (2, crank_nicolson),
    "leapfrog": (2, leapfrog),
    "direct": (2, None),
}
IMPLICIT = ("backward Euler", "Crank-Nicolson")


def count_steps(design, case, n):
    """As many as the fastest explicit term needs; at least n / safety for an implicit scheme."""
    implicit, waves = design.scheme in IMPLICIT, [2 * n / (high - low) for low, high in case.domain.values()]
    rates = [
        abs(term.coefficient) * sum(wave ** DERIVATIVES[term.text] for wave in waves)
        for term in design.terms
        if term.text in NONLINEAR or not implicit
    ]
    fastest = max(rates, default=0) ** (0.5 if design.scheme == "leapfrog" else 1)
    return math.ceil(max(case.t_end * fastest, n * implicit) / design.safety)


def solver(design):
    @np.errstate(all="ignore")  # a twin may blow up
    def solve(case, n):
        d = Discrete(design, case, n)
        if design.scheme == "direct":
            u = splu(d.matrix.tocsc()).solve(-d.rest(None) - d.at(d.sources))
        else:
            steps = count_steps(design, case, n)
            u, dt = d.at(d.exact, 0.0), case.t_end / steps
            step = SCHEMES[design.scheme][1](d, dt)
            for k in range(steps - (design.fault == "last step lost")):
                u = step(u, k * dt)
        found = [(d.grid.points, values) for values in u.reshape(len(d.fields), -1)]
        return dict(zip(d.fields, found, strict=True)) if len(found) > 1 else found[0]

    return solve
