"""`--physverify-matrix`, as a user's own project meets it."""

import pytest

PRELUDE = """
import os
import pytest
from physverify_core import Result
from pytest_physverify import seeded, slow

def says(verify, **verdicts):
    verify([Result(verdict, family, message=f"{family} said so") for family, verdict in verdicts.items()])
"""
PROJECT = """
@seeded("heat", "sign", predicted=["mms"], change="minus for plus", symptom="blows up")
def test_sign(verify):
    says(verify, reference="PASS", mms="FAIL")

@seeded("heat")
def test_clean(verify):
    says(verify, mms="PASS", reference="EXACT")

@seeded("heat", "late", predicted=["mms", "patsh"])
def test_late(verify):
    says(verify, mms="INCONCLUSIVE")

@seeded("heat", "late")
def test_late_again(verify):
    says(verify, reference="FAIL")

def test_ordinary():
    assert False
"""
FILES = ["bug_catalogue.md", "detection_matrix.md", "detection_matrix_details.md"]


class Project:
    def __init__(self, pytester):
        self.pytester, self.folder = pytester, pytester.path / "results"
        pytester.makeini("[pytest]")

    def write(self, *parts, name="test_rows"):
        self.pytester.makepyfile(**{name: PRELUDE + "".join(parts)})

    def hook(self, body):
        head = "import pytest\n@pytest.hookimpl(optionalhook=True)\ndef pytest_physverify_tables(table, files):\n"
        self.pytester.makeconftest(f"{head}    {body}")

    def run(self, *args):
        return self.pytester.runpytest("--physverify-matrix", "-n0", *args)

    def files(self):
        return {path.name: path.read_text(encoding="utf-8") for path in sorted(self.folder.glob("*"))}

    def age(self):
        """Run, then change every file so that a rewrite would show."""
        assert self.run().ret == 0
        for name, text in self.files().items():
            (self.folder / name).write_text(f"old\n{text}", encoding="utf-8")
        return self.files()


@pytest.fixture
def project(pytester):
    project = Project(pytester)
    project.write(PROJECT)
    return project


def row(marker, name="extra", **verdicts):
    return f"\n@{marker}\ndef test_{name}(verify):\n    says(verify, **{verdicts})\n"


def test_only_seeded_tests_run_and_three_files_are_written(project):
    result = project.run()
    result.assert_outcomes(passed=4, deselected=1)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["detection: Bugs caught: 2 of 2. Baselines with a false alarm: 0 of 1."])
    files = project.files()
    assert list(files) == FILES
    assert (
        "| solver | bug | mms | reference | outcome |\n| --- | --- | --- | --- | --- |\n"
        "| heat | (no bug) | pass | pass | clean |\n"
        "| heat | sign | **FAIL** | pass | caught |\n"
        "| heat | late | INCONCLUSIVE | **FAIL** | caught |\n"
    ) in files["detection_matrix.md"]
    assert "INCONCLUSIVE mms: mms said so\n\nFAIL reference: reference said so" in files["detection_matrix_details.md"]


def test_the_catalogue_marks_wrong_predictions(project):
    project.run()
    catalogue = project.files()["bug_catalogue.md"]
    assert "right in every family: 1 of 2" in catalogue
    assert "| sign | minus for plus | blows up | mms | mms | right |" in catalogue
    assert (
        "| reference; INCONCLUSIVE: mms | **wrong**: no FAIL from mms; no check of the family patsh; also ref"
        in catalogue
    )


def test_without_the_flag_a_seeded_test_records_and_writes_nothing(project):
    project.pytester.runpytest("-k", "not ordinary").assert_outcomes(passed=4, deselected=1)
    assert project.files() == {}


@pytest.mark.parametrize(
    ("marker", "verdict", "outcome", "problem"),
    [
        ('seeded("wave", "b")', "PASS", "MISSED", "missed wave / b: no check gave a FAIL*known_miss*"),
        ('seeded("wave", "b")', "ERROR", "MISSED", "missed wave / b*It got ERROR mms*"),
        ('seeded("wave", "b")', "INCONCLUSIVE", "MISSED", "missed wave / b*It got INCONCLUSIVE mms*"),
        ('seeded("wave", "b", known_miss="too small")', "PASS", "known miss", None),
        ('seeded("wave", "b", known_miss="too small")', "FAIL", "caught", None),
        ('seeded("wave")', "FAIL", "FALSE ALARM", "false alarm on wave / no bug: FAIL mms: mms said so"),
        ('seeded("wave")', "ERROR", "NOT VERIFIED", "the baseline wave / no bug is not verified: ERROR*"),
        ('seeded("wave")', "INCONCLUSIVE", "NOT VERIFIED", "the baseline wave / no bug is not verified: INC*"),
    ],
)
def test_each_outcome_and_its_exit_status(project, marker, verdict, outcome, problem):
    project.write(row(marker, mms=verdict))
    result = project.run()
    assert result.ret == (1 if problem else 0)
    result.stdout.fnmatch_lines([f"physverify: {problem}" if problem else "*No baseline for wave*"])
    assert f"| {outcome} |" in project.files()["detection_matrix.md"]


