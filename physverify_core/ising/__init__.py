"""The 2D Ising model: exact values, and the checks of a Monte Carlo sampler against them."""

from ._checks import ising_checks
from ._exact import T_C, Averages, density_of_states, exact, kaufman, onsager_energy, yang_magnetization
from ._series import blocked_error, tau_int

__all__ = [
    "T_C",
    "Averages",
    "blocked_error",
    "density_of_states",
    "exact",
    "ising_checks",
    "kaufman",
    "onsager_energy",
    "tau_int",
    "yang_magnetization",
]
