"""Executables as functions: what goes in, what is read, how they fail, and how often they are built."""

import multiprocessing
import os
import pickle
import re
import shlex
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pytest_physverify as physverify
from physverify_core import Check, Program, check_convergence, check_mean, manufacture, run
from physverify_core._execution import builds
from physverify_core._execution.descendants import is_running

pytestmark = pytest.mark.skipif(os.name != "posix", reason="its programs are shell scripts")
NAN, INF = np.nan, np.inf


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The temporary folder, in a run of its own."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    with builds.one_run(inherit=False):
        yield folder


def shell(script, *words, **options):
    return Program(["sh", "-c", script.replace("$", "$$"), "sh", *words], **options)


def error_of(program, budget_s=None, **keywords):
    (result,) = run(Check("program", "", lambda: program(**keywords), budget_s=budget_s)).results
    assert result.verdict == "ERROR"
    return result.message


def printing(text):
    return Program(["cat", "table"], files={"table": text.encode()})


def test_keywords_reach_arguments_and_files_as_text(tmp_path, scratch):
    hostile = f"$n; touch {tmp_path}/made `id` 'x\" *"
    program = shell(
        'printf "%s|" "$1"; cat sub/deck', "${word}s", files={"sub/deck": "$n $x $$n $(CC)"}, read=Path.read_text
    )
    assert program(word=hostile, n=np.int64(3), x=Fraction(1, 4)) == f"{hostile}s|3 0.25 $n $(CC)"
    assert [*tmp_path.iterdir(), *scratch.iterdir()] == [scratch]


@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(), min_size=1), st.floats())
def test_floats_keep_every_digit(values, value):
    table = shell('cat "$1"; echo "$2"', "$array", "$number")(array=values, number=np.float64(value))
    np.testing.assert_array_equal(table[:, 0], [*values, value])


def test_an_array_is_written_by_rows_and_spares_a_file_of_its_name():
    program = Program(["cat", "$u", "u.txt"], files={"u.txt": "mine"}, read=Path.read_text)
    assert program(u=np.arange(4).reshape(2, 2)) == "0 1\n2 3\nmine"


def test_templates_and_executables_are_found_beside_the_maker(tmp_path):
    (tmp_path / "solver").write_text("#!/bin/sh\ncat deck mesh; echo $EXTRA")
    (tmp_path / "solver").chmod(0o755)
    (tmp_path / "deck.in").write_bytes(b"\xe9 $n\r\n")
    options = "files={'deck': Path('deck.in'), 'mesh': b'$Nodes '}, env={'EXTRA': 7}, read=Path.read_bytes"
    maker = {"__file__": str(tmp_path / "test_it.py"), "Program": Program, "Path": Path}
    for command in ("['./solver']", "['solver']", "['./solver'], launcher=['env', 'A=$n']"):
        assert eval(f"Program({command}, {options})", maker)(n=2) == b"\xe9 2\r\n$Nodes 7\n"


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("\ufeff1 2\r\nstep 3 of 4\r\n\r\n3,\t4,\r\n# 5 6", [[1, 2], [3, 4]]),
        ("1.5D+01 -.5d-1 2q0 0.1234-100 1.0+100", [[15, -0.05, 2, 0.1234e-100, 1e100]]),
        ("NaN -nan -nan(ind) +Infinity -Inf 1.#INF00 -1.#IND", [[NAN, NAN, NAN, INF, -INF, INF, NAN]]),
        ("0x1.8p+1 \N{MINUS SIGN}2", [[3, -2]]),
        (" 1.0E+00 2.0E+00\n-1.0E+00-2.0E-01\n 0.5-0.25", [[1, 2], [-1, -0.2], [0.5, -0.25]]),
        ("2024-01-05\n4.1.2\n12:30\n-----\n1_000\n7", [[7]]),
        ("*******\n1.0 2.0\n*******\n* the end *", [[1, 2]]),
        ("  3.0000  1.0000\n  4.0000Infinity", [[3, 1], [4, INF]]),
    ],
)
def test_tables_as_programs_write_them(text, rows):
    np.testing.assert_array_equal(printing(text)(), rows)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "standard output is empty"),
        ("x;u\n0,5;1,5", "no line that holds only numbers"),
        ("2\n0 1\n1 2", 'ragged rows: line 1 ("2") holds 1 number(s), but line 2'),
        ("0.1 1.0\n0.2 ******", "stars"),
        ("0.1 1.0\n0.2******", "stars"),
        ("0.1 1.0\n*** ***", "stars in place of a row"),
        ("0.1 1.0\n*******\n0.3 1.0", "stars in place of a row"),
        ("  1.0\n*****", "stars in place of a row"),
        ("0.1 1.0\n*******", "stars in place of a row"),
        ("0.1 1.0\n*******\n*******\n0.4 1.0", "stars in place of a row"),
        ("0.1000 99.000\n0.2000100.000", "run together"),
        ("1,2,3\n1,,3", "empty field"),
        ("1 2\n2 N/A", "a word in place of a number"),
        ("0,5 1,25", "decimal commas"),
    ],
)
def test_a_damaged_table_is_an_error(text, words):
    assert words in error_of(printing(text))


