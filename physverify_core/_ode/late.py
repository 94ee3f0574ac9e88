"""The part of a run beyond the reference's horizon.

Two runs with the very same step follow the same path, chaotic or not. So the code's state at one late time can be
carried forward by the reference, and compared with the code's state a little later.
"""

from __future__ import annotations

import math

import numpy as np

from .._convergence.ladder import DEPTH, Sample, refine
from .._results import Result, Verdict
from .diagnosis import confirmed_fault
from .subject import Subject
from .trusted import states_at


def check_late_segments(subject: Subject, verified: float) -> tuple[Result | None, str]:
    """A failure if the error over late segments does not shrink with the step; otherwise a note."""
    pilot = subject.pilot
    reach = pilot.reach if pilot.reach == subject.t_end else 0.9 * pilot.reach
    pace = max(pilot.effort(reach) / reach, pilot.rate(reach) / 2, 16 / reach)
    reach = min(reach, 512 / pace)
    # A power of two, so that every end time and every step is exact.
    unit = 2.0 ** math.floor(math.log2(1 / pace))
    first, last = math.ceil(verified / unit), math.floor(reach / unit)
    if pilot.stiff or last - first < 2:
        return None, ""
    # Equations that change with time are followed all the way; others only at the end, as their states are probed.
    length = max(2, math.ceil((last - first) / 6)) if pilot.time_dependent else 2
    marks = sorted({*range(last, first, -length), first}) if pilot.time_dependent else [last - 2, last]
    worst: dict[int, tuple[int, int]] = {}

    def measure(n: int) -> Sample:
        per_unit = n // last
        states = [subject.code.solve(subject.y0, mark * unit, mark * per_unit) for mark in marks]
        errors = np.full((len(marks) - 1, len(subject.y0)), np.nan)
        for index, (start, end) in enumerate(zip(states, states[1:], strict=False)):
            span = {"start": marks[index] * unit, "max_step": pilot.longest_step(subject.t_end)}
            if carried := states_at(subject.f, start, [marks[index + 1] * unit], subject.scale, False, 1e-9, **span):
                errors[index] = np.abs(end - carried[0]) / np.maximum(subject.scale, np.abs(carried[0]))
        worst[n] = divmod(int(np.argmax(errors)), errors.shape[1])
        return Sample(unit / per_unit, float(errors.max()), 1.0, subject.eps, 10 * DEPTH)

    levels = [last * 2**k for k in range(2 if subject.p > 2 else 3, 10) if last * 2**k <= 2**15]
    ladder = refine(measure, levels, 1, cheap=lambda n: False, depth=1e-4)
    segment, row = worst[ladder.ns[-1]]
    errors = [sample.error for sample in ladder.samples]
    # In chaos each level meets other states, so its error jumps about: only one that stays put is a verdict.
    if ladder.verdict == Verdict.FAIL and min(errors[-3:]) > max(0.6 * max(errors[-3:]), 10 * DEPTH) and errors[-1] < 10:
        times = f"between t = {marks[segment] * unit:.4g} and {marks[segment + 1] * unit:.4g}"
        summary = f"the code follows rhs up to t = {verified:.4g}, but not {times}, most of all in {subject.layout.label(row)}"
        failure = ladder._replace(judgement=ladder.judgement._replace(reason=summary))
        if errors[-1] < 0.05 or len(errors) > 4:
            return failure.result(confirmed_fault(subject), label="error over a late segment"), ""
    if not errors[-1] < 0.05:
        return None, ""
    return None, f"From t = {marks[0] * unit:.4g} to {last * unit:.4g}, segments of the run follow rhs to {errors[-1]:.0e}."
