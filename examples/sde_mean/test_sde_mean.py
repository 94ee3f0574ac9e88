import numpy as np
from langevin import final_positions

import pytest_physverify as physverify

X0, RATE, D, T_END, N_STEPS = 1.0, 1.5, 0.4, 1.0, 100


@physverify.stochastic(alpha=1e-3)
def test_first_two_moments(verify_mean):
    def draw(seed):
        x = final_positions(X0, RATE, D, T_END, N_STEPS, n_paths=50, rng=np.random.default_rng(seed))
        return x.mean(), (x**2).mean()

    mean = X0 * np.exp(-RATE * T_END)
    variance = D / RATE * (1 - np.exp(-2 * RATE * T_END))
    # The scheme is of weak order 1, so a bias of the order of dt is no fault.
    verify_mean(draw, exact=[mean, variance + mean**2], bias=0.3 * T_END / N_STEPS)
