"""Is a PDE pair labelled rightly? Measured on a solution of its own, with none of the code that is being judged."""

from types import SimpleNamespace

import numpy as np
import sympy

from .pde_pairs import draw
from .schemes import solver


def own_case(claim):
    """Travelling waves, and their sources by SymPy alone."""
    space, t = [sympy.Symbol(name) for name in claim["domain"]], sympy.Symbol("t")
    system = isinstance(claim["equation"], dict)
    equations = claim["equation"] if system else {"u": claim["equation"]}
    phase = sum(2 * sympy.pi * (x - a) / (b - a) for x, (a, b) in zip(space, claim["domain"].values(), strict=True))
    phase -= 2 * t / claim["t_end"] if claim["t_end"] else 0
    fields = {name: 0.2 + 0.6 * sympy.sin(phase + 0.7 + shift) for shift, name in enumerate(equations)}
    parameters = {name: sympy.sympify(text) for name, text in (claim["parameters"] or {}).items()}
    names = {**fields, **parameters, "laplacian": lambda u: sum(u.diff(x, 2) for x in space)}

    def function(expr):
        return sympy.lambdify([*space, t] if claim["t_end"] else space, expr, [np])

    def each(make):
        return {name: make(name) for name in fields} if system else make("u")

    slopes = {name: {str(by): function(u.diff(by)) for by in (*space, t)} for name, u in fields.items()}
    return SimpleNamespace(
        domain=claim["domain"],
        t_end=claim["t_end"],
        parameters={name: function(expr) for name, expr in parameters.items()},
        exact=each(lambda name: function(fields[name])),
        source=each(lambda name: function(sympy.sympify(equations[name].replace("=", "-(") + ")", names))),
        derivative=each(lambda name: slopes[name].get),
    )


def labels_hold(index):
    """The correct solver's error must fall as h**p. The twin's distance from it must not, so neither can its error."""
    _, claim, *designs = draw(index)
    case, end = own_case(claim), [claim["t_end"]] if claim["t_end"] else []
    exact = case.exact if isinstance(case.exact, dict) else {"u": case.exact}

    def error(design, n):
        found = solver(design)(case, n)
        found = found if isinstance(found, dict) else {"u": found}
        return np.concatenate([values - exact[name](*points, *end) for name, (points, values) in found.items()])

    levels = (128, 256) if len(claim["domain"]) == 1 else (32, 64)
    correct, twin = ([error(design, n) for n in levels] for design in designs)
    coarse, fine = (np.abs(each).max() for each in correct)
    apart, still_apart = (np.abs(a - b).max() for a, b in zip(correct, twin, strict=True))
    return fine < coarse / 2 ** (claim["p"] - 0.2) and not still_apart <= min(apart / 2 ** (claim["p"] - 0.5), 1)
