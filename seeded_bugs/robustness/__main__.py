"""`python -m seeded_bugs.robustness` judges every pair, on all cores, and writes results/robustness.md."""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from physverify_core._files import write_atomically
from pytest_physverify._matrix.markdown import grid

from .methods import METHODS
from .pairs import COUNT, pair, verdict
from .systems import SYSTEMS

VERDICTS = ("PASS", "FAIL", "INCONCLUSIVE", "ERROR")
METHOD = f"""# False alarms and false passes, counted

`python -m seeded_bugs.robustness` writes this file. Each of {COUNT} pairs takes one of {len(SYSTEMS)} equations
and, at random, one of {len(METHODS)} integrators of order 1 to 8, units from 1e-13 to 1e11 (one for the state, or one
for each component), a unit of time, an end time, a precision, a source hook or none, and a seed. The correct solver
and a twin with one fault each get `ode_checks`, with nothing tuned. A solver's verdict is the worst of its checks.

The checks were improved on some of these very pairs, so this is not a blind test. It covers ODE integrators only: the
Monte Carlo checks have [their own calibration](ising_calibration.md).
"""


def judged(index):
    one = pair(index)
    found = verdict(one.correct()), verdict(one.faulty())
    if found != ("PASS", "FAIL"):
        print(index, *one[:4], *found, sep=" | ", flush=True)
    return (index, *one[:4], *found)


def counted(label, verdicts):
    counts = Counter(verdicts)
    return [label, str(counts.total()), *(str(counts[word]) for word in VERDICTS)]


def main():
    with ProcessPoolExecutor() as pool:
        rows = sorted(pool.map(judged, reversed(range(COUNT))))
    table = [counted("correct", (row[-2] for row in rows)), counted("faulty, all", (row[-1] for row in rows))]
    for fault in sorted({row[4] for row in rows}):
        table.append(counted(f"faulty: {fault}", (row[-1] for row in rows if row[4] == fault)))
    wrong = [list(map(str, row)) for row in rows if row[-2:] != ("PASS", "FAIL")]
    heads = ["Pair", "Method", "Equation", "Setting", "The twin's fault", "Correct", "Twin"]
    parts = [METHOD, grid(["Solver", "Runs", *VERDICTS], table), "\n## Pairs that were not judged PASS and FAIL\n"]
    parts.append(grid(heads, wrong) if wrong else "None.")
    write_atomically(Path(__file__).parents[2] / "results" / "robustness.md", "\n".join(parts) + "\n")
    return any(row[-2] == "FAIL" or row[-1] == "PASS" for row in rows)


if __name__ == "__main__":
    sys.exit(main())
