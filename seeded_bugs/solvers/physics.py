"""What the solvers should compute, stated without them: other formulas, and no shared constant."""

import math

import numpy as np

G = 9.81


def no_source(t):
    return 0.0


LAUNCH = (0.0, 0.0, 10.0, 12.0)
SHOT = (30.0, 40.0)  # m/s, degrees
FLIGHT_TIME = 2 * SHOT[0] * math.sin(math.radians(SHOT[1])) / G
SHOT_RANGE = SHOT[0] ** 2 * math.sin(math.radians(2 * SHOT[1])) / G
# The drag force is -(b + c |v|) v.
DRAGS = {"vacuum": (0.0, 0.0), "linear": (0.01, 0.0), "quadratic": (0.0, 1.225 * 0.47 * math.pi * 0.11**2 / 2)}


def flight(drag):
    b, c = DRAGS[drag]

    def rhs(t, state):
        vx, vy = state[2:]
        slowing = (b + c * math.sqrt(vx * vx + vy * vy)) / 0.45
        return np.array([vx, vy, -slowing * vx, -G - slowing * vy])

    return rhs


def flight_energy(state):
    return (state[2] ** 2 + state[3] ** 2) / 2 + G * state[1]


RELEASE = (0.4, 0.3, 0.0, 0.0)
M1, M2, L1, L2 = 1.0, 0.8, 1.0, 0.7


def swing(t, state):
    """The double pendulum from Newton's laws, through the tensions in its two rods."""
    th1, th2, w1, w2 = state
    sin, cos = math.sin(th2 - th1), math.cos(th2 - th1)
    pull = L1 * w1**2 + G * math.cos(th1)
    lower = M1 * M2 * (L2 * w2**2 + cos * pull) / (M1 + M2 * sin**2)
    upper = M1 * pull + lower * cos
    return np.array([w1, w2, (lower * sin / M1 - G * math.sin(th1)) / L1, -upper * sin / (M1 * L2)])


def swing_energy(state):
    th1, th2, w1, w2 = state
    kinetic = (M1 + M2) * (L1 * w1) ** 2 / 2 + M2 * (L2 * w2) ** 2 / 2 + M2 * L1 * L2 * w1 * w2 * math.cos(th1 - th2)
    return kinetic - (M1 + M2) * G * L1 * math.cos(th1) - M2 * G * L2 * math.cos(th2)


def normal_mode(name):
    """The angular frequency of the "slow" or "fast" small oscillation, and its th2 / th1."""
    root = math.sqrt((L1 + L2) ** 2 - 4 * L1 * L2 * M1 / (M1 + M2))
    squared = G * (M1 + M2) * (L1 + L2 + (root if name == "fast" else -root)) / (2 * M1 * L1 * L2)
    return math.sqrt(squared), L1 * squared / (G - L2 * squared)


def frequency(integrate, mode):
    """The angular frequency that a pendulum code shows over about a radian of a tiny swing in one normal mode."""
    expected, ratio = normal_mode(mode)
    amplitude, t_end = 1e-5, 1 / expected
    th1 = integrate(no_source, [amplitude, ratio * amplitude, 0.0, 0.0], t_end, 160)[0]
    return np.arccos(th1 / amplitude) / t_end


PERIAPSIS = (0.5, 0.0, 0.0, math.sqrt(3))  # semi-major axis 1, eccentricity 0.5, so the period is 2 pi


def orbit(t, state):
    x, y, vx, vy = state
    cubed = math.hypot(x, y) ** 3
    return np.array([vx, vy, -x / cubed, -y / cubed])


ORBIT_INVARIANTS = {
    "energy": lambda state: (state[2] ** 2 + state[3] ** 2) / 2 - 1 / math.hypot(state[0], state[1]),
    "angular momentum": lambda state: state[0] * state[3] - state[1] * state[2],
}


def cooling(x, t=0.0):
    """The slowest mode of the rod with both ends at 0."""
    return np.sin(math.pi * x) * math.exp(-0.7 * math.pi**2 * t)


SOD = ((1.0, 0.0, 1.0), (0.125, 0.0, 0.1))  # (rho, u, p) on the left and on the right
MOVING_SOD = ((1.0, 2.0, 1.0), (0.125, 2.0, 0.1))  # supersonic, and its shock leaves at t = 0.133
WEAK_JUMP = ((1.0, 0.0, 1.01), (1.0, 0.0, 1.0))
STREAM = (1.0, 0.5, 1.0)


def jump(left, right):
    """The initial (rho, u, p) of a Riemann problem with its diaphragm at x = 0.5."""
    return lambda x: [np.where(x < 0.5, one, other) for one, other in zip(left, right, strict=True)]


def densities(rho, u, p):
    return {"mass": rho, "momentum": rho * u, "energy": p / 0.4 + rho * u * u / 2}
