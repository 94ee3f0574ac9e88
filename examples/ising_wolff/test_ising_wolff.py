from wolff import Wolff

import pytest_physverify as physverify


@physverify.stochastic(alpha=1e-3)
def test_wolff(verify_ising):
    verify_ising(Wolff())
