"""What the benchmarks share: peers in their own environments, and CPU time on one thread."""

import json
import os
import re
import subprocess
import sys
import textwrap
import time
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")

# Code for a child: its own peak, on Linux. `ru_maxrss` would start at the size of the process that started it.
PEAK = """
def peak_mib():
    with open("/proc/self/status") as status:
        return int(status.read().partition("VmHWM:")[2].split()[0]) / 1024
"""


class Row(NamedTuple):
    """One line of results/performance.md. The target is met when ours / baseline is at most `at_most`."""

    what: str
    ours: float
    against: str
    baseline: float
    unit: str = "s"
    at_most: float | None = None


def peer_python(requirement, with_pytest=False):
    """The interpreter of an environment that holds `requirement`, made on first use. Its pytest is our version."""
    home = ROOT / ".peers" / re.sub(r"\W+", "-", requirement)
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (home / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", requirement], check=True)
        (home / "ready").touch()
    if with_pytest:
        subprocess.run([python, "-m", "pip", "install", "-q", f"pytest=={version('pytest')}"], check=True)
    return python


def in_child(code, python=sys.executable):
    """Run `code` in a fresh interpreter on one thread, and return the JSON on the last line that it prints."""
    env = os.environ | ONE_THREAD | {"PYTHONDONTWRITEBYTECODE": ""}  # an installed package has its bytecode
    done = subprocess.run([python, "-c", textwrap.dedent(code)], cwd=ROOT, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def only_this_plugin(word, python=sys.executable):
    """The flags that block each of that interpreter's pytest plugins, but for those with `word` in their module."""
    found = "{plugin.name: plugin.value for plugin in importlib.metadata.entry_points(group='pytest11')}"
    plugins = in_child(f"import importlib.metadata, json; print(json.dumps({found}))", python)
    return [f"-pno:{name}" for name, module in plugins.items() if word not in module]


def whole_run(folder, flags, python=sys.executable):
    """The seconds on the clock, and of CPU in all its processes, that `pytest` takes in `folder`."""
    import resource  # which Windows lacks

    env = os.environ | ONE_THREAD | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *flags]
    wall, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    return time.perf_counter() - wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def cpu_seconds(work, repeats=3):
    """The least CPU time that `work()` takes."""

    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(repeats))
