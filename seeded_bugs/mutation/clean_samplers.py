"""The four clean Ising samplers, under our checks and under plain tolerance tests.

The matrix's baselines check the same samplers, so this file is named to be collected only when a run asks for it.
"""

import numpy as np
import pytest

from physverify_core import Check, Result, ising
from seeded_bugs.ising import samplers

pytestmark = pytest.mark.parametrize("name", ["Metropolis", "HeatBath", "Checkerboard", "Wolff"])
TOLERANCE = 0.02


def test_checks(verify_ising, name):
    verify_ising(getattr(samplers, name)(), slow=False, budget_s=3600)


def test_plain(verify, name):
    """The mean energy and magnetisation of one run, within 2% of the exact ones."""

    def compare():
        e, m = getattr(samplers, name)().sample(4, 2.5, 0.0, 400, seed=1, n_chains=256)
        exact = ising.exact(4, 2.5)
        error = np.max(np.abs([e.mean() / exact.e - 1, np.abs(m).mean() / exact.abs_m - 1]))
        return Result("PASS" if error <= TOLERANCE else "FAIL", message=f"the relative error is {error:.3g}")

    verify(Check("plain", name, compare))
