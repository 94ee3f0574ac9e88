"""Robertson's three reactions, whose rates span nine decades, by backward Euler with Newton's method."""

import numpy as np

RATE_CONSTANTS = np.array([0.04, 3e7, 1e4])
# A row for each species, a column for each reaction.
STOICHIOMETRY = np.array([[-1.0, 0.0, 1.0], [1.0, -1.0, -1.0], [0.0, 1.0, 0.0]])


def production(y):
    a, b, c = y
    return STOICHIOMETRY @ (RATE_CONSTANTS * [a, b * b, b * c])


def jacobian(y):
    _, b, c = y
    return STOICHIOMETRY @ (RATE_CONSTANTS[:, None] * [[1, 0, 0], [0, 2 * b, 0], [0, c, b]])


def integrate(source, y0, t_end, n_steps):
    y, h = y0, t_end / n_steps
    for step in range(1, n_steps + 1):
        known = y + h * source(step * h)
        for _ in range(50):
            change = np.linalg.solve(np.eye(3) - h * jacobian(y), known + h * production(y) - y)
            y = y + change
            if np.all(np.abs(change) <= 1e-10 * np.abs(y)):
                break
    return y
