"""The check that the method's author would write. It sees the code alone, never the name of a bug."""

import pytest

from seeded_bugs.changes import rows

from . import chebyshev
from .bugs import BUGS

NOTE = (
    "The gates family is what the benchmark's gates alone see, on one of its 4 x 4 instances. "
    "The method is exact, so it is checked with max_sites=16, which skips the short-time family."
)


@pytest.mark.parametrize("load", rows("chebyshev", chebyshev, BUGS, table="dynamics", note=NOTE))
def test_dynamics(verify_dynamics, load):
    verify_dynamics(load().simulate, max_sites=16, slow=False)
