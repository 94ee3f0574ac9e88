"""Butcher tables.

`check_tableau` on Prince and Dormand's order-8, 13-stage pair from nodepy's catalogue, with its embedded weights, in
a warm interpreter. nodepy's `order()` finds the order of the main weights alone, and names no entry.
"""

import numpy as np

from physverify_core import check_tableau

from .harness import Row, cpu_seconds


def measure():
    from nodepy import rk

    method = rk.loadRKM("PD8")
    A, b, c, embedded = (np.array(part, dtype=float) for part in (method.A, method.b, method.c, method.bhat))
    mistyped = A.copy()
    mistyped[10, 6] += 1e-6

    def check(matrix, expected):
        assert check_tableau(matrix, b, c, claimed=8, embedded=embedded).verdict == expected

    sound = cpu_seconds(lambda: check(A, "EXACT"))
    return [
        Row("The sound table", sound, "the target", 0.1, at_most=1),
        Row("Naming one wrong digit", cpu_seconds(lambda: check(mistyped, "FAIL")), "the target", 0.1, at_most=1),
        Row("The sound table", sound, "nodepy's order()", cpu_seconds(method.order)),
    ]
