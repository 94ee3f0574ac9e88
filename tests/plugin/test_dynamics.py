"""`verify_dynamics`, `physverify suite` and `physverify score`, as a user runs them."""

import json

import pytest

from pytest_physverify._cli import main

from ..core.test_dynamics_reference import EXAMPLES


def test_the_fixture_passes_a_right_method_and_explains_a_wrong_one(pytester):
    pytester.makepyfile(
        """
        from physverify_core.dynamics import exact_traces

        def test_right(verify_dynamics):
            verify_dynamics(exact_traces, max_sites=4)

        def test_wrong(verify_dynamics):
            verify_dynamics(lambda instance, times: exact_traces(instance | {"J": 2}, times), max_sites=4)
        """
    )
    result = pytester.runpytest("--physverify")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*traces (2 x 2)*every bond counted twice*"])


def test_make_a_suite_and_score_on_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert (
        main(
            [
                "suite",
                "fresh",
                "--seed",
                "3",
                "--lattice",
                "2x2",
                "--instances",
                "1",
                "--probe",
                "1x2",
                "--large",
                "3x3",
                "--state",
                "random",
            ]
        )
        == 0
    )
    assert main(["score", str(EXAMPLES / "cluster_2d.py"), "--suite", "fresh", "--json", "out/evidence.json"]) == 0
    evidence = json.loads((tmp_path / "out" / "evidence.json").read_text())
    assert {"format", "family", "suite_version", "instance_errors", "runtime", "budgets"} <= set(evidence)
    assert evidence["score"] < 1e-12
    assert repr(evidence["score"]) in capsys.readouterr().out

    (tmp_path / "large.py").write_text("#" * 200_001)
    assert main(["score", "large.py", "--suite", "fresh"]) == 1
    assert capsys.readouterr().out.startswith("refuted (source-size)")

    (tmp_path / "fresh" / "spec.json").write_text("{}")
    assert main(["score", "large.py", "--suite", "fresh"]) == 2
    assert capsys.readouterr().out.startswith("checker-failure (suite)")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("score absent.py", "is not a file"),
        ("score method.py --json method.py", "would overwrite an input"),
        ("score method.py --json .", "name of a file"),
        ("suite new --lattice four", "write it as 4x4"),
        ("suite new --lattice 6x6", "2 to 20 sites"),
        ("suite method.py", "method.py"),
    ],
)
def test_misuse_exits_with_2(tmp_path, monkeypatch, capsys, command, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "method.py").touch()
    assert main(command.split()) == 2
    assert words in capsys.readouterr().err
