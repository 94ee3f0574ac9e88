"""The checks of an ODE integrator."""

from .checks import ode_checks

__all__ = ["ode_checks"]
