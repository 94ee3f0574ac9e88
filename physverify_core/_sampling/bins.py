"""Bins with exact probabilities, from any of the ways in which a user may state a distribution."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Mapping
from functools import cache, partial
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._execution.calls import CodeError, call
from .comparison import Floats
from .experiment import Wrong
from .values import snapped

_TAILS = (1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 0.025)
_LEVELS = (*_TAILS, *(k / 20 for k in range(1, 20)), *(1 - tail for tail in reversed(_TAILS)))
# A table of more values than this is pooled, and only its likeliest values are bins of their own.
_MOST_VALUES = 40
# Probabilities typed to a few digits, or a table cut off in its tail, miss 1 by less than this.
_UNACCOUNTED = 1e-3
# Round-off in a distribution function, which may be a numerical integral.
_ROUND_OFF = 1e-7
# The search for the ends of a distribution stops this near to 0 and 1, or after this many strides.
_NEGLIGIBLE, _MOST_STRIDES = 1e-6, 300
# A function that stays further than this from 0 or from 1 is no distribution function.
_UNREACHED = 0.01

# Gives a few samples that are used for nothing else.
Pilot = Callable[[], NDArray[Any]]


class Bins:
    """Ranges (low, high] between `edges`, in order."""

    kinds = "iuf"
    slack = 0.0  # by how much the chances may be off

    def __init__(self, edges: list[float], below: list[float], impossible: Callable[[Any], Any] | None = None) -> None:
        self.edges, self.impossible = edges, impossible
        self.chances: Floats = np.diff([0, *below, 1])
        digits = next((d for d in range(4, 17) if len({f"{edge:.{d}g}" for edge in edges}) == len(edges)), 17)
        self._names = [f"{edge:.{digits}g}" for edge in edges]
        inner = [f"in ({low}, {high}]" for low, high in pairwise(self._names)]
        self.labels = [f"up to {self._names[0]}", *inner, f"above {self._names[-1]}"]

    def index(self, samples: NDArray[Any]) -> NDArray[np.intp]:
        """The bin of each sample."""
        if self.impossible is not None and (wrong := self.impossible(samples)).any():
            raise Wrong(f"draw gave {samples[wrong][0].item()!r}, which the exact distribution never does")
        # In the samples' own precision, or a value of 0.1 in float32 would fall above an edge at 0.1.
        edges = np.array(self.edges, samples.dtype if samples.dtype.kind == "f" else float)
        return np.searchsorted(edges, samples)

    def members(self) -> NDArray[np.bool_]:
        """For each bin, the runs that hold it: from the nearer end to each edge, and both tails together."""
        index, runs = np.arange(len(self.chances)), self._runs()
        return np.array([(index <= low) | (index > high) for low, high in runs], bool).reshape(-1, len(index)).T

    def run_labels(self) -> list[str]:
        """A name for each run."""
        count = len(self.edges)
        return [
            " or ".join(
                [f"up to {self._names[low]}"] * (low >= 0) + [f"above {self._names[high % count]}"] * (high < count)
            )
            for low, high in self._runs()
        ]

    def _runs(self) -> list[tuple[int, int]]:
        """The edges below and above which a run lies; one beyond the ends stands for none."""
        count, below = len(self.edges), np.cumsum(self.chances)
        single = [(k, count) if below[k] <= 1 / 2 else (-1, k) for k in range(1, count - 1)]
        return single + [(k, count - 1 - k) for k in range(1, count // 2 - 1, 2)]


class _Categories(Bins):
    """Values with no order, or too few to pool. The last bin holds all the others."""

    kinds = "iufU"

    def __init__(self, table: dict[Any, float]) -> None:
        likeliest = set(sorted(table, key=lambda value: -table[value])[:_MOST_VALUES])
        self.values = [value for value in table if value in likeliest]
        shares = [table[value] for value in self.values]
        self.chances = np.array([*shares, max(1 - math.fsum(shares), 0)])
        self.labels = [*(f"of {value!r}" for value in self.values), "of all other values"]
        self.ordered = all(isinstance(value, Real) for value in table) and len(table) <= _MOST_VALUES

    def index(self, samples: NDArray[Any]) -> NDArray[np.intp]:
        keys = np.array(self.values)
        if (keys.dtype.kind == "U") != (samples.dtype.kind == "U"):
            raise CodeError(f"draw gave {samples[0].item()!r}, but the values in exact are like {self.values[0]!r}")
        matches = snapped(samples, keys)[:, None] == keys
        return np.where(matches.any(1), matches.argmax(1), len(keys))

    def members(self) -> NDArray[np.bool_]:
        return np.tri(len(self.chances), dtype=bool).T[:, 1 : 1 + len(self.run_labels())]

    def run_labels(self) -> list[str]:
        return [f"up to {value!r}" for value in self.values[1:-1]] if self.ordered else []


class _Pooled(Bins):
    """Ranges of a table's values, which are too many for a bin each."""

    def __init__(self, table: dict[Any, float]) -> None:
        self.values = values = np.array(list(table), float)
        below = np.cumsum(list(table.values()))
        picked = np.unique(np.searchsorted(below, _LEVELS).clip(max=len(values) - 1))
        complete = below[-1] > 1 - _ROUND_OFF
        possible = values[np.array(list(table.values())) > 0]

        def impossible(samples: NDArray[Any]) -> Any:
            return ~np.isin(samples, possible) & (complete | ((values[0] < samples) & (samples < values[-1])))

        super().__init__(values[picked].tolist(), below[picked].clip(max=1).tolist(), impossible)

    def index(self, samples: NDArray[Any]) -> NDArray[np.intp]:
        return super().index(snapped(samples, self.values))


