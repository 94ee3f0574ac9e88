"""Textbook integrators. Each is `advance(f, y, h, n)`, for `y' = f(t, y)` from t = 0."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.integrate import DOP853, RK45


class Method(NamedTuple):
    name: str
    order: int
    advance: Callable
    implicit: bool = False
    # Needs a state of positions then velocities, with forces that depend on the positions alone.
    mechanical: bool = False


def explicit(A, b, f, y, h, n, t=0.0):
    c = [sum(row) for row in A]
    for i in range(n):
        slopes = []
        for row, node in zip(A, c, strict=True):
            stage = y + sum(h * a * k for a, k in zip(row, slopes, strict=False) if a)
            slopes.append(f(t + (i + node) * h, stage))
        y = y + sum(h * weight * k for weight, k in zip(b, slopes, strict=True) if weight)
    return y


def jacobian(g, z, value, sizes):
    steps = 1e-7 * sizes
    return np.array([(g(z + step * unit) - value) / step for step, unit in zip(steps, np.eye(len(z)), strict=True)]).T


def newton(residual, z):
    """A root near `z`, to a relative tolerance, as a production code would find it."""
    inverse, before = None, 0.0
    for _ in range(30):
        value = residual(z)
        sizes = np.abs(z) + np.abs(value)
        sizes = np.where(sizes > 0, sizes, sizes[sizes > 0].min(initial=1.0))
        if inverse is None or not (np.abs(value) <= 1e-3 * before).all():  # keep the Jacobian while it converges fast
            inverse = np.linalg.inv(jacobian(residual, z, value, sizes))
        step, before = inverse @ value, np.abs(value)
        z = z - step
        if not (np.abs(step) > 1e-8 * sizes).any():
            break
    return z


def implicit(A, b, f, y, h, n):
    A = np.array(A, dtype=float)
    c, last_stage_is_the_end = A.sum(axis=1), np.allclose(A[-1], b)

    def slopes(t, stages):
        return np.array([f(t + node * h, stage) for node, stage in zip(c, stages.reshape(len(c), -1), strict=True)])

    def residual(t, y, stages):
        return stages - (y + h * A @ slopes(t, stages)).ravel()

    for i in range(n):
        stages = newton(partial(residual, i * h, y), np.tile(y, len(c)))
        y = stages[-len(y) :] if last_stage_is_the_end else y + h * np.dot(b, slopes(i * h, stages))
    return y


def adams(weights, starter, f, y, h, n):
    history = []
    for i in range(n):
        history = [f(i * h, y), *history[: len(weights) - 1]]
        if len(history) < len(weights):
            y = starter(f, y, h, 1, t=i * h)
        else:
            y = y + sum(h * weight * k for weight, k in zip(weights, history, strict=True))
    return y


def bdf2(f, y, h, n):
    def residual(t, base, z):
        return z - base - 2 * h / 3 * f(t, z)

    before, y = y, implicit([[1.0]], [1.0], f, y, h, 1)
    for i in range(2, n + 1):
        before, y = y, newton(partial(residual, i * h, (4 * y - before) / 3), y)
    return y


def linearly_implicit(f, y, h, n):
    for i in range(n):
        g, value = partial(f, i * h), f(i * h, y)
        sizes = np.abs(y) + np.abs(h * value)
        sizes = np.where(sizes > 0, sizes, sizes[sizes > 0].min(initial=1.0))
        y = y + np.linalg.solve(np.eye(len(y)) - h * jacobian(g, y, value, sizes), h * value)
    return y


def split(moves, f, y, h, n):
    """Drifts and kicks in turn. Time advances with the kicks as the drifts see it, and the other way about."""
    positions = (np.arange(len(y)) < len(y) // 2).astype(y.dtype)
    for i in range(n):
        elapsed = {"drift": 0.0, "kick": 0.0}
        for kind, share in moves:
            rows, other = (positions, "kick") if kind == "drift" else (1 - positions, "drift")
            y = y + share * h * rows * f((i + elapsed[other]) * h, y)
            elapsed[kind] += share
    return y


def composition(order):
    """Yoshida's triple jumps of the leapfrog."""
    shares = [1.0]
    for k in range(2, order, 2):
        outer = 1 / (2 - 2 ** (1 / (k + 1)))
        shares = [share * factor for factor in (outer, 1 - 2 * outer, outer) for share in shares]
    return [move for share in shares for move in (("kick", share / 2), ("drift", share), ("kick", share / 2))]


RK4 = partial(explicit, [[], [0.5], [0, 0.5], [0, 0, 1]], [1 / 6, 1 / 3, 1 / 3, 1 / 6])
EULER = partial(explicit, [[]], [1])
EIGHTH = partial(explicit, DOP853.A.tolist(), DOP853.B.tolist())
ROOT = math.sqrt(3) / 6
GAMMA = 1 - math.sqrt(0.5)
ADAMS6 = [weight / 1440 for weight in (4277, -7923, 9982, -7298, 2877, -475)]

METHODS = [
    Method("Euler", 1, EULER),
    Method("Heun", 2, partial(explicit, [[], [1]], [0.5, 0.5])),
    Method("midpoint", 2, partial(explicit, [[], [0.5]], [0, 1])),
    Method("SSPRK3", 3, partial(explicit, [[], [1], [0.25, 0.25]], [1 / 6, 1 / 6, 2 / 3])),
    Method("RK4", 4, RK4),
    Method("Dormand-Prince 5", 5, partial(explicit, RK45.A.tolist(), RK45.B.tolist())),
    Method("Dormand-Prince 8", 8, EIGHTH),
    Method("Adams-Bashforth 2", 2, partial(adams, [1.5, -0.5], EULER)),
    Method("Adams-Bashforth 4", 4, partial(adams, [55 / 24, -59 / 24, 37 / 24, -9 / 24], RK4)),
    Method("Adams-Bashforth 6", 6, partial(adams, ADAMS6, EIGHTH)),
    Method("backward Euler", 1, partial(implicit, [[1]], [1]), implicit=True),
    Method("linearly implicit Euler", 1, linearly_implicit, implicit=True),
    Method("trapezoid", 2, partial(implicit, [[0, 0], [0.5, 0.5]], [0.5, 0.5]), implicit=True),
    Method("SDIRK2", 2, partial(implicit, [[GAMMA, 0], [1 - GAMMA, GAMMA]], [1 - GAMMA, GAMMA]), implicit=True),
    Method("BDF2", 2, bdf2, implicit=True),
    Method("Radau IIA 3", 3, partial(implicit, [[5 / 12, -1 / 12], [0.75, 0.25]], [0.75, 0.25]), implicit=True),
    Method("Gauss 4", 4, partial(implicit, [[0.25, 0.25 - ROOT], [0.25 + ROOT, 0.25]], [0.5, 0.5]), implicit=True),
    Method("symplectic Euler", 1, partial(split, [("kick", 1.0), ("drift", 1.0)]), mechanical=True),
    Method("velocity Verlet", 2, partial(split, composition(2)), mechanical=True),
    Method("Yoshida 4", 4, partial(split, composition(4)), mechanical=True),
    Method("Yoshida 6", 6, partial(split, composition(6)), mechanical=True),
]
