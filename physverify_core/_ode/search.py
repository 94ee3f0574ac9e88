"""The search for a state at which the code's right-hand side is not the user's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._execution.calls import CodeError, Inconclusive, SkipCheck
from .._results import Result, Verdict, explained, untested
from . import hook
from .clock import timing
from .layout import Vector
from .probe import Difference, Kind, Probe
from .shrinking import search_further, simplest
from .subject import Projection, Subject, shared

_FEW_COMPONENTS, _MANY_COMPONENTS = 8, 1000  # the first have each sign reversed in turn; the second get fewer states
_SAME_FACTOR = 0.02  # of its distance from 1
_NEGLIGIBLE = 1e-3  # beside the other number in a comparison that is put into words
_ONE_PERCENT, _SMALLEST_PERCENTAGE = 0.00995, 1e-5  # as they round
_OUR_DRIFT = 1e-4  # of the state: a hundred steps at the pilot's tolerance
_NAMED = 5  # rows in a message
_STATE_IT = "pass constraint=g, where g(y) is zero on the valid states; for a rod, both its length and the rate of that"
_INCOMPLETE = "If the code projects there, constraint= lacks a condition, such as that on the velocities."
_REMEDY = (
    'If the code is not meant for such states, narrow the search with bounds=(lower, upper) or bounds="trajectory".'
)


@dataclass
class Search:
    """What the search saw."""

    agreed: int = 0
    unclear: int = 0
    resolution: float = 0.0
    finding: Difference | None = None
    on_trajectory: bool = False
    common_factor: float | None = None
    projects: bool = False  # so abruptly that no state of ours is exact enough to probe
    # The shortest run to trust: some iterations return at once when a step is below their tolerance.
    least_theta: float = 0.0
    unclear_in_a_row: int = 0

    @property
    def agrees(self) -> bool:
        return self.finding is None and self.agreed > self.unclear

    def visit(self, subject: Subject, state: Vector) -> Difference | None:
        """Probe one state, unless `rhs` is undefined there."""
        probe = Probe(subject, state)
        if not probe.defined:
            return None
        resolution = probe.agreement(self.least_theta)
        finding = probe.confirm() if resolution is None else None
        if finding is not None and not _is_a_wrap(subject, finding):
            return finding
        if resolution is None and finding is None:
            self.unclear_in_a_row += 1
            if self.unclear_in_a_row > 1:
                self.least_theta = 30 * max(self.least_theta, probe.shortest)
                resolution = probe.agreement(self.least_theta)
            self.unclear += resolution is None
        if resolution is not None:
            self.agreed, self.unclear_in_a_row = self.agreed + 1, 0
            self.resolution = max(self.resolution, resolution)
        return None


@shared
def search(subject: Subject) -> Search:
    """Probe the states of the user's run, then states that it never reaches."""
    found, visited = Search(), [y for _, y in subject.pilot.visited]
    if subject.projection == Projection.ABRUPT:
        return Search(projects=True)
    if subject.projection == Projection.GENTLE:  # our own run drifts off what the code projects onto
        visited = [
            y if (moved := subject.admissible(y)) is None or _apart(subject, moved, y) else moved for y in visited
        ]
    for state in visited:
        if subject.bounds.hold(state) and (finding := found.visit(subject, state)):
            if subject.bounds.only_trajectory and _mends_our_drift(subject, finding):
                return Search(projects=True)
            others = [
                Probe(subject, y).confirm() for y in visited[1 :: len(visited) // 3 + 1] if subject.bounds.hold(y)
            ]
            plainest = max(filter(None, [finding, *others]), key=lambda finding: finding.share)
            found.finding, found.on_trajectory = simplest(subject, plainest), True
            found.common_factor = _common_factor(others)
            return found
    if subject.bounds.only_trajectory:
        return found

    def visit(state: Vector) -> Difference | None:
        moved = subject.admissible(state)
        return None if moved is None else found.visit(subject, moved)

    try:
        finding = next(filter(None, map(visit, _other_states(subject))), None)
        if finding is None and subject.slow:
            finding = search_further(subject, visit)
    except CodeError as error:
        raise CodeError(f"{error}\nYour own run does not reach that state. {_REMEDY}") from error.__cause__
    found.finding = finding and simplest(subject, finding)
    return found


def _mends_our_drift(subject: Subject, finding: Difference) -> bool:
    """Whether this is a jump no larger than the error of our own run."""
    return finding.kind == Kind.JUMP and bool(
        (np.abs(finding.gap) < _OUR_DRIFT * subject.compared_scale)[finding.rows].all()
    )


def _apart(subject: Subject, y: Vector, other: Vector) -> bool:
    return not (np.abs(y - other) < _OUR_DRIFT * subject.scale).all()


def _common_factor(findings: list[Difference | None]) -> float | None:
    """The factor by which all rates are off at several states, as when a stepper's weights do not add up to 1."""
    factors: list[float] = []
    complete = False
    for finding in findings:
        if finding is None or finding.kind != Kind.RATE:
            return None
        factors.extend(1 + finding.gap[finding.rows] / finding.rate[finding.rows])
        unscaled = finding.rate != 0
        unscaled[finding.rows] = False
        complete = complete or not unscaled.any()
    return factors[0] if complete and factors[2:] and np.ptp(factors) < _SAME_FACTOR * abs(factors[0] - 1) else None


def _other_states(subject: Subject) -> Iterator[Vector]:
    rng, scale, visited = subject.rng(1), subject.scale, subject.pilot.visited
    size = len(scale)
    middle = visited[len(visited) // 2][1]
    for row in range(size if size <= _FEW_COMPONENTS else 0):  # one sign at a time, such as a reversed velocity
        yield np.where(np.arange(size) == row, -middle, middle)
    yield -middle
    for index in range(24 if size <= _MANY_COMPONENTS else 8):
        signs = rng.choice([-1.0, 1.0], size)
        near = visited[index % len(visited)][1]
        way = index % 4
        if way == 0:  # a little off the run, where a narrow domain still holds
            yield near + scale * rng.uniform(0.01, 0.1, size) * np.where(near == 0, 1.0, signs * np.abs(near) / scale)
        elif way == 1:  # the run's own signs, at other sizes
            yield np.where(near < 0, -scale, scale) * 10 ** rng.uniform(-2, 0.3, size)
        else:
            yield signs * scale * rng.uniform(0.05, 2.0, size)


def _is_a_wrap(subject: Subject, finding: Difference) -> bool:
    """Whether a jump is by a period of the equations, as when an angle is kept within one turn."""
    if finding.kind != Kind.JUMP or subject.view.observe is not None:
        return False
    jump = np.zeros_like(finding.gap)
    jump[finding.rows] = finding.gap[finding.rows]
    after, between = (np.abs(subject.f(0.0, finding.state + part * jump) - finding.rate).max() for part in (1, 0.37))
    return bool(after < _NEGLIGIBLE * between)


def describe(subject: Subject, found: Search) -> str:
    """The finding in words."""
    finding, layout = found.finding, subject.view.layout
    assert finding is not None
    row, where = finding.rows[0], f"at y = {subject.layout.show(finding.state)}"
    name, true, gap = layout.label(row), layout.entry(finding.rate, row), layout.entry(finding.gap, row)
    if finding.kind == Kind.NAN:
        lines = [f"integrate returns NaN or infinity in {name}, starting {where}, where rhs is finite"]
    elif finding.kind == Kind.JUMP:
        lines = [f"the code moves {name} by {gap:.3g} at once, however short the run, starting {where}"]
        lines += [_INCOMPLETE] * (subject.constraint is not None)
    else:
        size = f"{_percent(abs(gap / true))}" if abs(true) > _NEGLIGIBLE * abs(gap) else f"{abs(gap):.3g}"
        # Rounded first, or round-off would choose the digits for a fault of exactly 1%.
        digits = int(np.clip(3 + np.round(np.log10(max(abs(true / gap), 1.0)), 2), 3, 10))
        code = true + gap if abs(true + gap) > _NEGLIGIBLE * abs(gap) else 0.0
        values = f"the code has {code:.{digits}g}, rhs gives {true + 0.0:.{digits}g}"
        lines = [f"d{name}/dt differs from rhs by {size} {where}: {values}", *_other_rows(subject, finding)]
    if (factor := found.common_factor) is not None:
        lines.append(f"On your own run, every component's rate is {factor:.6g} times that of rhs.")
        if subject.code.has_source and hook.scales_source_by(subject, factor):
            lines = [f"the stepper's weights add up to {factor:.6g}, not 1: that scales every rate, and the source"]
    if not found.on_trajectory:
        lines.append(f"The code agrees with rhs at the states of your own run. {_REMEDY}")
    return "\n".join(lines)


def _percent(share: float) -> str:
    if share >= _ONE_PERCENT:
        return f"{100 * share:.1f}%"
    return f"{100 * share:.2g}%" if share > _SMALLEST_PERCENTAGE else f"{share:.1e} of it"


def _other_rows(subject: Subject, finding: Difference) -> Iterator[str]:
    names = list(dict.fromkeys(f"d{subject.view.layout.label(row)}/dt" for row in finding.rows[:12]))
    if others := names[1:_NAMED]:
        yield f"{', '.join(others)}{' and more' * (len(names) > _NAMED)} also differ{'s' * (len(others) == 1)} there."


def check_states(subject: Subject) -> Result:
    """The verdict of the search."""
    found = search(subject)
    numbers = {"states": float(found.agreed)}
    if found.finding is not None:
        return Result(Verdict.FAIL, message=describe(subject, found), numbers=numbers)
    if found.projects:
        raise Inconclusive(f"the code projects or refuses states off your run, so its rates were not read: {_STATE_IT}")
    if not found.agreed + found.unclear:
        raise SkipCheck("rhs is singular at t = 0, which is where short runs would read the code's rates")
    if not found.agrees:
        if fault := timing(subject).fault:
            raise SkipCheck(f"the right-hand side cannot be read from short runs until this is mended: {fault}")
        message = (
            f"at {found.unclear} of {found.unclear + found.agreed} states, a short run neither follows rhs nor differs "
            "from it in a steady way: see the other checks, or tighten any tolerance inside the solver"
        )
        return Result(Verdict.INCONCLUSIVE, message=message, numbers=numbers)
    scope = "of your own run" if subject.bounds.only_trajectory else "on and off your own run"
    message = (
        f"the right-hand side agrees with rhs at {found.agreed} states {scope}, at t = 0; "
        f"rules out faults above {found.resolution:.0e} of its terms there"
    )
    result = Result(Verdict.PASS, message=message, numbers=numbers | {"resolution": found.resolution})
    projects = f"The code projects its state, and onto what was not tested. To state it, {_STATE_IT}."
    return explained(result, untested(projects) if subject.projection == Projection.GENTLE else None)
