"""Collection: keep the seeded tests, and note those that the tables need, selected or not."""

from __future__ import annotations

import json
import os
from collections.abc import Generator
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from .._seeded import Label, label_of

_KEY = "physverify_matrix"


class Planned(NamedTuple):
    """One seeded test. `source` is its file, relative to pytest's root folder."""

    nodeid: str
    source: str
    label: Label


class Plan(NamedTuple):
    """Every seeded test in collection order, the files collected whole, and the tests that cannot be placed."""

    tests: list[Planned]
    whole_files: list[str]
    misused: list[str]


class Planner:
    """Makes the plan where tests are collected, which under xdist is in the workers, and brings it home."""

    def __init__(self, config: pytest.Config) -> None:
        self.plan: Plan | None = None
        self._config = config
        self._collected: list[pytest.Item] = []

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._collected.append(item)  # before any plugin shuffles or deselects them

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        yield
        self._config.hook.pytest_deselected(items=[item for item in items if not _is_seeded(item)])
        items[:] = filter(_is_seeded, items)

    def pytest_collection_finish(self) -> None:
        paths = {item.path for item in self._collected} - self._files_in_part()
        self.plan = plan = Plan([], sorted(map(self._relative, paths)), [])
        for item in self._collected:
            try:
                if label := label_of(item):
                    plan.tests.append(Planned(item.nodeid, self._relative(item.path), label))
            except ValueError:
                plan.misused.append(item.nodeid)
        getattr(self._config, "workeroutput", {})[_KEY] = json.dumps(plan)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if self.plan is None and (sent := getattr(node, "workeroutput", {}).get(_KEY)):
            tests, whole_files, misused = json.loads(sent)
            self.plan = Plan(
                [Planned(nodeid, path, _label(*label)) for nodeid, path, label in tests], whole_files, misused
            )

    def _files_in_part(self) -> set[Path]:
        """The files of which pytest may have collected only some tests, without calling the rest deselected."""
        paths = {item.path for item in self._collected}
        if getattr(self._config.option, "lf", False):
            return paths
        named = {arg.partition("::")[0] for arg in self._config.args if "::" in arg}
        if self._config.option.pyargs and named:
            return paths
        resolved = {(self._config.invocation_params.dir / name).resolve() for name in named}
        return {path for path in paths if path.resolve() in resolved}

    def _relative(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(path, self._config.rootpath)).as_posix()
        except ValueError:  # on another drive
            return path.as_posix()


def _label(solver: str, bug: str | None, predicted: list[str] | None, *rest: Any) -> Label:
    return Label(solver, bug, None if predicted is None else tuple(predicted), *rest)


def _is_seeded(item: pytest.Item) -> bool:
    return item.get_closest_marker("physverify_seeded") is not None
