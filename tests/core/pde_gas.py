"""Shock-tube solvers of several designs, for the tests of the shock checks."""

import numpy as np

SOD = (1.0, 0.0, 1.0), (0.125, 0.0, 0.1)
TUBES = {
    "sod": (*SOD, 0.5, 0.2),
    "sonic": ((1.0, 0.75, 1.0), (0.125, 0.0, 0.1), 0.3, 0.2),
    "lax": ((0.445, 0.698, 3.528), (0.5, 0.0, 0.571), 0.5, 0.14),
    "blast": ((1.0, 0.0, 1000.0), (1.0, 0.0, 0.01), 0.5, 0.012),
    "collision": ((5.99924, 19.5975, 460.894), (5.99242, -6.19633, 46.095), 0.4, 0.035),
    "parting": ((1.0, -2.0, 0.4), (1.0, 2.0, 0.4), 0.5, 0.15),
    "weak": ((1.0, 0.0, 1.0), (0.95, 0.0, 0.95), 0.5, 0.2),
    "contact": ((1.4, 0.3, 1.0), (1.0, 0.3, 1.0), 0.4, 0.3),
}


def problem(name):
    return dict(zip(("left", "right", "x0", "t_end"), TUBES[name], strict=True))


def tube(n, left, right, x0, t_end, scheme="rusanov", gamma=1.4, leak=0.0):
    """Finite volumes on [0, 1]. `leak` mixes a non-conservative form into the momentum equation."""
    dx = 1 / n
    x = (np.arange(n) + 0.5) * dx

    def conserved(w):
        return np.array([w[0], w[0] * w[1], w[2] / (gamma - 1) + w[0] * w[1] ** 2 / 2])

    def primitive(q):
        return np.array([q[0], q[1] / q[0], (gamma - 1) * (q[2] - q[1] ** 2 / q[0] / 2)])

    def rate(q, dt):
        w = primitive(q)[:, np.clip(np.arange(-2, n + 2), 0, n - 1)]
        back, ahead = np.diff(w)[:, :-1], np.diff(w)[:, 1:]
        slope = np.where(back * ahead > 0, np.where(abs(back) < abs(ahead), back, ahead), 0) * (scheme == "muscl")
        sides = (w[:, 1:-1] + slope / 2)[:, :-1], (w[:, 1:-1] - slope / 2)[:, 1:]
        qs = [conserved(side) for side in sides]
        fs = [c * s[1] + [0 * s[2], s[2], s[2] * s[1]] for c, s in zip(qs, sides, strict=True)]
        high = np.maximum(np.maximum(*(s[1] + np.sqrt(gamma * s[2] / s[0]) for s in sides)), 0)
        low = np.minimum(np.minimum(*(s[1] - np.sqrt(gamma * s[2] / s[0]) for s in sides)), 0)
        if scheme in ("rusanov", "lax-friedrichs"):
            high = np.maximum(high, -low) if scheme == "rusanov" else dx / max(dt, full)
            low = -high
        change = -np.diff((high * fs[0] - low * fs[1] + low * high * (qs[1] - qs[0])) / (high - low)) / dx
        change[1] += leak * (np.diff(w[0]) * np.diff(w[1]))[1:-2] / dx
        return change

    q, t = conserved(np.where(x < x0, np.array(left)[:, None], np.array(right)[:, None])), 0.0
    while t < t_end:
        w = primitive(q)
        full = (0.45 if scheme == "muscl" else 0.8) * dx / np.max(abs(w[1]) + np.sqrt(gamma * w[2] / w[0]))
        dt = min(full, t_end - t)
        first = q + dt * rate(q, dt)
        q, t = (q + first + dt * rate(first, dt)) / 2 if scheme == "muscl" else first, t + dt
    return x, *primitive(q)
