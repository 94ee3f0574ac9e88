"""Checks that tell whether a simulation code solves its equations. Knows nothing of pytest.

PYTEST_DONT_REWRITE
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import dynamics, ising, loaders, references, steppers
    from ._calls import SkipCheck, requires
    from ._convergence import check_convergence, check_order, check_value, richardson
    from ._methods import check_sizes, check_tableau, check_trajectory, check_trajectory_mms, damped_sinusoid_fit
    from ._ode import ode_checks
    from ._pde import check_balance, check_riemann, check_shock_speed, manufacture, pde_checks
    from ._results import Check, Estimate, Report, Result, Study, Verdict
    from ._runner import run
    from ._statistics import check_coverage, check_mean
    from .dynamics._checks import dynamics_checks
    from .ising._checks import ising_checks

__all__ = [
    "Check",
    "Estimate",
    "Report",
    "Result",
    "SkipCheck",
    "Study",
    "Verdict",
    "check_balance",
    "check_convergence",
    "check_coverage",
    "check_mean",
    "check_order",
    "check_riemann",
    "check_shock_speed",
    "check_sizes",
    "check_tableau",
    "check_trajectory",
    "check_trajectory_mms",
    "check_value",
    "damped_sinusoid_fit",
    "dynamics",
    "dynamics_checks",
    "ising",
    "ising_checks",
    "loaders",
    "manufacture",
    "ode_checks",
    "pde_checks",
    "references",
    "requires",
    "richardson",
    "run",
    "steppers",
]

# Each name is imported on first use: an ODE check must not pay for SymPy, nor an idle plugin for NumPy.
_HOMES = {
    "_calls": "SkipCheck requires",
    "_convergence": "check_convergence check_order check_value richardson",
    "_methods": "check_sizes check_tableau check_trajectory check_trajectory_mms damped_sinusoid_fit",
    "_ode": "ode_checks",
    "_pde": "check_balance check_riemann check_shock_speed manufacture pde_checks",
    "_results": "Check Estimate Report Result Study Verdict",
    "_runner": "run",
    "_statistics": "check_coverage check_mean",
    "dynamics._checks": "dynamics_checks",
    "ising._checks": "ising_checks",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(_import_module(f".{home}", __name__), name)
        return _import_module(f".{name}", __name__)

    def __dir__() -> list[str]:
        return list(__all__)
