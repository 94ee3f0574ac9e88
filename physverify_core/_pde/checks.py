"""`pde_checks`: every check of a PDE solver, from the text of its equation."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from .._arguments import flag, function, probability
from .._execution.calls import SkipCheck
from .._order import NORMS, SPECTRAL, Calls, claimed_order, counts
from .._results import Accompanied, Check, Result, explained, note, untested
from .._settings import resolve_seed, resolve_slow
from .apart import Apart
from .case import Case, case_of
from .claim import FIRST_LEVEL, Claim, Solver, own_levels, read_orders
from .manufacture import main_case
from .mms import order_result
from .patch import declared_patch, end_time
from .problem import NoSolution, Problem
from .runs import Runs
from .statement import read_problem
from .variation import blind_spots, changes, varied


def pde_checks(
    solve: Callable[..., Any],
    *,
    p: float | str | Mapping[str, float | str],
    equation: Any,
    domain: Mapping[str, Sequence[float]],
    t_end: float | None = None,
    periodic: Sequence[str] = (),
    parameters: Mapping[str, Any] | None = None,
    ranges: Mapping[str, Sequence[float]] | None = None,
    solution: Any = None,
    up_to_constant: Sequence[str] = (),
    patch: Any = None,
    p_time: float | Mapping[str, float] | None = None,
    min_steps: Callable[[int], float] | None = None,
    levels: Iterable[int] | None = None,
    norm: str | None = None,
    tolerance: float | None = None,
    has_source: bool | Mapping[str, bool] = True,
    boundary: Mapping[str, Any] | None = None,
    vectors: Sequence[str] = (),
    define: Mapping[str, Any] | None = None,
    coordinates: str = "cartesian",
    unequal: bool = False,
    vary: bool = False,
    max_n: int | None = None,
    executor: Executor | None = None,
    name: str = "",
    seed: int | None = None,
    slow: bool | None = None,
    budget_s: float | None = None,
) -> list[Check]:
    """The checks that `solve(case, n)` solves `equation` on `domain` at order `p`.

    Args:
        solve: Takes its source and its initial and boundary values from `case`, and returns `(points, values)` at
            `case.t_end` on a grid of `n` cells in each direction. For a system it returns a dict of those by field,
            which may also hold expressions of the unknowns, such as "grad(u)".
        p: The least order in h, or "spectral"; or a dict of those by field and by returned expression.
        equation: One equation in `u`, or a dict of equations by unknown.
        domain: The low and high end of one to three coordinates.
        t_end: The end of a run from t = 0. A steady problem has none.
        periodic: The coordinates in which the solution repeats.
        parameters: Numbers, or expressions in the coordinates, `t` and earlier parameters.
        ranges: Bounds on fields. Others lie in (-1, 1).
        solution: Your own, for some or all fields.
        up_to_constant: Fields whose mean error is ignored, such as a pressure.
        patch: A solution that the scheme reproduces exactly, or a list of them.
        p_time: The order in time. `solve` is then also passed `n_steps=`, and space and time are measured apart.
        min_steps: With `p_time`, the least number of steps that is stable at `n`.
        levels: Three or more values of `n`, in place of the automatic ones.
        norm: "L1", "L2" or "max" alone, in place of the last two.
        tolerance: The relative accuracy of the code's own iterations.
        has_source: False if the code takes no source. In a system it may be a dict by equation.
        boundary: The homogeneous conditions that the code cannot change, by direction. In a system, by field first.
        vectors: The unknowns that are vectors.
        define: Named expressions, which may hold unknowns and earlier names.
        coordinates: "cartesian", "cylindrical" or "spherical".
        unequal: Pass `n` as a tuple of cell counts, which differ by direction.
        vary: Also try other sides and parameters, which the code then takes from `case`.
        max_n: The finest level that may be asked for.
        executor: A `concurrent.futures.Executor` that is handed several levels at once.
        name: Tells several calls in one test apart.
        seed: Varies the solution.
        slow: Allows finer grids.
        budget_s: The seconds that each check may take.
    """
    function("solve", solve)
    options = {"has_source": has_source, "boundary": boundary, "vectors": vectors, "define": define}
    problem = read_problem(equation, domain, t_end, periodic, parameters, ranges, **options, coordinates=coordinates)
    _check_stepping(solve, problem, p_time, min_steps)
    if norm is not None and str(norm).lower() not in NORMS:
        raise ValueError(f'norm must be "max", "L1" or "L2", not {norm!r}')
    Calls(executor)  # refuses what is no executor
    claim = Claim(
        solver=Solver(solve, executor),
        p=read_orders("p", p, problem),
        p_otherwise=None if isinstance(p, Mapping) else claimed_order("p", p),
        p_time=None if p_time is None else read_orders("p_time", p_time, problem),
        given={} if solution is None else problem.read_solution("solution", solution),
        up_to_constant=problem.components("up_to_constant", up_to_constant),
        norms=("l2", "max") if norm is None else (norm.lower(),),
        levels=own_levels(problem, max_n) if levels is None else counts(levels, max_n=max_n),
        chosen=levels is not None,
        min_steps=min_steps,
        tolerance=0.0 if tolerance is None else probability("tolerance", tolerance),
        unequal=flag("unequal", unequal),
        vary=flag("vary", vary),
        seed=resolve_seed(seed),
        slow=resolve_slow(slow),
    )
    if claim.p_time and SPECTRAL in claim.p_time.values():
        raise ValueError('p_time must be a number: only the order in space can be "spectral"')
    problem = replace(problem, sharp=SPECTRAL in claim.p.values() and not claim.p_time)
    return [
        Check(family, ", ".join(filter(None, [name, part])), run, budget_s=budget_s)
        for family, part, run in _plan(claim, problem, solution, patch)
    ]


def _plan(claim: Claim, problem: Problem, solution: Any, patch: Any) -> Iterator[tuple[str, str, Callable[[], Result]]]:
    """Each run starts afresh, so that a check can be repeated and holds no arrays afterwards."""
    case = cache(partial(main_case, problem, claim.seed, claim.given))
    if problem.has_source or claim.given:  # a slip in the statement is refused now; a computed solution can wait
        with suppress(NoSolution):
            case()
    yield "mms", "", lambda: _with_blind_spots(claim, problem, _order(claim, case()))
    if claim.p_time:
        yield "mms", "space", lambda: Apart(claim, case()).space()
        yield "mms", "time", lambda: Apart(claim, case()).time()
    if claim.vary:
        yield "mms", "varied", partial(_varied, claim, problem, solution)
    if problem.evolving and problem.has_source:
        yield "patch", "end time", lambda: end_time(_runs(claim, case()))
    patches = [] if patch is None else patch if isinstance(patch, list | tuple) else [patch]
    for number, text in enumerate(patches, 1):
        exact = case_of(problem, problem.read_solution("patch", text, complete=True), "patch=")
        label = "declared" if len(patches) == 1 else f"declared {number}"
        yield "patch", label, lambda exact=exact: declared_patch(_runs(claim, case()), exact)  # type: ignore[misc]


def _runs(claim: Claim, case: Case) -> Runs:
    return Apart(claim, case).runs if claim.p_time else Runs(claim, case)


def _order(claim: Claim, case: Case) -> Result:
    return Apart(claim, case).together() if claim.p_time else order_result(Runs(claim, case))


def _with_blind_spots(claim: Claim, problem: Problem, result: Result) -> Result:
    if not result.ok:
        return result
    clock = "With no source the end time is not tested apart, so a lost step would not show if dt falls as fast as h^p."
    unseen = () if claim.vary else blind_spots(claim, problem)
    return explained(result, *unseen, untested(clock) if problem.evolving and not problem.has_source else None)


def _varied(claim: Claim, problem: Problem, solution: Any) -> Result:
    reason = "the problem has no side or parameter that could be changed"
    for other in varied(problem):
        try:
            given = {} if solution is None else other.read_solution("solution", solution)
            case = main_case(other, claim.seed, given)
        except ValueError as error:
            reason = f"with {changes(problem, other)}, {error}"
        else:
            result = _order(replace(claim, given=given), case)
            if isinstance(result, Accompanied):  # the plain study has listed them
                result = replace(result, asides=())
            unseen = blind_spots(claim, other) if result.ok else ()
            return explained(result, note(f"Varied: {changes(problem, other)}."), *unseen)
    raise SkipCheck(reason)


def _check_stepping(solve: Callable[..., Any], problem: Problem, p_time: Any, min_steps: Any) -> None:
    if p_time is not None and not problem.evolving:
        raise ValueError("p_time is the order in time, but the equation has no time derivative")
    if min_steps is not None:
        function("min_steps", min_steps)
        if p_time is None:
            raise ValueError("min_steps needs p_time=: only then is solve told how many steps to take")
    try:
        signature = inspect.signature(solve)
    except (TypeError, ValueError):  # compiled functions have none
        return
    try:
        signature.bind(None, FIRST_LEVEL, **({} if p_time is None else {"n_steps": FIRST_LEVEL}))
    except TypeError as error:
        form = "n); with p_time=, it is also passed n_steps=" if p_time is None else "n, n_steps=...)"
        raise TypeError(f"solve{signature} will be called as solve(case, {form} ({error})") from None
