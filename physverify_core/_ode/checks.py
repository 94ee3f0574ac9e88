"""The public entry to the ODE checks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import function
from .._results import Check, Result
from .arguments import read_subject
from .clock import check_clock
from .invariants import check_invariant
from .mms import check_linear_solution, check_order_under_forcing
from .reference import check_reference
from .search import check_states
from .subject import Subject
from .system import takes_source


def ode_checks(
    integrate: Callable[..., Any],
    *,
    p: float,
    rhs: Callable[[float, Any], Any] | Mapping[Any, Any],
    y0: ArrayLike,
    t_end: float,
    invariant: Callable[[Any], Any] | Mapping[str, Callable[[Any], Any]] | None = None,
    bounds: Any = None,
    patch: bool = False,
    solution: Any = None,
    has_source: bool | None = None,
    scale: ArrayLike | None = None,
    horizon: float | None = None,
    levels: Iterable[int] | None = None,
    name: str = "",
    seed: int | None = None,
    slow: bool | None = None,
    budget_s: float | None = None,
) -> list[Check]:
    """The checks that `integrate` solves `y' = rhs(t, y)` at order `p` or better.

    `integrate(source, y0, t_end, n_steps)` advances its own right-hand side plus `source(t)` from t = 0 and returns
    the final state; a code with no hook is `integrate(y0, t_end, n_steps)`. docs/ode.md describes each option.
    """
    function("integrate", integrate)
    hooked = takes_source(integrate) if has_source is None else has_source
    if not hooked and (patch or solution is not None):
        raise ValueError("patch= and solution= need a source hook: integrate(source, y0, t_end, n_steps)")
    for part in () if solution is None else solution if isinstance(solution, tuple) else [solution]:
        function("solution", part)
    options = {"bounds": bounds, "scale": scale, "horizon": horizon, "levels": levels, "seed": seed, "slow": slow}
    subject = read_subject(integrate, hooked, p=p, rhs=rhs, y0=y0, t_end=t_end, **options)
    parts: list[tuple[str, str, Callable[[Subject], Result]]] = [
        ("mms", "right-hand side", check_states),
        ("mms", "order", partial(check_order_under_forcing, solution=solution)),
        ("reference", "", check_reference),
        *(("invariant", key, partial(check_invariant, name=key, function=value)) for key, value in _named(invariant)),
        ("patch", "end time", check_clock),
        ("patch", "linear solution", partial(check_linear_solution, demanded=bool(patch))),
    ]
    return [
        Check(family, ": ".join(filter(None, [name, part])), partial(_run, body, subject), budget_s=budget_s)
        for family, part, body in parts
    ]


def _run(body: Callable[[Subject], Result], subject: Subject) -> Result:
    with np.errstate(all="ignore"):  # for those who call Check.run() themselves
        _ = subject.eps  # the first solve, which shows a code that cannot run at all
        return body(subject)


def _named(invariant: Any) -> list[tuple[str, Callable[[Any], Any]]]:
    if invariant is None:
        return []
    if not isinstance(invariant, Mapping):
        name = getattr(invariant, "__name__", "")
        invariant = {name if name.isidentifier() else "": invariant}
    for value in invariant.values():
        function("invariant (or each value of a dict of them)", value)
    return [(str(key), value) for key, value in invariant.items()]
