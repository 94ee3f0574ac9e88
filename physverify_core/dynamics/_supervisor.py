"""A script, `_supervisor.py FOLDER SECONDS`: run the worker for at most that long, then end all that it started.

It is a process of its own so that it can adopt orphans and read peak memory without touching the caller's.
"""

from __future__ import annotations

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

_MAX_OUTPUT = 16 * 2**20
_PR_SET_CHILD_SUBREAPER = 36


def _supervise(folder: Path, seconds: float) -> None:
    if sys.platform == "linux":  # descendants that detach themselves become our children, not init's
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    caller = threading.Thread(target=os.read, args=(0, 1), daemon=True)  # ends when the caller closes our stdin
    caller.start()
    command = [sys.executable, "-P", "-u", str(Path(__file__).with_name("_worker.py")), str(folder)]
    with (folder / "stdout").open("wb") as out, (folder / "stderr").open("wb") as err:
        start, stopped = time.monotonic(), ""
        worker = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, cwd=folder / "work", start_new_session=True
        )
        try:
            while not stopped and worker.poll() is None:
                if time.monotonic() - start > seconds or not caller.is_alive():
                    stopped = "time"
                elif os.fstat(out.fileno()).st_size + os.fstat(err.fileno()).st_size > _MAX_OUTPUT:
                    stopped = "output"
                time.sleep(0.01)
            took = time.monotonic() - start
        finally:
            _end_all(worker)
    status = {"stopped": stopped, "code": worker.returncode, "seconds": took, "peak_mib": _peak_mib()}
    (folder / "status.json").write_text(json.dumps(status))


def _end_all(worker: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        if worker.poll() is None:
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(worker.pid)], capture_output=True)
        worker.wait()
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()
    # Ending an adopted child hands us its children in turn.
    while adopted := _children():
        for pid in adopted:
            os.kill(pid, signal.SIGKILL)
        for pid in adopted:
            os.waitpid(pid, 0)


def _children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*") if sys.platform == "linux" else ():
        with suppress(OSError, IndexError):  # it has ended since the listing
            if int((stat / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.name))
    return found


def _peak_mib() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    _supervise(Path(sys.argv[1]), float(sys.argv[2]))