@pytest.mark.parametrize(
    ("script", "options", "words"),
    [
        ("echo 1; exit 3", {}, "exited with status 3"),
        ("echo 1; kill -SEGV $$", {}, "SIGSEGV"),
        ("exit 134", {}, "SIGABRT"),
        ("echo 1 > out.txt", {"output": "out.dat"}, "did not write out.dat. It wrote out.txt"),
        ("true", {"output": "u", "files": {"u": "1 2"}}, "did not write u"),
        (": > out", {"output": "out", "read": np.fromfile}, "out is empty"),
        ("echo x", {"read": lambda path: float(path.read_text())}, "raised ValueError"),
        ("dd if=/dev/null of=out bs=1048576 seek=300 2>&-; sleep 900", {"output": "out"}, "limit of 256 MiB"),
    ],
)
def test_a_failure_says_how_and_keeps_its_folder(script, options, words, scratch):
    message = error_of(shell(rf"printf 'why\033[0m\n::error::x\n' >&2; {script}", **options))
    (folder,) = scratch.iterdir()
    assert words in message
    assert f"again: {folder}\n" in message
    assert message.endswith("  | why\\x1b[0m\n  | ::error::x")


def test_a_failed_run_can_be_repeated_after_its_build_would_have_gone():
    with builds.one_run(inherit=False):
        script = "#!/bin/sh\ncat deck; exit 4"
        program = Program(["./x", "a b"], files={"deck": "$n"}, build=["cp", "in", "x"], build_files={"in": script})
        command, folder = re.search(r"Command: (.*)\nFolder.*: (.*)", error_of(program, n=5)).groups()
    again = subprocess.run(shlex.split(command), cwd=folder, capture_output=True)
    assert (again.returncode, again.stdout) == (4, b"5")


