"""The rival strategy: one fine run of each case, compared with the right answer within a tolerance."""

import math
from functools import cache, partial

import numpy as np

from physverify_core import Check, Result
from physverify_core.references import euler_riemann

from . import physics
from .variants import each_variant

ODE_TOLERANCE, HEAT_TOLERANCE, SOD_TOLERANCE = 1e-3, 1e-2, 5e-2
FLIGHTS = {drag: physics.flight(drag) for drag in physics.DRAGS}
TUBES = {
    "Sod": (*physics.SOD, 0.2),
    "weak jump": (*physics.WEAK_JUMP, 0.2),
    "shock leaves the tube": (*physics.MOVING_SOD, 0.15),
}


def close(name, compute, expected, tolerance=ODE_TOLERANCE, norm=np.max):
    def compare():
        error = norm(np.abs(np.subtract(compute(), expected))) / norm(np.abs(expected))
        message = f"the relative error is {error:.3g}, and the tolerance {tolerance:g}"
        return Result("PASS" if error <= tolerance else "FAIL", message=message)

    return Check("plain", name, compare)


@cache
def solution(rhs, y0):
    from scipy.integrate import solve_ivp

    return solve_ivp(rhs, (0, 1), y0, method="DOP853", rtol=1e-10, atol=1e-12).y[:, -1]


@each_variant("projectile", scored=False)
def test_projectile(verify, load):
    code = load()
    fly = partial(code.integrate, physics.no_source, physics.LAUNCH, 1.0)
    for drag, rhs in FLIGHTS.items():
        for method, n in (("rk4", 160), ("euler", 640)):
            verify(close(f"{drag}, {method}", partial(fly, n, drag=drag, method=method), solution(rhs, physics.LAUNCH)))
    energy = physics.flight_energy
    verify(close("energy", lambda: energy(fly(160, drag="vacuum", method="rk4")), energy(physics.LAUNCH)))
    verify(close("range", lambda: code.shot_range(*physics.SHOT, 1 / 160), physics.SHOT_RANGE))


@each_variant("pendulum", scored=False)
def test_pendulum(verify, load):
    integrate = load().integrate
    swing = cache(partial(integrate, physics.no_source, physics.RELEASE, 1.0, 160))
    verify(close("state", swing, solution(physics.swing, physics.RELEASE)))
    verify(close("energy", lambda: physics.swing_energy(swing()), physics.swing_energy(physics.RELEASE)))
    for mode in ("slow", "fast"):
        verify(close(f"{mode} mode", partial(physics.frequency, integrate, mode), physics.normal_mode(mode)[0]))


@each_variant("kepler", scored=False)
def test_kepler(verify, load):
    orbit = cache(partial(load().integrate, physics.no_source, physics.PERIAPSIS))
    verify(close("state", partial(orbit, 1.0, 320), solution(physics.orbit, physics.PERIAPSIS)))
    for name, quantity in physics.ORBIT_INVARIANTS.items():
        verify(close(name, lambda quantity=quantity: quantity(orbit(1.0, 320)), quantity(physics.PERIAPSIS)))
    verify(close("one period", partial(orbit, 2 * math.pi, 1600), physics.PERIAPSIS))


@each_variant("heat1d", scored=False)
def test_heat(verify, load):
    solve, expected = load().solve, physics.cooling(np.linspace(0, 1, 129), 0.1)
    verify(close("cooling", lambda: solve(physics.cooling, 0.1, 129)[1], expected, HEAT_TOLERANCE))


@each_variant("sod", scored=False)
def test_sod(verify, load):
    solve, x = load().solve, (np.arange(1600) + 0.5) / 1600
    for name, (left, right, t_end) in TUBES.items():
        run = partial(solve, physics.jump(left, right), t_end, len(x))
        expected = euler_riemann(x, t_end, left, right, x0=0.5)
        verify(close(name, lambda run=run: run()[1:], expected, SOD_TOLERANCE, np.sum))
