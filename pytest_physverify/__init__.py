"""Markers for tests that verify simulation code. Import it as `import pytest_physverify as physverify`."""

from typing import TYPE_CHECKING

import pytest

from ._markers import order, stochastic
from ._seeded import seeded

if TYPE_CHECKING:
    from physverify_core import SkipCheck, requires

    slow: pytest.MarkDecorator

__all__ = ["SkipCheck", "order", "requires", "seeded", "slow", "stochastic"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "slow":  # made on use: at import, pytest may not know the mark yet
            return pytest.mark.physverify_slow
        if name in ("SkipCheck", "requires"):
            import physverify_core

            return getattr(physverify_core, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}; it has {', '.join(__all__)}")
