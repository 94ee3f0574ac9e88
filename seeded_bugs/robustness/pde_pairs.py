"""A PDE, a scheme, a grid, walls, units and a seed, drawn at random; and a twin with one fault."""

from typing import NamedTuple

import numpy as np

import physverify_core

from .grids import FIRST_ORDER_GHOSTS
from .pairs import BUDGET_S, Pair
from .schemes import DERIVATIVES, IMPLICIT, LATE, NONLINEAR, SCHEMES, Design, Term, solver

D, N = "Dirichlet", "Neumann"
ANY_WALLS = ((D, D), (D, N), (N, D), (N, N), ())
HELD = ANY_WALLS[:3]  # a steady solution is then unique
INFLOW = ((D, D), (D, N), ())
PARABOLIC = ("forward Euler", "backward Euler", "Crank-Nicolson", "Crank-Nicolson")


class Equation(NamedTuple):
    """The coefficients are for a box of size 1 and a run of length 1. `plane` is the share of pairs in 2D."""

    name: str
    terms: list
    schemes: tuple = PARABOLIC
    walls: tuple = ANY_WALLS
    plane: float = 0.0


EQUATIONS = [
    Equation("heat", [(0.08, "laplacian(u)")], plane=0.4),
    Equation("layered heat", [(0.05, "diff(k*diff(u,x),x)")]),
    Equation("advection", [(-0.8, "diff(u,x)")], ("upwind", "Lax-Wendroff", "Lax-Wendroff"), INFLOW),
    Equation("advection with decay", [(-0.8, "diff(u,x)"), (-0.5, "u")], ("upwind", "RK4"), INFLOW[1:]),
    Equation("advection-diffusion", [(0.04, "laplacian(u)"), (-0.5, "diff(u,x)")], plane=0.2),
    Equation("viscous Burgers", [(0.04, "laplacian(u)"), (-0.5, "u*diff(u,x)")]),
    Equation("reaction-diffusion", [(0.04, "laplacian(u)"), (0.7, "u"), (-0.7, "u**3")], plane=0.2),
    Equation("wave", [(0.8, "laplacian(u)")], ("leapfrog",), plane=0.3),
    Equation("Klein-Gordon", [(0.8, "laplacian(u)"), (-2, "u")], ("leapfrog",)),
    Equation("Poisson", [(1, "laplacian(u)")], ("direct",), HELD, plane=0.6),
    Equation("Helmholtz", [(1, "laplacian(u)"), (0.5, "u")], ("direct",), HELD, plane=0.4),
    Equation("layered rod", [(1, "diff(k*diff(u,x),x)"), (-3, "u")], ("direct",), HELD),
    Equation("acoustics", [(-0.8, "diff(v,x)"), (-0.8, "diff(u,x)", "v"), (-0.5, "v", "v")], ("RK4",), ((),)),
    Equation("two species", [(0.05, "laplacian(u)"), (-0.6, "u*v"), (0.02, "laplacian(v)", "v"), (0.6, "u", "v")]),
]
COUNT = 9 * len(EQUATIONS)
# Where the box starts, its size, the length of a run, and the range of a linear equation's fields.
UNITS = {
    "plain": (0.0, 1.0, 1.0, None),
    "offset": (-3.0, 2.5, 0.3, None),
    "far offset": (100.0, 4.0, 20.0, (0.0, 5.0)),
    "micrometres": (0.0, 2e-6, 1e-9, (1e20, 5e20)),
    "centimetres": (0.01, 0.05, 60.0, (280.0, 350.0)),
    "kilometres": (0.0, 4e4, 3e13, (-2e-3, 2e-3)),
}


def faults_for(design, p):
    """Only faults that break the claim of order p. An error of O(h) or O(dt) does not always do so."""
    faults = ["coefficient off by 1%", "term negated"]
    faults += ["term dropped"] * (len(design.terms) > 1)
    if p == 2:
        faults.append("spacing off by one cell")
        faults += [LATE, "last step lost"] * (design.scheme not in ("forward Euler", "direct"))
        # An error at the outflow of a pure advection stays there, so only the inflow counts.
        walls = design.walls["x"][: max(DERIVATIVES[term.text] for term in design.terms)]
        faults += ["first-order boundary"] * 2 * any((design.layout, wall) in FIRST_ORDER_GHOSTS for wall in walls)
    return faults


def with_fault(design, fault, rng):
    terms = list(design.terms)
    # Without its leading term a steady problem has no boundary conditions to meet.
    at = rng.integers(fault == "term dropped" and design.scheme == "direct", len(terms))
    factor = {"coefficient off by 1%": 1.01, "term negated": -1, "term dropped": 0}.get(fault, 1)
    terms[at] = terms[at]._replace(coefficient=factor * terms[at].coefficient)
    return design._replace(terms=tuple(terms), fault=fault)


def draw(index):
    """The names of the pair with this number, the arguments of `pde_checks`, and the two designs."""
    rng = np.random.default_rng([1, index])

    def pick(options):
        return options[rng.integers(len(options))]

    equation = EQUATIONS[index % len(EQUATIONS)]
    scheme, layout, units = pick(equation.schemes), pick(["nodes", "cells"]), pick(list(UNITS))
    start, length, duration, span = UNITS[units]
    domain, walls = {"x": (start, start + length)}, {"x": pick(equation.walls)}
    if rng.random() < equation.plane:
        domain["y"], walls["y"] = (0.0, length * pick([0.75, 1.0, 2.0])), pick(ANY_WALLS)
    in_time = {"direct": 0, "leapfrog": 2}.get(scheme, 1)
    terms = tuple(
        Term(
            float(f"{k * 2 ** rng.uniform(-1.5, 1.5) * length ** DERIVATIVES[text] / duration**in_time:.3g}"), text, *of
        )
        for k, text, *of in equation.terms
    )
    linear, fields = not any(term.text in NONLINEAR for term in terms), sorted({term.field for term in terms})
    texts = {
        field: (f"diff({field},t,{in_time}) = " if in_time else "0 = ")
        + " + ".join(f"{term.coefficient}*{term.text}" for term in terms if term.field == field).replace("+ -", "- ")
        for field in fields
    }
    claim = {
        "p": SCHEMES[scheme][0],
        "equation": texts if len(fields) > 1 else texts["u"],
        "domain": domain,
        "t_end": duration * 2 ** rng.uniform(-2, 4 if scheme in IMPLICIT and linear else 1) if in_time else None,
        "periodic": [name for name in domain if not walls[name]],
        "parameters": {"k": f"0.7 + 0.3*sin(2*pi*x/{length})"} if "k" in terms[0].text else None,
        "ranges": dict.fromkeys(fields, span) if span and linear else None,
        "seed": int(rng.integers(10**6)),
    }
    design = Design(terms, scheme, layout, walls, safety=rng.uniform(0.8, 1.6))
    fault = pick(faults_for(design, claim["p"]))
    setting = ", ".join([f"{units} units", layout, *("-".join(each) or "periodic" for each in walls.values())])
    return (scheme, equation.name, setting, fault), claim, design, with_fault(design, fault, rng)


def pair(index):
    """The pair with this number: always the same one."""
    names, claim, *designs = draw(index)

    def checked(design):
        checks = physverify_core.pde_checks(solver(design), **claim, slow=False, budget_s=BUDGET_S)
        return physverify_core.run(checks)

    return Pair(*names, lambda: checked(designs[0]), lambda: checked(designs[1]))
