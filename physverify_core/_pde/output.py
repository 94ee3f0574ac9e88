"""Reading what `solve` returns, and measuring its error."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._execution.calls import CodeError, as_numbers
from .._order import Precision
from .._symbolic import DIFF, LAPLACIAN, Expr, holds, symbol
from .._symbolic.algebra import derivative_order
from .case import Case
from .claim import Claim
from .problem import Problem

_WAVES = 4  # cosines in each direction: a wrong coefficient leaves an error as smooth as the solution
_BLOCK = 1 << 16  # points at a time: the cosines of a whole grid would double the peak memory
_PRINTED = 1e-5  # of a coordinate: how far six printed digits, or single precision, can move it
_LESS_THAN_A_CELL = 1e-3  # of a side: ghost cells lie further out than this on the first levels
_STEEPEST = 2 * np.pi  # the slope of a solution, in its size over a side: one period fills the box
_PER_DERIVATIVE = 30.0  # the error of our own solution lies in its shortest waves, which a derivative magnifies

Box = list[tuple[float, float]]


@dataclass(frozen=True)
class Output:
    """One field from one solve, at flat `points`. The `error` of a tensor has its components end to end."""

    points: list[NDArray[Any]]
    box: Box
    error: NDArray[Any]
    scale: float
    eps: float
    leeway: float  # the share that single precision may have left behind few printed digits
    noise: float  # the most that printed digits and our own solution add to the error

    @property
    def share(self) -> float:
        """The largest error as a share of the solution."""
        return float(np.max(np.abs(self.error))) / self.scale

    @property
    def worst(self) -> tuple[float, ...]:
        """The point where the error is largest."""
        at = int(np.argmax(np.abs(self.error)))
        return tuple(float(x[at % x.size]) for x in self.points)

    @cached_property
    def waves(self) -> NDArray[Any]:
        """The means of the error times products of long cosines. Unlike the error, they compare between grids."""
        size, axes, turns = self.points[0].size, "ijk"[: len(self.points)], np.pi * np.arange(_WAVES)
        sums = []
        for block in (slice(start, start + _BLOCK) for start in range(0, size, _BLOCK)):
            along = [(x[block] - low) / (high - low) for x, (low, high) in zip(self.points, self.box, strict=True)]
            waves = [np.cos(np.outer(turns, x)) for x in along]
            sums.append(np.einsum(f"cp,{'p,'.join(axes)}p->c{axes}", self.error.reshape(-1, size)[:, block], *waves))
        return np.ravel(np.sum(sums, axis=0)) / size


class Reader:
    """Measures what the solves of one case return. `unjudged` holds the keys that it cannot, with the reasons."""

    def __init__(self, claim: Claim, case: Case, derived: bool) -> None:
        self._claim, self._case, self._problem, self._derived = claim, case, case._problem, derived
        self._precision: dict[str, Precision] = defaultdict(Precision)
        self.unjudged: dict[str, str] = {}

    def read(self, what: str, returned: Any) -> dict[str, Output]:
        """The error of every field. A vector comes whole, or each component on its own grid. `what` names the call."""
        problem, outputs = self._problem, {}
        if not isinstance(returned, Mapping):
            if len(problem.unknowns) > 1:
                layout = ", ".join(f"{name!r}: (points, values)" for name in problem.unknowns)
                raise CodeError(f"{what} returned {_kind(returned)}, but for a system it must return {{{layout}}}")
            returned = dict.fromkeys(problem.unknowns, returned)
        further = dict.fromkeys([*returned, *(key for key in self._claim.p if key not in problem.fields)])
        for name, fields in problem.unknowns.items():
            for key in [name] if name in returned or not any(field in returned for field in fields) else fields:
                points, values, widths = _read(what, returned, self._case, key)
                for field, row in [(key, values)] if key in fields else zip(fields, values, strict=True):
                    outputs[field] = self._measured(field, points, row, widths)
                del further[key]
        for key in further if self._derived else ():
            if reason := self._why_unjudged(key):
                self.unjudged[f"{key!r:.40}"] = reason
            else:
                outputs[key] = self._measured(key, *_read(what, returned, self._case, key))
        return outputs

    def _why_unjudged(self, key: Any) -> str:
        if key in self._problem.fields:
            return "its vector was returned whole too"
        try:
            self._problem.derived(key)
        except ValueError:
            return f"it is no expression of {', '.join(self._problem.unknowns)} and no name from define="
        return "" if self._claim.order(key) else "p gives no order for it"

    def _measured(self, key: str, points: list[NDArray[Any]], values: NDArray[Any], widths: Any) -> Output:
        problem, reference = self._problem, self._case._reference(key)
        exact = reference(*points, *problem.end, widths=widths)
        error = (values - exact).reshape(-1, points[0].size)
        parts = [symbol(key)] if key in problem.fields else list(problem.derived(key).flat)
        if any(map(self._floats, parts)):
            error -= np.mean(error, axis=1, keepdims=True)
        scale = max(float(np.max(np.abs(each))) for each in (exact, problem.probe(reference._exprs.flat))) or 1.0
        precision, box = self._precision[key].see(values), list(problem.domain.values())
        noise = (_printing(precision, values, points, box, scale) if precision.digits else 0) + self._bound(
            parts
        ) * scale
        return Output(
            [x.reshape(-1) for x in points], box, error.ravel(), scale, precision.eps, precision.leeway, noise
        )

    def _floats(self, expr: Expr) -> bool:
        """Whether a free constant carries over, as that of the pressure does into the stress."""
        plain = expr.replace(lambda node: node.func in (DIFF, LAPLACIAN), lambda _: symbol("t"))
        return holds(plain, set(map(symbol, self._claim.up_to_constant)))

    def _bound(self, parts: list[Expr]) -> float:
        """The share by which a solution that we computed may itself be off."""
        accuracy = getattr(self._case, "_accuracy", {})
        used = [field for field in accuracy if any(holds(part, {symbol(field)}) for part in parts)]
        sizes = self._problem.probe(map(self._case._solution.get, used))
        shares = [accuracy[field] / (np.max(np.abs(size)) or 1.0) for field, size in zip(used, sizes, strict=True)]
        return float(max(shares, default=0.0) * _PER_DERIVATIVE ** max(map(derivative_order, parts)))


def _printing(precision: Precision, values: NDArray[Any], points: list[NDArray[Any]], box: Box, scale: float) -> float:
    """The most that printing moved a value. If the points were printed too, the solution is read beside its place."""
    noise = float(np.nanmax(precision.rounding(values)))
    for x, (low, high) in zip(points, box, strict=True):
        noise += float(copy.deepcopy(precision).see(x).rounding(x).max()) * _STEEPEST * scale / (high - low)
    return noise


def _kind(value: object) -> str:
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of {len(value)}"
    return "None" if value is None else f"a bare {type(value).__name__}"


def _read(what: str, every: Mapping[Any, Any], case: Case, key: str) -> tuple[list[NDArray[Any]], NDArray[Any], Any]:
    """The points, the values and any widths under one key."""
    problem, leading = case._problem, case._reference(key).shape
    if key not in every:
        raise CodeError(f"{what} returned no field {key!r}: its keys are {list(every)!r:.100}")
    returned, what = every[key], f"{what}[{key!r}]" if len(every) > 1 else what
    layout = f"(({', '.join(problem.domain)}{',' * (len(problem.domain) == 1)}), values)"
    if not isinstance(returned, tuple | list) or len(returned) not in (2, 3):
        raise CodeError(f"{what} returned {_kind(returned)}, but it must return {layout}")
    alike = _shape(returned[0]) == _shape(returned[1]) == _shape(returned[-1]) is not None
    if returned[2:] and len(problem.domain) > 1 and alike:
        raise CodeError(f"{what} returned three arrays: put the coordinates in a tuple, as in {layout}")
    values = as_numbers(what, returned[1])
    if set(leading) == {1} and values.ndim == 1:  # in one dimension, a gradient may come as a plain array
        values = values.reshape(*leading, -1)
    if values.shape[: len(leading)] != leading or (leading and values.ndim == len(leading)):
        raise CodeError(
            f"{what} returned values of shape {values.shape}, but {key} has components: "
            f"they come first, as in shape ({', '.join(map(str, leading))}, ...)"
        )
    shape = values.shape[len(leading) :]
    points = _points(what, returned[0], shape, problem)
    return points, values, _widths(what, returned[2], shape, problem) if returned[2:] else None


def _shape(value: Any) -> tuple[int, ...] | None:
    return getattr(value, "shape", None)


def _points(what: str, given: Any, shape: tuple[int, ...], problem: Problem) -> list[NDArray[Any]]:
    names = list(problem.domain)
    if len(names) == 1 and not (isinstance(given, tuple | list) and len(given) == 1) and _shape(given) != (1, *shape):
        given = [given]
    if not hasattr(given, "__len__") or _shape(given) == () or len(given) != len(names):
        hint = "; transpose an array with a row for each point" if (_shape(given) or ())[-1:] == (len(names),) else ""
        raise CodeError(
            f"{what} must return its points as {len(names)} arrays, one for each of {', '.join(names)}{hint}"
        )
    points = [as_numbers(f"{what}, as {name},", x) for name, x in zip(names, given, strict=True)]
    for (name, (low, high)), x in zip(problem.domain.items(), points, strict=True):
        if x.shape != shape:
            hint = '; on a grid, use np.meshgrid(..., indexing="ij")' if len(names) > 1 else ""
            raise CodeError(
                f"{what} returned {name} of shape {x.shape} and values of shape {shape}: they must match{hint}"
            )
        slack = _slack(low, high, x)
        if np.iscomplexobj(x) or not low - slack <= x.min() <= x.max() <= high + slack:
            raise CodeError(
                f"{what} returned points outside the domain: {name} runs from {x.min():.6g} to {x.max():.6g}, "
                f"and the domain from {low:g} to {high:g}. Leave out ghost cells, and give the coordinates in the "
                f"order {', '.join(names)}"
            )
    return points


def _slack(low: float, high: float, x: NDArray[Any]) -> float:
    reach = max(abs(low), abs(high))
    return min(_PRINTED * reach, _LESS_THAN_A_CELL * (high - low)) + 4 * float(np.finfo(x.dtype).eps) * reach


def _widths(what: str, given: Any, shape: tuple[int, ...], problem: Problem) -> list[NDArray[Any]]:
    listed = given if isinstance(given, tuple | list) else [given]
    if len(listed) != len(problem.domain):
        raise CodeError(f"{what} must return widths as a tuple with one entry for each of {', '.join(problem.domain)}")
    widths = [as_numbers(f"{what}, as a width,", width) for width in listed]
    for (name, (low, high)), width in zip(problem.domain.items(), widths, strict=True):
        if width.shape not in ((), shape):
            raise CodeError(f"{what} returned widths of shape {width.shape}: each must be a number or of shape {shape}")
        if np.iscomplexobj(width) or not 0 <= width.min() <= width.max() <= (1 + _PRINTED) * (high - low):
            raise CodeError(f"{what} returned widths in {name} that are not between 0 and the length of the domain")
    return widths
