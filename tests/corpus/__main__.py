"""`python -m tests.corpus` lists the ladders whose verdict has changed, and stores the new verdicts.

With `record`, it runs a sample of the robustness pairs, the seeded solvers and the core's tests, and stores
their ladders.
"""

import sys
from unittest import mock

import pytest

from physverify_core._order import ladders as engine
from seeded_bugs.robustness import pairs, pde_pairs

from .ladders import as_row, load, save, verdict_of

TESTS = [f"tests/core/test_{name}.py" for name in ("ode", "order", "pde", "pde_shocks", "trajectory", "sizes")]
EVERY = {"ode": (pairs, 4), "pde": (pde_pairs, 9)}


class Recorder:
    def __init__(self):
        self.rows, self.source, self.plain = [], "", engine.judge

    def judge(self, samples, p, slack):
        row = as_row(self.source, samples, p, slack)
        # Of a ladder that grows level by level, keep only the last state.
        self.rows[-8:] = [old for old in self.rows[-8:] if old["error"] != row["error"][:-1]]
        self.rows.append(row)
        return self.plain(samples, p, slack)

    def pytest_runtest_setup(self, item):
        self.source = item.nodeid


def record():
    recorder = Recorder()
    with mock.patch.object(engine, "judge", recorder.judge):
        for kind, (family, stride) in EVERY.items():
            for index in range(0, family.COUNT, stride):
                for which in ("correct", "faulty"):
                    recorder.source = f"{kind} pair {index} {which}"
                    getattr(family.pair(index), which)()
        for arguments in (["--physverify-matrix", "seeded_bugs/solvers/test_families.py"], TESTS):
            # Hypothesis's plugin would warn that the pairs have loaded it already.
            if status := pytest.main(["-q", "-n0", "-W", "ignore", *arguments], plugins=[recorder]):
                sys.exit(f"pytest ended with status {status}, so the stored ladders are unchanged")
    return recorder.rows


def changed():
    rows = load()
    for row in rows:
        if (verdict := verdict_of(row)) != row["verdict"]:
            print(f"{row['verdict']} -> {verdict}: {row['source']}, p = {row['p']:g}, errors {row['error']}")
    return rows


save(record() if sys.argv[1:] == ["record"] else changed())
