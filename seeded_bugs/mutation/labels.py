"""Why each mutant that the matrices' checks let through is wrong or harmless. Model-labelled, by reading the code.

A mutant is harmless only if the solver stays right for every input that its functions accept. Each is named by its
mutated line.
"""

from typing import NamedTuple


class Label(NamedTuple):
    wrong: bool
    why: str
    edits: tuple[str, ...]


def wrong(why, *edits):
    return Label(True, why, edits)


def harmless(why, *edits):
    return Label(False, why, edits)


def each(template, *parts):
    return [template.format(part) for part in parts]


UNLABELLED = wrong("Not labelled yet.")

_STEPS = "n_steps = n_steps or math.{}"
_START = 'up = np.full((L * L, n_chains), True) if start == "cold" else rng.random((L * L, n_chains)) {}'
_SAMPLE = 'def sample(self, L, T, h, n_sweeps, seed, n_chains={}, start="hot"):'
_TIE = "Differs only on an exact tie, where either choice is right."

LABELS = {
    "projectile": [
        harmless(
            "Moves the time at which a shot that has not landed is given up.",
            *each("LONGEST_FLIGHT = {}", 120.0, 60.6),
            "for step in range(1, math.ceil(LONGEST_FLIGHT / dt)):",
            "for step in range(math.floor(LONGEST_FLIGHT / dt)):",
            *each("for step in range(math.ceil(LONGEST_FLIGHT / dt) {} 1):", "+", "-"),
        ),
        harmless(
            "The term is 0.", "ax, ay = -rate * vx, ay - rate * vy", "ax, ay = -k * speed * vx, ay - k * speed * vy"
        ),
        harmless(
            "The right-hand side on this line ignores the time.",
            *each(
                "after = rk4_step(lambda t, state: derivative(state, drag), {}, above, dt)",
                *("(step + 1) * dt", "dt", "step", "step / dt"),
            ),
        ),
        harmless(_TIE, "if after[1] <= 0:"),
    ],
    "pendulum": [
        harmless(
            "L1 is the constant 1. With another length this would be wrong.",
            *each("a, b = (M1 + M2){}, M2 * L2 * cos_d", "", " / L1"),
            "c, d = cos_d, L2",
            "second = w1**2 * sin_d - GRAVITY * np.sin(th2)",
        ),
    ],
    "stepping": [
        harmless(
            "The array is never changed in place, so it needs no copy.",
            "y, h = np.asarray(y0, dtype=float), t_end / n_steps",
        ),
    ],
    "heat": [
        harmless(
            "Another diffusion number, within the stability limit of 1/2.", *each("DIFFUSION_NUMBER = {}", 0.2525, 0.5)
        ),
        harmless("The first node is at 0.", "dx = x[1]", "dx = x[1] + x[0]"),
        harmless(
            "More steps, since ALPHA is the constant 0.7: still stable, and of order 2.",
            *each(_STEPS.format("ceil(t_end {}/ (DIFFUSION_NUMBER * dx**2))"), "", "/ ALPHA "),
        ),
        harmless(
            "Far more steps: still stable, and of order 2. The check cannot afford the levels that would show it.",
            _STEPS.format("ceil(t_end * ALPHA / (DIFFUSION_NUMBER * dx**3))"),
        ),
        wrong(
            "Takes no step at all in a very short run.",
            _STEPS.format("floor(t_end * ALPHA / (DIFFUSION_NUMBER * dx**2))"),
        ),
        wrong("Unstable once t_end exceeds 2.", _STEPS.format("ceil(ALPHA / (DIFFUSION_NUMBER * dx**2))")),
        wrong(
            "The time step does not shrink with the grid. The check says so, but a user may have meant that.",
            *each(
                _STEPS.format("ceil(t_end * ALPHA{})"),
                *("", " * (DIFFUSION_NUMBER * dx**2)", " / (DIFFUSION_NUMBER)", " / (DIFFUSION_NUMBER / dx**2)"),
            ),
        ),
    ],
    "sod": [
        harmless(
            "Another CFL number, within the stability limit of 1.",
            *each("CFL = {}", 0.505, 1.0),
            "dt = min(dx / speed.max(), t_end - t)",
        ),
        wrong(
            "The sound speed is 15% low, so it no longer bounds the waves. The scheme is still linearly stable and "
            "converges on every case tried, but has lost its guarantee of positive pressure.",
            "speed = np.abs(u) + np.sqrt(p / rho)",
        ),
        wrong(
            "The cells do not fill [0, 1], so the runs cannot be compared with the exact solution.",
            *("dx = 1", "dx = 1 * cells", "x = (np.arange(cells) + 0.5)", "x = (np.arange(cells) + 0.5) / dx"),
        ),
        wrong(
            "The points are off by at most a cell, which the scheme's own first-order error hides.",
            *each("x = (np.arange(cells){}) * dx", "", " - 0.5", " + 0.505", " + 1.0"),
        ),
        wrong("Fails in a flow to the left.", "speed = u + np.sqrt(GAMMA * p / rho)"),
        wrong(
            "The wave speed has the wrong dimensions, which matters little where all numbers are near 1.",
            *each("speed = np.abs(u) + {}", "(GAMMA * p / rho)", "np.sqrt(GAMMA / rho)", "np.sqrt(GAMMA * p)"),
        ),
        wrong("Too little dissipation for a strong shock.", "dissipation = np.minimum(speed[:-1], speed[1:])"),
        wrong("Takes the left speed from the end of the tube.", "dissipation = np.maximum(speed[:1], speed[1:])"),
    ],
    "ising": [
        harmless(
            "NumPy reads any negative length as -1.",
            "return np.array([right, lower, left, upper]).reshape(4, -2)",
            "self.sites, self.flat, self.spins = sites, sites.reshape(-2), sites.T.reshape(-1, L, L)",
            "self.sites, self.flat, self.spins = sites, sites.reshape(-1), sites.T.reshape(-2, L, L)",
        ),
        harmless(
            "One sweep more or less of burn-in.",
            *each("burn_in = {}", 101, 99),
            *each("for _ in range({}):", "1, self.burn_in", "self.burn_in + 1", "self.burn_in - 1"),
        ),
        harmless("Another random start.", *each(_START, "<= 0.5", "> 0.5", "< 0.505")),
        harmless(
            "A wider integer.",
            "state = State(np.where(up, 1, -1).astype(np.int32), L)",
            "local = state.sites[near].sum(0, dtype=np.int32) + np.float32(h)",
        ),
        harmless("Another default number of chains.", _SAMPLE.format(2)),
        wrong("By default no chain runs. The checks always say how many they want.", _SAMPLE.format(0)),
        harmless(
            _TIE,
            "return u <= np.exp(dE * (-1 / T))",
            "up = u <= 1 / (1 + np.exp(-dE * s / T))",
            "flip = rng.random(s.shape, np.float32) <= np.exp(s * local * np.float32(-2 / T))",
            "front = np.unique(tried[rng.random(tried.size) <= join])",
        ),
        harmless(
            "One attempt more or less in a sweep, at random sites: the same distribution.",
            *each("for _ in range({}):", "1, state.N", "state.N + 1", "state.N - 1"),
        ),
        harmless("A spin is 1 or -1.", "up = u < 1 / (1 + np.exp(-dE / s / T))", "return up != (s >= 0)"),
        harmless(
            "Each chain still gets one seed site. A cluster from any site, even a fixed one, keeps detailed balance "
            "and can reach every state.",
            "front = state.n + state.chain",
            "front = state.chain",
            "front = rng.integers(1, state.N, state.n) * state.n + state.chain",
            "front = rng.integers(0, state.N, state.n) * state.n - state.chain",
        ),
    ],
}
