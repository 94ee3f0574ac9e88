"""The mutation run."""

from __future__ import annotations

import pytest


def configure(config: pytest.Config) -> None:
    """Set up the mutation run, in the controller and in each worker."""