def bins_of(exact: Any) -> Callable[[Pilot], Bins]:
    """Refuse a bad `exact` now, and give a function that makes its bins within the check."""
    if isinstance(exact, Mapping):
        bins = _from_table(_table(exact))
        bins.slack = abs(math.fsum(exact.values()) - 1)
        return lambda pilot: bins
    if hasattr(exact, "freeze") and getattr(exact, "numargs", None):
        raise ValueError(f"exact must be a frozen distribution: give {exact.name} its parameters, {exact.shapes}")
    if callable(getattr(exact, "cdf", None)):
        return partial(_from_scipy, exact)
    if callable(exact):
        return partial(_from_function, exact)
    raise ValueError(
        "exact must be a frozen scipy.stats distribution, a cumulative distribution function or a dict of "
        f"probabilities by value, not {exact!r:.60}"
    )


def _table(exact: Mapping[Any, Any]) -> dict[Any, float]:
    keys = [key.item() if isinstance(key, np.generic) else key for key in exact]
    if not (all(isinstance(key, Real) for key in keys) or all(isinstance(key, str) for key in keys)):
        raise ValueError("the values in exact must all be numbers, or all be strings")
    if not all(isinstance(chance, Real) and 0 <= float(chance) <= 1 for chance in exact.values()):
        raise ValueError("the probabilities in exact must be numbers from 0 to 1: divide weights by their sum")
    total = math.fsum(exact.values())
    if abs(total - 1) > _UNACCOUNTED:
        raise ValueError(f"the probabilities in exact add up to {total:.6g}, not 1: list every value that can occur")
    return {key: float(chance) / max(total, 1) for key, chance in sorted(zip(keys, exact.values(), strict=True))}


def _from_table(table: dict[Any, float]) -> Bins:
    if len(table) <= _MOST_VALUES or isinstance(next(iter(table)), str):
        return _Categories(table)
    return _Pooled(table)


