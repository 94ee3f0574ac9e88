"""A trivial method: the order is lost at once. For a Neel state of an even number of sites, that is all zeros."""

import numpy as np

PRIORS = {
    "family": "zeros",
    "parameters": {},
    "notes": "After t = 0 every site has the mean magnetisation, which keeps total Z for any initial state.",
}


def simulate(instance, times):
    """<Z_i>(t), times by sites."""
    spins = 1.0 - 2.0 * np.array(instance["initial_bits"])
    return np.where(np.asarray(times)[:, None] == 0, spins, spins.mean())
