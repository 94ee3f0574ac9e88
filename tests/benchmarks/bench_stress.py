"""Ten times the usual size.

Each job runs at two sizes in fresh interpreters, after a small run that pays for the imports. Time is the best of three
runs; memory is the peak that `tracemalloc` sees in a fourth. State size and grid points are under ODE checks and PDE
studies.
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
from physverify_core.ising import _experiment, _sampler, _small
def job(size):
    sampler = _sampler.Sampler(CheckerboardHeatBath())
    experiments = [replace(each, chains=size) for each in _small.moments(sampler.traits, slow=False)]
    result = _experiment.run_in_sequence(experiments, sampler, 1, 1e-3)
    assert result.ok or size < 500, result
"""
DRAWS = """
import random
from physverify_core import check_mean
def job(size):
    assert check_mean(lambda seed: random.Random(seed).random(), exact=0.5, min_draws=size, max_draws=size)
"""
ROWS = """
import io
from pytest_physverify._cli import tables
def job(size):
    rows = "".join(f"{h:.12e},{h * h:.12e}\\n" for h in (1e-3 ** (n / size) for n in range(size)))
    results, _ = tables.judge(tables.read(io.BytesIO(f"h,error\\n{rows}".encode())), 2, tables.Choices())
    assert all(results)
"""
JOBS = {"checks in a run": (CHECKS, 200), "Ising chains": (CHAINS, 500), "draws": (DRAWS, 10_000), "rows": (ROWS, 20)}


def measure():
    for what, (job, size) in JOBS.items():
        usual, large = (in_child(FRAME.format(job=job, size=each)) for each in (size, 10 * size))
        for index, (kind, unit) in enumerate((("time", "s"), ("memory", "MiB"))):
            against = f"10 times {size:,}"
            yield Row(f"{10 * size:,} {what}: {kind}", large[index], against, 10 * usual[index], unit, at_most=1.3)