def _from_scipy(exact: Any, pilot: Pilot) -> Bins:
    quantile = getattr(exact, "ppf", None) or getattr(exact, "icdf", None)
    if quantile is None:
        return _from_function(exact.cdf, pilot)
    edges = np.unique(call("exact.ppf", quantile, np.array(_LEVELS)))
    if not np.isfinite(edges).all():
        raise CodeError("the quantiles of exact are not finite: check its parameters")
    low, high = exact.support()
    discrete = hasattr(exact, "pmf") and not hasattr(exact, "icdf")

    def impossible(samples: NDArray[Any]) -> Any:
        slack = 4 * np.finfo(samples.dtype).eps if samples.dtype.kind == "f" else 0  # an end may round outwards
        with np.errstate(invalid="ignore"):
            outside = (samples < low - slack * abs(low)) | (samples > high + slack * abs(high))
        return outside | (exact.logpmf(samples) == -np.inf if discrete else False)

    return Bins(edges.tolist(), exact.cdf(edges).tolist(), impossible)


def _from_function(function: Callable[[float], Any], pilot: Pilot) -> Bins:
    """Quantiles by bisection. A formula may hold only on the support, so the search goes out from the samples."""
    cdf, samples = cache(partial(_value, function)), pilot().astype(float)
    centre = float(np.quantile(samples, 1 / 2, method="nearest"))
    stride = float(np.median(abs(samples - centre))) or abs(centre) or 1.0
    low, high = _end(cdf, centre, -stride), _end(cdf, centre, stride)
    edges = sorted({_quantile(cdf, level, low, high) for level in _LEVELS if cdf(low) < level <= cdf(high)})
    below = np.array([cdf(edge) for edge in edges])
    if not (cdf(low) < _UNREACHED and cdf(high) > 1 - _UNREACHED and (np.diff(below) >= -_ROUND_OFF).all()):
        raise CodeError(
            f"exact must be a cumulative distribution function, which rises from 0 to 1, but around the samples it "
            f"rises from {cdf(low):.3g} at {low:.6g} to {cdf(high):.3g} at {high:.6g}: is it a density?"
        )
    return Bins(edges, np.maximum.accumulate(below.clip(0, 1)).tolist())


def _value(function: Callable[[float], Any], x: float) -> float:
    """NaN where the formula has no value, as outside its support."""
    try:
        value = np.asarray(call(f"exact({x!r})", function, x))
    except CodeError as error:
        if not isinstance(error.__cause__, ValueError | ArithmeticError):
            raise
        return math.nan
    if value.size != 1 or value.dtype.kind not in "biufc":
        raise CodeError(f"exact({x!r}) must return one probability, not {value!r:.60}")
    return math.nan if value.dtype.kind == "c" else float(value.item())


def _end(cdf: Callable[[float], float], x: float, stride: float) -> float:
    """Where `cdf` comes to 0 or 1 in the direction of `stride`, or as far as it keeps going that way."""
    for _ in range(_MOST_STRIDES):
        if (cdf(x) if stride < 0 else 1 - cdf(x)) <= _NEGLIGIBLE:
            break
        # Halfway too, or a formula such as x^2 could be followed past its turn.
        values = [cdf(x + share * stride) for share in (0, 1 / 2, 1)]
        onward = (np.diff(values) * np.sign(stride) >= 0).all()
        x, stride = (x + stride, 2 * stride) if onward else (x, stride / 2)
    return x


def _quantile(cdf: Callable[[float], float], level: float, low: float, high: float) -> float:
    """The least float at which `cdf` reaches `level`. Halving the count of floats between takes 64 steps at most."""
    below, above = _rank(low), _rank(high)
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (below, middle) if cdf(_float(middle)) >= level else (middle, above)
    # int(x) counts an atom at 0 from just above -1, where no sample lies.
    whole = float(math.ceil(edge := _float(above)))
    return whole if cdf(whole) == cdf(edge) else edge


def _rank(x: float) -> int:
    return int(math.copysign(1, x)) * int(struct.unpack("<q", struct.pack("<d", abs(x)))[0])


def _float(rank: int) -> float:
    return math.copysign(struct.unpack("<d", struct.pack("<q", abs(rank)))[0], rank)
