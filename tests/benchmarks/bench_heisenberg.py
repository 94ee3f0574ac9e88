"""Heisenberg dynamics against QuSpin 1.0.1.

`examples/heisenberg/method.py` against QuSpin's fastest route: `lanczos_full` without reorthogonalisation, one real
Krylov space for all 41 times. Both build their Hamiltonian for every instance; imports and a warm-up are not timed.
QuSpin's Krylov dimension is tuned beforehand on the answers, to the least multiple of ten that is within 1e-10 on the
batch, while ours finds its own length. Each instance counts with its best of three turns, taken alternately. A
first call is three instances in a fresh interpreter, whose only warm-up is on 2 x 2 sites, so it pays for its memory.
"""

import json

from physverify_core.dynamics import load_suite

from .harness import PEAK, Row, in_child, peer_python

KRYLOV = {4: 4, 16: 330, 20: 410}  # by the number of sites

OURS = """
import runpy
simulate = runpy.run_path("examples/heisenberg/method.py")["simulate"]
"""
QUSPIN = """
from quspin.basis import spin_basis_1d
from quspin.operators import hamiltonian
from quspin.tools.lanczos import lanczos_full

def simulate(instance, times):
    ly, n, coupling, bits = instance["Ly"], len(instance["fields"]), instance["J"], instance["initial_bits"]
    bonds = [(i, i + 1) for i in range(n) if (i + 1) % ly] + [(i, i + ly) for i in range(n - ly)]
    basis = spin_basis_1d(n, Nup=n - sum(bits), pauli=-1)
    terms = [
        ["+-", [[2 * coupling, *ends] for i, j in bonds for ends in ((i, j), (j, i))]],
        ["zz", [[coupling, i, j] for i, j in bonds]],
        ["z", [[h, i] for i, h in enumerate(instance["fields"])]],
    ]
    unchecked = dict(check_symm=False, check_herm=False, check_pcon=False)
    matrix = hamiltonian(terms, [], basis=basis, dtype=np.float64, **unchecked)
    start = np.zeros(basis.Ns)
    start[basis.index("".join(str(1 - bit) for bit in bits))] = 1
    energies, vectors, krylov = lanczos_full(matrix, start, KRYLOV[n], full_ortho=False)
    amplitudes = (np.exp(-1j * np.outer(times, energies)) * vectors[0]) @ vectors.T
    squares = (np.vstack([amplitudes.real, amplitudes.imag]) @ krylov) ** 2
    spins = 2.0 * (basis.states[:, None] >> np.arange(n - 1, -1, -1) & 1) - 1
    return (squares[: len(times)] + squares[len(times) :]) @ spins
"""
TIMED = """
import json, time
import numpy as np
stored = json.load(open("physverify_core/dynamics/_data/traces.json"))
times, seconds = np.array(TIMES), []
suite, probe = stored["suite"], stored["probe"]
tiny = {"Lx": 2, "Ly": 2, "J": 1.0, "fields": [0.1, 0.7, -0.4, 0.3], "initial_bits": [0, 1, 1, 0]}
simulate(tiny if BATCH == "first call" else suite[0]["instance"], times)
for entry in {"suite": suite, "probe": [probe], "first call": [*suite[:2], probe]}[BATCH]:
    start = time.process_time()
    traces = simulate(entry["instance"], times)
    seconds.append(time.process_time() - start)
    assert np.abs(traces - entry["z"]).max() <= 1e-10, np.abs(traces - entry["z"]).max()
print(json.dumps([seconds, peak_mib()]))
"""


def race(batch):
    """Our seconds and peak MiB, then QuSpin's."""
    settings = PEAK + f"BATCH, KRYLOV, TIMES = {batch!r}, {KRYLOV}, {json.dumps(load_suite().times.tolist())}\n"
    peer = peer_python("quspin==1.0.1")
    turns = [(in_child(settings + OURS + TIMED), in_child(settings + QUSPIN + TIMED, peer)) for _ in range(3)]
    for runs in zip(*turns, strict=True):
        seconds, peaks = zip(*runs, strict=True)
        yield from (sum(map(min, zip(*seconds, strict=True))), max(peaks))


def measure():
    ours, _, theirs, _ = race("suite")
    yield Row("the suite: ten 4 x 4 instances", ours, "QuSpin", theirs, at_most=1 / 3)
    ours, _, theirs, _ = race("first call")
    yield Row("a first call: two 4 x 4 and one 4 x 5", ours, "QuSpin", theirs, at_most=1 / 3)
    ours, our_peak, theirs, their_peak = race("probe")
    yield Row("the 20-site probe", ours, "QuSpin", theirs, at_most=1 / 3)
    yield Row("peak memory on 20 sites", our_peak, "1 GiB", 1024, unit="MiB", at_most=1)
    yield Row("peak memory on 20 sites", our_peak, "QuSpin", their_peak, unit="MiB")
