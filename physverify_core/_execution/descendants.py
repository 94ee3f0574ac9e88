"""Finding and ending all that a process started, even what has left its group or outlived its parent.

On Linux a process is known by a mark that it inherits: through the environment if it was started as a program, and
through an open file if it was only forked. Elsewhere, only a chain of living parents can be followed.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_MARKS = "PHYSVERIFY_LINEAGE"
_FILE = "lineage-"  # the supervisor has other files open that are named after a mark
_HAS_PROC = os.path.exists("/proc/self/stat")
_DYING_S = 2.0  # a process that waits for a lost disk cannot be killed, and must not hold us


class _Stat(NamedTuple):
    parent: int
    started: int


def new_mark() -> str:
    """A word that no other process carries."""
    return f"physverify-{os.urandom(8).hex()}"


def with_mark(environment: Mapping[str, str], mark: str) -> dict[str, str]:
    """The environment for a child. It keeps our own marks, so that whoever supervises us finds the child too."""
    return {**environment, _MARKS: f"{os.environ.get(_MARKS, '')} {mark}".lstrip()}


def mark_this_process(mark: str) -> None:
    """Pass `mark` on to whatever this process starts from now on."""
    os.environ.update(with_mark({}, mark))
    if _HAS_PROC:
        with suppress(OSError):
            descriptor, path = tempfile.mkstemp(prefix=_FILE + mark)  # conda's Pythons lack os.memfd_create
            os.unlink(path)
            os.set_inheritable(descriptor, True)


def is_running(pid: int) -> bool:
    """Whether the process exists, and has not ended."""
    if _HAS_PROC:
        return _stat(pid) is not None
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def end_descendants(mark: str, root: int | None = None) -> None:
    """Kill the living process `root`, all that carry `mark`, and the children of these."""
    if sys.platform == "win32":
        if root is not None:
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(root)], capture_output=True)
        return
    deadline = time.monotonic() + _DYING_S
    found = _descendants(mark, [] if root is None else [root])
    while found and time.monotonic() < deadline:
        for number in (signal.SIGSTOP, signal.SIGKILL):  # all stop first, so that none reacts to another's death
            for pid in found:
                with suppress(OSError):
                    os.kill(pid, number)
        time.sleep(0.001)
        found = _descendants(mark, found)


def _descendants(mark: str, roots: list[int]) -> list[int]:
    parents = _parents()
    found = [pid for pid in parents if pid in roots or _carries(pid, mark)]
    for ancestor in found:  # which grows
        found += [pid for pid, parent in parents.items() if parent == ancestor and pid not in found]
    return found


def _parents() -> dict[int, int]:
    """The parent of every running process that could descend from this one."""
    if _HAS_PROC:
        own = _stat(os.getpid())
        stats = {int(name): _stat(int(name)) for name in os.listdir("/proc") if own and name.isdigit()}
        return {pid: stat.parent for pid, stat in stats.items() if own and stat and stat.started >= own.started}
    try:
        table = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="], capture_output=True).stdout
    except OSError:
        return {}
    return {int(pid): int(parent) for pid, parent, state in map(bytes.split, table.splitlines()) if b"Z" not in state}


def _stat(pid: int) -> _Stat | None:
    """None for a process that has ended."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            fields = file.read().rpartition(b")")[2].split()  # from the third, as `man proc` counts them
        return None if fields[0] in b"ZX" else _Stat(parent=int(fields[1]), started=int(fields[19]))
    except (OSError, IndexError):
        return None


def _carries(pid: int, mark: str) -> bool:
    if not _HAS_PROC:
        return False
    with suppress(OSError):  # it has ended since the listing, or is someone else's
        if mark.encode() in Path(f"/proc/{pid}/environ").read_bytes():
            return True
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                if f"/{_FILE}{mark}" in os.readlink(f"/proc/{pid}/fd/{descriptor}"):
                    return True
    return False
