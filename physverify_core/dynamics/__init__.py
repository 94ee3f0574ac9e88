"""Spin dynamics of the Heisenberg model: the exact reference, and the benchmark's suite and checker."""

from ._evidence import load_evidence
from ._generate import make_suite
from ._reference import exact_traces
from ._score import score
from ._suite import load_suite

__all__ = ["exact_traces", "load_evidence", "load_suite", "make_suite", "score"]
