"""The Ising scorecard and the calibration."""

from collections import Counter

from pytest_physverify._matrix.markdown import grid, page

from .bugs import DYNAMICS, EQUIVALENT

ALPHAS = (0.05, 0.01)
REPLICATES, BLOCKS = 1000, 40
CHECKS = ("exact_distribution", "moments", "symmetry", "equilibration", "error_bars", "large_lattice")
FAULTS, LENGTHS, CHAINS, POWER_REPLICATES = (0.005, 0.01, 0.02), (16, 64, 256, 1024), 128, 50

AFTERWARDS = (
    "The bugs were known when the checks were designed, so these detections are not blind. Two checks changed after "
    "the first run. `scripted_rng` gave SKIP for exp_de_times_t, and now also tries uniforms next to 0 and 1. "
    "`large_lattice` waited minutes for some faulty chains to equilibrate, and now gives up sooner, as INCONCLUSIVE."
)


def write(table, files):
    if table.name == "ising":
        del files["ising_catalogue.md"]
        files["ising_scorecard.md"] = scorecard(table)
    elif table.name == "ising_calibration":
        counts = Counter()
        for result in table.rows[0].unscored:
            counts.update({key: int(n) for key, n in result.numbers.items()})
        files["ising_calibration.md"] = page(
            "Calibration of the statistical checks", *alarms(table, counts), *power(counts)
        )


def scorecard(table):
    from pytest_physverify._matrix.pages import catalogue

    bugs = [row for row in table.rows if row.bug and row.bug != EQUIVALENT]
    mutant = next(row for row in table.rows if row.bug == EQUIVALENT)
    if set(mutant.failed) != set(DYNAMICS):
        table.problems.append(f"the equivalent mutant should fail {' and '.join(DYNAMICS)} alone, not {mutant.failed}")
    summary = (
        f"Bugs caught: {sum(bool(row.failed) for row in bugs)} of {len(bugs)}. "
        f"The equivalent mutant, {EQUIVALENT}, fails {' and '.join(mutant.failed) or 'nothing'}."
    )
    return page("Ising scorecard", summary, AFTERWARDS, catalogue(table).partition("\n\n")[2].rstrip())


def share(k, n):
    """k of n, with its exact 95% confidence interval."""
    from scipy.stats import binomtest

    low, high = binomtest(k, n).proportion_ci()
    return f"{k / n:.3f} ({low:.3f} to {high:.3f})"


def alarms(table, counts):
    from scipy.stats import binom

    keys = [(family, alpha) for family in (*CHECKS, "mean") for alpha in ALPHAS]
    lines = []
    for family, alpha in keys:
        failed, passed = (counts[f"{family} {alpha} {verdict}"] for verdict in ("FAIL", "PASS"))
        above = binom.sf(failed - 1, REPLICATES, alpha) < 0.05 / len(keys)
        if above:
            table.problems.append(f"{family} fails {failed} of {REPLICATES} clean replicates at alpha = {alpha}")
        neither = REPLICATES - failed - passed
        lines.append([family, alpha, failed, neither, share(failed, REPLICATES), "YES" if above else "no"])
    return [
        "Written by `pytest --physverify-matrix seeded_bugs/ising`.",
        "## False alarms",
        f"{REPLICATES:,} replicates, each with its own seed, run through the checks themselves with all their looks. "
        "The sampler is the clean checkerboard Metropolis, whose few trapped starts make it an awkward correct one. "
        "`mean` is `check_mean` on lognormal draws (skewness 6.2). The last column is a one-sided "
        "exact binomial test at 0.05, divided by the number of rows.",
        grid(["check", "nominal", "FAIL", "neither FAIL nor PASS", "rate (95% interval)", "above nominal"], lines),
        "Rates below nominal are expected: the comparisons are correlated, and part of alpha is kept for looks that "
        "most runs never take.",
    ]


def power(counts):
    runs = [(f"one look, {CHAINS} chains of {sweeps} sweeps", sweeps) for sweeps in LENGTHS]
    runs += [(f"the default {family} check", family) for family in ("moments", "acceptance")]
    lines = [[label, *(share(counts[f"{fault} {key}"], POWER_REPLICATES) for fault in FAULTS)] for label, key in runs]
    return [
        "## Power against run length",
        f"The share of {POWER_REPLICATES} replicates that FAIL at alpha = 0.001, when the same sampler runs too warm. "
        "A single look compares the four moments at L = 4 and T_c. `acceptance` is an exact probe.",
        grid(["run", *(f"T too high by {fault:.1%}" for fault in FAULTS)], lines),
    ]
