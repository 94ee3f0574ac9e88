"""The pytest plugin inside an assistant's run: it keeps to the checks, and to one folder if asked."""

from __future__ import annotations

import json
from pathlib import Path

import pytest

from .._options import is_spec
from .._reports import why_uncollected

_uncollected: list[str] = []


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--child-confined", action="store_true", help="collect nothing outside the root folder")
    parser.addoption("--child-listing", help="write the selected tests here, as JSON")


def _is_outside(path: Path, config: pytest.Config) -> bool:
    return config.option.child_confined and not path.resolve().is_relative_to(config.rootpath.resolve())


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Before it collects, pytest imports the conftest.py of each starting path, and of its `test*` folders."""
    options, root = early_config.known_args_namespace, early_config.rootpath.resolve()
    if not options.child_confined:
        return
    for start in options.file_or_dir or early_config.getini("testpaths") or ["."]:
        folder = root / start.partition("::")[0]
        for path in (folder, *folder.glob("test*/conftest.py")):
            if not path.resolve().is_relative_to(root):
                raise pytest.UsageError(f"{path} leads outside {root}: name the files to run")


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    return _is_outside(collection_path, config) or None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    # Not `-m physverify`, which would replace the project's own -m.
    wanted = {item for item in items if item.get_closest_marker("physverify") or is_spec(item.path)}
    config.hook.pytest_deselected(items=[item for item in items if item not in wanted])
    items[:] = [item for item in items if item in wanted]


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        _uncollected.append(why_uncollected(report))


def pytest_sessionfinish(session: pytest.Session) -> None:
    path = session.config.option.child_listing
    if path and session.exitstatus != pytest.ExitCode.USAGE_ERROR:
        tests = [[item.nodeid, item.get_closest_marker("physverify_slow") is not None] for item in session.items]
        # A spec that does not load stands as one item, whose check is the result that says why.
        broken = [getattr(item, "check", None) for item in session.items if item.name == "checks"]
        problems = [*_uncollected, *(str(result) for result in broken if hasattr(result, "verdict"))]
        Path(path).write_text(json.dumps({"tests": tests, "problems": problems}), encoding="utf-8")
