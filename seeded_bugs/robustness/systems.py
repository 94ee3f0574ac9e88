"""Equations of many kinds. Each is `f(k, t, y)`, where `k` multiplies one constant and is 1 in the true equation."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class System(NamedTuple):
    name: str
    f: Callable
    y0: list
    t_end: float
    invariant: Callable | None = None
    mechanical: bool = False
    stiff: bool = False


def kepler(k, t, y):
    pull = -k / (y[0] ** 2 + y[1] ** 2) ** 1.5
    return [y[2], y[3], pull * y[0], pull * y[1]]


def robertson(k, t, y):
    slow, fast, back = 0.04 * k * y[0], 3e7 * y[1] ** 2, 1e4 * y[1] * y[2]
    return [back - slow, slow - fast - back, fast]


def drag(k, t, y):
    rate = 0.025 * k * math.hypot(y[2], y[3])
    return [y[2], y[3], -rate * y[2], -9.81 - rate * y[3]]


def epidemic(k, t, y):
    infections = 0.4 * k * y[0] * y[1]
    return [-infections, infections - 0.1 * y[1], 0.1 * y[1]]


def diffusion(k, t, y):
    return 4 * k * np.diff(y, 2, prepend=0.0, append=0.0)


def brusselator(k, t, y):
    return [1 + y[0] ** 2 * y[1] - 4 * y[0], 3 * k * y[0] - y[0] ** 2 * y[1]]


SYSTEMS = [
    System("decay", lambda k, t, y: -k * y, [1.0], 5.0),
    System("growth", lambda k, t, y: k * y, [1e-3], 12.0),
    System("logistic", lambda k, t, y: y * (1 - k * y), [0.02], 10.0),
    System("Gompertz", lambda k, t, y: -k * y * np.log(y), [0.01], 5.0),
    System("draining tank", lambda k, t, y: -k * np.sqrt(y), [4.0], 1.5),
    System("cooling", lambda k, t, y: -0.1 * k * (y - 293.0), [295.0], 30.0),
    System("square-root forcing", lambda k, t, y: math.sqrt(abs(t)) - k * y, [0.5], 2.0),
    System("late pulse", lambda k, t, y: k * math.exp(-4 * (t - 5) ** 2) - 0.3 * y, [0.0], 14.0),
    System("damped oscillator", lambda k, t, y: [y[1], -4 * y[0] - 0.3 * k * y[1]], [1.0, 0.0], 10.0),
    System("quadratic damping", lambda k, t, y: [y[1], -y[0] - 0.3 * k * y[1] * abs(y[1])], [1.0, 0.0], 8.0),
    System("Duffing", lambda k, t, y: [y[1], y[0] - y[0] ** 3 - 0.25 * y[1] + 0.4 * math.cos(k * t)], [1.0, 0.0], 30.0),
    System("van der Pol", lambda k, t, y: [y[1], 2 * k * (1 - y[0] ** 2) * y[1] - y[0]], [2.0, 0.0], 8.0),
    System("Brusselator", brusselator, [1.5, 3.0], 8.0),
    System("projectile with drag", drag, [0.0, 0.0, 10.0, 12.0], 2.0),
    System("epidemic", epidemic, [0.9999, 1e-4, 0.0], 60.0, sum),
    System("diffusion", diffusion, [float(i == 5) for i in range(12)], 1.0),
    System(
        "Lotka-Volterra",
        lambda k, t, y: [y[0] * (1.5 * k - y[1]), y[1] * (y[0] - 3)],
        [1.0, 1.0],
        5.0,
        lambda y: y[0] - 3 * np.log(y[0]) + y[1] - 1.5 * np.log(y[1]),
    ),
    System(
        "Lorenz",
        lambda k, t, y: [10 * (y[1] - y[0]), y[0] * (28 * k - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]],
        [-8.0, 7.0, 27.0],
        12.0,
    ),
    System(
        "rigid body",
        lambda k, t, y: [-2 * y[1] * y[2], 1.25 * k * y[0] * y[2], -0.5 * y[0] * y[1]],
        [1.0, 0.0, 0.9],
        6.0,
        lambda y: 1.25 * y[0] ** 2 + 2 * y[1] ** 2,
    ),
    System("spring", lambda k, t, y: [y[1], -k * y[0]], [1.0, 0.0], 2 * math.pi, lambda y: y @ y, mechanical=True),
    System(
        "pendulum",
        lambda k, t, y: [y[1], -k * math.sin(y[0])],
        [2.0, 0.0],
        10.0,
        lambda y: y[1] ** 2 / 2 - np.cos(y[0]),
        mechanical=True,
    ),
    System(
        "Mathieu", lambda k, t, y: [y[1], -(1 + 0.4 * k * math.cos(3 * t)) * y[0]], [1.0, 0.0], 8.0, mechanical=True
    ),
    System("Kepler", kepler, [0.5, 0.0, 0.0, 3**0.5], 6.0, lambda y: y[0] * y[3] - y[1] * y[2], mechanical=True),
    System(
        "Henon-Heiles",
        lambda k, t, y: [y[2], y[3], -y[0] - 2 * k * y[0] * y[1], -y[1] - y[0] ** 2 + y[1] ** 2],
        [0.1, 0.2, 0.3, 0.1],
        15.0,
        lambda y: y @ y / 2 + y[0] ** 2 * y[1] - y[1] ** 3 / 3,
        mechanical=True,
    ),
    System("Robertson", robertson, [1.0, 0.0, 0.0], 40.0, sum, stiff=True),
    System("Prothero-Robinson", lambda k, t, y: -1e4 * (y - k * math.cos(t)) - math.sin(t), [1.5], 3.0, stiff=True),
    System(
        "fast and slow",
        lambda k, t, y: [-1e5 * (y[0] - y[1] ** 2), y[0] - y[1] * (k + y[1])],
        [0.0, 1.0],
        2.0,
        stiff=True,
    ),
]
