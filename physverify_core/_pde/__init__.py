"""Checks for PDE solvers: manufactured solutions, patch tests, budgets and shocks."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._balance import check_balance
    from ._case import manufacture
    from ._checks import pde_checks
    from ._shock_speed import check_shock_speed
    from ._tube import check_riemann

__all__ = ["check_balance", "check_riemann", "check_shock_speed", "manufacture", "pde_checks"]

# Budgets and shocks need no SymPy, so they do not wait for its import.
_HOMES = dict(zip(__all__, ["_balance", "_tube", "_shock_speed", "_case", "_checks"], strict=True))

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
