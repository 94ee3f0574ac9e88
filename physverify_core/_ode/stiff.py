"""The claim that steps far longer than the fastest time scale are stable, and follow the slow solution."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._execution.calls import Inconclusive
from .._results import Finding, Result, Topic, Verdict, cause, explained, note, untested
from .diagnosis import confirmed_fault
from .problems import LOOSELY_FOLLOWED, Problem, referenced
from .rates import fastest_rate
from .subject import Subject
from .trusted import backward_euler, states_at

_SHARES = (1 / 4, 5 / 8, 1.0)
_LEVELS = (16, 64, 256, 1024, 4096)
_MANY = 1024
_LONG = 15.0  # fastest time scales in a step: no explicit Runge-Kutta or Adams method in use is stable beyond about 10
_TRIED = 3  # levels that a trusted stepper can follow, before the code is blamed
_DECAYED = 40.0  # fastest time scales, after which a transient is round-off
_TRACE = 1e-6  # of the first transient: far below _CLOSE, and above single precision
_CLOSE = 1e-3  # of the solution: a smaller error need not be seen to fall
_FALLS = 0.6  # a first-order error falls to a quarter from one level to the next
_ADVICE = "A stiff step is implicit, and solved by Newton's method with a Jacobian that is right and up to date."


def check_stiff(subject: Subject) -> Result:
    """Follow the user's run at long steps. If a trusted stepper cannot either, as across a sharp front, follow less."""
    stiff = False
    for problem, levels in _problems(subject):
        stiff, missed = True, list[int]()
        for n in levels:
            if _follows(problem, n):
                # A mild instability takes many steps to grow out of round-off.
                later = [
                    count for count in levels if n < count <= _MANY and not _error(problem, count) < LOOSELY_FOLLOWED
                ]
                unstable = [count for count in later[:1] if _can_be_followed(problem, count)]
                return _failed(problem, [n, *unstable]) if unstable else _passed(problem, n, missed)
            missed += [n] * _can_be_followed(problem, n)
            if len(missed) == _TRIED:
                break
        if missed:
            return _failed(problem, missed)
    if stiff:
        raise Inconclusive("no trusted stepper follows this run at long steps either: start after its sharp changes")
    raise Inconclusive(
        f"stiff=True cannot be tested: the run is not {_LONG * _LEVELS[0]:.0f} times as long as its fastest decay. "
        "Pass a longer t_end, or stiffer equations"
    )


def _problems(subject: Subject) -> Iterator[tuple[Problem, list[int]]]:
    """Ever shorter runs from a calm start, each with the counts of steps that are long all through it."""
    span = subject.pilot.reach
    for horizon in (span / 4**k for k in range(4)):
        rate = subject.pilot.rate(horizon)
        if rate * horizon < _LONG * _LEVELS[0]:
            return
        # A method that is not L-stable carries a transient along undamped. So let that die away, with the clock held.
        wait = min(max(_DECAYED / rate, horizon / 64), horizon / 8)
        calm = states_at(
            lambda t, y: subject.f(0.0, y), subject.y0, [wait], subject.scale, True, subject.f.tolerances[0]
        )
        # Keep a trace of it: on an exact equilibrium, an unstable step has nothing to amplify.
        calm = calm and [calm[0] + _TRACE * (subject.y0 - calm[0])]
        if problem := calm and referenced(subject, calm[0], horizon - wait, None, _SHARES, rate, 4):
            if all(np.array_equal(y, problem.start) for y in problem.truth.values()):
                raise Inconclusive("stiff=True cannot be tested at an equilibrium, where any step is stable: move y0")
            rates = [fastest_rate(subject.f, s * problem.horizon, y, problem.scale) for s, y in problem.truth.items()]
            problem.rate = float(np.median(rates))
            if levels := [n for n in _LEVELS if problem.rate * problem.horizon >= _LONG * n]:
                yield problem, levels


def _error(problem: Problem, n: int) -> float:
    return float(problem.errors(problem.run(n)).max())


def _follows(problem: Problem, n: int) -> bool:
    """A stepper that only freezes the state, or lags, is stable too: so a sizeable error must fall with the step."""
    error = _error(problem, n)
    return error < _CLOSE or (error < LOOSELY_FOLLOWED and _error(problem, 4 * n) < _FALLS * error)


def _can_be_followed(problem: Problem, n: int) -> bool:
    path = backward_euler(problem.subject.f, problem.start, problem.horizon, n, problem.scale)
    return bool(problem.errors([path[round(share * n)] for share in problem.truth]).max() < LOOSELY_FOLLOWED / 4)


def _length(problem: Problem, n: int) -> str:
    return f"{float(f'{problem.rate * problem.horizon / n:.2g}'):,.0f}"


def _passed(problem: Problem, n: int, missed: list[int]) -> Result:
    message = (
        f"at steps of {_length(problem, n)} times the fastest time scale, the code follows the slow solution to "
        f"{_error(problem, n):.0e}, over a time of {problem.horizon:.4g}"
    )
    longer = untested(f"At steps of {_length(problem, missed[-1])} times, it does not.") if missed else None
    return explained(Result(Verdict.PASS, message=message), longer, _from_y0(problem, n))


def _from_y0(problem: Problem, n: int) -> Finding | None:
    subject = problem.subject
    whole = Problem(subject, subject.y0, problem.horizon, None, {1.0: problem.truth[1.0]}, problem.rate, problem.effort)
    if any(_error(whole, count) < 1 for count in (n, 4 * n)):
        return None
    return untested(f"That is after the first transient. From y0 itself, a run of {4 * n} steps blows up.")


def _failed(problem: Problem, missed: list[int]) -> Result:
    error = _error(problem, missed[-1])
    outcome = f"has an error of {error:.1e} of the solution" if error < 1 else "blows up, or the code raises"
    message = (
        f"stiff=True, but at steps of {_length(problem, missed[-1])} times the fastest time scale the run {outcome}; "
        "a trusted backward Euler follows it at those steps"
    )
    rows = [f"{n:>8}{_length(problem, n):>12}{_error(problem, n):>12.1e}" for n in missed]
    table = Finding(Topic.TABLE, "\n".join([f"{'n':>8}{'h * rate':>12}{'error':>12}", *rows]))
    fault = confirmed_fault(problem.subject)
    return explained(Result(Verdict.FAIL, message=message), table, cause(fault) if fault else note(_ADVICE))
