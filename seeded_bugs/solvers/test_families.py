"""Each solver's checks, as its author would write them. They see the code alone, never the name of a bug."""

import math
from functools import partial

import numpy as np

import pytest_physverify as physverify
from physverify_core import check_balance, check_riemann, check_shock_speed, check_value

from . import physics
from .variants import each_variant


@each_variant("projectile")
def test_projectile(verify_ode, verify_order, load):
    code = load()
    for drag in physics.DRAGS:
        for method, p in (("rk4", 4), ("euler", 1)):
            verify_ode(
                partial(code.integrate, drag=drag, method=method),
                p=p,
                rhs=physics.flight(drag),
                y0=physics.LAUNCH,
                t_end=1.0,
                invariant={"energy": physics.flight_energy} if drag == "vacuum" else None,
                patch=True,
                name=f"{drag} {method}",
            )

    # The error of interpolation depends on where in a step the ball lands, so every level lands mid-step.
    def dt(n):
        return physics.FLIGHT_TIME / (n + 0.5)

    def shot(n):
        return code.shot_range(*physics.SHOT, dt(n))

    verify_order(shot, p=2, h=dt, exact=physics.SHOT_RANGE, family="limit", name="range")


@physverify.order(p=4)
@each_variant("pendulum")
def test_pendulum(verify, verify_ode, load):
    integrate = load().integrate
    energy = {"energy": physics.swing_energy}
    verify_ode(integrate, rhs=physics.swing, y0=physics.RELEASE, t_end=1.0, invariant=energy, patch=True)
    for mode in ("slow", "fast"):
        measure = partial(physics.frequency, integrate, mode)
        verify(check_value(measure, exact=physics.normal_mode(mode)[0], rtol=1e-6, name=f"{mode} mode"))


@physverify.order(p=4)
@each_variant("kepler")
def test_kepler(verify_ode, verify_order, load):
    integrate, start = load().integrate, physics.PERIAPSIS
    verify_ode(integrate, rhs=physics.orbit, y0=start, t_end=1.0, invariant=physics.ORBIT_INVARIANTS, patch=True)
    verify_order(partial(integrate, physics.no_source, start, 2 * math.pi), exact=start, family="limit", name="period")


@physverify.order(p=2)
@each_variant("heat1d")
def test_heat(verify_pde, verify_order, load):
    code = load()

    def solve(case, n, n_steps=None):
        start = partial(case.exact, t=0.0)
        x, u = code.solve(start, case.t_end, n + 1, source=case.source, ends=case.exact, n_steps=n_steps)
        return (x,), u

    problem = {"equation": "diff(u,t) = 0.7*diff(u,x,2)", "domain": {"x": (0, 1)}, "t_end": 0.1}
    verify_pde(solve, **problem, patch="(1 + t)*(x**3 - 2*x + 2)", name="its own step")
    verify_pde(solve, **problem, p_time=1, name="given steps")
    verify_order(
        lambda n: code.solve(physics.cooling, 0.1, n + 1)[1],
        exact=lambda n: physics.cooling(np.linspace(0, 1, n + 1), 0.1),
        levels=(8, 16, 32, 64, 128),
        name="cooling rod",
    )


@each_variant("sod")
def test_sod(verify, load):
    solve = load().solve

    def tube(check, left, right, t_end, name):
        run = partial(solve, physics.jump(left, right), t_end)
        verify(check(run, left=left, right=right, x0=0.5, t_end=t_end, name=name))

    def budgets(n, t_end, periodic):
        x, *gas = solve(physics.jump(*physics.SOD), t_end, n, periodic=periodic)
        before, after = physics.densities(*physics.jump(*physics.SOD)(x)), physics.densities(*gas)
        # Until a wave reaches an open end, only the pressures there add anything.
        added = {"mass": 0.0, "momentum": 0.0 if periodic else (1.0 - 0.1) * t_end, "energy": 0.0}
        return {key: (before[key] / n, after[key] / n, added[key]) for key in added}

    def stream():
        return np.transpose(solve(physics.jump(physics.STREAM, physics.STREAM), 0.2, 16)[1:])

    tube(check_riemann, *physics.SOD, 0.2, "Sod")
    tube(check_shock_speed, *physics.SOD, 0.2, "shock speed")
    verify(check_balance(partial(budgets, t_end=0.05, periodic=False), name="open ends"))
    verify(check_balance(partial(budgets, t_end=0.05, periodic=True), name="periodic"))
    # Sod's own problem leaves the ends at rest, and moves fast enough to damp itself. These three do not.
    tube(check_riemann, *physics.WEAK_JUMP, 0.2, "weak jump")
    tube(check_riemann, *physics.MOVING_SOD, 0.15, "shock leaves the tube")
    verify(check_value(stream, exact=[physics.STREAM] * 16, rtol=1e-12, family="patch", name="uniform stream"))
