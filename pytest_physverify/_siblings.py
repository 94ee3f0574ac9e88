"""Let each folder's tests import that folder's own modules.

Python keeps one module per name, so the second folder with a `solver.py` would silently test the first one's.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Generator
from pathlib import Path
from types import ModuleType

import pytest

from ._options import is_spec

_USES_US = rb"physverify|\bverify(_(order|ode|pde|mean|ising|dynamics))?\("


class Siblings:
    """Swaps same-named modules in `sys.modules` as collection and the run move between folders."""

    def __init__(self) -> None:
        self._test_folders: set[Path] = set()
        self._names: dict[Path, set[str]] = {}
        self._parked: dict[tuple[Path, str], dict[str, ModuleType]] = {}
        self._current: Path | None = None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        if isinstance(collector, pytest.Module) and not (collector.path.parent / "__init__.py").exists():
            folder = collector.path.parent
            self._test_folders.add(folder)
            if folder not in self._names and _uses_us(collector.path):
                self._names[folder] = _module_names(folder)
            self._enter(folder)
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self._names:
            self._enter(item.path.parent)

    def _enter(self, folder: Path) -> None:
        if folder == self._current or not self._names or folder not in self._test_folders:
            return
        self._current = folder
        if folder not in self._names:  # an ordinary test gets back what we took from its folder
            self._names[folder] = _module_names(folder)
        for name in self._names[folder]:
            home = _home(sys.modules.get(name))
            if home is not None and home != folder and home in self._test_folders:
                family = [key for key in sys.modules if key == name or key.startswith(f"{name}.")]
                self._parked[home, name] = {key: sys.modules.pop(key) for key in family}
            if name not in sys.modules:
                sys.modules.update(self._parked.pop((folder, name), {}))
        # Stay ahead of the other test folders, for imports made later, and behind everything else.
        others = {str(other) for other in self._test_folders}
        if str(folder) in sys.path:
            first = next(index for index, entry in enumerate(sys.path) if entry in others)
            sys.path.insert(first, sys.path.pop(sys.path.index(str(folder))))


def _uses_us(path: Path) -> bool:
    try:
        return is_spec(path) or (b"verify" in (text := path.read_bytes()) and re.search(_USES_US, text) is not None)
    except OSError:  # pytest reports it
        return False


def _module_names(folder: Path) -> set[str]:
    names = {entry.name.partition(".")[0] for entry in folder.iterdir()}
    return {name for name in names if name.isidentifier()} - {"conftest", "__main__"}


def _home(module: ModuleType | None) -> Path | None:
    """The folder from which a top-level module or package was imported."""
    attributes = getattr(module, "__dict__", {})
    place = next(iter(attributes.get("__path__") or ()), None) or attributes.get("__file__")
    return Path(place).parent if isinstance(place, str) else None
