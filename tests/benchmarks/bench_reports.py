"""Reports

CPU time to turn a run's results into a report and write it, for 5,000 checks and for 500. Every check has a
six-level study and four estimates, and one in ten fails. Time is linear when ten times the checks take about ten
times as long; the target allows thirteen.
"""

import tempfile
from functools import partial
from pathlib import Path

from physverify_core import Estimate, Result, Study
from pytest_physverify._ledger import Entry
from pytest_physverify._reports import document, github
from pytest_physverify._reports.outputs import Outputs

from .harness import Row, cpu_seconds

HS = tuple(0.1 / 2**level for level in range(6))


def run_of(count):
    rows = []
    for index in range(count):
        order, verdict, outcome = (2.0, "PASS", "passed") if index % 10 else (1.0, "FAIL", "failed")
        entry = Entry(f"test_solver.py::test_case[{index}]", "test_solver.py", 10)
        entry.outcome, entry.finished = outcome, True
        study = Study("u", HS, tuple((1 + index) * h**order for h in HS), 2.0, 1e-15, (3, 4, 5))
        estimates = tuple(Estimate(f"moment {power}", 1 + power / 100, 0.01, 1.0) for power in range(4))
        numbers = {"claimed": 2.0, "observed": order, "studies": (study,), "estimates": estimates}
        rows.append((entry, Result(verdict, "order", str(index), f"order {order:.2f}", **numbers)))
    return rows


def measure():
    with tempfile.TemporaryDirectory() as folder:
        writers = {
            "JSON report": Outputs("report.json", None, Path(folder)).write,
            "HTML report": Outputs(None, "report.html", Path(folder)).write,
            "GitHub job summary": partial(github.summary, room=1_000_000),
        }

        def seconds(write, count):
            rows = run_of(count)
            return cpu_seconds(lambda: write(document.build(rows, ok=False)))

        return [
            Row(f"{what}, 5,000 checks", seconds(write, 5000), "10 x 500 checks", 10 * seconds(write, 500), at_most=1.3)
            for what, write in writers.items()
        ]
