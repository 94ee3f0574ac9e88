"""Checks on numerical methods: Butcher tables, whole trajectories and grid sizes."""

from ._fit import damped_sinusoid_fit
from ._forced import check_trajectory_mms
from ._sizes import check_sizes
from ._tableau import check_tableau
from ._trajectory import check_trajectory

__all__ = ["check_sizes", "check_tableau", "check_trajectory", "check_trajectory_mms", "damped_sinusoid_fit"]
