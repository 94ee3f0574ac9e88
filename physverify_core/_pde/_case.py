"""What a solver receives: the exact solution, its derivatives and its source, as NumPy functions."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike, NDArray

from .._settings import resolve_seed
from .._symbolic import Expr, Tape, derivative, nodes, plain, symbol, to_c, to_fortran
from ._problem import Problem, names_among, read_problem
from ._solutions import Solution, manufactured, require_defined

_BLOCK = 1 << 21  # numbers held at once while a large array is evaluated piece by piece
_REMEMBERED = 1 << 23  # numbers kept of the grids that a solver asks about again and again


@dataclass
class Meter:
    """What a solver has asked of its case. A measure of its work that does not depend on the clock."""

    calls: int = 0
    points: int = 0
    source_calls: int = 0
    times: set[float] = field(default_factory=set)


class Field:
    """A function of the coordinates and then, unless the problem is steady, of t. It returns a new, broadcast array.

    With `widths=(dx, dy)` it returns averages over the cells of those widths that are centred on the points.
    """

    def __init__(self, name: str, expr: Expr, case: Case) -> None:
        self._name, self._expr, self._case = name, expr, case
        self._variables = case._problem.variables
        self._dimensions = len(case.domain)
        self._grids: deque[tuple[Any, int, list[Any]]] = deque(maxlen=32)

    @property
    def expr(self) -> Expr:
        """The SymPy expression, in real symbols named as the coordinates and t."""
        return plain(self._expr)

    def to_c(self, name: str) -> str:
        """The source of a C99 function called `name`, with the same arguments."""
        return to_c(name, self._expr, self._variables)

    def to_fortran(self, name: str) -> str:
        """The source of an elemental Fortran function called `name`, with the same arguments."""
        return to_fortran(name, self._expr, self._variables)

    def __repr__(self) -> str:
        return f"case.{self._name}({', '.join(map(str, self._variables))})"

    def __call__(self, *args: ArrayLike, widths: Any = None, **named: ArrayLike) -> NDArray[Any]:
        if named or len(args) != len(self._variables):
            args = self._bound(args, named)
        space = [np.asarray(arg, dtype=float) for arg in args]
        time = space.pop()[()] if len(space) > self._dimensions else np.float64(0)
        sizes = [] if widths is None else self._widths(widths)
        shape = np.broadcast(*space, *sizes, time).shape
        result: NDArray[Any] = np.empty(shape, self._dtype)
        self._count(result.size, time)
        weight = len(self._tape) * (len(_gauss(self._dimensions)[1]) if sizes else 1)
        if time.ndim == 0 and result.size * weight <= 4 * _REMEMBERED:
            result[...] = self._finish(self._remembered(space, sizes), time, sizes)
            return result
        flat, step = result.reshape(-1), max(1, _BLOCK // weight)
        for start in range(0, flat.size, step):
            *block, when = (_piece(array, shape, start, step) for array in (*space, *sizes, time))
            cells = block[self._dimensions :]
            flat[start : start + step] = self._finish(self._prepare(block[: self._dimensions], cells), when, cells)
        return result

    @cached_property
    def _tape(self) -> Tape:
        return Tape([self._expr], self._variables[: self._dimensions], symbol("t"))

    @cached_property
    def _dtype(self) -> type:
        return complex if self._case._problem.is_complex or sympy.I in nodes(self._expr) else float

    def _bound(self, args: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        rest = [str(variable) for variable in self._variables[len(args) :]]
        if len(args) > len(self._variables) or set(rest) != set(named):
            steady = ": the problem is steady, so there is no t" if self._case.t_end is None else ""
            raise TypeError(f"call it as {self!r}, not with {len(args) + len(named)} argument(s){steady}")
        return (*args, *(named[name] for name in rest))

    def _widths(self, widths: Any) -> list[NDArray[Any]]:
        listed = widths if isinstance(widths, tuple | list) else [widths]
        if len(listed) != self._dimensions:
            raise TypeError(f"widths must be a tuple with one entry for each of {', '.join(self._case.domain)}")
        return [np.asarray(width, dtype=float) for width in listed]

    def _count(self, points: int, time: Any) -> None:
        meter = self._case._meter
        meter.calls += 1
        meter.points += points
        meter.source_calls += self._name.startswith("source")
        if time.ndim == 0 and len(meter.times) < 1_000_000:
            meter.times.add(float(time))

    def _remembered(self, space: list[NDArray[Any]], sizes: list[NDArray[Any]]) -> list[Any]:
        """The part that does not depend on t. Grids are compared by content: a solver may move its points in place."""
        if self._case.t_end is None:
            return self._prepare(space, sizes)
        key = [(array.shape, array.tobytes()) for array in (*space, *sizes)]
        for known, _, parts in reversed(self._grids):
            if known == key:
                return list(parts)
        prepared = self._prepare(space, sizes)
        self._grids.append((key, sum(getattr(value, "size", 0) for value in prepared), prepared))
        while self._grids and sum(held for _, held, _ in self._grids) > _REMEMBERED:
            self._grids.popleft()
        return prepared

    def _prepare(self, space: list[NDArray[Any]], sizes: list[NDArray[Any]]) -> list[Any]:
        if not sizes:
            return self._tape.prepare(*(array.copy()[()] for array in space))
        offsets = _gauss(self._dimensions)[0]
        return self._tape.prepare(
            *(x[..., None] + w[..., None] * o for x, w, o in zip(space, sizes, offsets, strict=True))
        )

    def _finish(self, prepared: list[Any], time: Any, sizes: list[NDArray[Any]]) -> Any:
        (value,) = self._tape.finish(prepared, time[..., None] if sizes and time.ndim else time)
        return value @ _gauss(self._dimensions)[1] if sizes and np.shape(value)[-1:] > (1,) else _lone(value, sizes)


def _lone(value: Any, sizes: list[NDArray[Any]]) -> Any:
    """A value that is the same all over a cell is its own average."""
    return value[..., 0] if sizes and np.ndim(value) else value


def _piece(array: Any, shape: tuple[int, ...], start: int, count: int) -> Any:
    if array.ndim == 0:
        return array
    whole = np.broadcast_to(array, shape)
    return (whole.reshape(-1) if whole.flags.c_contiguous else whole.flat)[start : start + count]


@cache
def _gauss(dimensions: int) -> tuple[list[NDArray[Any]], NDArray[Any]]:
    """Offsets and weights on the unit cell: of order 12, 10 and 8 in one, two and three dimensions."""
    offsets, weights = np.polynomial.legendre.leggauss(7 - dimensions)
    grids = np.meshgrid(*[offsets / 2] * dimensions, indexing="ij")
    return [grid.ravel() for grid in grids], np.ravel(math.prod(np.ix_(*[weights / 2] * dimensions)))


class _ByField(dict[str, Any]):
    def __missing__(self, key: str) -> None:
        raise KeyError(f"there is no field {key!r}: the fields are {', '.join(self)}")

    def __call__(self, *args: Any, **named: Any) -> Any:
        raise TypeError(f"in a system, choose the field first, as in case.exact[{next(iter(self))!r}](...)")


class _Derivatives(_ByField):
    """Both case.derivative["h"]("x") and case.derivative("x")["h"]."""

    def __call__(self, *args: Any, **named: Any) -> Any:
        return _ByField({name: derive(*args, **named) for name, derive in self.items()})


class Case:
    """A manufactured problem: all the data that a solver needs, initial and boundary values included.

    `exact`, `source` and `derivative("x")` are functions of the coordinates and t; in a system, dicts of them by field.
    `domain`, `t_end`, `periodic` and `parameters` are as given, with a parameter that varies as a function.
    """

    def __init__(
        self,
        problem: Problem,
        solution: Solution,
        sources: Mapping[str, Expr],
        gains: Mapping[tuple[str, ...], float] | None = None,
    ) -> None:
        self._problem, self._solution, self._sources, self._meter = problem, solution, sources, Meter()
        self._gains = gains or {}  # factors on derivatives, with which a diagnosis tries out a fault
        self._derived: dict[tuple[str, ...], Field] = {}
        self.domain = dict(problem.domain)
        self.t_end = problem.t_end
        self.periodic = problem.periodic
        self.parameters: dict[str, Any] = {
            name: self._parameter(name, value) for name, value in problem.parameters.items()
        }
        self.exact = self._each(_ByField, lambda name: Field(self._label("exact", name), solution[name], self))
        self.source = self._each(_ByField, lambda name: Field(self._label("source", name), sources[name], self))
        self.derivative = self._each(_Derivatives, lambda name: partial(self._derivative, name))

    def __repr__(self) -> str:
        return f"<case with {', '.join(f'{name} = {sympy.N(plain(e), 3)}' for name, e in self._solution.items())}>"

    def __reduce__(self) -> tuple[type[Case], tuple[Any, ...]]:
        return Case, (self._problem, self._solution, self._sources, self._gains)

    def _each(self, kind: type[_ByField], make: Callable[[str], Any]) -> Any:
        made = kind({name: make(name) for name in self._problem.fields})
        return made if self._problem.system else made.popitem()[1]

    def _label(self, what: str, name: str) -> str:
        return f"{what}[{name!r}]" if self._problem.system else what

    def _parameter(self, name: str, value: Expr) -> Any:
        if not value.is_number:
            return Field(f"parameters[{name!r}]", value, self)
        return complex(value) if complex(value).imag else complex(value).real

    def _derivative(self, name: str, *by: Any) -> Field:
        if (name, *by) not in self._derived:
            names = names_among("case.derivative", by, tuple(map(str, self._problem.variables)), "variables")
            if not names:
                raise TypeError('case.derivative needs the variables to differentiate by, as in case.derivative("x")')
            label = f"{self._label('derivative', name)}({', '.join(map(repr, names))})"
            slope = derivative(self._solution[name], [*map(symbol, names)])
            self._derived[(name, *by)] = Field(label, self._gains.get((name, *by), 1) * slope, self)
        return self._derived[(name, *by)]


def sources_of(problem: Problem, solution: Solution) -> dict[str, Expr]:
    """What must be added on the right of each equation for `solution` to solve it."""
    return {name: problem.apply(problem.side(name), solution) for name in problem.fields}


def case_of(problem: Problem, solution: Solution, what: str = "the manufactured solution") -> Case:
    """The case in which `solution` is exact, if the equations are defined on it."""
    sources = sources_of(problem, solution)
    require_defined(problem, what, sources)
    return Case(problem, solution, sources)


def manufacture(
    equation: Any,
    domain: Mapping[str, Sequence[float]],
    *,
    t_end: float | None = None,
    periodic: Sequence[str] = (),
    parameters: Mapping[str, Any] | None = None,
    ranges: Mapping[str, Sequence[float]] | None = None,
    solution: Any = None,
    seed: int | None = None,
) -> Case:
    """The case that `pde_checks` gives a solver for the same arguments: an exact solution and its source.

    Use it to debug a solver by hand, or to print functions for a compiled code: `case.source.to_c("source")`.
    """
    problem = read_problem(equation, domain, t_end, periodic, parameters, ranges)
    given = {} if solution is None else problem.read_solution("solution", solution)
    return main_case(problem, resolve_seed(seed), given)


def main_case(problem: Problem, seed: int, given: Solution) -> Case:
    """The case of the order study."""
    case = case_of(problem, manufactured(problem, seed, given), "solution=" if given else "the manufactured solution")
    for name, source in case._sources.items():
        problem.require_periodic(f"a coefficient of the equation{problem.of(name)}", source)
    return case
