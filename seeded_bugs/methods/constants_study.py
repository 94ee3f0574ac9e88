"""`python -m seeded_bugs.methods.constants_study` writes results/smoke_constants.md."""

import ast
from importlib.metadata import version
from pathlib import Path

import scipy

from physverify_core._files import write_atomically
from physverify_core.loaders._source import Source, read_source
from pytest_physverify._smoke.constants import literals, near_constants
from pytest_physverify._smoke.known import constants

ROOT, SCIPY = Path(__file__).parents[2], Path(scipy.__file__).parent
SETTINGS = {"named, as in `G = ...`": "{name} = {value}", "bare, in a formula": "y = {value} * x"}


def false_alarms():
    """SciPy's library and its tests: files, numbers and findings."""
    counts, listed = {"library": [0, 0, 0], "tests": [0, 0, 0]}, []
    for path in sorted(SCIPY.rglob("*.py")):
        source, part = read_source(path), "tests" if "tests" in path.relative_to(SCIPY).parts else "library"
        found = list(near_constants(source))
        for i, more in enumerate([1, sum(1 for _ in literals(source.tree)), len(found)]):
            counts[part][i] += more
        listed += [f"- `{path.relative_to(SCIPY).as_posix()}:{each.line}`: {each.message}" for each in found]
    return [f"| {part} | {' | '.join(f'{n:,}' for n in row)} |" for part, row in counts.items()], listed


def slips(digits):
    """Every swap of neighbours, and every digit raised by 3, apart from the first digit and the last."""
    for i in range(1, len(digits) - 1):
        yield digits[:i] + str((int(digits[i]) + 3) % 10) + digits[i + 1 :]
        if digits[i] != digits[i + 1]:
            yield digits[:i] + digits[i + 1] + digits[i] + digits[i + 2 :]


def flagged(setting, count, spellings):
    """How many of the spellings of every constant, to `count` digits, are findings."""
    lines = []
    for constant in constants():
        mantissa, exponent = f"{constant.value:.{count - 1}e}".split("e")
        for digits in spellings(mantissa.replace(".", "")):
            lines.append(setting.format(name=constant.names[0], value=f"{digits[0]}.{digits[1:]}e{exponent}"))
    text = "\n".join(lines)
    found = list(near_constants(Source(Path("seeded.py"), text, ast.parse(text))))
    return f"{len(found)} of {len(lines)} ({len(found) / len(lines):.0%})"


def main():
    counts, listed = false_alarms()
    seeded = [
        f"| {title} | {count} | {flagged(setting, count, slips)} | {flagged(setting, count, lambda d: [d])} |"
        for title, setting in SETTINGS.items()
        for count in (4, 6, 9)
    ]
    lines = [
        "# Mistyped constants: false alarms and detections\n",
        f"Written by `python -m seeded_bugs.methods.constants_study`, with SciPy {version('scipy')}.\n",
        "## False alarms on SciPy's source\n",
        "Every finding counts as a false alarm. The rules were adjusted after a first look at these files, so the",
        "rate on other code may be higher.\n",
        "| Part | Files | Numbers | Findings |\n|---|---|---|---|",
        *counts,
        "",
        *listed,
        "\n## Seeded slips\n",
        "Each known constant is rounded to so many digits. A slip swaps two neighbours or changes one digit, apart",
        "from the first and the last. One that lands on an honest value, such as an older one, counts as a miss.\n",
        "| Setting | Digits | Slips found | Honest roundings flagged |\n|---|---|---|---|",
        *seeded,
    ]
    write_atomically(ROOT / "results" / "smoke_constants.md", "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
