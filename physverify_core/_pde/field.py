"""An expression as a NumPy function that is quick to call at every time step, and counts its calls."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy
from numpy.typing import ArrayLike, NDArray

from .._symbolic import (
    Expr,
    Tape,
    Tensor,
    each,
    is_complex,
    plain,
    require_printable,
    symbol,
    tensor,
    to_c,
    to_fortran,
    to_text,
)
from .planes import Evaluator, WithLimit, with_limits
from .problem import Problem

_BLOCK = 1 << 21  # numbers held at once while a large array is evaluated piece by piece
_REMEMBERED = 1 << 23  # numbers kept of the grids that a solver asks about again and again
_AT_ONCE = 4 * _REMEMBERED  # numbers that a call may hold without going piece by piece
_LEAST_VOLUME = 1e-200
_GRIDS = 32  # remembered by one function: each face and stage of a staggered scheme has its own
_TIMES = 1_000_000  # distinct times that a meter keeps
_GAUSS_POINTS = {1: 6, 2: 5, 3: 4}  # in each direction, by the number of dimensions


@dataclass
class Meter:
    """What a solver has asked of its case. A measure of its work that does not depend on the clock."""

    calls: int = 0
    points: int = 0
    times: set[float] = field(default_factory=set)

    def take(self) -> Meter:
        """The reading so far. Counting starts again from zero."""
        reading = replace(self)
        self.calls, self.points, self.times = 0, 0, set()
        return reading


class _Prepared(NamedTuple):
    """What does not depend on t: the tape's values, and the weights of the points in a cell."""

    values: list[Any]
    weights: NDArray[Any] | None


