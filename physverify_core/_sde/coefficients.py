"""Does the code solve the stated equation? Its own drift and diffusion are the limits of the moments of a step."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from .._execution.calls import Inconclusive
from .._order import Ladder
from .._results import Finding, Result, Topic, Verdict, explained, untested
from .bench import Bench
from .conditions import confirmed_study, of_the_limit
from .diagnosis import differences
from .local import Local
from .wording import at_rest, result_of

# Moments are series in the root of the step, so this is the slowest that an ordinary scheme converges.
_SLOWEST = 0.5
# Until the rates are right to this share, a truncated scheme is still truncating.
_SMALL = 0.05
_MOST_NAMED = 4


def check_equation(bench: Bench) -> Result:
    subject, memory = bench.subject, bench.memory
    if memory is None:
        raise Inconclusive(
            "the code's own drift and diffusion cannot be read: a step depends on earlier ones, and that either does "
            "not die out or is not smooth in their draws. Does a coefficient depend on n_steps where it should on dt?"
        )
    p = min(_SLOWEST, subject.strong or _SLOWEST, subject.weak or _SLOWEST)
    found = confirmed_study(bench, memory, p, partial(of_the_limit, bench, memory, p))
    result = replace(result_of(bench, found, "the drift and the diffusion are as stated"), claimed=None, observed=None)
    if result.verdict != Verdict.FAIL:
        bench.onset = max((_onset(ladder) for probe, ladder in found if not probe.late), default=0)
        return explained(result, _not_moved(bench, found)) if result.ok else result
    said = differences(bench, memory, found.worst)
    # A wrong diffusion can spoil the mean first, so the ladder's label is given only if no cause is.
    what = "," if any(each.topic == Topic.CAUSE for each in said) else f": {found.worst.probe.label} is off"
    headline = f"the code does not solve the stated equation{what} however short the step"
    return explained(replace(result, message=headline, findings=()), *said)


def _not_moved(bench: Bench, found: Local) -> Finding | None:
    still = [f"y{bench.subject.equation.entry(i)}" for i in at_rest(bench, found)]
    named = ", ".join(still[:_MOST_NAMED]) + " and others" * bool(still[_MOST_NAMED:])
    return untested(f"the equation never moves {named} from y0, so a wrong rate there may not show") if still else None


def _onset(ladder: Ladder) -> int:
    return max((n for n, sample in zip(ladder.ns, ladder.samples, strict=True) if sample.error > _SMALL), default=0)
