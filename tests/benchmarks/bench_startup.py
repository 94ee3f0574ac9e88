"""A pytest run that does not use the plugin.

The CPU time of `pytest.main` on one empty test, with the plugin loaded from its entry point and with it blocked, other
plugins off: the median difference over 60 pairs of fresh interpreters. The baseline is the allowance of 10 ms.
"""

import statistics
import tempfile
from importlib.metadata import entry_points
from pathlib import Path

from .harness import Row, in_child

RUN = """
import json, os, time
import pytest
os.chdir({folder!r})
start = time.process_time()
assert pytest.main(["-q", "-p", "no:cacheprovider", *{flags!r}]) == 0
print(json.dumps(time.process_time() - start))
"""


def measure():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_nothing.py").write_text("def test_nothing():\n    pass\n")
        # Loaded as for a user: `-p NAME` would add a search of every installed package, which is not our cost.
        blocked = {plugin.name: f"-pno:{plugin.name}" for plugin in entry_points(group="pytest11")}
        both = (list(blocked.values()), [flag for name, flag in blocked.items() if name != "pytest_physverify.plugin"])
        runs = [[in_child(RUN.format(folder=folder, flags=flags)) for flags in both] for _ in range(60)]
    added = statistics.median(with_us - without for without, with_us in runs)
    return [Row("time added", 1e3 * added, "the allowance", 10.0, "ms", at_most=1.0)]
