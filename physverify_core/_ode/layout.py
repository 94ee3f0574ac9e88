"""Between the user's state (a number, an array or a dict of such, real or complex) and a flat vector of doubles."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._execution.calls import CodeError, as_numbers
from .._order import epsilon

Vector = NDArray[np.float64]
Mask = NDArray[np.bool_]

_IMAGINARY = 1e-10  # of a real state: what a detour through complex numbers leaves
UNITS = (
    "States and times are plain numbers here. Attach the units inside your function, and return plain numbers in one "
    'system of units, as `x.m_as("m")` gives them'
)


def has_units(value: Any) -> bool:
    """Whether this is, or holds, a quantity of pint's. NumPy would drop its unit, whatever that is."""
    if isinstance(value, Mapping | list | tuple):
        return any(map(has_units, value.values() if isinstance(value, Mapping) else value))
    return hasattr(value, "magnitude") and hasattr(value, "units")


def numbers(what: str, value: Any, shape: tuple[int, ...] | None = None) -> NDArray[Any]:
    """What the user's function returned, as an array."""
    if has_units(value):
        raise CodeError(f"{what} returned a quantity with units. {UNITS}")
    return as_numbers(what, value, shape)


class Layout:
    """A number or an array. A complex entry takes two rows."""

    def __init__(self, like: NDArray[Any], name: str = "y") -> None:
        self.shape, self.dtype, self.name = like.shape, like.dtype, name
        self.complex = like.dtype.kind == "c"
        self.double = np.dtype(complex if self.complex else float)
        self.flat = like.ndim == 1 and not self.complex  # the usual case, on every stage of every step
        self.size, self.eps = like.size * (1 + self.complex), epsilon(like.dtype)

    def pack(self, state: Any) -> Vector:
        """The rows of a state. They are NaN where a real state has turned complex, as a root of a negative number."""
        array = np.array(state)
        if self.flat and array.dtype is self.double and array.shape == self.shape:
            return array
        if array.dtype.kind == "c" and not self.complex:
            array = np.where(array.imag == 0, array.real, np.nan)
        return np.array(array, dtype=self.double, order="C").reshape(-1).view(float).reshape(self.size)

    def read(self, what: str, value: Any) -> tuple[Vector, float]:
        """The rows of what `what` returned, which must be a state, and the round-off of its type."""
        array = numbers(what, value, self.shape)
        eps = epsilon(array.dtype)
        if array.dtype.kind == "c" and not self.complex:
            array = np.where(np.abs(array.imag) <= _IMAGINARY * np.abs(array).max(), array.real, np.nan)
        return self.pack(array), eps

    def unpack(self, vector: Vector) -> Any:
        """A new state in double precision; a plain number if the state is one."""
        return vector.copy() if self.flat else vector.copy().view(self.double).reshape(self.shape)[()]

    def as_given(self, vector: Vector) -> Any:
        """A new state in the precision of y0."""
        return self.unpack(vector).astype(self.dtype)

    def fill(self, rows: Vector, index: Any, values: Any, *, imaginary: bool = False) -> None:
        """Set the rows of `state[index]`, or only those of its real part. `...` is the whole state, and None is NaN."""
        parts = rows.reshape(*self.shape, -1)
        for part in range(parts.shape[-1] if imaginary else 1):
            parts[..., part][index] = np.array(values, dtype=float)

    def paired(self, sizes: Vector) -> Vector:
        """Sizes that are the same for the real and the imaginary part of an entry."""
        return np.repeat(sizes.reshape(-1, 2).max(axis=1), 2) if self.complex else sizes

    def complex_rows(self) -> Mask:
        """Which rows are a part of a complex entry."""
        return np.full(self.size, self.complex)

    def index(self, row: int) -> Any:
        """The entry that a row belongs to, as `fill` takes it."""
        index = tuple(map(int, np.unravel_index(row // (1 + self.complex), self.shape)))
        return index[0] if len(index) == 1 else index

    def label(self, row: int) -> str:
        """The component's name, as in y[1]."""
        return f"{self.name}[{str(self.index(row)).strip('()')}]" if self.shape else self.name

    def entry(self, vector: Vector, row: int) -> Any:
        """The number, complex or not, that a row belongs to."""
        return vector.view(self.double)[row // (1 + self.complex)]

    def show(self, vector: Vector) -> str:
        text = np.array2string(
            np.asarray(self.unpack(vector + 0.0)),
            separator=", ",
            threshold=12,
            formatter={"all": lambda value: f"{value:.6g}"},
        )
        return " ".join(text.split())


class Keyed(Layout):
    """A dict of numbers or arrays, whose rows follow each other in the order of its keys."""

    def __init__(self, like: Mapping[Any, NDArray[Any]], name: str = "y") -> None:
        self.parts = {key: Layout(value, f"{name}[{key!r}]") for key, value in like.items()}
        ends = list(accumulate((part.size for part in self.parts.values()), initial=0))
        self.rows = dict(zip(self.parts, map(slice, ends, ends[1:]), strict=True))
        self.shape, self.complex, self.size = (), False, ends[-1]
        self.eps = max(part.eps for part in self.parts.values())

    def _split(self, vector: Vector) -> Iterator[tuple[Any, Layout, Vector]]:
        return ((key, part, vector[self.rows[key]]) for key, part in self.parts.items())

    def _home(self, row: int) -> tuple[Any, int]:
        return next((key, row - rows.start) for key, rows in self.rows.items() if row < rows.stop)

    def pack(self, state: Any) -> Vector:
        return np.concatenate([part.pack(state[key]) for key, part in self.parts.items()])

    def read(self, what: str, value: Any) -> tuple[Vector, float]:
        if not isinstance(value, Mapping) or any(key not in value for key in self.parts):
            found = f"the keys {list(value)}" if isinstance(value, Mapping) else f"a {type(value).__name__}"
            raise CodeError(f"{what} returned {found}, but a dict with the keys {list(self.parts)} is needed")
        parts = [part.read(f"{what}, under {key!r},", value[key]) for key, part in self.parts.items()]
        return np.concatenate([rows for rows, _ in parts]), max(eps for _, eps in parts)

    def unpack(self, vector: Vector) -> Any:
        return {key: part.unpack(rows) for key, part, rows in self._split(vector)}

    def as_given(self, vector: Vector) -> Any:
        return {key: part.as_given(rows) for key, part, rows in self._split(vector)}

    def fill(self, rows: Vector, index: Any, values: Any, *, imaginary: bool = False) -> None:
        """`index` is a key, or a key and an index into its array. For the whole state, `values` may be a dict."""
        if index is ...:
            for key in values if isinstance(values, Mapping) else self.parts:
                self.fill(rows, key, values[key] if isinstance(values, Mapping) else values, imaginary=imaginary)
            return
        key, inner = (index, ...) if index in self.parts or not isinstance(index, tuple) else (index[0], index[1:])
        self.parts[key].fill(rows[self.rows[key]], inner, values, imaginary=imaginary)

    def paired(self, sizes: Vector) -> Vector:
        return np.concatenate([part.paired(rows) for _, part, rows in self._split(sizes)])

    def complex_rows(self) -> Mask:
        return np.concatenate([part.complex_rows() for part in self.parts.values()])

    def index(self, row: int) -> Any:
        key, row = self._home(row)
        inner = self.parts[key].index(row)
        return (key, *np.atleast_1d(inner).tolist()) if self.parts[key].shape else key

    def label(self, row: int) -> str:
        key, row = self._home(row)
        return self.parts[key].label(row)

    def entry(self, vector: Vector, row: int) -> Any:
        key, row = self._home(row)
        return self.parts[key].entry(vector[self.rows[key]], row)

    def show(self, vector: Vector) -> str:
        return "{" + ", ".join(f"{key!r}: {part.show(rows)}" for key, part, rows in self._split(vector)) + "}"


def layout_of(like: Any, name: str = "y") -> Layout:
    """The layout of an array, or of a dict of arrays."""
    return Keyed(like, name) if isinstance(like, Mapping) else Layout(like, name)
