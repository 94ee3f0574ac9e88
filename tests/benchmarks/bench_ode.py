"""ODE checks.

The small solver is RK4 on a pendulum, with its energy as an invariant. The peer, physverify 0.6.0, gets the same
solver, a manufactured solution and the levels 20 to 320. Each figure is the best of five runs in a fresh interpreter.
The large state is a ring of coupled oscillators under RK4; its memory is the peak that `tracemalloc` sees.
"""

from .harness import Row, in_child, peer_python

SOLVER = """
import json, time
import numpy as np

def rhs(t, y):
    return np.array([y[1], -np.sin(y[0])])

def energy(y):
    return y[1] ** 2 / 2 - np.cos(y[0])

def integrate(source, y0, t_end, n_steps):
    y, h = np.array(y0, float), t_end / n_steps
    for i in range(n_steps):
        t = i * h
        k1 = rhs(t, y) + source(t)
        k2 = rhs(t + h / 2, y + h / 2 * k1) + source(t + h / 2)
        k3 = rhs(t + h / 2, y + h / 2 * k2) + source(t + h / 2)
        k4 = rhs(t + h, y + h * k3) + source(t + h)
        y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return y

def timed(work):
    start = time.process_time()
    assert work()
    return time.process_time() - start
"""
OURS = """
def work():
    from physverify_core import ode_checks, run
    return run(ode_checks(integrate, p=4, rhs=rhs, y0=[1.0, 0.0], t_end=5.0, invariant=energy))
"""
PEER = """
def work():
    from physverify import ManufacturedODE, ode_checks
    mms = ManufacturedODE(lambda t: np.array([0.5 * np.sin(t) + 0.2, 0.3 * np.cos(2 * t)]), rhs)
    todo = ode_checks("pendulum", integrate, rhs_ref=rhs, mms=mms, y0_free=np.array([1.0, 0.0]), t_end=5.0,
                      ns=(20, 40, 80, 160, 320), order=4, quantity=energy)
    return [check.run() for check in todo]
"""
REPORT = """
first, best = timed(work), min(timed(work) for _ in range(5))
print(json.dumps([best, first - best]))
"""
LARGE = """
import tracemalloc
import scipy.integrate
from physverify_core import ode_checks, run

def rhs(t, y):
    x, v = y.reshape(2, -1)
    return np.concatenate([v, np.roll(x, 1) + np.roll(x, -1) - 3 * x - 0.1 * v])

y0 = np.random.default_rng(0).uniform(-1, 1, {size})
tracemalloc.start()
seconds = timed(lambda: run(ode_checks(integrate, p=4, rhs=rhs, y0=y0, t_end=2.0, budget_s=3600)))
print(json.dumps([seconds, tracemalloc.get_traced_memory()[1] / 2**20]))
"""


def measure():
    ours, our_imports = in_child(SOLVER + OURS + REPORT)
    peer, peer_imports = in_child(SOLVER + PEER + REPORT, peer_python("physverify==0.6.0"))
    small, large = (in_child(SOLVER + LARGE.format(size=size)) for size in (10_000, 100_000))
    return [
        Row("default checks of a small solver", ours, "the peer", peer, at_most=1.0),
        Row("imports, once per process", our_imports, "the peer's", peer_imports),
        Row("100,000 components", large[0], "10 times 10,000", 10 * small[0], at_most=1.5),
        Row("100,000 components, memory", large[1], "10 times 10,000", 10 * small[1], "MiB", at_most=1.5),
    ]
