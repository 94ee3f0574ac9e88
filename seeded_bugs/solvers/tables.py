"""The five solvers' further tables: the heat solver check by check, and the comparison of strategies."""

from physverify_core._results import title
from pytest_physverify._matrix.markdown import LEGEND, cell, grid, page

STRATEGIES = {
    "plain tolerance tests": lambda row: [result for result in row.unscored if result.family == "plain"],
    "reference only": lambda row: [result for result in row.results if result.family == "reference"],
    "mms only": lambda row: [result for result in row.results if result.family == "mms"],
    "all families": lambda row: row.results,
}
PLAIN = (
    "A plain test is one fine run of each case, compared with the right answer: within 0.1% for the ODE problems, "
    "1% for heat and 5% in L1 for the shock tubes. The plain tests get the same three tubes as the families, two of "
    "which were added with a bug known. Tighter tolerances would catch more, but someone must choose them. Sod has no "
    "source term, and so no `mms` check. What the strategies cost is in [performance.md](performance.md)."
)
LIMITS = (
    "The bugs and the checks come from the same project, and the bugs were known when the checks were designed. "
    "These counts describe these bugs, and do not estimate the share of real ones that would be caught."
)
BLIND_SPOT = (
    "The checks compare a code with the physics that its user states. Here `rhs` is the faulty code's own derivative, "
    "so the two agree and the wrong force goes unseen. Write `rhs` from the equations, never from the code."
)


def write(table, files):
    if table.name == "detection" and table.scored:
        files["heat1d_by_check.md"] = heat_by_check([row for row in table.rows if row.solver == "heat1d"])
        files["comparison.md"] = comparison(table.rows)


def heat_by_check(rows):
    checks = list(dict.fromkeys(title(result) for row in rows for result in row.results))
    lines = [
        [check, *(cell(result for result in row.results if title(result) == check) for row in rows)] for check in checks
    ]
    return page(
        "The heat solver, check by check",
        "The checks refine the grid and the step in different ways, and so see different bugs.",
        LEGEND,
        grid(["check", *(row.bug or "(no bug)" for row in rows)], lines),
    )


def comparison(rows):
    bugs, baselines = [row for row in rows if row.bug], [row for row in rows if not row.bug]
    totals = [[name, flagged(bugs, pick), flagged(baselines, pick)] for name, pick in STRATEGIES.items()]
    by_bug = [[row.solver, row.bug, *(cell(pick(row)) for pick in STRATEGIES.values())] for row in bugs]
    circular = [
        [row.solver, row.bug, cell(row.results), cell(results)]
        for row in bugs
        if (results := [result for result in row.unscored if result.family != "plain"])
    ]
    return page(
        "The check families against plain tests",
        grid(["strategy", "bugs caught", "false alarms"], totals),
        PLAIN,
        LIMITS,
        "## By bug",
        LEGEND,
        grid(["solver", "bug", *STRATEGIES], by_bug),
        "## The built-in blind spot",
        BLIND_SPOT,
        grid(["solver", "bug", "rhs from the equations", "rhs from the code"], circular),
    )


def flagged(rows, pick):
    return f"{sum(any(result.verdict == 'FAIL' for result in pick(row)) for row in rows)} of {len(rows)}"
