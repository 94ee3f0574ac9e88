"""What the smoke test reports."""

from __future__ import annotations

from typing import NamedTuple


class Finding(NamedTuple):
    """One problem in one file. `line` is 0 if it has no place, and `cell` is 0 outside a notebook."""

    kind: str
    message: str
    cell: int = 0
    line: int = 0