def test_an_inconclusive_baseline_can_be_allowed(project):
    project.write(row('seeded("wave")', mms="INCONCLUSIVE"))
    assert project.run("--physverify-allow-inconclusive").ret == 0


def test_unscored_verdicts_neither_catch_nor_alarm(project):
    project.write(
        row('seeded("wave", scored=False)', "a", plain="FAIL"),
        row('seeded("wave")', "b", mms="PASS"),
        row('seeded("wave", "b", scored=False)', "c", plain="FAIL"),
        row('seeded("wave", "b")', "d", mms="PASS"),
    )
    project.run().stdout.fnmatch_lines(["*Bugs caught: 0 of 1. Baselines with a false alarm: 0 of 1."])
    assert "plain" not in project.files()["detection_matrix.md"]
    assert "FAIL plain, not scored" in project.files()["detection_matrix_details.md"]


def test_with_no_seeded_test_it_says_how_to_write_one(project):
    project.write("def test_ordinary(): pass")
    result = project.run()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["physverify: no seeded test was found*@physverify.seeded(*"])
    result.stdout.no_fnmatch_line("*no check ran*")


def test_slow_rows_run(project):
    project.write(row('slow\n@seeded("wave", "b")', mms="FAIL"))
    project.run().assert_outcomes(passed=1)


@pytest.mark.parametrize(
    "args",
    [["-k", "not again"], ["--deselect", "test_rows.py::test_sign"], ["test_rows.py::test_sign"], ["--lf"]],
    ids=lambda args: args[0],
)
def test_a_selection_leaves_the_old_files(project, args):
    old = project.age()
    result = project.run(*args)
    assert result.ret == 0  # half of the row "late" is no miss
    result.stdout.fnmatch_lines(["*not written, so its files are as they were*"])
    assert project.files() == old


def test_a_run_of_one_file_does_not_shrink_a_table_of_two(project):
    project.write(row('seeded("wave", "b")', mms="FAIL"), name="test_wave")
    old = project.age()
    project.run("test_rows.py").stdout.fnmatch_lines(["*also holds rows from test_wave.py*"])
    assert project.files() == old
    (project.pytester.path / "test_wave.py").unlink()
    project.run("test_rows.py")
    assert "wave" not in project.files()["detection_matrix.md"]


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        ("raise KeyboardInterrupt", 2, "did not run"),
        ("pytest.skip('not today')", 0, "was skipped"),
        ("says(verify, mms='FAIL'); 1 / 0", 1, "failed outside a check"),
        ("says(verify, mms='SKIP')", 0, "every check of wave / b was skipped"),
        ("pass", 1, "failed outside a check"),
        ("(", 2, "could not be collected"),
    ],
)
def test_a_row_that_did_not_run_leaves_the_old_files(project, body, status, reason):
    old = project.age()
    project.write(f"@seeded('wave', 'b')\ndef test_wave(verify):\n    {body}", name="test_wave")
    result = project.pytester.runpytest_inprocess("--physverify-matrix", "-n0", no_reraise_ctrlc=True)
    assert result.ret == status
    result.stdout.fnmatch_lines([f"*written*{reason}"])
    assert project.files() == old


def test_a_check_that_does_not_apply_is_part_of_its_row(project):
    project.write(PROJECT, row('seeded("heat")', patch="SKIP"))
    assert project.run().ret == 0
    assert "| heat | (no bug) | pass | pass | skip | clean |" in project.files()["detection_matrix.md"]


def test_workers_start_unasked_and_write_the_same_bytes(project, monkeypatch):
    project.run()
    serial = project.files()
    for name in serial:
        (project.folder / name).unlink()
    monkeypatch.setenv("PYTEST_XDIST_AUTO_NUM_WORKERS", "2")
    project.pytester.runpytest("--physverify-matrix").stdout.fnmatch_lines(["2 workers*", "*100%*"])
    assert project.files() == serial


