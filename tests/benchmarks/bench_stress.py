"""Ten times the usual size.

Each job runs at two sizes in fresh interpreters, after a small run that pays for the imports. Time is the best of three
runs; memory is the peak that `tracemalloc` sees in a fourth. The size of an ODE's state and the grid points of a scalar
PDE are under ODE checks and PDE studies; the components of an SDE, and the unknowns of a derivative, have rows in their
own sections. The adaptive checks bring their own problems, so what grows is the number of steps in each run.
"""

from .harness import Row, in_child

FRAME = """
import json, tracemalloc
from tests.benchmarks.harness import cpu_seconds
{job}
job(max({size} // 10, 4))
seconds = cpu_seconds(lambda: job({size}))
tracemalloc.start()
job({size})
print(json.dumps([seconds, tracemalloc.get_traced_memory()[1] / 2**20]))
"""
CHECKS = """
import pathlib, sys, tempfile, pytest
def job(size):
    with tempfile.TemporaryDirectory() as folder:
        spec = pathlib.Path(folder, "verify_many.py")
        spec.write_text(
            "from physverify_core import Check, check_order\\n"
            "def checks():\\n"
            "    table = lambda: check_order([4, 2, 1], [16, 4, 1], 2)\\n"
            f"    return [Check('order', str(n), table) for n in range({size})]"
        )
        flags = ["-q", "--physverify", "--import-mode=importlib", "-p", "no:cacheprovider", f"--rootdir={folder}"]
        assert pytest.main([str(spec), *flags]) == 0
    sys.modules.pop("verify_many", None)
"""
CHAINS = """
from dataclasses import replace
from examples.ising_checkerboard.checkerboard import CheckerboardHeatBath
from physverify_core._sampling import run_in_sequence
from physverify_core.ising import _sampler, _small
def job(size):
    sampler = _sampler.Sampler(CheckerboardHeatBath())
    experiments = [replace(each, batch=size) for each in _small.moments(sampler.traits, slow=False)]
    result = run_in_sequence(experiments, sampler, 1, 1e-3)
    assert result.ok or size < 500, result
"""
DRAWS = """
import random
from physverify_core import check_mean
def job(size):
    assert check_mean(lambda seed: random.Random(seed).random(), exact=0.5, min_draws=size, max_draws=size)
"""
ROWS = """
import pathlib, tempfile
from pytest_physverify._cli import main
def job(size):
    rows = "".join(f"{h:.12e},{h * h:.12e}\\n" for h in (1e-3 ** (n / size) for n in range(size)))
    with tempfile.TemporaryDirectory() as folder:
        (table := pathlib.Path(folder, "table.csv")).write_text(f"h,error\\n{rows}")
        assert main(["order", str(table), "--p", "2"]) == 0
"""
OUTPUT = """
from physverify_core import Program
def job(size):
    table = "".join(f"{row / size:.15e} {row:.15e}\\n" for row in range(size)).encode()
    assert Program(["cat", "table.txt"], files={"table.txt": table})().shape == (size, 2)
"""
STEPS = """
from scipy.integrate import solve_ivp
from physverify_core import adaptive_checks, run
def job(size):
    def solve(rhs, t_span, y0, **options):
        return solve_ivp(rhs, t_span, y0, max_step=abs(t_span[1] - t_span[0]) / size, **options)
    report = run(adaptive_checks(solve, p=5, dense=5, budget_s=3600))
    assert not any(result.verdict in ("FAIL", "ERROR") for result in report.results), report
"""
SPINS = """
import math
import numpy as np
from physverify_core import mcmc_checks, run
def flip_one(spins, rng):
    site = rng.integers(len(spins))
    if rng.random() < math.exp(-0.5 * spins[site] * (spins[site - 1] + spins[(site + 1) % len(spins)])):
        spins[site] *= -1
    return spins
def job(size):
    log_prob = lambda spins: 0.25 * (spins[1:] @ spins[:-1] + spins[0] * spins[-1])
    report = run(mcmc_checks(flip_one, log_prob=log_prob, x0=np.ones(size, int), states=(-1, 1), budget_s=3600))
    assert not any(result.verdict in ("FAIL", "ERROR") for result in report.results), report
"""
VECTORS = """
import numpy as np
from physverify_core import pde_checks, run
def solve(case, n):
    x, y = np.meshgrid(*[np.arange(n) / n] * 2, indexing="ij")
    d = lambda w, axis: (np.roll(w, -1, axis - 2) - np.roll(w, 1, axis - 2)) * n / 2
    u, dt = np.array(case.exact["u"](x, y, 0)), case.t_end / 2
    for t in (0, dt):
        divergence = d(u[0], 0) + d(u[1], 1)
        u = u + dt * (np.array([d(divergence, 0), d(divergence, 1)]) + case.source["u"](x, y, t))
    return {"u": ((x, y), u)}
def job(size):
    n = max(round(size**0.5), 32)
    checks = pde_checks(
        solve, p=2, vectors=("u",), equation={"u": "diff(u,t) = grad(div(u))"}, domain={"x": (0, 1), "y": (0, 1)},
        periodic=["x", "y"], t_end=1e-6, levels=(n // 4, n // 2, n), budget_s=3600,
    )
    (result,) = run(checks[0]).results
    assert result.studies, result
"""
JOBS = {
    "checks in a run": (CHECKS, 200),
    "Ising chains": (CHAINS, 500),
    "draws": (DRAWS, 10_000),
    "rows": (ROWS, 20),
    "lines of a program's output": (OUTPUT, 10_000),
    "adaptive steps or more": (STEPS, 20),
    "spins in a Markov chain": (SPINS, 6),
    "points of a vector PDE": (VECTORS, 16_000),
}


def measure():
    for what, (job, size) in JOBS.items():
        usual, large = (in_child(FRAME.format(job=job, size=each)) for each in (size, 10 * size))
        for index, (kind, unit) in enumerate((("time", "s"), ("memory", "MiB"))):
            against = f"10 times {size:,}"
            yield Row(f"{10 * size:,} {what}: {kind}", large[index], against, 10 * usual[index], unit, at_most=1.3)
