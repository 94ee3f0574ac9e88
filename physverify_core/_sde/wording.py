"""A local study as a result."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._execution.calls import Inconclusive
from .._order import Trend
from .._results import Finding, Result, Verdict, explained, untested
from .bench import Bench
from .levels import doubt
from .local import Local

# Sites lie up to 7/8 of the way through the run, rounded down to half a time scale, which is up to a quarter of it.
_MOST_OF_THE_RUN = 0.4


def result_of(bench: Bench, found: Local, passed: str = "") -> Result:
    """The worst ladder's verdict, with every ladder attached. `passed` replaces the engine's words for a PASS."""
    if not found:
        raise Inconclusive("the equation is singular at every state that the run reaches: try another y0 or t_end")
    worst, verdict = found.worst.ladder, found.worst.verdict
    observed = worst.observed if worst.ok or verdict != Verdict.PASS else None
    if verdict == Verdict.PASS:
        seen = worst.judgement.reason if observed else f"no error of an order below {worst.p:g}"
        result = _passed(bench, found, passed or seen)
    else:
        reason = doubt(worst) if worst.ok else worst.summary()
        result = worst.evidence_for(verdict, f"{worst.label}: {reason}{_advice(bench, found)}")
    return replace(result, claimed=worst.p, observed=observed, studies=tuple(each.ladder.study() for each in found))


def at_rest(bench: Bench, found: Local) -> list[int]:
    """The components that nothing moves at any site, as for a population of 0. Any coefficients keep them there."""
    equation, sites = bench.subject.equation, {site for probe, _ in found for site in probe.sites}
    moves = np.any([abs(equation.drift(s.t, s.y)) + equation.amplitudes(s.t, s.y) for s in sites], axis=0)
    return [i for i, moving in enumerate(moves) if not moving]


def _passed(bench: Bench, found: Local, words: str) -> Result:
    if len(at_rest(bench, found)) == bench.subject.equation.d:
        raise Inconclusive("the drift and the diffusion are 0 at every state that the run reaches: try another y0")
    resolution = max(min(s.error + s.noise for s in ladder.samples if s.error >= 0) for _, ladder in found)
    states = len({site.y.tobytes() for probe, _ in found for site in probe.sites})
    how = " by sampling" * any(probe.rule.sampled for probe, _ in found)
    message = (
        f"{words}, at {states} state{'s' * (states > 1)}{how}; rules out faults above {resolution:.0e} of the motion"
    )
    return explained(Result(Verdict.PASS, message=message, numbers={"resolution": resolution}), _beyond(bench, found))


def _advice(bench: Bench, found: Local) -> str:
    probe, ladder = found.worst
    if found.worst.verdict != Verdict.INCONCLUSIVE or ladder.trend == Trend.OUT_OF_TIME:
        return ""
    if probe.rule.sampled:
        more = "" if bench.subject.slow else ", and --physverify-slow takes a larger sample"
        return f". The step is not smooth in its draws, so it was sampled{more}"
    if ladder.trend == Trend.UNMEASURED:
        return ". Use double precision, and a tighter tolerance in any iteration"
    return ". --physverify-slow takes shorter steps" * (probe.late and not bench.subject.slow)


def _beyond(bench: Bench, found: Local) -> Finding | None:
    if found.reached >= _MOST_OF_THE_RUN * bench.subject.t_end:
        return None
    if bench.memory is not None and not bench.memory.in_order:
        return untested("only steps near t = 0 were tested: draw in each step, or in an array with an axis of n_steps")
    more = "" if bench.subject.slow else ": --physverify-slow goes further"
    return untested(f"steps after t = {found.reached:.3g} were not tested{more}")
