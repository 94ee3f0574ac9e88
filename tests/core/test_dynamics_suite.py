"""Making, pinning and reading suites, and the stored formats."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import pytest_physverify as physverify
from physverify_core import dynamics
from physverify_core.dynamics import exact_traces, load_evidence, load_suite, make_suite, score

# Written by version 1.0. Never regenerate these: every later version must open them.
FORMAT_1 = Path(__file__).parent / "dynamics_format1"
FILES = ("family.json", "spec.json", "traces.json")
TINY = {"lattice": (1, 3), "instances": 2, "probe": (2, 1), "large": (5, 5)}


def edited_suite(folder, name="spec.json", edit=lambda content: None):
    """A copy of the tiny suite with one file edited, and pinned again."""
    shutil.copytree(FORMAT_1 / "suite", folder)
    content = json.loads((folder / name).read_text())
    edit(content)
    (folder / name).write_text(json.dumps(content))
    sums = [f"{hashlib.sha256((folder / file).read_bytes()).hexdigest()}  {file}\n" for file in FILES]
    (folder / "SHA256SUMS").write_text("".join(sums))
    return folder


def test_the_shipped_suite_follows_the_protocol():
    suite = load_suite()
    shapes = [(instance["Lx"], instance["Ly"]) for instance in (*suite.instances, suite.probe, suite.large)]
    assert shapes == [(4, 4)] * 10 + [(4, 5), (6, 6)]
    assert suite.times.tolist() == np.linspace(0, 10, 41).tolist()
    assert suite.instances[0]["initial_bits"][:8] == [0, 1, 0, 1, 1, 0, 1, 0]
    fields = np.array([instance["fields"] for instance in suite.instances])
    assert len(np.unique(fields)) == 160
    assert -1 <= fields.min() < -0.9 < 0.9 < fields.max() <= 1
    assert suite.budgets == {"suite": 240, "large": 240, "probe": 60}
    assert list(suite.spec.values()) == [200_000, 6144, 4, 1e-6, 1e-3]
    assert suite.validation["max_difference"] < 1e-12
    assert load_suite(Path(dynamics.__file__).parent / "_data").sha256 == suite.sha256


@physverify.slow
def test_the_default_seed_makes_the_shipped_instances_again(tmp_path):
    fresh, shipped = make_suite(tmp_path, instances=1, probe=(2, 2)), load_suite()
    assert (fresh.instances[0], fresh.large) == (shipped.instances[0], shipped.large)
    assert np.abs(fresh.traces[0] - shipped.traces[0]).max() < 1e-12


def test_format_1_always_opens():
    suite, evidence = load_suite(FORMAT_1 / "suite"), load_evidence(FORMAT_1 / "evidence.json")
    assert exact_traces(suite.probe, suite.times) == pytest.approx(suite.probe_traces, abs=1e-12)
    assert evidence
    assert evidence.suite_version == suite.version
    assert evidence.instance_errors == tuple(np.abs(traces - traces[0]).max() for traces in suite.traces)


def test_a_suite_depends_on_its_seed_alone(tmp_path):
    first, again, other = (make_suite(tmp_path, seed=seed, **TINY) for seed in (5, 5, 6))
    assert first.sha256 == again.sha256
    assert first.instances != other.instances
    assert first.version != other.version


def test_random_states_draw_each_spin_independently(tmp_path):
    suite = make_suite(tmp_path, state="random", up_probability=0.8, **TINY | {"instances": 4, "large": (40, 40)})
    assert np.mean(suite.large["initial_bits"]) == pytest.approx(0.2, abs=0.04)
    assert len({sum(instance["initial_bits"]) for instance in suite.instances}) > 1


def test_routes_that_disagree_write_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("physverify_core.dynamics._crosscheck.sector_traces", lambda i, t: exact_traces(i, t) + 1e-9)
    with pytest.raises(RuntimeError, match="differ by 1e-09"):
        make_suite(tmp_path, **TINY)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"lattice": (5, 5)}, "2 to 20 sites"),
        ({"probe": "4x5"}, r"must be \(Lx, Ly\)"),
        ({"instances": 101}, "at most 100"),
        ({"seed": -1}, "seed must be"),
        ({"state": "up"}, "'neel' or 'random'"),
        ({"up_probability": 0.3}, "random states only"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, options, words):
    with pytest.raises(ValueError, match=words):
        make_suite(tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


def test_other_files_of_the_same_name_are_not_overwritten(tmp_path):
    (tmp_path / "spec.json").write_text("mine")
    with pytest.raises(ValueError, match="no suite"):
        make_suite(tmp_path, **TINY)
    assert (tmp_path / "spec.json").read_text() == "mine"


def test_windows_line_ends_do_not_break_the_pins(tmp_path):
    for path in (FORMAT_1 / "suite").iterdir():
        (tmp_path / path.name).write_text(path.read_text(), newline="\r\n")
    assert load_suite(tmp_path).sha256 == load_suite(FORMAT_1 / "suite").sha256


def assert_checker_failure(folder, words):
    evidence = score(__file__, suite=folder)
    assert (evidence.outcome, evidence.reason, evidence.score) == ("checker-failure", "suite", None)
    assert words in evidence.message


@pytest.mark.parametrize("name", [*FILES, "SHA256SUMS"])
def test_a_changed_or_missing_file_is_not_held_against_the_method(tmp_path, name):
    folder = edited_suite(tmp_path / "suite")
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    assert_checker_failure(folder, "SHA-256")
    (folder / name).unlink()
    assert_checker_failure(folder, name)


@pytest.mark.parametrize(
    ("name", "edit", "words"),
    [
        ("spec.json", lambda c: c.update(format=2), "upgrade pytest-physverify"),
        ("spec.json", lambda c: c.pop("threads"), "lacks 'threads'"),
        ("family.json", lambda c: c.update(budgets_s=None), "family.json is damaged"),
        ("family.json", lambda c: c["times"].reverse(), "times must rise"),
        ("traces.json", lambda c: c["suite"].pop(), "number of instances"),
        ("traces.json", lambda c: c["probe"]["z"].pop(), "shape"),
        ("traces.json", lambda c: c["probe"]["z"][5].__setitem__(0, 0.999), "total Z"),
        ("traces.json", lambda c: c["large"]["instance"].update(Lx=9), "flat list"),
        ("traces.json", lambda c: c["validation"].update(max_difference=1e-3), "two routes"),
    ],
)
def test_damage_under_a_right_hash_is_not_held_against_the_method(tmp_path, name, edit, words):
    assert_checker_failure(edited_suite(tmp_path / "suite", name, edit), words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not JSON"),
        ("[]", "no format version"),
        ('{"format": 2}', "upgrade"),
        ('{"format": 1}', "not the evidence"),
    ],
)
def test_other_files_are_not_read_as_evidence(tmp_path, text, words):
    (tmp_path / "evidence.json").write_text(text)
    with pytest.raises(ValueError, match=words):
        load_evidence(tmp_path / "evidence.json")
