"""The 21 bugs and the equivalent mutant, each with the checks that were predicted to FAIL before it first ran."""

from seeded_bugs.changes import Bug

# Every call of sample is searched for values that no lattice has, so a wrong e or m fails all of these.
SAMPLED = ("exact_distribution", "moments", "equilibration", "error_bars")
STATISTICS = ("exact_distribution", "moments", "symmetry", "large_lattice")
DYNAMICS = ("scripted_rng", "acceptance")
EVERYWHERE = ("bookkeeping", *DYNAMICS, *SAMPLED, "symmetry", "large_lattice")

FIELD = "around[0] + around[1] + around[2] + around[3] + float(h)"
RULE = "u < np.exp(dE * (-1 / T))"
DRAWS = "sites, u = rng.integers(0, state.N, state.n), rng.random(state.n)"
BONDS = "s * (s[right] + s[lower])"
COLOURS = "in colours(state.L):"

METROPOLIS = [
    Bug(
        "j_sign_flipped",
        {FIELD: "float(h) - around.sum(0)", "-coupling": "coupling"},
        change="the coupling is antiferromagnetic, in updates and in measure",
        symptom="the right energies at h = 0, with no magnetisation",
        predicted=EVERYWHERE,
    ),
    Bug(
        "delta_e_missing_factor_2",
        {"dE = (s + s) * field": "dE = s * field", "change * field": "change * field / 2"},
        change="half of dE decides the flip and updates E",
        symptom="runs at 2 T",
        predicted=("bookkeeping", *DYNAMICS, *STATISTICS),
    ),
    Bug(
        "exp_de_times_t",
        {RULE: "u < np.exp(-dE * T)"},
        change="the exponent multiplies by T",
        symptom="runs at 1/T, and freezes",
        predicted=(*DYNAMICS, *SAMPLED, "symmetry"),
    ),
    Bug(
        "missing_wrap_x",
        {
            FIELD: "around[0] * (sites % state.L < state.L - 1) + around[1] + around[2] * (sites % state.L > 0)"
            " + around[3] + float(h)",
            BONDS: "s * (s[right] * (right % state.L > 0)[:, None] + s[lower])",
        },
        change="no bonds between the last column and the first",
        symptom="a cylinder, not a torus",
        predicted=EVERYWHERE,
    ),
    Bug(
        "same_neighbour_twice",
        {"around[3]": "around[1]"},
        change="updates read the lower neighbour in place of the upper",
        symptom="no detailed balance",
        predicted=("bookkeeping", *DYNAMICS, *STATISTICS),
    ),
    Bug(
        "energy_double_counted",
        {BONDS: "s * s[neighbours(state.L)].sum(0)"},
        change="measure sums all four neighbours",
        symptom="twice the energy, on the right lattices",
        predicted=("bookkeeping", *SAMPLED, "large_lattice"),
    ),
    Bug(
        "m_normalised_by_L",
        {"M.T / L**2": "M.T / L"},
        change="sample divides M by L",
        symptom="m is L times too large",
        predicted=SAMPLED,
    ),
    Bug(
        "sweep_skips_last_row",
        {DRAWS: DRAWS.replace("state.N", "state.N - state.L")},
        change="sites are drawn below N - L",
        symptom="the last row keeps its start",
        predicted=("scripted_rng", *SAMPLED, "symmetry", "large_lattice"),
    ),
    Bug(
        "same_random_number",
        {DRAWS: "u = rng.random(state.n); sites = (u * state.N).astype(int)"},
        change="one uniform picks the site and decides the flip",
        symptom="the first sites are hot and the last ones cold",
        predicted=(*SAMPLED, "symmetry", "large_lattice"),
    ),
    Bug(
        "seed_ignored",
        {"default_rng(seed)": "default_rng(42)"},
        change="sample has a fixed seed",
        symptom="every run is the same",
        predicted=("reproducibility",),
    ),
    Bug(
        "acceptance_table_off_by_one",
        {RULE: "(dE <= 0) | (u < np.exp(-(dE + 4) / T))"},
        change="an uphill flip gets the probability of dE + 4",
        symptom="too much order",
        predicted=(*DYNAMICS, *STATISTICS),
    ),
    Bug(
        "incremental_energy_not_updated",
        {"state.E += change * field": "pass"},
        change="state.E keeps its first value",
        symptom="none in sample, which measures afresh",
        predicted=("bookkeeping", "large_lattice"),
    ),
    Bug(
        "no_burn_in",
        {"burn_in = 100": "burn_in = 0"},
        change="sample discards nothing",
        symptom="the first sweeps remember the start",
        predicted=("equilibration",),
    ),
    Bug(
        "naive_error_bars",
        {"return blocked_error(series)": "return np.std(series, ddof=1) / np.sqrt(len(series))"},
        change="error_bar treats sweeps as independent",
        symptom="error bars half their size",
        predicted=("error_bars",),
    ),
    Bug(
        "field_sign_wrong",
        {"+ float(h)": "- float(h)"},
        change="updates feel -h",
        symptom="m opposes the field",
        predicted=("bookkeeping", *DYNAMICS, "moments", "large_lattice"),
    ),
    Bug(
        "field_counted_twice",
        {"- h * M, M": "- 2 * h * M, M"},
        change="measure doubles the field term",
        symptom="a wrong energy in a field only",
        predicted=("bookkeeping", "moments", "large_lattice"),
    ),
    Bug(
        "spins_zero_one",
        {
            "np.where(up, 1, -1)": "np.where(up, 1, 0)",
            "change = (s + s) * self": "change = (s + s - 1) * self",
        },
        change="down is stored as 0, in formulas for -1",
        symptom="a lattice gas",
        predicted=EVERYWHERE,
    ),
    Bug(
        "reject_zero_de",
        {RULE: f"(dE != 0) & ({RULE})"},
        change="flips that cost nothing are refused",
        symptom="the same distribution, reached more slowly",
        predicted=DYNAMICS,
        note="The equivalent mutant: the Boltzmann weights stay stationary, so only the dynamics checks should see it.",
    ),
]

HEATBATH = [
    Bug(
        "heatbath_missing_2",
        {"np.exp(-dE * s / T)": "np.exp(-dE * s / 2 / T)"},
        change="the logistic lacks its factor 2",
        symptom="runs at 2 T",
        predicted=(*DYNAMICS, *STATISTICS),
    ),
]

CHECKERBOARD = [
    Bug(
        "synchronous_update",
        {COLOURS: "in [(np.arange(state.N), neighbours(state.L))]:"},
        change="every site decides at once, from the old lattice",
        symptom="the lattice falls into a blinking chequered pattern",
        predicted=(*SAMPLED, "symmetry", "large_lattice"),
    ),
    Bug(
        "checkerboard_wrong_parity",
        {COLOURS: "in colours(state.L)[:1] * 2:"},
        change="one colour is updated twice",
        symptom="the other keeps its start",
        predicted=(*SAMPLED, "symmetry", "large_lattice"),
    ),
]

WOLFF = [
    Bug(
        "wolff_probability",
        {"1 - np.exp(-2 / T)": "1 - np.exp(-1 / T)"},
        change="bonds join with 1 - exp(-1/T)",
        symptom="runs at 2 T",
        predicted=("acceptance", *STATISTICS),
    ),
]

BUGS = {"Metropolis": METROPOLIS, "HeatBath": HEATBATH, "Checkerboard": CHECKERBOARD, "Wolff": WOLFF}
EQUIVALENT = "reject_zero_de"
