"""A mutant's outcome, as the mutation run finds it and the reports show it."""

from typing import NamedTuple


class Mutant(NamedTuple):
    """One small edit to the user's code, and what the checks made of it."""

    path: str
    line: int
    kind: str
    before: str
    after: str
    # caught, crashed, timed out, never reached, survived (its output changed) or unchanged
    outcome: str
    families: tuple[str, ...] = ()
