"""The process in which one script runs. It appends each finding to a file at once, since it may be killed."""

from __future__ import annotations

import io
import json
import os
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Iterable
from typing import Any, NoReturn

from physverify_core.loaders._session import execute, session
from physverify_core.loaders._source import Source, read_source

from .findings import Finding

_NOT_FINITE = re.compile(r"invalid value|divide by zero|overflow encountered|empty slice|All-NaN|Degrees of freedom")


class _Reporter:
    def __init__(self, source: Source, path: str) -> None:
        self.source, self.path = source, path
        self.seen: set[Finding] = set()

    def add(self, kind: str, message: str, frames: Iterable[traceback.FrameSummary] = ()) -> None:
        """Record a finding at the script's innermost line among `frames`."""
        lines = [frame.lineno or 0 for frame in frames if frame.filename == self.source.filename]
        finding = Finding(kind, message[:300], *(self.source.place(lines[-1]) if lines else (0, 0)))
        if finding not in self.seen:
            self.seen.add(finding)
            with open(self.path, "a", encoding="utf-8") as file:
                file.write(json.dumps(finding) + "\n")

    def ask(self, prompt: object = "") -> NoReturn:
        """End at the first prompt: a script that catches the end of input may ask for ever."""
        asked = f"it asks {str(prompt).strip()!r:.80}" if prompt else "it reads standard input"
        self.add("waits for input", f"{asked}; loaders.run_script(inputs=[...]) can answer", traceback.extract_stack())
        os._exit(0)

    def warn(self, message: Warning | str, category: type[Warning], *place: Any) -> None:
        if issubclass(category, RuntimeWarning) and _NOT_FINITE.search(str(message)):
            self.add("NaN warning", str(message), traceback.extract_stack())

    def crashed(self, error: BaseException) -> None:
        frames = traceback.extract_tb(error.__traceback__)
        if isinstance(error, ModuleNotFoundError) and error.name:
            self.add("missing module", f"install {error.name}, or pass --stub {error.name} if it is not needed", frames)
        elif not isinstance(error, SystemExit):
            self.add("crash", f"{type(error).__name__}: {error}", frames)
        elif error.code not in (None, 0):
            self.add("crash", f"it called sys.exit({error.code!r})", frames)

    def note_position(self) -> None:
        frame = sys._current_frames().get(threading.main_thread().ident or 0)
        self.add("position", "", traceback.extract_stack(frame))


class _ClosedInput(io.RawIOBase):
    def __init__(self, reporter: _Reporter) -> None:
        self.reporter = reporter

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> int:
        self.reporter.ask()


def main(path: str, report: str, seconds: str, *stubs: str) -> None:
    """Run the script at `path`, writing findings to `report`."""
    source = read_source(path)
    reporter = _Reporter(source, report)
    timer = threading.Timer(0.8 * float(seconds), reporter.note_position)
    timer.daemon = True
    timer.start()
    threading.excepthook = lambda failure: reporter.crashed(failure.exc_value or failure.exc_type())
    stdin = io.TextIOWrapper(io.BufferedReader(_ClosedInput(reporter)), "utf-8")
    with session(source, "__main__", streams={"stdin": stdin}, ask=reporter.ask, stubs=stubs) as module:
        warnings.showwarning = reporter.warn  # type: ignore[assignment]
        try:
            execute(source, source.tree.body, module)
        except BaseException as error:
            reporter.crashed(error)


if __name__ == "__main__":
    main(*sys.argv[1:])
