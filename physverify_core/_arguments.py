"""Checks on the arguments that many public functions share."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any


def finite(name: str, value: Any) -> float:
    """`value` as a float, or an error that names the argument."""
    try:
        number = math.nan if isinstance(value, str | bytes | bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{name} must be a finite number, not {value!r:.60}")
    return number


def positive(name: str, value: Any) -> float:
    """`value` as a float above zero."""
    number = finite(name, value)
    if number <= 0:
        raise ValueError(f"{name} must be positive, not {value!r}")
    return number


def probability(name: str, value: Any) -> float:
    """`value` as a float strictly between 0 and 1."""
    number = finite(name, value)
    if not 0 < number < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value!r}")
    return number


def whole(name: str, value: Any, least: int = 1, most: float = math.inf, *, floats: bool = False) -> int:
    """`value` as an int from `least` to `most`. With `floats`, one such as 1e5 counts."""
    number = int(value) if floats and isinstance(value, float) and value.is_integer() else value
    if isinstance(number, bool) or not isinstance(number, Integral) or not least <= int(number) <= most:
        span = f", {least} or more" if most == math.inf else f" from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number{span}, not {value!r:.60}")
    return int(number)


def function(name: str, value: object) -> None:
    """Refuse what cannot be called."""
    if not callable(value):
        raise TypeError(f"{name} must be a function, not {value!r:.60}: pass the function itself, without calling it")


def flag(name: str, value: object) -> bool:
    """`value` as a bool. None is False."""
    if value is not None and type(value).__name__ not in ("bool", "bool_"):  # NumPy's too, without importing it
        raise ValueError(f"{name} must be True or False, not {value!r:.60}")
    return bool(value)
