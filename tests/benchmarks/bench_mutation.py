"""The cost of a mutant.

Every mutant of a solver runs against its checks in `seeded_bugs/solvers/`. A mutant's cost is the CPU time that
`--physverify-mutate` adds to the run, in all its processes and with its two extra clean runs, divided by the number of
mutants that a test reaches. The clean run is the tests' own set-up and call, with the libraries that the checks load on
first use, but without starting Python or collecting.
An audit hook, which forks inherit, counts the interpreters started and the imports of NumPy.
"""

from .harness import Row, in_child

RUN = """
import json, mmap, os, sys, time
import pytest

counts = mmap.mmap(-1, 2)

def audit(event, arguments):
    if event in ("subprocess.Popen", "os.exec", "os.posix_spawn") and "python" in str(arguments[0]):
        counts[0] = min(counts[0] + 1, 255)
    elif event == "import" and arguments[0] == "numpy":
        counts[1] = min(counts[1] + 1, 255)

def cpu():
    return time.process_time() + sum(os.times()[2:4])

class Timer:
    clean = 0.0

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self):
        began = cpu()
        yield
        self.ended = cpu()
        self.clean += self.ended - began
        return True

    def pytest_sessionfinish(self, session):
        self.added = cpu() - self.ended
        from pytest_physverify._ledger import LEDGER
        mutants = session.config.stash[LEDGER].mutants
        self.tried = sum(mutant.outcome != "never reached" for mutant in mutants)

sys.addaudithook(audit)
timer = Timer()
test = "seeded_bugs/solvers/test_families.py::test_{solver}"
assert pytest.main([test, "--physverify-mutate=seeded_bugs/solvers/{solver}.py", "-n1"], [timer]) == 0
print(json.dumps([timer.added, timer.tried, timer.clean, 1 + counts[0], counts[1]]))
"""


def measure():
    for solver in ("kepler", "sod"):
        added, tried, clean, interpreters, imports = in_child(RUN.format(solver=solver))
        yield Row(f"A mutant of {solver}.py (mean of {tried})", added / tried, "a clean run", clean, at_most=1)
    yield Row(f"Interpreters for {tried} mutants", interpreters, "a clean run", 1, "started", at_most=1)
    yield Row(f"Imports of NumPy for {tried} mutants", imports, "a clean run", 1, "done", at_most=1)
