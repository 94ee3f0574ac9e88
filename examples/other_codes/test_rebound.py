"""REBOUND's leapfrog and WHFast are of order 2 on a star with two planets."""

import numpy as np
import pytest

import pytest_physverify as physverify

rebound = physverify.requires("rebound")
MASSES = np.array([1.0, 1e-3, 3e-3])
START = [[[0, 0, 0], [1, 0, 0], [0, 2, 0.1]], [[0, 0, 0], [0, 1.1, 0.1], [-0.7, 0, 0]]]  # positions, velocities


def newton(t, y):
    apart = y[0] - y[0][:, None]
    return [y[1], MASSES @ (apart / (np.sum(apart**2, axis=2) + np.eye(3))[..., None] ** 1.5)]


@pytest.mark.parametrize("method", ["leapfrog", "whfast"])
def test_planets(verify_ode, method):
    def integrate(y0, t_end, n_steps):
        sim = rebound.Simulation()
        sim.integrator, sim.dt = method, t_end / n_steps
        for m, (x, y, z), (vx, vy, vz) in zip(MASSES, *y0, strict=True):
            sim.add(m=m, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
        sim.steps(n_steps)
        return [[p.xyz for p in sim.particles], [p.vxyz for p in sim.particles]]

    verify_ode(integrate, p=2, rhs=newton, y0=START, t_end=10.0, invariant=lambda y: MASSES @ np.cross(*y))
