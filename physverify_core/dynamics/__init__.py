"""Spin dynamics of the Heisenberg model: the exact reference, quick checks, and the benchmark's suite and checker."""

from ._checks import dynamics_checks
from ._evidence import Evidence, load_evidence
from ._generate import make_suite
from ._reference import exact_traces
from ._score import score
from ._suite import Suite, load_suite

__all__ = [
    "Evidence",
    "Suite",
    "dynamics_checks",
    "exact_traces",
    "load_evidence",
    "load_suite",
    "make_suite",
    "score",
]
