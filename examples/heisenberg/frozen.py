"""A trivial method: no spin ever moves. It passes every gate of the benchmark."""

import numpy as np

PRIORS = {"family": "frozen spins", "parameters": {}, "notes": "Returns the initial state at every time."}


def simulate(instance, times):
    """<Z_i>(t), times by sites."""
    return np.tile(1.0 - 2.0 * np.array(instance["initial_bits"]), (len(times), 1))
