"""A pytest run that does not use the plugin.

The CPU time of `pytest.main` on one empty test, with the plugin and without it, other plugins off: the median
difference over 60 pairs of fresh interpreters. The baseline is the allowance of 10 ms.
"""

import statistics
import tempfile
from pathlib import Path

from .harness import Row, in_child

RUN = """
import json, os, time
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
import pytest
os.chdir({folder!r})
start = time.process_time()
assert pytest.main(["-q", "-p", "no:cacheprovider", *{flags!r}]) == 0
print(json.dumps(time.process_time() - start))
"""


def measure():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_nothing.py").write_text("def test_nothing():\n    pass\n")
        both = ([], ["-p", "pytest_physverify.plugin"])
        runs = [[in_child(RUN.format(folder=folder, flags=flags)) for flags in both] for _ in range(60)]
    added = statistics.median(with_us - without for without, with_us in runs)
    return [Row("time added", 1e3 * added, "the allowance", 10.0, "ms", at_most=1.0)]
