"""`python examples/heisenberg/compare.py` scores the methods beside it and writes results/heisenberg.md.

It takes a few minutes and about 4 GiB, most of both for the exact 24-site traces.
"""

import os
import platform
from importlib.metadata import version
from pathlib import Path

import method
import numpy as np

from physverify_core import dynamics, dynamics_checks, run
from physverify_core._files import write_atomically
from pytest_physverify._matrix.markdown import cell, grid, page

HERE = Path(__file__).parent
# Preprocessing and failure modes. The priors come from each file.
METHODS = {
    "method": (
        "None offline. Each call builds its basis and estimates the spectrum's edges with 16 Lanczos steps.",
        "Above 20 sites it is approximate once J t passes about 0.25, and then loses quantum revivals; see below. "
        "Its cost grows in proportion to the last time.",
    ),
    "cluster_2d": (
        "None. Each call diagonalises matrices of at most 16 states.",
        "It drops up to half of a spin's bonds, so it is wrong at order t^2, and its clusters revive for ever.",
    ),
    "frozen": ("None.", "It has no dynamics at all, yet passes every gate."),
    "zeros": ("None.", "It jumps at t = 0, and beats the baseline only because the Neel order dies quickly."),
}
SPANS = [(0.25, 0.25), (0.5, 0.5), (0.75, 1), (1.25, 10)]


def score_rows(scored):
    for name, evidence in scored.items():
        assert evidence, evidence
        checks = run(dynamics_checks(__import__(name).simulate)).results
        yield [
            f"{name}.py",
            evidence.outcome,
            *(f"{error:.4g}" for error in (evidence.score, evidence.worst_error, evidence.probe_error)),
            *(f"{seconds:.1f}" for seconds in evidence.runtime.values()),
            f"{evidence.peak_memory_mib:.0f}",
            *(cell(r for r in checks if r.family == family) for family in ("traces", "gates", "short-time")),
        ]


def approximation_rows(suite):
    """The approximation where the truth is known, with clusters four sites smaller than the lattice."""
    beyond = {key: value[:24] if isinstance(value, list) else value for key, value in suite.large.items()} | {"Lx": 4}
    for instance, truth in (suite.instances[0], suite.traces[0]), (suite.probe, suite.probe_traces), (beyond, None):
        fields, bits = (np.reshape(instance[key], (instance["Lx"], -1)) for key in ("fields", "initial_bits"))
        problem, most = (instance["J"], fields, bits, suite.times), bits.size - 4
        truth = method.exact(*problem) if truth is None else truth.reshape(-1, *bits.shape)
        guesses = {f"clusters of up to {most} sites, then Wigner": method.approximate(*problem, most), "zeros": 0.0}
        for label, guess in guesses.items():
            errors = [np.abs(guess - truth)[(low <= suite.times) & (suite.times <= high)] for low, high in SPANS]
            cells = [f"{error.max():.2g} ({np.sqrt(np.mean(error**2)):.2g})" for error in errors]
            yield ["{} x {}".format(*bits.shape), label, *cells]


def main():
    suite, scored = dynamics.load_suite(), {name: dynamics.score(HERE / f"{name}.py") for name in METHODS}
    machine = f"{os.cpu_count()} {platform.machine()} cores, NumPy {version('numpy')}, SciPy {version('scipy')}"
    costs = ["suite (s)", "6 x 6 (s)", "probe (s)", "peak (MiB)"]
    text = page(
        "The Heisenberg benchmark",
        f"Written by `python examples/heisenberg/compare.py` on {machine}. The suite is {suite.family}, version "
        f"{suite.version}; its reference and cross-check differ by at most {suite.validation['max_difference']:.1e}.",
        "## Scores",
        "The score is the mean of ten largest errors, so lower is better. The published `cluster_2d` score of 1.16742 "
        "comes from other random fields, and compares only roughly. Times are the checker's: wall time with imports, "
        "on four library threads. CPU times against QuSpin are in [performance.md](performance.md). The last three "
        "columns are `verify_dynamics` at its defaults.",
        grid(
            ["method", "outcome", "score", "worst error", "probe error", *costs, "traces", "gates", "short-time"],
            score_rows(scored),
        ),
        "## Priors, preprocessing and failure modes",
        grid(
            ["method", "family", "parameters", "notes", "preprocessing", "failure modes"],
            ([f"{name}.py", *scored[name].priors.values(), *METHODS[name]] for name in METHODS),
        ),
        "## The approximation, where the truth is known",
        "`method.py` uses this above 20 sites. Here it is forced onto one instance each of three smaller lattices. "
        "The 4 x 6 has the very settings of the 6 x 6, and its truth is the exact path of `method.py`. The clusters "
        "cover less of a 6 x 6 than of these, so expect larger errors there at t = 0.25 and 0.5. Each cell is the "
        "largest error, with the root mean square in brackets.",
        grid(
            ["lattice", "approximation", *(f"t = {a:g}" if a == b else f"t = {a:g} to {b:g}" for a, b in SPANS)],
            approximation_rows(suite),
        ),
    )
    write_atomically(HERE.parents[1] / "results" / "heisenberg.md", text)


if __name__ == "__main__":
    main()
