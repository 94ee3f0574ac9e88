"""Running a method on one batch of instances, and telling what became of it.

Three processes take part. This one holds the traces. `_supervisor` keeps the clock and ends whatever the method
started. `_worker` imports the method. They talk through files in a scratch folder, so no print can corrupt a result.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._gates import Fault, failed_gate
from ._model import Floats, Instance, model_of, size_of
from ._suite import Suite

_THREADS = "OMP_NUM OPENBLAS_NUM MKL_NUM BLIS_NUM NUMEXPR_NUM NUMBA_NUM VECLIB_MAXIMUM"
_GRACE_S = 60.0
# How it reads when no MemoryError reaches the worker.
_NO_MEMORY = ("memoryerror", "memory allocation", "cannot allocate memory", "bad_alloc", "failed to map segment")


class CheckerFailure(Exception):
    """The checker could not do its part."""


class Batch(NamedTuple):
    """What one child process gave. `traces` are complete and within the gates unless there is a `fault`."""

    fault: Fault | None
    traces: list[Floats]
    seconds: float
    peak_mib: float | None
    priors: dict[str, Any]


def run_batch(name: str, path: Path, source: bytes, instances: Sequence[Instance], suite: Suite) -> Batch:
    """Run `source`, which came from `path`, on the instances of the batch `name`."""
    seconds, memory = suite.budgets[name], suite.spec["memory_mib"]
    with tempfile.TemporaryDirectory(prefix="physverify-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve()
        (folder / "work").mkdir()
        (folder / "work" / "method.py").write_bytes(source)
        job = {"instances": instances, "times": suite.times.tolist(), "memory_mib": memory}
        (folder / "job.json").write_text(json.dumps(job))
        status = _supervise(folder, seconds, int(suite.spec["threads"]))
        state = json.loads(_tail(folder / "state.json", 2**23) or "{}")
        out, err = _tail(folder / "stdout", 300), _tail(folder / "stderr", 1500)
        if not state and not status["stopped"]:
            raise CheckerFailure(f"the child process failed outside the method: {err}")
        fault = _broken_limit(status, seconds, memory) or _ended_early(status, state, err, memory)
        where = _describe(name, instances, state["index"]) if "index" in state else f"importing it for the {name} batch"
        traces = [] if fault else [np.load(folder / f"{index}.npy") for index in range(len(instances))]
    for index, got in enumerate(traces):
        tolerances = suite.spec["bounds_tolerance"], suite.spec["conservation_tolerance"]
        if fault := failed_gate(got, suite.times, model_of(instances[index]).spins, *tolerances):
            where = _describe(name, instances, index)
            break
    if not fault and out:
        where = f"the {name} batch"
        fault = Fault("output", f"it printed {out!r}, but must only return its result: log to sys.stderr instead")
    if fault:
        fault = Fault(fault.reason, f"{where}: {fault.message}".replace(str(folder / "work" / "method.py"), str(path)))
    return Batch(fault, traces, status["seconds"], status["peak_mib"], state.get("priors", {}))


def _describe(name: str, instances: Sequence[Instance], index: int) -> str:
    which = f"instance {index + 1} of the suite" if name == "suite" else f"the {name} instance"
    return f"{which} ({size_of(instances[index])})"


def _supervise(folder: Path, seconds: float, threads: int) -> dict[str, Any]:
    environment = os.environ | {f"{library}_THREADS": str(threads) for library in _THREADS.split()}
    environment.pop("PYTHONWARNINGS", None)  # the caller's taste in warnings must not decide an outcome
    if paths := environment.get("PYTHONPATH"):  # the child works in another folder
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
    command = [sys.executable, "-P", str(Path(__file__).with_name("_supervisor.py")), str(folder), repr(seconds)]
    with (folder / "supervisor.log").open("wb") as log:
        # The supervisor cleans up when its stdin closes, as it does however this process ends.
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment, start_new_session=True
        )
    with process:
        try:
            process.wait(seconds + _GRACE_S)
        except subprocess.TimeoutExpired:
            process.kill()
        finally:
            assert process.stdin is not None
            process.stdin.close()
            process.wait()
    if not (status := _tail(folder / "status.json", 1000)):
        log_text = _tail(folder / "supervisor.log", 1500)
        raise CheckerFailure(f"the supervising process ended with status {process.returncode}: {log_text}")
    return dict(json.loads(status))


def _tail(path: Path, size: int) -> str:
    """The end of a file, or nothing if there is none."""
    if not path.exists():
        return ""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - size, 0))
        return file.read().decode("utf-8", "replace")


def _broken_limit(status: dict[str, Any], seconds: float, memory: float) -> Fault | None:
    if status["stopped"] == "output":
        return Fault("output", "it printed more than 16 MiB, and was ended")
    if status["stopped"]:
        return Fault("time", f"still running when the batch's budget of {seconds:g} s ran out, and was ended")
    if (status["peak_mib"] or 0) > memory:  # where the system does not enforce the limit
        return Fault("memory", f"it used {status['peak_mib']:.0f} MiB of memory, and the limit is {memory:g} MiB")
    return None


def _ended_early(status: dict[str, Any], state: dict[str, Any], err: str, memory: float) -> Fault | None:
    if state.get("done"):
        return None
    if "fault" in state:
        fault = Fault(*state["fault"])
    elif status["code"] < 0:
        name = str(-status["code"])
        with suppress(ValueError):
            name = signal.Signals(-status["code"]).name
        fault = Fault("crash", f"the process was ended by signal {name}\n{err}".rstrip())
    else:
        fault = Fault("exit", f"the process exited with status {status['code']} instead of returning\n{err}".rstrip())
    if fault.reason == "memory" or any(words in fault.message.lower() for words in _NO_MEMORY):
        return Fault("memory", f"it needs more than the {memory:g} MiB of address space allowed: {fault.message}")
    return fault
