"""Wires seeded_bugs/ into `pytest --physverify-matrix`, and keeps its rows out of every other run."""

from importlib import import_module
from pathlib import Path, PurePosixPath

import pytest

ROOT = Path(__file__).parent


def pytest_ignore_collect(collection_path, config):
    # Every worker collects, and nothing in these folders is seeded.
    if config.option.physverify_matrix and collection_path.is_relative_to(ROOT):
        return collection_path.relative_to(ROOT).parts[:1] in (("tests",), ("examples",)) or None
    return None


def pytest_collection_modifyitems(config, items):
    # Only the matrix run judges a seeded test, so elsewhere it would cost time and assert nothing.
    if not config.option.physverify_matrix:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("physverify_seeded")])
        items[:] = [item for item in items if not item.get_closest_marker("physverify_seeded")]


@pytest.hookimpl(optionalhook=True)
def pytest_physverify_tables(table, files):
    """Hand each table to `write(table, files)` in the tables.py beside its tests."""
    for folder in sorted({PurePosixPath(source).parent for source in table.sources}):
        if (ROOT / folder / "tables.py").exists():
            import_module(".".join([*folder.parts, "tables"])).write(table, files)
