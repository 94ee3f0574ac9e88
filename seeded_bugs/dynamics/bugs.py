"""The ten bugs. Each prediction was committed before its bug first ran."""

from seeded_bugs.changes import Bug

BUGS = [
    Bug(
        "spin_half",
        {'instance["J"], np.array(instance["fields"])': 'instance["J"] / 4, np.array(instance["fields"]) / 2'},
        change="the Hamiltonian uses S = sigma / 2 for the Pauli operators",
        symptom="everything is slower, and the fields count double",
        predicted=["traces"],
    ),
    Bug(
        "hopping_j",
        {"2 * coupling)": "coupling)"},
        change="opposite spins swap with amplitude J, not 2 J",
        symptom="an Ising-like magnet, whose order lasts",
        predicted=["traces"],
    ),
    Bug(
        "field_sign",
        {"z @ fields +": "-z @ fields +"},
        change="the field term is -h Z",
        symptom="right at order t^2, then wrong",
        predicted=["traces"],
    ),
    Bug(
        "field_order",
        {"z @ fields +": "z @ fields[::-1] +"},
        change="the fields are assigned from the last site to the first",
        symptom="plausible traces of another disorder",
        predicted=["traces"],
    ),
    Bug(
        "row_wrap",
        {" if (i + 1) % ly]": "]"},
        change="a bond joins the end of each row to the start of the next",
        symptom="edge spins have a neighbour too many",
        predicted=["traces"],
    ),
    Bug(
        "lx_ly_swapped",
        {"lx, ly = instance": "ly, lx = instance"},
        change="Lx and Ly are swapped",
        symptom="none on a square lattice, so the benchmark's score stays perfect",
        predicted=["traces"],
    ),
    Bug(
        "neel_parity",
        {'np.array(instance["initial_bits"])': "np.arange(sites) % 2"},
        change="the Neel state is built as i % 2",
        symptom="stripes whenever Ly is even",
        predicted=["traces", "gates"],
    ),
    Bug(
        "step_10_over_41",
        {"(len(times) - 1)": "len(times)"},
        change="dt = 10 / 41 for 41 times",
        symptom="the clock runs 2.4% slow",
        predicted=["traces"],
    ),
    Bug(
        "series_cut",
        {"int(radius * dt + 10 * (radius * dt) ** (1 / 3)) + 8": "int(radius * dt) + 10"},
        change="the Chebyshev series keeps ten terms beyond radius * dt, whatever the size",
        symptom="a small error that grows with the lattice",
        predicted=["traces"],
    ),
    Bug(
        "float32",
        {"np.complex128": "np.complex64"},
        change="the state is kept in single precision",
        symptom="errors near 1e-6",
        predicted=["traces"],
    ),
]
