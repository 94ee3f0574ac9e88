"""The fixtures. Each adds the marker's claim to a function of the core, then runs, records and asserts."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

import physverify_core as core

from ._markers import with_claim
from ._recorder import RECORDER, TAKES_FIXTURE

if TYPE_CHECKING:
    from physverify_core import Report, Result

_NAMES = {"verify", "verify_order", "verify_ode", "verify_pde", "verify_mean", "verify_ising", "verify_dynamics"}


def verifier(config: pytest.Config, function: str | None = None, claim: str | None = None) -> Callable[..., Any]:
    """A fixture's value: it verifies what the core's `function` makes of its arguments."""
    recorder = config.stash[RECORDER]

    def verify(*args: Any, **options: Any) -> Result | Report:
        __tracebackhide__ = True
        try:
            if claim is not None:
                options = with_claim(recorder.item, claim, options)
            checks = (_as_given if function is None else getattr(core, function))(*args, **options)
            report = recorder.verify(checks)
        except (TypeError, ValueError) as error:
            if _is_a_refusal(error):  # its message says it all, and the frames of a parser would bury that
                raise error.with_traceback(None) from error.__cause__
            raise
        return report.results[0] if isinstance(checks, core.Result | core.Check) else report

    return verify


def _is_a_refusal(error: Exception) -> bool:
    *_, (last, _) = traceback.walk_tb(error.__traceback__)
    return str(last.f_globals.get("__name__")).startswith(("physverify_core.", "pytest_physverify."))


def _as_given(checks: object) -> object:
    return checks


@pytest.fixture(scope="session")
def verify(pytestconfig: pytest.Config) -> Callable[..., Any]:
    """Assert a Result, or run and assert a Check or a list of them. Returns the Result, or a Report for a list."""
    return verifier(pytestconfig)


@pytest.fixture(scope="session")
def verify_order(pytestconfig: pytest.Config) -> Callable[..., Result]:
    """Refine `run(n)` and assert its order of convergence. Takes the arguments of `check_convergence`."""
    return verifier(pytestconfig, "check_convergence", "p")


@pytest.fixture(scope="session")
def verify_ode(pytestconfig: pytest.Config) -> Callable[..., Report]:
    """Assert that an ODE integrator solves `rhs` at its order. Takes the arguments of `ode_checks`."""
    return verifier(pytestconfig, "ode_checks", "p")


@pytest.fixture(scope="session")
def verify_pde(pytestconfig: pytest.Config) -> Callable[..., Report]:
    """Assert that a PDE solver solves `equation` at its order. Takes the arguments of `pde_checks`."""
    return verifier(pytestconfig, "pde_checks", "p")


@pytest.fixture(scope="session")
def verify_mean(pytestconfig: pytest.Config) -> Callable[..., Result]:
    """Assert that a random estimate has the exact mean. Takes the arguments of `check_mean`."""
    return verifier(pytestconfig, "check_mean", "alpha")


@pytest.fixture(scope="session")
def verify_dynamics(pytestconfig: pytest.Config) -> Callable[..., Report]:
    """Assert that a method follows Heisenberg spin dynamics. Takes the arguments of `dynamics_checks`."""
    return verifier(pytestconfig, "dynamics_checks")


def pytest_itemcollected(item: pytest.Item) -> None:
    """Mark the tests that use us, so that `-m physverify` finds them."""
    info = getattr(item, "_fixtureinfo", None)
    ours = set()
    if info is not None:
        for name in _NAMES.intersection(info.name2fixturedefs):
            # A project's own fixture of the same name is none of our business.
            if info.name2fixturedefs[name][-1].func.__module__.startswith(f"{__package__}."):
                ours.add(name)
        item.stash[TAKES_FIXTURE] = bool(ours.intersection(info.argnames))
    if ours or any(
        mark.name.startswith("physverify_") and mark.name != "physverify_slow" for mark in item.iter_markers()
    ):
        item.add_marker("physverify")
    option = item.config.option
    if item.get_closest_marker("physverify_slow") and not (option.physverify_slow or option.physverify_matrix):
        item.add_marker(pytest.mark.skip(reason="slow: runs under --physverify-slow"))
