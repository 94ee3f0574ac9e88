"""The 37 bugs. Each prediction was committed before its bug first ran."""

from seeded_bugs.changes import Bug

from . import stepping

ALL_FIVE = ("mms", "reference", "invariant", "limit", "patch")
WRONG_FORCE = ("mms", "reference", "patch")
WRONG_FORCE_AND_ENERGY = (*WRONG_FORCE, "invariant")
PATCH_NOT_BLIND = "Not blind: the patch test was designed for errors of the scheme's own order, with this one known."

STEPPER = [
    Bug(
        "euler_instead_of_rk4",
        {"h * (k1 + 2 * k2 + 2 * k3 + k4) / 6": "h * k1"},
        within=stepping,
        change="each RK4 step is an Euler step",
        symptom="first order; a solution linear in t is still exact",
        predicted=("mms", "reference", "invariant", "limit"),
    ),
    Bug(
        "rk4_weights",
        {"(k1 + 2 * k2 + 2 * k3 + k4)": "(k1 + k2 + k3 + k4)"},
        within=stepping,
        change="the four stages have equal weights of 1/6",
        symptom="the motion runs at two thirds of its speed",
        predicted=ALL_FIVE,
    ),
    Bug(
        "rk4_full_step_stage2",
        {"y + h / 2 * k1": "y + h * k1"},
        within=stepping,
        change="the second stage is a whole step ahead, at the midpoint's time",
        symptom="first order",
        predicted=ALL_FIVE,
    ),
]

PROJECTILE = [
    Bug(
        "gravity_sign",
        {"0.0, -GRAVITY": "0.0, GRAVITY"},
        change="gravity points up",
        symptom="the ball never lands, so the range is an error and not a number",
        predicted=WRONG_FORCE_AND_ENERGY,
    ),
    Bug(
        "linear_drag_missing_mass",
        {"FRICTION / MASS": "FRICTION"},
        change="the linear drag force is not divided by the mass",
        symptom="45% of the linear drag",
        predicted=WRONG_FORCE,
    ),
    Bug(
        "quad_drag_factor_half",
        {"0.5 * AIR_DENSITY": "AIR_DENSITY"},
        change="the quadratic drag lacks its factor 1/2",
        symptom="twice the quadratic drag",
        predicted=WRONG_FORCE,
    ),
    Bug(
        "quad_drag_speed_from_vx",
        {"math.hypot(vx, vy)": "abs(vx)"},
        change="abs(vx) stands in for the speed",
        symptom="too little drag on a steep path",
        predicted=WRONG_FORCE,
    ),
    Bug(
        "quad_drag_abs_vx",
        {"k * speed * vx": "k * speed * abs(vx)"},
        change="the horizontal drag goes as abs(vx)",
        symptom="none on a forward shot; drag speeds up a backward one",
        predicted=("mms",),
        note="Not blind: the search of states off the trajectory was designed with this bug known.",
    ),
    Bug(
        "landing_no_interp",
        {"above[0] + fraction * (after[0] - above[0])": "above[0]"},
        change="the range is the last x above ground",
        symptom="the range is short by part of a step: first order",
        predicted=("limit",),
    ),
    Bug(
        "angle_not_converted",
        {"math.radians(degrees)": "degrees"},
        change="the launch angle's degrees are taken for radians",
        symptom="the shot goes backwards",
        predicted=("limit",),
    ),
    Bug(
        "euler_extra_step",
        {"for step in range(n_steps)": "for step in range(n_steps + 1)"},
        within=stepping,
        change="Euler takes n + 1 steps of t_end / n",
        symptom="the run ends a step late, which is still first order",
        predicted=("patch",),
        note=PATCH_NOT_BLIND,
    ),
    *STEPPER,
]

PENDULUM = [
    Bug(
        "coupling_sign",
        {"-M2 * L2 * w2**2": "M2 * L2 * w2**2"},
        change="the first equation's w2^2 term has the wrong sign",
        symptom="energy is not conserved; small swings are right",
        predicted=WRONG_FORCE_AND_ENERGY,
    ),
    Bug(
        "mass_matrix_missing_cos",
        {"M2 * L2 * cos_d": "M2 * L2"},
        change="the first equation lacks its cos(th1 - th2)",
        symptom="wrong when the arms are not in line; small swings are right",
        predicted=WRONG_FORCE_AND_ENERGY,
    ),
    Bug(
        "gravity_mass_missing",
        {"(M1 + M2) * GRAVITY": "M1 * GRAVITY"},
        change="the upper arm does not carry the lower bob's weight",
        symptom="both normal modes are too slow",
        predicted=ALL_FIVE,
    ),
    Bug(
        "rk4_stage4_time",
        {"f(t + h, y + h * k3)": "f(t + h / 2, y + h * k3)"},
        within=stepping,
        change="the fourth stage has the midpoint's time",
        symptom="none on the free pendulum; first order on a driven one",
        predicted=("mms", "patch"),
    ),
    Bug(
        "swapped_lengths",
        {"L1 * w1**2": "L2 * w1**2"},
        change="L2 multiplies w1^2 in the second equation",
        symptom="energy is not conserved; small swings are right",
        predicted=WRONG_FORCE_AND_ENERGY,
    ),
    Bug(
        "small_angle_gravity",
        {"GRAVITY * np.sin(th2)": "GRAVITY * th2"},
        change="sin(th2) is linearised",
        symptom="an error that grows as th2^3; small swings are right",
        predicted=WRONG_FORCE_AND_ENERGY,
    ),
    *STEPPER,
]

