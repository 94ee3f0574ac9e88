"""The marker of a test that runs its checks on a seeded bug."""

from __future__ import annotations

import pytest


def seeded(solver: str, bug: str | None = None, **details: object) -> pytest.MarkDecorator:
    """Mark a test as running `solver` with `bug`: it records its verdicts instead of failing on them."""
    return pytest.mark.physverify_seeded(solver=solver, bug=bug, **details)
