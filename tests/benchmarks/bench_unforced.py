"""Solutions without a source.

`manufacture(..., has_source=False)` on nonlinear problems in two dimensions, each in a fresh interpreter. The time
covers the solve and its checks, but not the imports. The memory is the peak of the whole process.
"""

from .harness import PEAK, Row, in_child

FRAME = """
import json, time
from physverify_core import manufacture
start = time.process_time()
manufacture({problem}, has_source=False)
print(json.dumps([time.process_time() - start, peak_mib()]))
"""
SQUARE = "{'x': (0, 1), 'y': (0, 1)}"
PROBLEMS = {
    "Allen-Cahn, between walls": (
        f"'diff(u,t) = 0.01*laplacian(u) + u - u**3', {SQUARE}, t_end=1, boundary=dict(x='neumann', y='dirichlet')"
    ),
    "Navier-Stokes, periodic": (
        "{'u': 'diff(u,t) + dot(grad(u),u) + grad(p) = 0.01*laplacian(u)', 'p': 'div(u) = 0'}, "
        f"{SQUARE}, t_end=0.1, periodic=['x', 'y'], vectors=['u']"
    ),
    "Burgers, up to near its shock": (
        f"'diff(u,t) + u*diff(u,x) + u*diff(u,y) = 0', {SQUARE}, t_end=1, periodic=['x', 'y']"
    ),
    "Steady nonlinear conduction": f"'div((1 + u**2)*grad(u)) = 0', {SQUARE}",
}


def measure():
    rows = []
    for what, problem in PROBLEMS.items():
        seconds, megabytes = in_child(PEAK + FRAME.format(problem=problem))
        rows += [Row(what, seconds, "the target", 3, at_most=1), Row(what, megabytes, "the target", 500, "MB", 1)]
    return rows
