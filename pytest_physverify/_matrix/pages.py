"""The three files that every table gets: its matrix, its catalogue and its messages."""

from __future__ import annotations

from collections.abc import Iterator

from physverify_core._results import title

from .._seeded import DEFAULT_TABLE
from .markdown import LEGEND, Markup, cell, fenced, grid, page, text
from .model import Row, Table, in_order


def standard_files(table: Table) -> dict[str, str]:
    """The text of each file, by name. A table with no scored row has none."""
    if not table.scored:
        return {}
    names = ("detection_matrix", "bug_catalogue", "detection_matrix_details")
    if table.name != DEFAULT_TABLE:
        names = (f"{table.name}_matrix", f"{table.name}_catalogue", f"{table.name}_details")
    return {f"{name}.md": write(table) for name, write in zip(names, (matrix, catalogue, details), strict=True)}


def score(rows: list[Row]) -> str:
    """The bugs caught and the false alarms, in one sentence."""
    bugs, baselines = [row for row in rows if row.bug], [row for row in rows if not row.bug]
    caught, alarms = (sum(bool(row.failed) for row in group) for group in (bugs, baselines))
    sentence = f"Bugs caught: {caught} of {len(bugs)}."
    if known := sum(row.outcome == "known miss" for row in bugs):
        sentence += f" Known misses: {known}."
    sentence += f" Baselines with a false alarm: {alarms} of {len(baselines)}."
    if unverified := sum(row.outcome == "NOT VERIFIED" for row in baselines):
        sentence += f" Baselines not verified: {unverified}."
    return sentence


def without_baseline(table: Table) -> str:
    """A warning if some solver's checks were never seen to pass."""
    clean = {row.solver for row in table.scored if not row.bug}
    solvers = dict.fromkeys(row.solver for row in table.scored if row.solver not in clean)
    if not solvers:
        return ""
    return f"No baseline for {', '.join(solvers)}: checks that fail every code would score the same."


def matrix(table: Table) -> str:
    """A row for each bug and baseline, and a column for each family."""
    families, bugs = table.families, [row for row in table.scored if row.bug]
    rows = [
        [
            row.solver,
            row.bug or "(no bug)",
            *(cell(result for result in row.results if result.family == family) for family in families),
            row.outcome,
        ]
        for row in table.scored
    ]
    counts = [
        [family, sum(family in row.failed for row in bugs), sum(row.failed == [family] for row in bugs)]
        for family in families
    ]
    return page(
        _heading("Detection matrix", table),
        score(table.scored),
        text(without_baseline(table)),
        LEGEND,
        grid(["solver", "bug", *families, "outcome"], rows),
        grid(["family", "bugs caught", "caught by it alone"], counts),
    )


def catalogue(table: Table) -> str:
    """Each bug's change, symptom and prediction, beside what happened."""
    bugs = [row for row in table.scored if row.bug]
    predicted = [row for row in bugs if row.predicted is not None]
    blocks = [
        f"Predictions right in every family: {sum(not _surprises(row) for row in predicted)} of {len(predicted)}.",
        "`observed` lists the families that gave a FAIL, then any ERROR or INCONCLUSIVE, which do not count.",
    ]
    for solver in dict.fromkeys(row.solver for row in bugs):
        rows = [row for row in table.scored if row.solver == solver]
        headings = ["bug", "change", "symptom", "predicted", "observed", "prediction", "note"]
        blocks += [f"## {text(solver)}", *(text(row.note) for row in rows if not row.bug)]
        blocks.append(grid(headings, (_entry(row) for row in rows if row.bug)))
    return page(_heading("Bug catalogue", table), *blocks)


def _entry(row: Row) -> list[object]:
    predicted = "-" if row.predicted is None else ", ".join(in_order(row.predicted)) or "none"
    observed = [", ".join(row.failed) or "none"]
    for verdict in ("ERROR", "INCONCLUSIVE"):
        if families := in_order(result.family for result in row.results if result.verdict == verdict):
            observed.append(f"{verdict}: {', '.join(families)}")
    wrong = _surprises(row)
    judgement = Markup(f"**wrong**: {text(wrong)}") if wrong else "-" if row.predicted is None else "right"
    miss = row.known_miss and f"{'Caught, though declared a known miss' if row.failed else 'Known miss'}: "
    note = f"{miss}{row.known_miss} {row.note}"
    return [row.bug, row.change, row.symptom, predicted, "; ".join(observed), judgement, note]


def _surprises(row: Row) -> str:
    if row.predicted is None:
        return ""
    ran = {result.family for result in row.results}
    absent = [family for family in in_order(row.predicted) if family not in row.failed]
    kinds = {
        "no FAIL from": [family for family in absent if family in ran],
        "no check of the family": [family for family in absent if family not in ran],
        "also": [family for family in row.failed if family not in row.predicted],
    }
    return "; ".join(f"{kind} {', '.join(families)}" for kind, families in kinds.items() if families)


def details(table: Table) -> str:
    """Every check's message."""
    blocks = ["Every check's message. The digits here may differ from one machine to another."]
    for row in table.rows:
        blocks += [f"## {text(row.title)}", fenced("\n\n".join(messages(row)))]
    return page(_heading("Detection matrix details", table), *blocks)


def messages(row: Row) -> Iterator[str]:
    """Each result of the row, without its traceback, which names the paths of one machine."""
    for results, suffix in ((row.results, ""), (row.unscored, ", not scored")):
        yield from (f"{result.verdict} {title(result)}{suffix}: {result.message}" for result in results)


def _heading(words: str, table: Table) -> str:
    return words if table.name == DEFAULT_TABLE else f"{words}: {table.name}"
