"""The public entry to the ODE checks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arguments import function, positive
from .._calls import CodeError, as_numbers, call
from .._convergence.driver import counts
from .._results import Check, Result
from .._settings import resolve_seed, resolve_slow
from .bounds import read_bounds
from .clock import check_clock
from .invariants import check_invariant
from .mms import check_linear_solution, check_order_under_forcing
from .reference import check_reference
from .search import check_states
from .subject import Subject
from .system import Code, Equations, Layout, Vector, takes_source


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
    start = _initial_state(y0)
    if not callable(rhs) or hasattr(rhs, "free_symbols"):
        from .._symbolic import ode_rhs

        rhs = ode_rhs(rhs, start.size)
    layout = Layout(start.astype(np.result_type(start, np.complex64)) if _is_complex(rhs, start) else start)
    packed = layout.pack(start)
    code = Code(integrate, takes_source(integrate) if has_source is None else has_source, layout)
    if not code.has_source and (patch or solution is not None):
        raise ValueError("patch= and solution= need a source hook: integrate(source, y0, t_end, n_steps)")
    for part in () if solution is None else solution if isinstance(solution, tuple) else [solution]:
        function("solution", part)
    subject = Subject(
        code,
        Equations(rhs, layout),
        layout,
        packed,
        positive("t_end", t_end),
        positive("p", p),
        read_bounds(bounds, layout, packed),
        resolve_seed(seed),
        resolve_slow(slow),
        given_scale=None if scale is None else _scale(scale, layout),
        levels=None if levels is None else counts(levels),
        horizon=None if horizon is None else positive("horizon", horizon),
    )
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


def _initial_state(y0: object) -> NDArray[Any]:
    try:
        start = as_numbers("y0", y0)
    except CodeError:
        raise ValueError(f"y0 must be a number or a rectangular array of numbers, not {y0!r:.60}") from None
    if not np.isfinite(start).all():
        raise ValueError("y0 must be finite, but it holds NaN or infinity")
    return start


def _is_complex(rhs: Callable[[float, Any], Any], start: NDArray[Any]) -> bool:
    """Try `rhs` once: a real y0 often starts a complex problem."""
    try:
        rate = as_numbers("rhs(0, y0)", call("rhs(0, y0)", rhs, 0.0, start.copy()[()]), start.shape)
    except CodeError as error:
        raise ValueError(
            f"{error}. It is called as rhs(t, y), and must return dy/dt shaped like y0"
        ) from error.__cause__
    if not np.isfinite(rate).all():
        raise ValueError("rhs(0, y0) is NaN or infinite: start inside the domain of the equations")
    return rate.dtype.kind == "c"


def _scale(scale: ArrayLike, layout: Layout) -> Vector:
    try:
        sizes = np.broadcast_to(np.array(scale, dtype=float), layout.shape)
    except (TypeError, ValueError):
        sizes = np.array(np.nan)
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ValueError(f"scale must be a positive number, or one for each component of y0, not {scale!r:.60}")
    return np.repeat(sizes.reshape(-1), 2 if layout.complex else 1)


def _named(invariant: Any) -> list[tuple[str, Callable[[Any], Any]]]:
    if invariant is None:
        return []
    if not isinstance(invariant, Mapping):
        name = getattr(invariant, "__name__", "")
        invariant = {name if name.isidentifier() else "": invariant}
    for value in invariant.values():
        function("invariant (or each value of a dict of them)", value)
    return [(str(key), value) for key, value in invariant.items()]
