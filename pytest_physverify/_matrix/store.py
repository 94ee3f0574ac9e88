"""A table's files on disk. Each names the test files behind it, so that a narrower run does not shrink it."""

from __future__ import annotations

import json
import re
from pathlib import Path

import pytest

from physverify_core._files import write_atomically

from .model import Table
from .plan import Plan

FOLDER = "results"
_STAMP = "<!-- Written by pytest --physverify-matrix: {} -->"
_READ_STAMP = re.compile(_STAMP.format("(.*)"))


def check_names(files: dict[str, str], taken: set[str]) -> None:
    """Raise ValueError unless `files` holds text under plain file names that no other table has taken."""
    for name, content in files.items():
        if not (isinstance(name, str) and re.fullmatch(r"\w[\w.-]*", name)):
            raise ValueError(f"{name!r} is not a plain file name, such as 'comparison.md'")
        if not isinstance(content, str):
            raise ValueError(f"files[{name!r}] must be text, not {content!r:.60}")
        if name in taken:
            raise ValueError(f"another table also writes {name}: test table.name in pytest_physverify_tables")


def left_out(root: Path, files: dict[str, str], plan: Plan) -> str:
    """What an old file was made from that still exists but that this run did not collect, if anything."""
    for name in files:
        for source in _sources(root / FOLDER / name):
            if source not in plan.whole_files and (root / source).exists():
                return (
                    f"{FOLDER}/{name} also holds rows from {source}, which was not collected. "
                    "Include that file, or delete the old tables to go on without it"
                )
    return ""


def _sources(path: Path) -> list[str]:
    try:
        stamps = _READ_STAMP.findall(path.read_text(encoding="utf-8", errors="replace")) if path.is_file() else []
        return [str(source) for source in json.loads(stamps[-1])["tests"]]
    except (OSError, ValueError, LookupError, TypeError):  # no file, or not one of ours
        return []


def write(config: pytest.Config, table: Table, files: dict[str, str]) -> None:
    """Write each file atomically, Markdown with its stamp."""
    option = config.option
    origin = {"format": 1, "seed": option.physverify_seed, "slow": option.physverify_slow, "tests": table.sources}
    stamp = _STAMP.format(json.dumps(origin).replace(">", r"\u003e"))
    for name, content in files.items():
        stamped = f"{content.rstrip()}\n\n{stamp}\n" if name.endswith(".md") else content
        write_atomically(config.rootpath / FOLDER / name, stamped)
