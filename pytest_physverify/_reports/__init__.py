"""Renderings of the ledger: the terminal, JSON, HTML and GitHub."""

from __future__ import annotations

import pytest

from .._ledger import Ledger


def configure(config: pytest.Config, ledger: Ledger) -> None:
    """Set up the reports that the flags or the environment ask for."""
