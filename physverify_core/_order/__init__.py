"""The order engine: one refine loop, one judge and one test for a limit other than zero.

A family measures a `Sample` at each level: a step, an error, and what is known of that error's noise. `Precision`
finds single precision and printed digits from the values. `refine` (or `refine_together`, for several `Series` on the
same runs) asks for levels until the verdict is firm, and `assess` judges levels that are already there. Both give
`Ladder`s, whose `trend` says what the errors do and whose `result` words it. `Calls` hands levels to an executor.
"""

from .arguments import NORMS, claimed_order, counts, doubling
from .calls import Calls
from .driver import check_convergence
from .ladders import Ladder, Ladders, assess
from .limit import Limit, at_zero_step, limit
from .precision import EPS, Precision, epsilon
from .refine import DEPTH, Series, assess_together, refine, refine_together, seek_limit
from .sample import FEW_OPERATIONS, FEWEST_LEVELS, PILED_UP, Sample, orders, round_off
from .table import check_order
from .trend import SPECTRAL, Trend, tolerance

__all__ = [
    "DEPTH",
    "EPS",
    "FEWEST_LEVELS",
    "FEW_OPERATIONS",
    "NORMS",
    "PILED_UP",
    "SPECTRAL",
    "Calls",
    "Ladder",
    "Ladders",
    "Limit",
    "Precision",
    "Sample",
    "Series",
    "Trend",
    "assess",
    "assess_together",
    "at_zero_step",
    "check_convergence",
    "check_order",
    "claimed_order",
    "counts",
    "doubling",
    "epsilon",
    "limit",
    "orders",
    "refine",
    "refine_together",
    "round_off",
    "seek_limit",
    "tolerance",
]
