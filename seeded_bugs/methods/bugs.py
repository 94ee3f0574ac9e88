"""The nine bugs. Each prediction was committed before its bug first ran."""

from seeded_bugs.changes import Bug

HEUN = [
    Bug(
        "tableau_label_too_high",
        {'"claimed": 2': '"claimed": 3'},
        change="Heun's second-order table is declared third order",
        symptom="a step-size controller that expects more than it gets",
        predicted=["tableau"],
    )
]
BOGACKI_SHAMPINE = [
    Bug(
        "error_weights_as_embedded",
        {"[7 / 24, 1 / 4, 1 / 3, 1 / 8]": "[-5 / 72, 1 / 12, 1 / 9, -1 / 8]"},
        change="the difference b - b_hat, which sums to zero, serves as the embedded weights",
        symptom="the error estimate is of first order, so steps are tiny",
        predicted=["tableau"],
    )
]
OSCILLATOR = [
    Bug(
        "backward_stage_times_forward",
        {"t + h / 2, t + h\n": "t + abs(h) / 2, t + abs(h)\n"},
        change="RK4 runs backwards but samples its stages at later times",
        symptom="first order, only backwards and only under forcing",
        predicted=["mms"],
    ),
    Bug(
        "while_loop_overshoot",
        {"< abs(t_end - h / 2)": "<= abs(t_end)"},
        change="an inclusive end test adds a step when t hits t_end exactly",
        symptom="every sample is right, but the last is a step late",
        predicted=["mms"],
        note="The comparison at one fixed time finds its sample there, and so passes.",
    ),
]
SPECTRAL = [
    Bug(
        "spectral_even_only",
        {"np.arange(0, (n + 1) // 2), np.arange(-(n // 2), 0)": "np.arange(0, n // 2), np.arange(-(n // 2), 0)"},
        change="the wavenumbers are two halves of n // 2 entries each",
        symptom="right for even n; one wavenumber short for odd n",
        predicted=["sizes"],
    )
]
ROD = [
    Bug(
        "dirichlet_after_solve",
        {"        known[[0, -1]] += r * left, r * right\n": ""},
        change="the new end values are left out of the linear system, and only written in afterwards",
        symptom="right while the ends are at zero; otherwise they act at half their value",
        predicted=["mms"],
    ),
    Bug(
        "source_without_dt",
        {"dt * source(": "source("},
        change="the source is added once a step with no factor dt",
        symptom="the heating grows as the step shrinks",
        predicted=["mms"],
    ),
    Bug(
        "spacing_off_by_one",
        {"dx = width / (interior + 1)": "dx = width / interior"},
        change="dx = W / (N - 1) on a grid of N - 1 interior points, which has N intervals",
        symptom="first order",
        predicted=["mms", "reference"],
    ),
]
INSULATED = [
    Bug(
        "neumann_by_copy",
        {"    return u\n": "        u[0], u[-1] = u[1], u[-2]\n    return u\n"},
        change="each insulated end is set equal to its neighbour",
        symptom="heat is not conserved, and the order falls to one",
        predicted=["invariant", "reference"],
    )
]
