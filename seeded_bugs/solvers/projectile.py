"""A ball in vacuum, or with linear or quadratic drag. The state is (x, y, vx, vy), in SI units."""

import math

import numpy as np

from .stepping import euler, forced, rk4, rk4_step

MASS, RADIUS, GRAVITY = 0.45, 0.11, 9.81
FRICTION = 0.01
DRAG_COEFFICIENT, AIR_DENSITY = 0.47, 1.225
LONGEST_FLIGHT = 60.0


def derivative(state, drag):
    _, _, vx, vy = state
    ax, ay = 0.0, -GRAVITY
    if drag == "linear":
        rate = FRICTION / MASS
        ax, ay = ax - rate * vx, ay - rate * vy
    elif drag == "quadratic":
        k = 0.5 * AIR_DENSITY * DRAG_COEFFICIENT * math.pi * RADIUS**2 / MASS
        speed = math.hypot(vx, vy)
        ax, ay = ax - k * speed * vx, ay - k * speed * vy
    return np.array([vx, vy, ax, ay])


def integrate(source, y0, t_end, n_steps, *, drag, method):
    """The state at `t_end`, with `source(t)` added to the derivative. `method` is "rk4" or "euler"."""
    advance = rk4 if method == "rk4" else euler
    return advance(forced(lambda state: derivative(state, drag), source), y0, t_end, n_steps)


def shot_range(launch_speed, degrees, dt, drag="vacuum"):
    """Where a shot from the ground comes down."""
    angle = math.radians(degrees)
    above = np.array([0.0, 0.0, launch_speed * math.cos(angle), launch_speed * math.sin(angle)])
    for step in range(math.ceil(LONGEST_FLIGHT / dt)):
        after = rk4_step(lambda t, state: derivative(state, drag), step * dt, above, dt)
        if after[1] < 0:
            fraction = above[1] / (above[1] - after[1])
            return above[0] + fraction * (after[0] - above[0])
        above = after
    raise RuntimeError(f"the shot is still in the air after {LONGEST_FLIGHT:g} s")
