"""The committed tables are those that the code gives today."""

import json
import re

import pytest

import pytest_physverify as physverify

from .benchmarks.harness import ROOT
from .fresh_matrix import copy_project, run_matrix

FOLDERS = sorted({path.parent.name for path in ROOT.glob("seeded_bugs/*/test_*.py")})
# Folders whose whole matrix is quick enough for every run.
QUICK = {"methods"}


def tables(root):
    """The text of each file that the matrix wrote, and the test files that it names."""
    found = {}
    for path in sorted(root.glob("results/*.md")):
        text = path.read_text(encoding="utf-8")
        if stamp := re.search("<!-- Written by pytest --physverify-matrix: (.*) -->", text):
            found[path.name] = text, json.loads(stamp[1])["tests"]
    return found


def of_folder(root, folder):
    prefix = f"seeded_bugs/{folder}/"
    return {name: text for name, (text, sources) in tables(root).items() if sources[0].startswith(prefix)}


def case(folder):
    # `-k ising --physverify-slow` should check samplers, not spend minutes of one core on their tables.
    name = "samplers" if folder == "ising" else folder
    return pytest.param(folder, id=name, marks=() if folder in QUICK else physverify.slow)


@pytest.mark.parametrize("folder", [case(folder) for folder in FOLDERS])
def test_the_committed_tables_match_a_fresh_run(folder, tmp_path):
    copy_project(tmp_path)
    # The committed ones come from several workers, so this also shows that their number changes nothing.
    run_matrix(tmp_path, "-n0", f"seeded_bugs/{folder}")
    fresh, committed = of_folder(tmp_path, folder), of_folder(ROOT, folder)
    assert fresh
    assert list(committed) == list(fresh)
    for name in fresh:
        if not name.endswith("_details.md"):
            assert committed[name] == fresh[name], f"results/{name} is stale: run pytest --physverify-matrix"


def test_every_committed_table_comes_from_tests_that_exist():
    sources = {source for _, its_sources in tables(ROOT).values() for source in its_sources}
    assert {source.split("/")[1] for source in sources} == set(FOLDERS)
    assert [source for source in sources if not (ROOT / source).exists()] == []


# One row of each table that is not run whole by default: its test, its table, and its solver and bug.
SAMPLE = [
    ("solvers/test_families.py::test_pendulum", "detection", "pendulum", "coupling_sign"),
    ("solvers/test_families.py::test_sod", "detection", "sod", "gamma_wrong"),
    ("dynamics/test_dynamics_bugs.py::test_dynamics", "dynamics", "chebyshev", "spin_half"),
    ("fields/test_field_bugs.py::test_fuel_pin", "fields", "fuel_pin", "conductivity_from_nodes"),
    ("integrators/test_integrator_bugs.py::test_rk4", "integrator", "rk4", "whole_last_step"),
    ("mcmc/test_mcmc_matrix.py::test_rate_walk", "mcmc", "rate walk", "no_jacobian"),
    ("sde/test_sde_bugs.py::test_volatility", "sde", "volatility", "no_ito_term"),
]


def committed_failures(table, solver, bug):
    """The families that FAIL in a row of a committed matrix."""
    lines = (ROOT / "results" / f"{table}_matrix.md").read_text(encoding="utf-8").splitlines()
    heads, *rows = ([cell.strip(" *") for cell in line.split("|")] for line in lines if line.startswith("|"))
    (row,) = (row for row in rows if row[1:3] == [solver, bug])
    return {head for head, cell in zip(heads, row, strict=True) if cell == "FAIL"}


def test_a_sample_of_the_seeded_bugs_is_caught_as_the_tables_say(tmp_path):
    pytest.importorskip("skfem")
    copy_project(tmp_path)
    expected = {
        f"seeded_bugs/{test}[{solver}-{bug}]": committed_failures(table, solver, bug)
        for test, table, solver, bug in SAMPLE
    }
    run_matrix(tmp_path, "-n0", "--physverify-json=sample.json", *expected)
    results = json.loads((tmp_path / "sample.json").read_text(encoding="utf-8"))["results"]
    found = {
        test: {row["family"] for row in results if (row["test"], row["verdict"]) == (test, "FAIL")} for test in expected
    }
    assert all(expected.values())
    assert found == expected
