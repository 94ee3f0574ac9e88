"""The claim that a run preserves the area that two small displacements span in phase space."""

from __future__ import annotations

from functools import partial
from itertools import combinations

import numpy as np

from ..._results import Result
from ..constraint import projected
from ..layout import Vector
from ..subject import Subject
from .coarse import Advance, Defect, Property, judge

_LIMIT = 1e-9  # what an iteration to 1e-10 leaves; RK4 leaves a hundred times as much at the shortest step
_DIRECTIONS = 3  # random ones, so that the cost does not grow with the state
_ROUND_OFF = 10.0  # in a difference of whole runs, in units of the last place


def check_symplectic(subject: Subject) -> Result:
    """Compare the symplectic form of pairs of tangent vectors before a run and after it."""
    nudge = subject.eps ** (1 / 5) / 4  # balances round-off against the truncation of a difference of order 4
    claim = Property(
        "the step is symplectic",
        "the step is not symplectic",
        "rhs itself is not symplectic in these variables: the state must be all the positions, then their canonical "
        "momenta (mass times velocity), and nothing may be damped",
        partial(_defect, subject, nudge),
        max(_LIMIT, _ROUND_OFF * subject.eps / nudge),
        subject.fewest_steps,
    )
    return judge(subject, claim)


def _defect(subject: Subject, nudge: float, advance: Advance, y: Vector) -> Defect:
    ways = subject.rng(7).uniform(-1, 1, (_DIRECTIONS, len(y))) * subject.scale * nudge
    # By direction; by length of the difference; before the run and after it; by row.
    tangents = np.array([_tangents(subject, advance, y, way) for way in ways])
    q, p = _halves(subject, tangents)
    products = [np.array([q[i] * p[j], -p[i] * q[j]]) for i, j in combinations(range(_DIRECTIONS), 2)]
    areas, size = np.sum(products, axis=(1, -1)), np.abs(products).sum(axis=(1, -1)).mean()
    long, short = ((areas[..., 1] - areas[..., 0]) / size).T
    return Defect(float(np.abs(short).max()), float(np.abs(long - short).max()))


def _halves(subject: Subject, rows: Vector) -> tuple[Vector, Vector]:
    """The positions and the momenta. Those of a complex entry are its real and its imaginary part."""
    paired = subject.layout.complex_rows()
    q, p = np.split(rows[..., ~paired], 2, axis=-1)
    waves = rows[..., paired]
    return np.concatenate([q, waves[..., ::2]], axis=-1), np.concatenate([p, waves[..., 1::2]], axis=-1)


def _tangents(subject: Subject, advance: Advance, y: Vector, way: Vector) -> list[Vector]:
    """The derivatives of the start and of the end along one way, from longer differences and from shorter ones."""

    def ends(length: float) -> Vector:
        start = y + length * way
        if subject.constraint is not None:
            on_it = projected(subject.constraint, start, subject.scale)
            start = start if on_it is None else on_it
        start = subject.representable(subject.normalised(start))
        return np.array([start, advance(start, 1.0)])

    slopes = [(ends(length) - ends(-length)) / (2 * length) for length in (2.0, 1.0, 0.5)]
    return [(4 * slopes[1] - slopes[0]) / 3, (4 * slopes[2] - slopes[1]) / 3]
