"""Keeping probes clear of kinks and jumps, in the equation or in the code: a step across one has no order."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from .equation import Array, Equation
from .scales import Scales, scales_within

# Chebyshev points, on which a smooth function of a small change is a polynomial of this degree.
LINE, _DEGREE = np.cos(np.pi * (np.arange(32) + 0.5) / 32), 10
# A function that misses it by this share of its range has a kink. Ten quarterings get within 0.1% of one.
_KINK, _MOST_SHRINKS = 1e-3, 10
# The line moves every component, and no two neighbours alike, so that distances change too.
_OBLIQUE = (1.0, -0.9, 0.7, 0.95, -0.75, -1.0, 0.8)
# A coefficient that is this small beside the others may be round-off.
_NEGLIGIBLE = 1e-6


def clear_of_kinks(equation: Equation, t: float, y: Array, scales: Scales, tidy: Callable[[Array], Array]) -> Scales:
    """The scales within which all is smooth. `tidy` is what the code makes of a state in no time: it may wrap it."""
    a, b, direction = equation.drift(t, y), equation.amplitudes(t, y), np.resize(_OBLIQUE, len(y))
    for tau in scales.tau / 4.0 ** np.arange(_MOST_SHRINKS):
        reach = direction * (abs(a) * tau / 4 + b * math.sqrt(tau))
        if _has_smooth_coefficients(equation, t, y, reach) and not _is_cut(tidy, y, 2 * reach, scales.size):
            return scales if tau == scales.tau else scales_within(equation, t, y, float(tau))
    return scales._replace(regular=False)


def misfit(values: Array) -> Array:
    """How far each column of values on `LINE` is from a polynomial."""
    basis = np.polynomial.chebyshev.chebvander(LINE, _DEGREE)
    left: Array = abs(values - basis @ np.linalg.lstsq(basis, values, rcond=None)[0]).max(0)
    return left


def _has_smooth_coefficients(equation: Equation, t: float, y: Array, reach: Array) -> bool:
    # Squares, since an amplitude has a kink where a smooth diffusion changes sign.
    values = np.array([[equation.drift(t, y + s * reach), equation.amplitudes(t, y + s * reach) ** 2] for s in LINE])
    if not np.isfinite(values).all():
        return False
    largest = abs(values).max(0)
    round_off = math.sqrt(equation.eps) * (largest + _NEGLIGIBLE * largest.max(1, keepdims=True))
    return bool((misfit(values.reshape(len(LINE), -1)) <= (_KINK * np.ptp(values, axis=0) + round_off).ravel()).all())


def _is_cut(tidy: Callable[[Array], Array], y: Array, reach: Array, size: Array) -> bool:
    """A code that refuses these states, as it may off a constraint, shows nothing."""
    states = np.array([tidy(y + s * reach) for s in LINE])
    allowed = _KINK * np.maximum(size, np.ptp(states, axis=0)) + 16 * np.finfo(np.float32).eps * abs(y)
    return bool(np.isfinite(states).all() and (misfit(states - y) > allowed).any())