class Field:
    """A function of the coordinates and then, unless the problem is steady, of t. It returns a new, broadcast array.

    A vector or a tensor has its components along leading axes, of lengths `shape`. With `widths=(dx, dy)` it returns
    averages over the volumes of the cells of those widths that are centred on the points.
    """

    def __init__(self, name: str, exprs: Expr | Tensor, problem: Problem, meter: Meter) -> None:
        self._name, self._exprs, self._problem, self._meter = name, tensor(exprs), problem, meter
        self._variables = problem.variables
        self._dimensions = len(problem.domain)
        self._grids: deque[tuple[object, int, _Prepared]] = deque(maxlen=_GRIDS)
        self.shape = self._exprs.shape

    @property
    def expr(self) -> Expr:
        """The SymPy expression, or array of them, in real symbols named as the coordinates and t."""
        exprs = each(plain, self._exprs)
        return sympy.Array(exprs.tolist()) if self.shape else exprs.item()

    def to_c(self, name: str) -> str:
        """The source of a C99 function called `name`, with the same arguments."""
        return to_c(name, self._formula(), self._variables)

    def to_fortran(self, name: str) -> str:
        """The source of an elemental Fortran function called `name`, with the same arguments."""
        return to_fortran(name, self._formula(), self._variables)

    def to_text(self) -> str:
        """One expression for an input deck, with `^` for powers, as muParser and FParser read it."""
        return to_text(self._formula(), self._variables)

    def __repr__(self) -> str:
        return f"case.{self._name}({', '.join(map(str, self._variables))})"

    def __call__(self, *args: ArrayLike, widths: Any = None, **named: ArrayLike) -> NDArray[Any]:
        if named or len(args) != len(self._variables):
            args = self._bound(args, named)
        space = [np.asarray(arg, dtype=float) for arg in args]
        time = space.pop()[()] if len(space) > self._dimensions else np.float64(0)
        sizes = [] if widths is None else self._widths(widths)
        shape = np.broadcast(*space, *sizes, time).shape
        result: NDArray[Any] = np.empty((self._exprs.size, *shape), self._dtype)
        self._count(result.size, time)
        weight = len(self._tape) * (len(_gauss(self._dimensions)[1]) if sizes else 1)
        if time.ndim == 0 and math.prod(shape) * weight <= _AT_ONCE:
            self._fill(result, self._remembered(space, sizes), time)
        else:
            flat, step = result.reshape(len(result), math.prod(shape)), max(1, _BLOCK // weight)
            for start in range(0, flat.shape[1], step):
                *block, when = (_piece(array, shape, start, step) for array in (*space, *sizes, time))
                if when.ndim and self._evaluator is not self._tape:  # each time goes with its own point
                    block = list(np.broadcast_arrays(*block, when)[:-1])
                prepared = self._prepare(block[: self._dimensions], block[self._dimensions :])
                self._fill(flat[:, start : start + step], prepared, when)
        return result.reshape(self.shape + shape)

    def _formula(self) -> Expr:
        if self.shape:
            example = f"{next(iter(self._problem.vectors), 'u')}_{next(iter(self._problem.domain))}"
            raise ValueError(f"case.{self._name} has components: print each, as in case.source[{example!r}]")
        require_printable(self._exprs.item())
        return with_limits(self._exprs.item(), self._problem.planes(printed=True))

    @cached_property
    def _tape(self) -> Tape:
        return Tape(list(self._exprs.flat), self._variables[: self._dimensions], symbol("t"))

    @cached_property
    def _evaluator(self) -> Evaluator:
        """The tape, with the limit on an axis and the mean on an interface."""
        evaluator: Evaluator = self._tape
        for plane in self._problem.planes():
            if any(map(plane.troubles, self._exprs.flat)):
                evaluator = WithLimit(evaluator, plane, list(self._problem.domain).index(plane.direction))
        return evaluator

    @cached_property
    def _volume(self) -> Tape:
        """The Jacobian, then the length of a unit step in each coordinate."""
        frame = self._problem.frame
        return Tape([frame.volume, *(frame.scales[i] for i in frame.slots(1))], self._variables[: self._dimensions])

    @cached_property
    def _dtype(self) -> type:
        return complex if self._problem.is_complex or any(map(is_complex, self._exprs.flat)) else float

    def _bound(self, args: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        rest = [str(variable) for variable in self._variables[len(args) :]]
        if len(args) > len(self._variables) or set(rest) != set(named):
            steady = ": the problem is steady, so there is no t" if self._problem.t_end is None else ""
            raise TypeError(f"call it as {self!r}, not with {len(args) + len(named)} argument(s){steady}")
        return (*args, *(named[name] for name in rest))

    def _widths(self, widths: Any) -> list[NDArray[Any]]:
        listed = widths if isinstance(widths, tuple | list) else [widths]
        if len(listed) != self._dimensions:
            raise TypeError(f"widths must be a tuple with one entry for each of {', '.join(self._problem.domain)}")
        return [np.asarray(width, dtype=float) for width in listed]

    def _count(self, points: int, time: Any) -> None:
        meter = self._meter
        meter.calls += 1
        meter.points += points
        if time.ndim == 0 and len(meter.times) < _TIMES:
            meter.times.add(float(time))

    def _remembered(self, space: list[NDArray[Any]], sizes: list[NDArray[Any]]) -> _Prepared:
        """The part that does not depend on t. Grids are compared by content: a solver may move its points in place."""
        if self._problem.t_end is None:
            return self._prepare(space, sizes)
        key = [(array.shape, array.tobytes()) for array in (*space, *sizes)]
        for known, _, remembered in list(self._grids)[::-1]:
            if known == key:
                return remembered
        prepared = self._prepare(space, sizes)
        self._grids.append((key, _size(prepared), prepared))
        while self._grids and sum(held for _, held, _ in self._grids) > _REMEMBERED:
            self._grids.popleft()
        return prepared

    def _prepare(self, space: list[NDArray[Any]], sizes: list[NDArray[Any]]) -> _Prepared:
        if not sizes:
            return _Prepared(self._evaluator.prepare(*(array.copy()[()] for array in space)), None)
        offsets, weights = _gauss(self._dimensions)
        points = [x[..., None] + w[..., None] * o for x, w, o in zip(space, sizes, offsets, strict=True)]
        if self._problem.frame.is_curved:
            # A face on an axis has no area. The least weight leaves it a plain average.
            size, *scales = map(np.abs, self._volume.quietly(*points))
            for width, scale in zip(sizes, scales, strict=True):  # a face has no extent along its normal
                size = size / np.where((width[..., None] == 0) & (scale > 0), scale, 1.0)
            weights = weights * np.maximum(size, _LEAST_VOLUME)
            weights /= weights.sum(axis=-1, keepdims=True)
        return _Prepared(self._evaluator.prepare(*points), weights)

    def _fill(self, result: NDArray[Any], prepared: _Prepared, time: Any) -> None:
        weights = prepared.weights
        values = self._evaluator.finish(prepared.values, time[..., None] if weights is not None and time.ndim else time)
        for index, value in enumerate(values):
            result[index] = value if weights is None else _average(value, weights)


def _size(held: Any) -> int:
    """How many numbers there are in nested lists of arrays."""
    return sum(map(_size, held)) if isinstance(held, list | tuple) else int(getattr(held, "size", 0))


def _average(value: Any, weights: NDArray[Any]) -> Any:
    if np.shape(value)[-1:] <= (1,):  # the same all over a cell
        return value[..., 0] if np.ndim(value) else value
    return value @ weights if weights.ndim == 1 else np.einsum("...i,...i", value, weights)


def _piece(array: Any, shape: tuple[int, ...], start: int, count: int) -> Any:
    if array.ndim == 0:
        return array
    whole = np.broadcast_to(array, shape)
    return (whole.reshape(-1) if whole.flags.c_contiguous else whole.flat)[start : start + count]


@cache
def _gauss(dimensions: int) -> tuple[list[NDArray[Any]], NDArray[Any]]:
    """Offsets and weights on the unit cell: of order 12, 10 and 8 in one, two and three dimensions."""
    offsets, weights = np.polynomial.legendre.leggauss(_GAUSS_POINTS[dimensions])
    grids = np.meshgrid(*[offsets / 2] * dimensions, indexing="ij")
    return [grid.ravel() for grid in grids], np.ravel(math.prod(np.ix_(*[weights / 2] * dimensions)))
