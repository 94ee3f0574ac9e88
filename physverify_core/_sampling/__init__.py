"""The sampling engine: sequential tests of random estimates, scripted draws, and shards."""

from .comparison import Comparison, Floats, Targets, compare
from .coverage import check_coverage
from .experiment import Experiment, Wrong, failing_if_wrong, judge_shards, run_in_sequence, run_shard
from .mean import check_mean
from .seeds import distinct_seeds
from .sequential import Outcome, decide, report
from .shards import Sharded, slow_budget
from .values import snapped

__all__ = [
    "Comparison",
    "Experiment",
    "Floats",
    "Outcome",
    "Sharded",
    "Targets",
    "Wrong",
    "check_coverage",
    "check_mean",
    "compare",
    "decide",
    "distinct_seeds",
    "failing_if_wrong",
    "judge_shards",
    "report",
    "run_in_sequence",
    "run_shard",
    "slow_budget",
    "snapped",
]