KEPLER = [
    Bug(
        "inverse_r_force",
        {"GM / r**3": "GM / r**2"},
        change="the attraction falls off as 1/r",
        symptom="the orbit does not close; angular momentum is still conserved",
        predicted=ALL_FIVE,
    ),
    Bug(
        "y_force_sign",
        {"-pull * y": "pull * y"},
        change="the vertical acceleration has the wrong sign",
        symptom="the body escapes",
        predicted=ALL_FIVE,
    ),
    Bug(
        "gm_one_percent",
        {"GM / r**3": "1.01 * GM / r**3"},
        change="the force is 1% too strong",
        symptom="a closed orbit with too short a period",
        predicted=ALL_FIVE,
    ),
    Bug(
        "softening_left_on",
        {"x * x + y * y": "x * x + y * y + 1e-6"},
        change="the distance is softened by 0.001",
        symptom="the force is weak by up to 6 parts in a million, so the error stalls on fine steps",
        predicted=ALL_FIVE,
    ),
    *STEPPER,
]

HEAT = [
    Bug(
        "dx_off_by_one",
        {"u[:-2]) / dx**2": "u[:-2]) / (1 / nodes) ** 2"},
        change="the stencil takes 1/N for the spacing of N nodes",
        symptom="first order in space",
        predicted=WRONG_FORCE,
    ),
    Bug(
        "alpha_ignored",
        {"rate = ALPHA * (": "rate = ("},
        change="the stencil's diffusivity is 1",
        symptom="heat spreads too fast",
        predicted=WRONG_FORCE,
    ),
    Bug(
        "extra_time_step",
        {"range(n_steps)": "range(n_steps + 1)"},
        change="one step too many",
        symptom="the run ends a step late, which is still second order in dx",
        predicted=("patch",),
        note=PATCH_NOT_BLIND,
    ),
    Bug(
        "unstable_dt",
        {"DIFFUSION_NUMBER = 0.25": "DIFFUSION_NUMBER = 0.6"},
        change="the chosen step has a diffusion number of 0.6",
        symptom="a sawtooth that overflows on fine grids",
        predicted=WRONG_FORCE,
    ),
    Bug(
        "source_time_shift",
        {"source(x[1:-1], t)": "source(x[1:-1], t + dt)"},
        change="the source is sampled at the end of the step",
        symptom="an error of the scheme's own order",
        predicted=("patch",),
        note=PATCH_NOT_BLIND,
    ),
]

VELOCITY_UPDATE = """
        rate = u[1:-1] * (u[2:] - u[:-2]) + (p[2:] - p[:-2]) / rho[1:-1] - np.diff(dissipation * np.diff(u))
        state[1] = state[0] * (u[1:-1] - dt / (2 * dx) * rate)
        t += dt"""

SOD = [
    Bug(
        "gamma_wrong",
        {"(GAMMA - 1) * (energy": "(5 / 3 - 1) * (energy", "GAMMA * p / rho": "5 / 3 * p / rho"},
        change="gamma is 5/3 in the pressure and the sound speed, and 1.4 in the initial energy",
        symptom="pressures too high and waves too fast",
        predicted=("reference", "invariant", "limit", "patch"),
    ),
    Bug(
        "nonconservative_momentum",
        {"\n        t += dt": VELOCITY_UPDATE},
        change="the velocity is advanced by centred differences with diffusion, then multiplied by the new density",
        symptom="momentum is not conserved, and the shock has the wrong strength",
        predicted=("reference", "invariant", "limit"),
    ),
    Bug(
        "wave_speed_without_sound",
        {"np.maximum(speed[:-1], speed[1:])": "np.maximum(np.abs(u[:-1]), np.abs(u[1:]))"},
        change="the flux's dissipation omits the sound speed",
        symptom="little on Sod's problem; sound in a gas at rest is not damped, and grows",
        predicted=("reference",),
        note="Not blind: the weak pressure jump was added with this bug known, and the order verdict's rule for an "
        "error that keeps growing was added after this bug came out INCONCLUSIVE.",
    ),
    Bug(
        "last_step_not_clipped",
        {"min(CFL * dx / speed.max(), t_end - t)": "CFL * dx / speed.max()"},
        change="the last step is not shortened",
        symptom="the run ends part of a step late, so the ends have pushed in too much momentum",
        predicted=("invariant",),
    ),
    Bug(
        "reflective_boundary",
        {"[left, state, right]": "[left * [[1], [-1], [1]], state, right * [[1], [-1], [1]]]"},
        change="the ghost cells' momentum is negated",
        symptom="none until gas moves at an end, which then acts as a wall",
        predicted=("reference", "patch"),
        note="Not blind: the uniform stream and the shock that leaves the tube were added with this bug known. "
        "The periodic budget, which sees it too, was added after the prediction.",
    ),
]
