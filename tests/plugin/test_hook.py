"""`physverify hook`, given the events that Claude Code sends."""

import io
import json
import py_compile

import pytest

import pytest_physverify as physverify
from pytest_physverify._cli import main

from .reporting import lower_the_order, only_our_plugin, project, worktree  # noqa: F401


@pytest.fixture
def hook(tmp_path, monkeypatch, capsys):
    """Send an edit of solver.py, or another event. Gives the exit status and standard error."""
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project(tmp_path)))

    def send(*words, raw=None, file="solver.py", **fields):
        event = {
            "cwd": str(tmp_path),
            "hook_event_name": "PostToolUse",
            "tool_name": "Edit",
            "tool_input": {"file_path": str(tmp_path / file)},
        }
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(raw or json.dumps(event | fields).encode())))
        status = main(["hook", *words])
        out, err = capsys.readouterr()
        assert out == ""
        return status, err

    return send


def test_it_is_silent_until_an_edit_breaks_a_check(hook, tmp_path):
    assert hook() == (0, "")
    py_compile.compile(tmp_path / "solver.py")
    lower_the_order(tmp_path)
    status, said = hook()
    assert status == 2
    assert "FAIL order in test_solver.py::test_order (line 4): order 1.00, below the claimed 2" in said
    assert "Fix the code" in said.partition("\n")[0]
    assert len(said) < 1200


@physverify.slow
def test_an_edit_that_does_not_compile_goes_back(hook, tmp_path):
    (tmp_path / "solver.py").write_text("def error(h:\n")
    status, said = hook(hook_event_name="Stop", tool_input=None)
    assert status == 2
    assert "SyntaxError" in said


@pytest.mark.parametrize(
    "event",
    [{"file": "README.md"}, {"file": "../elsewhere.py"}, {"tool_name": "Read"}, {"stop_hook_active": True}],
    ids=["prose", "outside", "reading", "already sent back"],
)
def test_events_that_run_nothing(hook, tmp_path, event):
    lower_the_order(tmp_path)
    assert hook(**event) == (0, "")


@pytest.mark.parametrize(
    ("words", "event", "cause"),
    [
        ((), {"raw": b"[1"}, "JSON"),
        ((), {"hook_event_name": "PreToolUse"}, "PostToolUse"),
        (("absent",), {}, "no absent"),
        (("--timeout", "2m"), {}, "needs a positive number of seconds"),
        (("--quick",), {}, "unrecognized arguments: --quick"),
        pytest.param(("test_solver.py::test_absent",), {}, "no such test", marks=physverify.slow),
    ],
)
def test_a_wrong_set_up_tells_the_user_and_blocks_nothing(hook, words, event, cause):
    status, said = hook(*words, **event)
    assert status == 1
    assert cause in said.partition("\n")[0]


def test_a_hang_outside_any_check_is_ended(hook, tmp_path):
    (tmp_path / "solver.py").write_text("import time\ntime.sleep(600)\n")
    status, said = hook("--timeout", "0.2")
    assert status == 2
    assert "stopped after 0.2 s" in said


@physverify.slow
def test_a_solver_that_ends_the_process_goes_back(hook, tmp_path):
    (tmp_path / "solver.py").write_text("import os\ndef error(h):\n    os._exit(0)\n")
    status, said = hook()
    assert status == 2
    assert "ERROR test in test_solver.py::test_order" in said
    assert "exited with status 0" in said


@physverify.slow
def test_a_project_without_checks_tells_the_user(hook, tmp_path):
    (tmp_path / "test_solver.py").unlink()
    status, said = hook()
    assert status == 1
    assert "use a fixture such as verify_ode" in said.partition("\n")[0]


@pytest.mark.parametrize("event", [{}, {"hook_event_name": "Stop", "tool_input": None}], ids=["edit", "stop"])
def test_a_project_in_a_subfolder_is_found_in_a_worktree(hook, tmp_path, monkeypatch, event):
    main, tree = worktree(tmp_path)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(main / "model"))
    monkeypatch.setattr("pytest_physverify._cli.child.run", lambda root, *_: {"ok": roots.append(root) or True})
    roots = []
    hook(cwd=str(tree), file=tree / "model/solver.py", **event)
    hook(cwd=str(main / "model"), file=main / "model/solver.py", **event)
    assert roots == [tree / "model", main / "model"]


@physverify.slow
def test_many_failures_stay_brief_in_a_worktree(hook, tmp_path):
    tree = tmp_path / ".claude/worktrees/topic"
    tree.mkdir(parents=True)
    (tree / ".git").write_text("gitdir: ../../../.git/worktrees/topic")
    (tree / "verify_many.py").write_text(
        "from physverify_core import Result\n"
        "def checks():\n    return [Result('FAIL', 'a', str(n), 'long ' * 999) for n in range(50)]"
    )
    status, said = hook(cwd=str(tree), file=tree / "verify_many.py")
    assert status == 2
    assert "47 more" in said
    assert len(said) < 3500