def test_a_dead_worker_costs_only_its_own_table(project):
    old = project.age()
    dies = "\n@seeded('heat', 'fatal')\ndef test_dies(verify):\n    os._exit(0)\n"
    project.write(PROJECT, dies, row('seeded("wave", table="waves")', mms="PASS"))
    result = project.run("-n1")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*not written*test_dies was lost with its worker", "*wrote results/waves_matrix.md*"])
    assert {name: project.files()[name] for name in FILES} == old


def test_each_table_has_its_own_rows_and_files(project):
    project.write(PROJECT, row('seeded("wave", table="waves")', mms="PASS"))
    project.run()
    files = project.files()
    assert sorted(set(files) - set(FILES)) == ["waves_catalogue.md", "waves_details.md", "waves_matrix.md"]
    assert "wave" not in files["detection_matrix.md"]
    assert "heat" not in files["waves_matrix.md"]


def test_the_hook_builds_a_table_from_numbers_and_can_fail_the_run(project):
    project.write(
        "@seeded('coin', table='rates', scored=False)\n@pytest.mark.parametrize('n', [1, 2, 3])\n"
        "def test_shard(verify, n):\n    verify(Result('FAIL', 'toss', numbers={'heads': n}))"
    )
    project.hook(
        "files['rates.txt'] = str([result.numbers['heads'] for result in table.rows[0].unscored]); "
        "table.problems.append('too many heads')"
    )
    result = project.run()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["physverify: too many heads"])
    assert project.files() == {"rates.txt": "[1, 2, 3]"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("1 / 0", "ZeroDivisionError*conftest.py:4)"),
        ("files['../up.md'] = ''", "'../up.md' is not a plain file name*"),
        ("files['a.md'] = None", "*must be text, not None"),
    ],
)
def test_a_broken_hook_is_named_and_writes_nothing(project, body, cause):
    project.hook(body)
    result = project.run()
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"physverify: the table detection could not be written: {cause}"])
    assert project.files() == {}


def test_two_tables_cannot_share_a_file(project):
    project.write(PROJECT, row('seeded("wave", table="waves")', mms="PASS"))
    project.hook("files['mine.md'] = table.name")
    project.run().stdout.fnmatch_lines(["*another table also writes mine.md*"])
    assert project.files()["mine.md"].startswith("detection")


def test_a_folder_that_cannot_be_made_is_a_problem(project):
    project.folder.write_text("a file in the way")
    result = project.run()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["physverify: the table detection could not be written*results*"])


MISUSES = {
    "seeded": "needs the solver's name",
    "seeded()": "needs the solver's name",
    "seeded('s', 3)": "needs the bug's name or None",
    "seeded('s', 'b', ['mms'])": "the rest by keyword",
    "seeded('s', 'b', predict=['mms'])": "no argument 'predict'",
    "seeded('s', 'b', predicted=4)": "must name check families",
    "seeded('s', 'b', known_miss=True)": "must be the reason",
    "seeded('s', predicted='mms')": "names no bug",
    "seeded('s', table='../up')": "lower-case letters",
    "seeded('s', scored='no')": "True or False",
    "pytest.mark.physverify_seeded('s', solver='t')": "the solver and the bug once",
}


def test_a_misused_marker_fails_its_own_test(project):
    project.write(PROJECT, *(row(marker, f"misuse_{index}", mms="PASS") for index, marker in enumerate(MISUSES)))
    result = project.run()
    result.assert_outcomes(passed=4, failed=len(MISUSES), deselected=1)
    result.stdout.fnmatch_lines([f"the seeded marker*{words}*" for words in MISUSES.values()])
    assert project.files() == {}


def test_a_misused_marker_fails_in_an_ordinary_run_too(project):
    project.write(row("seeded('s', 'b', predict=['mms'])", mms="PASS"), row("seeded('s')", "right", mms="PASS"))
    project.pytester.runpytest().assert_outcomes(passed=1, failed=1)


def test_markers_of_one_row_may_not_disagree(project):
    project.write(PROJECT, row('seeded("heat", "sign", predicted=[])', mms="FAIL"))
    result = project.run()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*test_extra gives heat / sign another predicted than an earlier test*"])
    assert project.files() == {}


def test_names_and_messages_stay_text(project):
    project.write(
        r"@seeded('a|b', '<b>*x*\n_y_ z_z', change='[l](u) \x1b')"
        "\ndef test_odd(verify):\n    verify(Result('FAIL', 'mms', message='```\\n# heading'))"
    )
    project.run()
    files = project.files()
    assert r"| a\|b | \<b\>\*x\* \_y\_ z_z |" in files["detection_matrix.md"]
    assert r"| \[l\](u) \\x1b |" in files["bug_catalogue.md"]
    assert "````text\nFAIL mms: ```\n# heading\n````" in files["detection_matrix_details.md"]
