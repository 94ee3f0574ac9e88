"""The `verify_ising` fixture, its items and its shards. Every run imports this file, so the rest loads on use."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from physverify_core import Report


@pytest.fixture(scope="session")
def verify_ising(pytestconfig: pytest.Config) -> Callable[..., Report]:
    """Assert that a sampler draws from the 2D Ising model, one test per check. Takes `ising_checks`' arguments."""
    from .items import verifier

    return verifier(pytestconfig)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "verify_ising" not in metafunc.fixturenames:
        return
    definitions = metafunc._arg2fixturedefs.get("verify_ising")
    # A project's own fixture of the same name is none of our business.
    if definitions and definitions[-1].func.__module__ == __name__:
        from .items import expand

        expand(metafunc)


def pytest_configure(config: pytest.Config) -> None:
    if config.option.physverify_slow:
        from . import shards

        shards.configure(config)
