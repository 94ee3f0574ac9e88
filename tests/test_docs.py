"""Every Python block of the manual runs. A block whose first line is `# name.py` is saved under that name."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda page: page.name)
def test_the_examples_of_a_page_pass(page, pytester):
    files = {}
    for block in BLOCK.findall(text_of(page)):
        named = re.match(r"# ([\w/]+\.py)\n", block)
        files.setdefault(named[1] if named else "test_page.py", []).append(block)
    for name, blocks in files.items():
        (pytester.path / name).parent.mkdir(parents=True, exist_ok=True)
        (pytester.path / name).write_text("\n\n".join(blocks), encoding="utf-8")
    result = pytester.runpytest("-o", "python_files=test_*.py verify_*.py")
    # A page of plain library calls has no test function: importing it ran its assertions.
    assert result.ret in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text_of(page), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_shows_the_real_output_of_its_test(pytester):
    test, output = re.findall(r"^```text\n(.*?)^```", text_of(ROOT / "README.md"), re.DOTALL | re.MULTILINE)[:2]
    solver = text_of(ROOT / "examples" / "damped_oscillator" / "oscillator.py")
    pytester.makepyfile(test_it=test, oscillator=solver.replace("DAMPING = 0.3", "DAMPING = 0.303"))
    result = pytester.runpytest()
    result.assert_outcomes(failed=1)
    # Which of the equally simple states Hypothesis ends on depends on its version.
    result.stdout.fnmatch_lines(
        [line.partition(" at y = ")[0].replace("[", "[[]") + "*" for line in output.splitlines()]
    )
