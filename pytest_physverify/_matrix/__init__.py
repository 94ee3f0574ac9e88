"""The matrix run: only the seeded tests, judged by row and written as tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

from .._ledger import LEDGER
from .controller import Controller
from .plan import Planner

if TYPE_CHECKING:
    from .model import Table


class Hooks:
    """The hook that a project implements in its root conftest.py."""

    @pytest.hookspec
    def pytest_physverify_tables(self, table: Table, files: dict[str, str]) -> None:
        """Add to, replace or remove the `files` (text by file name) of a `table` whose rows all ran."""


def configure(config: pytest.Config) -> None:
    """Set up the matrix run, in the controller and in each worker."""
    planner = Planner(config)
    config.pluginmanager.add_hookspecs(Hooks)
    config.pluginmanager.register(planner, "physverify-matrix-planner")
    if LEDGER in config.stash:
        config.pluginmanager.register(Controller(config.stash[LEDGER], planner), "physverify-matrix")
