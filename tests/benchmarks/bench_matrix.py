"""The detection matrix of the five solvers.

The 37 bugs and 5 baselines, in a copy of the project. The first row is the CPU time inside the tests, imports that
they trigger included; its target is the ratio that physverify 0.6.0 publishes for its own solvers (76 s to 26 s). The
others are the wall time of the whole `pytest --physverify-matrix seeded_bugs/solvers`, plain tests and start-up
included, and need two idle cores.
"""

import tempfile
import time
from pathlib import Path

from ..fresh_matrix import copy_project, run_matrix
from .harness import Row, in_child

CPU_BY_FILE = """
import collections, json, os, sys, time
import pytest

os.chdir({folder!r})
seconds = collections.Counter()

class Clock:
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        start = time.process_time()
        yield
        seconds[item.path.name] += time.process_time() - start

assert pytest.main(["--physverify-matrix", "-q", "-n0", "seeded_bugs/solvers"], plugins=[Clock()]) == 0
print(json.dumps(seconds))
"""


def wall_seconds(folder, workers):
    start = time.perf_counter()
    run_matrix(folder, f"-n{workers}", "seeded_bugs/solvers")
    return time.perf_counter() - start


def measure():
    with tempfile.TemporaryDirectory() as folder:
        copy_project(Path(folder))
        cpu = in_child(CPU_BY_FILE.format(folder=folder))
        one, two = wall_seconds(folder, 1), wall_seconds(folder, 2)
    return [
        Row("All families", cpu["test_families.py"], "plain tolerance tests", cpu["test_plain.py"], at_most=76 / 26),
        Row("Two workers, wall time", two, "one worker", one, at_most=1 / 1.6),
        Row("Two workers, wall time", two, "the aim", 15.0, at_most=1),
    ]
