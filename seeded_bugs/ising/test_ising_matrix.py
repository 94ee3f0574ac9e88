"""Every check on every sampler, clean and with each bug."""

import pytest

from seeded_bugs.changes import rows

from . import samplers
from .bugs import BUGS

ROWS = [
    pytest.param(name, *row.values, marks=row.marks, id=row.id)
    for name, bugs in BUGS.items()
    for row in rows(name.lower(), samplers, bugs, table="ising")
]


@pytest.mark.parametrize(("name", "load"), ROWS)
def test_sampler(verify_ising, name, load):
    # The budget is far above the need, so that a busy machine cannot change a cell.
    verify_ising(getattr(load(), name)(), slow=False, budget_s=3600)