def test_a_hang_ends_with_all_that_it_started(tmp_path):
    program = shell(f"sleep 900 & echo $! > {tmp_path}/pid; echo waiting >&2; wait")
    message = error_of(program, budget_s=1)
    assert "hung" in message
    assert "Folder" in message
    assert not is_running(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize(
    ("program", "keywords", "words"),
    [
        (
            Program(["echo"], files={"deck": "$n $t_end"}),
            {"n": 1},
            "the file deck holds $t_end, but the call gave only n",
        ),
        (Program(["./absent"]), {}, f"there is no './absent' in {Path(__file__).parent}"),
        (Program(["echo 1"]), {}, "its own item"),
        (Program(["sh", "test_program.py"]), {}, "add it to files="),
        (Program(["./test_program.py"]), {}, "Permission denied"),
        (Program(["echo", "$x"]), {"x": None}, "the keyword x is None"),
        (Program(["echo", "$x"]), {"x": [1j]}, "z.real"),
        (Program(["echo", "$x"]), {"x": [[1], [2, 3]]}, "rows of different lengths"),
        (Program(["true"], build=["sh", "-c", "echo no such type >&2; exit 1"]), {}, "| no such type"),
    ],
)
def test_a_call_that_cannot_work_names_the_cause(program, keywords, words):
    assert words in error_of(program, **keywords)


@physverify.slow
def test_a_cases_function_is_not_written_as_its_repr():
    source = manufacture("laplacian(u) = 0", {"x": (0, 1)}).source
    assert ".to_text()" in error_of(Program(["echo", "$f"]), f=source)


@pytest.mark.parametrize(
    ("command", "options", "words"),
    [
        ("./heat 3", {}, "must be a list"),
        ([], {}, "empty"),
        ([None], {}, "shutil.which"),
        (["a"], {"files": {"../deck": ""}}, "inside it"),
        (["a"], {"files": {"a.c": "a.c"}}, "write Path"),
        (["a"], {"files": ["deck"]}, "must be a dict"),
        (["a"], {"output": "/out"}, "relative"),
        (["a"], {"read": "csv"}, "must be a function"),
        (["a"], {"build_files": {"a.c": ""}}, "build=, which is missing"),
        (["a"], {"env": {"A": None}}, "names to strings"),
    ],
)
def test_bad_arguments_are_refused_at_once(command, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Program(command, **options)


def counted(log):
    """Prints c + 1/n, with c compiled in. Each build adds a line to `log`."""
    return Program(
        ["./series", "$n"],
        build=["sh", "-c", 'echo >> "$$0"; sleep 0.1; cp series.in series', log],
        build_files={"series.in": "#!/bin/sh\nawk -v n=$1 'BEGIN { printf \"%.17g\", $c + 1 / n }'"},
    )


def series(program, n, c=1):
    return program(n=n, c=c)[0, 0]


def pool_of(method):
    return ProcessPoolExecutor(2, multiprocessing.get_context(method))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "pool",
    [ThreadPoolExecutor, partial(pool_of, "fork"), pytest.param(partial(pool_of, "spawn"), marks=physverify.slow)],
    ids=["threads", "fork", "spawn"],
)
def test_each_content_is_built_once(tmp_path, pool):
    program = pickle.loads(pickle.dumps(counted(tmp_path / "log")))
    with pool() as executor:
        assert list(executor.map(partial(series, program), [1, 2, 4, 1, 2], [1, 1, 1, 5, 1])) == [2, 1.5, 1.25, 6, 1.5]
    assert (tmp_path / "log").read_text() == "\n\n"


def test_xdist_workers_share_a_build_that_the_next_run_does_not(pytester, scratch, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(scratch))
    pytester.makepyfile(f"""
        from physverify_core import Program
        def test_it():
            assert Program(["echo", "1"], build=["sh", "-c", "echo >> {pytester.path}/log; sleep 0.2"])() == 1
    """)
    pytester.runpytest("-n2", "--dist=each").assert_outcomes(passed=2)
    assert (pytester.path / "log").read_text() == "\n"
    pytester.runpytest().assert_outcomes(passed=1)
    assert (pytester.path / "log").read_text() == "\n\n"
    assert not list(scratch.glob("physverify*"))


@pytest.mark.parametrize("inside", [True, False], ids=["in build_files", "named by the command"])
def test_an_edited_source_is_built_again(tmp_path, inside):
    source = tmp_path / "source"
    program = Program(
        ["./x"], build=["cp", "in" if inside else source, "x"], build_files={"in": source} if inside else {}
    )
    for value in (1, 22):
        source.write_text(f"#!/bin/sh\necho {value}")
        source.chmod(0o755)
        assert program() == value


def test_a_program_serves_a_study_of_order(tmp_path):
    solver = partial(series, counted(tmp_path / "log"))
    assert [check_convergence(solver, p=p, exact=1).verdict for p in (1, 2)] == ["PASS", "FAIL"]


@physverify.slow
def test_a_program_serves_a_study_of_a_mean():
    draws = "BEGIN { srand($seed % 1000003); for (i = 0; i < 1000; i++) s += rand(); print s / 1000 }"
    program = Program(["awk", draws])
    verdicts = [check_mean(lambda seed: program(seed=seed)[0, 0], exact=exact).verdict for exact in (0.5, 0.52)]
    assert verdicts == ["PASS", "FAIL"]


@physverify.slow
@pytest.mark.filterwarnings("ignore")
def test_levels_run_on_a_dask_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    solver = partial(series, counted(tmp_path / "log"))
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        assert check_convergence(solver, p=1, exact=1, executor=client.get_executor())
    assert (tmp_path / "log").read_text() == "\n"


def test_a_program_that_hangs_in_an_executor_is_ended(tmp_path):
    program = shell(f"echo $$ >> {tmp_path}/pids; exec sleep 900")
    with ThreadPoolExecutor(2) as pool:
        result = check_convergence(lambda n: program(), p=1, executor=pool, budget_s=1)
    assert "hung" in result.message
    assert not any(is_running(int(pid)) for pid in (tmp_path / "pids").read_text().split())
