"""Verifies a script that prompts, simulates and plots as it is imported, without changing a line of it."""

from pathlib import Path

import numpy as np

from physverify_core import check_trajectory, check_value, damped_sinusoid_fit, loaders

SCRIPT = Path(__file__).with_name("damped_spring.py")
DECAY = 0.2 / (2 * 0.5)
OMEGA = np.sqrt(8.0 / 0.5 - DECAY**2)


def simulate(dt):
    found = loaders.run_script(SCRIPT, inputs=[0.1], overrides={"dt": dt}).globals
    return found["t"], found["x"]


def exact(t):
    return 0.1 * np.exp(-DECAY * t) * (np.cos(OMEGA * t) + DECAY / OMEGA * np.sin(OMEGA * t))


def test_the_motion_converges_at_second_order(verify):
    verify(check_trajectory(simulate, p=2, t_compare=2.5, exact=exact, period=2 * np.pi / OMEGA))


def test_the_spring_rings_at_its_natural_frequency(verify):
    fit = damped_sinusoid_fit(*simulate(0.001))
    verify(check_value(fit.omega, exact=OMEGA - 1j * DECAY, rtol=1e-5))


def test_the_energy_function_alone(verify):
    spring = loaders.load_definitions_from_path(SCRIPT)  # no prompt, no simulation and no plot
    verify(check_value(spring.energy(0.1, 2.0), exact=0.04 + 1.0, rtol=1e-12))
