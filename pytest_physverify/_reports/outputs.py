"""Where reports go: files that are checked before the run, or a standard output that nothing else may use."""

from __future__ import annotations

import atexit
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest

    from .document import Document

STDOUT = "-"
# While standard output is reserved, the one way to reach it.
_reserved: list[Callable[[str], object]] = []


class Outputs:
    """The JSON and HTML reports that were asked for. Raises ValueError for a place that cannot take one."""

    def __init__(self, json: str | None, html: str | None, folder: Path) -> None:
        asked = {kind: place for kind, place in (("JSON", json), ("HTML", html)) if place is not None}
        self._paths = {
            kind: None if place == STDOUT else _checked(kind, place, folder) for kind, place in asked.items()
        }
        if len({path and path.resolve() for path in self._paths.values()}) < len(self._paths):
            raise ValueError(f"the JSON and the HTML report cannot both go to {json}: give each its own path")

    def __bool__(self) -> bool:
        return bool(self._paths)

    def reserving_stdout(self, config: pytest.Config | None = None) -> AbstractContextManager[None]:
        """If a report goes to standard output, send all else that is printed to standard error."""
        return reserved_stdout(config) if None in self._paths.values() else nullcontext()

    def write(self, report: Document) -> list[Path]:
        """Write each report whole, and return the files. One that fails does not cost the other."""
        from physverify_core._files import write_atomically

        from . import document, page

        failure = None
        for kind, path in self._paths.items():
            text = document.dumps(report) if kind == "JSON" else page.render(report)
            try:
                _reserved[0](text) if path is None else write_atomically(path, text)
            except OSError as error:
                failure = error
        if failure:
            raise failure
        return [path for path in self._paths.values() if path]


def _checked(kind: str, place: str, folder: Path) -> Path:
    path = folder / os.path.expanduser(place)  # absolute, because a test may change the working folder
    try:
        obstacle = _obstacle(place, path)
    except (OSError, RuntimeError) as error:
        obstacle = f"{getattr(error, 'strerror', error)}: choose another path"
    if obstacle:
        raise ValueError(f"cannot write the {kind} report to {place!r}: {obstacle}")
    return path


def _obstacle(place: str, path: Path) -> str:
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()  # raises for a name that the system refuses, which the tests below take for no file
    if path.is_dir() or place.endswith(("/", os.sep)):
        return "that is a folder: name a file"
    if path.suffix == ".py":  # the flag's own value was forgotten, and it took the test's path
        return "that is Python source: give the report a path of its own"
    if path.exists() and not os.access(path, os.W_OK):
        return "the file is read-only: choose another path"
    if path.is_file() or not path.exists():
        home = next(parent for parent in path.resolve().parents if parent.exists())
        if not home.is_dir():
            return f"{home} is a file, not a folder: choose another path"
        tempfile.TemporaryFile(dir=home).close()
    return ""


@contextmanager
def reserved_stdout(config: pytest.Config | None = None) -> Iterator[None]:
    """Keep standard output for a report. The outermost use does the work."""
    with ExitStack() as stack:
        if not _reserved:
            _reserved.append(stack.enter_context(_diverted(config)))
            stack.callback(_reserved.pop)
        yield


@contextmanager
def _diverted(config: pytest.Config | None) -> Iterator[Callable[[str], object]]:
    """Divert `sys.stdout` and, for compiled code and child processes, the file descriptor under it."""
    original = sys.stdout
    if not _is_descriptor_one():
        with redirect_stdout(sys.stderr):
            yield original.write
        return
    with os.fdopen(os.dup(1), "wb") as real:

        def write(text: str) -> None:
            real.write(text.encode("utf-8", "backslashreplace"))
            real.flush()

        os.dup2(2, 1)
        # pytest's capture keeps its own copy of the descriptor, which it puts back between tests.
        capture = config and config.pluginmanager.getplugin("capturemanager")
        copy = getattr(getattr(getattr(capture, "_global_capturing", None), "out", None), "targetfd_save", None)
        if copy is not None:
            os.dup2(2, copy, inheritable=False)
        try:
            yield write
        finally:
            original.flush()
            os.dup2(real.fileno(), 1)
            atexit.register(_divert_last_words)


def _is_descriptor_one() -> bool:
    try:
        return sys.stdout.fileno() == 1
    except (AttributeError, OSError, ValueError):
        return False


def _divert_last_words() -> None:
    """C and Fortran empty their buffers only as the process ends, which is after the report."""
    with suppress(OSError, ValueError):
        sys.stdout.flush()
        os.dup2(2, 1)
