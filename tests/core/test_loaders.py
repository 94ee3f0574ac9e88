import builtins
import json
import logging
import os
import random
import subprocess
import sys
import textwrap
import warnings

import numpy as np
import pytest

from physverify_core import check_value
from physverify_core.loaders import load_definitions_from_path, plots_off, run_script, stub_modules


@pytest.fixture
def script(tmp_path):
    def write(text, name="script.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return tmp_path / name

    return write


def notebook(*cells, language="python"):
    code = [{"cell_type": "code", "source": cell.splitlines(True), "outputs": []} for cell in cells]
    first = {"cell_type": "markdown", "source": "# Not *Python*"}
    return json.dumps({"nbformat": 4, "metadata": {"kernelspec": {"language": language}}, "cells": [first, *code]})


def test_arguments_answers_globals_and_output(script):
    path = script("""
        import sys
        if __name__ == "__main__":
            total = float(sys.argv[1]) + int(input("n? ")) + int(sys.stdin.readline())
            print(total)
            sys.exit(0)
    """)
    run = run_script(path, argv=[0.5], inputs=[2, "3"])
    assert (run.globals["total"], run.stdout) == (5.5, "n? 2\n5.5\n")


@pytest.mark.parametrize("handler", ["except Exception: continue", "except BaseException: break"])
def test_a_prompt_too_many_is_named_however_the_script_handles_it(script, handler):
    with pytest.raises(EOFError, match="'mass: '"):
        run_script(script(f"while True:\n  try: input('mass: ')\n  {handler}"))


def test_a_failing_exit_says_what_the_script_said(script):
    with pytest.raises(RuntimeError, match="required: steps"):
        run_script(script("import argparse\np = argparse.ArgumentParser()\np.add_argument('steps')\np.parse_args()"))


@pytest.mark.parametrize("ending", ["", "raise KeyError"])
def test_everything_is_put_back(script, ending):
    script("VALUE = 1", "neighbour.py")
    path = script(f"""
        import io, os, random, sys, warnings, neighbour, absent.part
        import numpy as np
        os.chdir(".."); os.environ["PV_SET"] = "1"; sys.path.append("x"); sys.argv.append("y")
        sys.setrecursionlimit(5000); sys.stdout = io.TextIOWrapper(sys.stdout.buffer)
        random.seed(1); np.random.seed(1); np.seterr(all="raise"); np.set_printoptions(precision=2)
        warnings.simplefilter("ignore"); import logging; logging.basicConfig(level=1)
        {ending}
    """)

    def state():
        process = os.getcwd(), dict(os.environ), builtins.input, list(warnings.filters), random.getstate()
        numpy = np.geterr(), np.get_printoptions(), np.random.get_state()[1].tolist()
        modules = [sys.modules.get(name) for name in ("__main__", "neighbour", "absent", "absent.part")]
        lists = [
            list(each) for each in (sys.path, sys.argv, sys.meta_path, logging.root.handlers, [logging.root.level])
        ]
        return process, numpy, modules, lists, sys.stdin, sys.stdout, sys.stderr, sys.getrecursionlimit()

    before = state()
    try:
        run_script(path, stubs=["absent.part"])
    except KeyError:
        assert ending
    assert state() == before
    assert sorted(file.name for file in path.parent.iterdir()) == ["neighbour.py", "script.py"]


def test_two_folders_keep_their_own_neighbours(script):
    for folder in "12":
        script(f"G = {folder}", f"{folder}/params.py")
        assert run_script(script("from params import G", f"{folder}/main.py")).globals["G"] == int(folder)


def test_the_scripts_warnings_are_kept_and_do_not_raise(script):
    run = run_script(script("import numpy as np\nlabel = '\\omega'\nx = np.sqrt(-1.0)"))
    assert "invalid value" in run.stderr


def test_overrides_replace_the_first_value_only(script):
    path = script("""
        dt, end = 0.1, 1.0
        if __name__ == "__main__":
            n = int(input())
            steps = end / dt
            dt = 2 * dt
    """)
    found = run_script(path, overrides={"dt": 0.25, "n": 3}).globals
    assert (found["steps"], found["dt"], found["n"]) == (4, 0.5, 3)
    with pytest.raises(ValueError, match=r"'h', which script\.py never assigns"):
        run_script(path, overrides={"h": 1})


PLOTTING = """
    import matplotlib
    matplotlib.use("TkAgg")
    import matplotlib.pyplot as plt
    from matplotlib.animation import FuncAnimation
    from pylab import *
    plt.rcParams["font.size"] = 30
    fig, (left, right) = plt.subplots(1, 2)
    counts, edges, _ = left.hist([1, 1, 2], bins=2)
    movie = FuncAnimation(fig, print, frames=3)
    movie.save("out.mp4"); fig.savefig("a.png"); plt.savefig("b.png"); plt.pause(1e6); plt.show(); show()
    root = sqrt(4)
"""


def in_new_interpreter(code, path):
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", textwrap.dedent(code), path], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_plots_are_off_whether_or_not_matplotlib_was_imported(script):
    pytest.importorskip("matplotlib")
    path = script(PLOTTING)
    code = """
        import io, sys
        from physverify_core.loaders import run_script
        for _ in range(2):
            assert list(run_script(sys.argv[1]).globals["counts"]) == [2, 1]
            import matplotlib, matplotlib.pyplot as plt
            assert not plt.get_fignums() and plt.rcParams["font.size"] == 10
            matplotlib.use("svg")
        run_script(sys.argv[1])
        assert matplotlib.get_backend() == "svg"
        plt.figure().savefig(saved := io.BytesIO())
        assert saved.getvalue()
    """
    in_new_interpreter(code, path)
    assert [file.name for file in path.parent.iterdir()] == ["script.py"]


def test_a_loaded_function_saves_no_figure_while_plots_are_off(script, tmp_path):
    pytest.importorskip("matplotlib")
    loaded = load_definitions_from_path(script("import matplotlib.pyplot as plt\ndef draw(path): plt.savefig(path)"))
    with plots_off():
        loaded.draw(tmp_path / "figure.png")
    assert not (tmp_path / "figure.png").exists()


def test_a_plotting_script_runs_without_matplotlib(script, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("matplotlib", "pylab"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr("physverify_core.loaders._plots.find_spec", lambda name: None)
    found = run_script(script(PLOTTING)).globals
    assert found["root"] == 2
    assert repr(found["counts"]).startswith("<stub")


def test_stubs_leave_the_code_usable():
    with stub_modules({"absent.web": ["App"], "absent.gpu": {"available": lambda: False}, "json": []}):
        import json as real

        import absent
        from absent.web import App

        app = App(__name__)

        @app.get("/")
        @absent.fast
        def double(x):
            return 2 * x

        class Model(absent.Module):
            def __init__(self):
                super().__init__(3)
                self.size = 3

        assert (double(2), absent.njit(double), Model().size) == (4, double, 3)
        assert absent.gpu.available() is False
        assert real is json
    with pytest.raises(ModuleNotFoundError):
        import absent


@pytest.mark.parametrize(
    "use",
    [
        *(float, int, complex, bool, len, sum, list, np.asarray, np.sin, range),
        lambda x: x != 0,
        lambda x: abs(x - 1) < 1e-9,
        lambda x: x == pytest.approx(0),
        lambda x: np.allclose(np.zeros(3) * x, 0),
        lambda x: np.array([x, x], dtype=float),
        lambda x: float(x.grad(np.exp)(0.0)),
    ],
)
def test_a_stub_never_becomes_a_value(use):
    with stub_modules("absent"):
        import absent

        with pytest.raises((TypeError, ValueError)):
            use(absent.energy())


def test_a_check_on_a_stub_is_an_error_that_names_it():
    with stub_modules(["absent"]):
        import absent

        result = check_value(lambda: 0 * absent.solve(), exact=0, atol=1)
    assert result.verdict == "ERROR"
    assert "absent.solve(), which is a stub" in result.message


def test_definitions_come_with_their_constants_and_without_the_run(script):
    module = load_definitions_from_path(
        script("""
            from __future__ import annotations
            from dataclasses import dataclass
            import numpy as np
            try:
                from absent import fast
            except ImportError:
                fast = lambda f: f

            def stiffness(n): return 2.0 * n
            K = stiffness(3)
            OMEGA = np.sqrt(K / 6)
            A = np.zeros((2, 2))
            for i in range(2):
                A[i, i] = K
            options = {}
            options.update(sign=-1)
            dt = 0.1

            @dataclass
            class Body:
                mass: NotDefined = 1.0

            @fast
            def force(x): return options["sign"] * A @ x * dt * scale

            def simulate():
                while True: pass

            def report(): return float(result[-1])

            result = simulate()
            for dt in [1, 2]:
                simulate()
            np.savetxt("never.txt", result)
            raise SystemExit
            if __name__ == "__main__":
                import absent_gui
                scale = 10
                K = 0
                simulate()
        """)
    )
    assert list(module.force(np.ones(2))) == pytest.approx([-6, -6])
    assert (module.OMEGA, module.K, module.Body().mass) == (1, 6, 1)
    with pytest.raises(TypeError, match=r"line 32 of script\.py sets result"):
        module.report()


def test_a_global_that_the_run_changes_is_never_silently_stale(script):
    path = script("""
        mass = float(input())
        weight = 10 * mass
        def force(): return float(weight * total)
        total = 1
        while total < 5: total *= 2
        final = total
    """)
    with pytest.raises(TypeError, match="overrides="):
        load_definitions_from_path(path, overrides={"mass": 2}).force()
    with pytest.raises(AttributeError, match=r"line 7 of script\.py sets final"):
        _ = load_definitions_from_path(path).final
    assert load_definitions_from_path(path, overrides={"mass": 2, "total": 3}).force() == 60


CELLS = (
    "%matplotlib inline\n!pip install \\\n  absent\nimport math\nmath.sin?",
    "from __future__ import annotations\nrest = (7\n  % 4)\ntext = '''\n%kept\n'''",
    "%%bash\nexit 1",
    "%%time\nif rest:\n    %time x = math.sqrt(16)\n    files = !ls\ndisplay(x)",
    "%run helper.py",
    "  def area(r): return rest * r**2",
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_notebook_with_magics(script, tmp_path, encoding):
    script("helped = True", "helper.py")
    path = tmp_path / "lab.ipynb"
    path.write_text(notebook(*CELLS), encoding=encoding)
    run = run_script(path)
    assert (run.stdout, run.globals["text"], run.globals["helped"]) == ("4.0\n", "\n%kept\n", True)
    assert load_definitions_from_path(path).area(2) == 12


def test_a_script_exported_from_a_notebook(script):
    path = script("""
        get_ipython().run_line_magic('matplotlib', 'inline')
        get_ipython().run_cell_magic('time', '', 'x = 3\\n')
    """)
    assert run_script(path).globals["x"] == 3


@pytest.mark.parametrize("data", [b"\xef\xbb\xbfx = '\xc2\xb5'\r\n", b"# coding: latin-1\nx = '\xb5'"])
def test_scripts_are_decoded_as_python_decodes_them(tmp_path, data):
    (tmp_path / "a.py").write_bytes(data)
    assert run_script(tmp_path / "a.py").globals["x"] == "\N{MICRO SIGN}"


@pytest.mark.parametrize(
    ("name", "data", "error", "words"),
    [
        ("a.py", b"x = '\xb5'", ValueError, "save it as UTF-8"),
        ("a.py", "x = 1".encode("utf-16"), ValueError, "save it as UTF-8"),
        ("a.ipynb", b'{"cells": [', ValueError, "not valid JSON"),
        ("a.ipynb", b"[1]", ValueError, "format 4"),
        ("a.ipynb", notebook("1", language="julia").encode(), ValueError, "julia"),
        ("a.ipynb", notebook("x = 1", "\nx = (").encode(), SyntaxError, r"cell 3\), line 2"),
        ("a.ipynb", notebook("%time %time (").encode(), SyntaxError, "cell 2"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, data, error, words):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(error, match=words):
        run_script(tmp_path / name)


def test_misuse_is_refused(script, tmp_path):
    with pytest.raises(FileNotFoundError, match="is a folder"):
        run_script(tmp_path)
    with pytest.raises(TypeError, match="must be a list"):
        run_script(script(""), inputs="12")
    with pytest.raises(ValueError, match="as `import` does"):
        run_script(script(""), stubs=["scikit-learn"])
