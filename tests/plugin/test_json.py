"""The JSON report, and the places that reports go to."""

import os

import pytest

from pytest_physverify._reports import document, page

from .reporting import EVERY_KIND, FORMAT_1, SCHEMA, only_our_plugin, strict  # noqa: F401

PASSING = "from physverify_core import Result\ndef test_ok(verify):\n    verify(Result('PASS', 'ok'))\n"


def report_of(pytester, *flags):
    result = pytester.runpytest("--physverify-json=out/report.json", *flags)
    return result, strict((pytester.path / "out/report.json").read_text())


def test_every_verdict_is_there_with_its_numbers(pytester):
    pytester.makepyfile(test_all=EVERY_KIND)
    result, report = report_of(pytester, "--physverify-seed=7")
    assert (result.ret, report["ok"], report["seed"]) == (1, False, 7)
    assert report["summary"] == {"PASS": 2, "EXACT": 0, "FAIL": 2, "INCONCLUSIVE": 1, "ERROR": 1, "SKIP": 1}
    assert report["versions"]["pytest"] == pytest.__version__
    rows = {row["test"].partition("::")[2]: row for row in report["results"]}
    assert rows["test_passes"]["observed"] == pytest.approx(2)
    assert rows["test_fails"]["studies"][0]["errors"][:2] == [None, pytest.approx(0.15)]
    assert rows["test_samples"]["numbers"] == {"z": None, "n": 8}
    assert "ZeroDivisionError" in rows["test_breaks"]["traceback"]
    source = (pytester.path / "test_all.py").read_text().splitlines()
    assert source[rows["test_fails"]["line"] - 1].startswith("def test_fails")
    assert set(report) == set(SCHEMA["properties"])
    assert set(rows["test_passes"]) == set(SCHEMA["$defs"]["result"]["properties"])


def test_a_report_of_format_1_still_validates_and_opens():
    pytest.importorskip("jsonschema").Draft202012Validator.check_schema(SCHEMA)
    strict(FORMAT_1.read_text())
    assert "4 of 6 checks did not pass" in page.render(document.loads(FORMAT_1.read_text()))
    with pytest.raises(ValueError, match="format 2"):
        document.loads('{"format": 2}')


def test_a_stored_report_with_findings_opens_whole():
    text = FORMAT_1.with_name("report-format-1-findings.json").read_text()
    strict(text)
    assert "without forcing it is of order 4" in page.render(document.loads(text))


@pytest.mark.parametrize("flags", [(), ("-s",)], ids=["captured", "not captured"])
def test_standard_output_holds_only_the_report_whatever_prints(pytester, flags):
    pytester.makeconftest("print('on import')")
    pytester.makepyfile(
        """
        import atexit, ctypes, os
        from physverify_core import Result

        def test_noisy(verify, capfd):
            print("python")
            os.write(1, b"descriptor")
            atexit.register(print, "at exit")
            with capfd.disabled():
                print("past the capture")
            if os.name == "posix":
                ctypes.CDLL(None).printf(b"in C's buffer until the process ends")
            verify(Result("PASS", "ok"))
        """
    )
    result = pytester.runpytest_subprocess("--physverify-json", "-", *flags)
    assert strict(result.stdout.str())["ok"] is True
    assert "1 passed" in result.stderr.str()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--physverify-json=."], "folder"),
        (["--physverify-html=new/"], "folder"),
        (["--physverify-json=test_ran.py/report.json"], "not a folder"),
        (["--physverify-html=test_ran.py"], "Python source"),
        (["--physverify-json=" + "long" * 100], "cannot write"),
        (["--physverify-json=a", "--physverify-html=./a"], "cannot both"),
        (["--physverify-json=-", "--physverify-html=-"], "cannot both"),
    ],
)
def test_a_path_that_cannot_be_written_is_refused_before_the_run(pytester, flags, cause):
    pytester.makepyfile(test_ran="open('ran', 'w').close()")
    result = pytester.runpytest(*flags)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert cause in result.stderr.str()
    assert not (pytester.path / "ran").exists()


def test_an_interrupted_run_gives_a_whole_report_that_is_not_ok(pytester):
    pytester.makepyfile(PASSING + "def test_stop(verify):\n    raise KeyboardInterrupt\n")
    pytester.runpytest_inprocess("--physverify-json=report.json", no_reraise_ctrlc=True)
    report = strict((pytester.path / "report.json").read_text())
    assert (report["ok"], report["summary"]["PASS"]) == (False, 1)
    assert report["problems"] == ["the run ended early: it was interrupted"]


def test_a_write_that_fails_keeps_the_old_report_and_fails_the_run(pytester, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    pytester.makepyfile(PASSING)
    old = pytester.mkdir("out") / "report.json"
    old.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    result = pytester.runpytest("--physverify-json=out/report.json")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*could not be written*No space*"])
    assert [(path.name, path.read_text()) for path in old.parent.iterdir()] == [("report.json", "old")]


def test_the_report_says_what_failed_outside_the_checks(pytester):
    pytester.makepyfile(test_a=PASSING + "def test_plain():\n    assert False\n", test_b="import absent_solver")
    _, report = report_of(pytester, "--continue-on-collection-errors")
    assert report["ok"] is False
    assert "No module named 'absent_solver'" in report["problems"][0]
    assert "test_a.py::test_plain" in report["problems"][1]


def test_a_run_without_checks_is_not_ok(pytester):
    _, report = report_of(pytester)
    assert report["ok"] is False
    assert "no check ran" in report["problems"][0]


def test_the_path_survives_a_change_of_folder_and_mutants_are_kept(pytester):
    pytester.makeconftest(
        """
        import os
        from pytest_physverify._ledger import LEDGER
        from pytest_physverify._mutant import Mutant

        def pytest_sessionfinish(session):
            session.config.stash[LEDGER].mutants.append(Mutant("s.py", 3, "sign", "a + b", "a - b", "survived"))
            os.chdir("elsewhere")
        """
    )
    pytester.mkdir("elsewhere")
    pytester.makepyfile(PASSING)
    result, report = report_of(pytester)
    assert (result.ret, report["ok"]) == (0, True)
    assert [(mutant["line"], mutant["after"]) for mutant in report["mutants"]] == [(3, "a - b")]
