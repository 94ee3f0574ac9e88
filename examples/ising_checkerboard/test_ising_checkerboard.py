from checkerboard import CheckerboardHeatBath

import pytest_physverify as physverify


@physverify.stochastic(alpha=1e-3)
def test_checkerboard(verify_ising):
    verify_ising(CheckerboardHeatBath())
