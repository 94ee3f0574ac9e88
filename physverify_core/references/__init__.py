"""Exact results to compare a code with. Each names its source, and refuses arguments outside its range."""

from ._diffusion import gaussian_pulse, heat_mode, semi_infinite_step
from ._mechanics import cantilever_tip, double_pendulum_accelerations, double_pendulum_energy
from ._quantum import barrier_transmission, infinite_well_energy, morse_energy, morse_width
from ._reactor import inhour_period
from ._relativity import kerr_isco, light_deflection, schwarzschild_qnm
from ._riemann import euler_riemann
from ._spins import heisenberg_chain_energy, ising_torus, transverse_ising_energy

__all__ = [
    "barrier_transmission",
    "cantilever_tip",
    "double_pendulum_accelerations",
    "double_pendulum_energy",
    "euler_riemann",
    "gaussian_pulse",
    "heat_mode",
    "heisenberg_chain_energy",
    "infinite_well_energy",
    "inhour_period",
    "ising_torus",
    "kerr_isco",
    "light_deflection",
    "morse_energy",
    "morse_width",
    "schwarzschild_qnm",
    "semi_infinite_step",
    "transverse_ising_energy",
]
