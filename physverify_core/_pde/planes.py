"""Coordinate planes on which a formula fails: on an axis it reads 0/0, and on an interface it has two values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import sympy
from numpy.typing import NDArray

from .._symbolic import Expr, Magnitude, Sign, Tape, holds, nodes, realise, rebuild, symbol

_SAMPLES = 4097  # along a side, in the search for jumps: a thinner layer is below any grid that a study reaches
_HALVINGS = 60  # take a bracket down to neighbouring floats
_HAIR = 1e-12  # of a side: far above the round-off of a grid's coordinates, and far below any error that matters
# Shares of a side. Terms in 1/r**2 lose eps/r**2 as they cancel, so the limit is interpolated from points that stand
# well off the axis: six give it to about 1e-11. A printed formula must be short, and two give it to 1e-7.
_AXIS_REACH = 1e-4
_AXIS_NODES = (4e-3, -4e-3, 8e-3, -8e-3, 12e-3, -12e-3)
_PRINTED_AXIS_NODES = (_AXIS_REACH, -_AXIS_REACH)


class Plane(NamedTuple):
    """Within `reach` of it, a value comes from those at `nodes`: interpolated on an axis, else their mean."""

    direction: str
    place: float
    reach: float
    nodes: tuple[float, ...]
    is_axis: bool

    def weights(self, x: Any) -> list[Any]:
        if not self.is_axis:
            return [1 / len(self.nodes) + 0 * x for _ in self.nodes]
        return [math.prod((x - b) / (a - b) for b in self.nodes if b != a) for a in self.nodes]

    def troubles(self, expr: Expr) -> bool:
        """Whether `expr` divides by this coordinate, or has a kink or a jump in it."""
        own = {symbol(self.direction)}
        if self.is_axis:
            return any(_vanishes_on_axis(node, self.direction) for node in nodes(expr))
        return any(holds(part, own) for part in [*switches(expr), *(n for n in nodes(expr) if n.func == Magnitude)])


def axis_plane(direction: str, place: float, side: tuple[float, float], printed: bool = False) -> Plane:
    length = side[1] - side[0]
    offsets = _PRINTED_AXIS_NODES if printed else _AXIS_NODES
    return Plane(direction, place, _AXIS_REACH * length, tuple(place + length * offset for offset in offsets), True)


def interface_plane(direction: str, place: float, side: tuple[float, float]) -> Plane:
    """Its nodes lie just below and just above. At an end of a periodic side, one of them is at the other end."""
    low, high = side
    hair = _HAIR * max(high - low, abs(low), abs(high))
    below, above = (high, low) if place in side else (place, place)
    return Plane(direction, place, hair / 2, (below - hair, above + hair), False)


def _vanishes_on_axis(node: Expr, direction: str) -> bool:
    """Whether `node` is a negative power of r, or of sin(theta)."""
    x = symbol(direction)
    return bool(node.is_Pow and node.exp.is_Number and node.exp < 0 and node.base in (x, sympy.sin(x)))


def switches(expr: Expr) -> list[Expr]:
    """The expressions in `expr` at whose zeros it may jump."""
    found = [node.args[0] for node in nodes(expr) if node.func in (Sign, sympy.Heaviside)]
    return found + [node.lhs - node.rhs for node in nodes(expr) if node.is_Relational]


def crossings(expr: Expr, x: Expr, side: tuple[float, float]) -> list[float]:
    """Where a function of `x` alone changes sign, inside `side`."""
    tape = Tape([expr], [x])

    def sign(points: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.sign(np.real(tape.quietly(points)[0])))

    points = np.linspace(*side, _SAMPLES)
    points = points[np.abs(sign(points)) == 1]
    (found,) = np.nonzero(np.diff(sign(points)))
    low, high, first = points[found], points[found + 1], sign(points[found])
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        before = sign(middle) == first
        low, high = np.where(before, middle, low), np.where(before, high, middle)
    return [float(place) for place in high if min(place - side[0], side[1] - place) > _HAIR * (side[1] - side[0])]


class Evaluator(Protocol):
    """What a `Tape` does."""

    def prepare(self, *inputs: Any) -> list[Any]: ...

    def finish(self, prepared: list[Any], time: Any = None) -> list[Any]: ...


class WithLimit:
    """An evaluator that also has the right values on one plane. `index` is that of its coordinate."""

    def __init__(self, inner: Evaluator, plane: Plane, index: int) -> None:
        self._inner, self._plane, self._index = inner, plane, index

    def prepare(self, *inputs: Any) -> list[Any]:
        plane, index = self._plane, self._index
        near = np.abs(inputs[index] - plane.place) <= plane.reach
        if not near.any():
            return [self._inner.prepare(*inputs)]
        off = [*inputs[:index], np.where(near, plane.nodes[0], inputs[index]), *inputs[index + 1 :]]
        near, *points = np.broadcast_arrays(near, *inputs)
        around = [row[near][:, None] for row in points]
        weights = np.hstack(plane.weights(around[index]))
        around[index] = np.array([plane.nodes])
        return [self._inner.prepare(*off), self._inner.prepare(*around), near, weights]

    def finish(self, prepared: list[Any], time: Any = None) -> list[Any]:
        values = self._inner.finish(prepared[0], time)
        if len(prepared) == 1:
            return values
        around, near, weights = prepared[1:]
        when = np.broadcast_to(time, near.shape)[near][:, None] if np.ndim(time) else time
        values = [np.array(np.broadcast_to(value, near.shape)) for value in values]
        for value, nearby in zip(values, self._inner.finish(around, when), strict=True):
            value[near] = np.sum(weights * nearby, axis=-1)
        return values


def with_limits(expr: Expr, planes: Sequence[Plane]) -> Expr:
    """One formula that also holds on the planes, for printing. It has no branches, so it must be finite on them."""
    for plane in planes:
        if plane.troubles(expr):
            x = symbol(plane.direction)
            near = (1 + Sign(plane.reach - Magnitude(x - plane.place))) / 2
            values = [realise(expr, {x: sympy.Float(node)}, ()) for node in plane.nodes]
            limit = sum(weight * value for weight, value in zip(plane.weights(x), values, strict=True))
            expr = near * limit + (1 - near) * (_finite(expr, plane.direction, near) if plane.is_axis else expr)
    return expr


def _finite(expr: Expr, direction: str, near: Expr) -> Expr:
    def build(node: Expr, args: list[Expr]) -> Expr:
        if _vanishes_on_axis(node, direction):
            return (node.base + near) ** node.exp
        return node if tuple(args) == node.args else node.func(*args)

    return rebuild(expr, build)
