"""`python -m tests.benchmarks [NAME...]` runs the `bench_NAME.py` files. A full run writes results/performance.md."""

import importlib
import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path

from physverify_core._files import write_atomically

from .harness import ONE_THREAD, ROOT


def line(row):
    ratio = row.ours / row.baseline
    target = "" if row.at_most is None else f"at most {row.at_most:.3g}: {'met' if ratio <= row.at_most else 'MISSED'}"
    cells = [row.what, f"{row.ours:.3g} {row.unit}", row.against, f"{row.baseline:.3g} {row.unit}", f"{ratio:.3g}"]
    return f"| {' | '.join(cells)} | {target} |"


def section(name):
    module = importlib.import_module(f"{__package__}.bench_{name}")
    heading, _, method = module.__doc__.strip().partition("\n\n")
    head = ["| What | Ours | Against | Baseline | Ratio | Target |", "|---|---|---|---|---|---|"]
    text = "\n".join([f"## {heading.rstrip('.')}", "", method, "", *head, *map(line, module.measure()), ""])
    print(text, flush=True)
    return text


def main(chosen):
    os.environ.update(ONE_THREAD)
    every = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    if unknown := set(chosen) - set(every):
        sys.exit(f"no benchmark named {', '.join(sorted(unknown))}; there are: {', '.join(every)}")
    sections = [section(name) for name in chosen or every]
    if not chosen:
        machine = (
            f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}, "
            f"NumPy {version('numpy')}, SciPy {version('scipy')}"
        )
        head = (
            f"# Performance\n\nOne run of `python -m tests.benchmarks` on {machine}. "
            "Times are CPU seconds on one thread unless a row says otherwise.\n"
        )
        write_atomically(ROOT / "results" / "performance.md", "\n".join([head, *sections]))


main(sys.argv[1:])
