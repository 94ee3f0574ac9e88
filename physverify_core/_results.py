"""What a check is, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import StrEnum
from numbers import Real
from typing import TYPE_CHECKING

from ._handouts import Watched


class Verdict(StrEnum):
    """The outcome of one check: PASS, EXACT, FAIL, INCONCLUSIVE, ERROR or SKIP."""

    PASS = "PASS"
    EXACT = "EXACT"
    FAIL = "FAIL"
    INCONCLUSIVE = "INCONCLUSIVE"
    ERROR = "ERROR"
    SKIP = "SKIP"


@dataclass(frozen=True)
class Study:
    """One refinement ladder, coarsest step first. `judged` holds the indices that the verdict rests on."""

    label: str
    hs: tuple[float, ...]
    errors: tuple[float, ...]
    claimed: float
    floor: float | None = None
    judged: tuple[int, ...] = ()


@dataclass(frozen=True)
class Estimate:
    """One measured value beside its exact one. `error` is a standard error, or 0 for an exact probe."""

    label: str
    value: float
    error: float
    exact: float


class Topic(StrEnum):
    """What a finding is about, which decides where a report shows it."""

    TABLE = "table"  # the levels of a study, as aligned text
    CAUSE = "cause"  # what is wrong, confirmed by further runs
    UNTESTED = "untested"  # what the verdict does not cover: shown even beside a PASS
    NOTE = "note"


@dataclass(frozen=True)
class Finding:
    """One part of a result's explanation."""

    topic: Topic
    text: str


def cause(text: str) -> Finding:
    return Finding(Topic.CAUSE, text)


def untested(text: str) -> Finding:
    return Finding(Topic.UNTESTED, text)


def note(text: str) -> Finding:
    return Finding(Topic.NOTE, text)


@dataclass(frozen=True, repr=False)
class Result(Watched):
    """A verdict, its explanation and the numbers behind it. True when the verdict is PASS or EXACT.

    Args:
        verdict: The outcome.
        family: The kind of check, such as "mms".
        name: Tells checks of one family apart.
        message: The reason in its first line, and then the findings.
        claimed: The order that was claimed.
        observed: The order that was measured.
        studies: The tables of errors behind an order.
        estimates: The measured values behind a statistical verdict.
        numbers: Further measurements by name. The names may change in a later release.
        findings: The parts of the explanation. Each has a `text`, and a `topic` of "table", "cause", "untested" or
            "note".
        traceback: That of the exception behind an ERROR.
        seconds: The time that the check took.
    """

    verdict: Verdict
    family: str = ""
    name: str = ""
    message: str = ""
    _: KW_ONLY
    claimed: float | None = None
    observed: float | None = None
    studies: tuple[Study, ...] = ()
    estimates: tuple[Estimate, ...] = ()
    numbers: Mapping[str, float] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    traceback: str = ""
    seconds: float = field(default=0.0, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "verdict", Verdict(self.verdict))

    @property
    def ok(self) -> bool:
        """Whether the claim was tested and holds."""
        return self.verdict in (Verdict.PASS, Verdict.EXACT)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        text = f"{self.verdict} {title(self)}: {self.message}"
        return f"{text}\n{self.traceback}" if self.traceback else text

    # pytest shows the repr of a false value, so `assert check_order(...)` explains itself.
    __repr__ = __str__


@dataclass(frozen=True, repr=False, kw_only=True)
class Accompanied(Result):
    """A result with others that came to light while its check ran, which `run` lists after it."""

    asides: tuple[Result, ...]


@dataclass(frozen=True)
class Check:
    """A check that has not run yet.

    Args:
        family: The kind of check, which heads its line in the reports.
        name: Tells checks of one family apart. It may be empty.
        run: A function without arguments that returns a `Result`.
        budget_s: The seconds that it may take. By default, the run's budget.
    """

    family: str
    name: str
    run: Callable[[], Result]
    _: KW_ONLY
    budget_s: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.run):
            raise TypeError(
                f"Check(family, name, run) needs a function as run, not {type(self.run).__name__}: "
                "pass `lambda: check_...(...)`"
            )
        if self.budget_s is not None and not (isinstance(self.budget_s, Real) and self.budget_s > 0):
            raise ValueError(f"budget_s must be a positive number of seconds, not {self.budget_s!r}")
        vars(self)["_begun"] = False

    if not TYPE_CHECKING:  # a type checker would take every name for an attribute

        def __getattribute__(self, name):
            if name == "run":  # whoever runs the check, by whatever route, fetches this
                vars(self)["_begun"] = True
            return object.__getattribute__(self, name)

    def __bool__(self) -> bool:
        raise TypeError("this Check has not run, so it is neither true nor false: pass it to verify() or run()")


class IsingCheck(Check):
    """A check of an Ising sampler, which a runner may select as such."""


@dataclass(frozen=True, repr=False)
class Report(Watched):
    """The results of several checks. True when something passed and all else passed or was skipped."""

    results: tuple[Result, ...]

    @property
    def ok(self) -> bool:
        """Whether something passed, and all else passed or was skipped."""
        tested = [result for result in self.results if result.verdict != Verdict.SKIP]
        return bool(tested) and all(tested)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n".join(map(str, self.results)) or "no check ran"

    __repr__ = __str__


def explained(result: Result, *findings: Finding | None) -> Result:
    """`result` with more findings, which also end its message. Empty ones are left out, and the verdict stays."""
    added = tuple(finding for finding in findings if finding is not None and finding.text)
    message = "\n".join([result.message, *(finding.text for finding in added)])
    return replace(result, message=message, findings=result.findings + added)


def claimed_orders(results: Iterable[Result]) -> list[float]:
    """Every order that the results, or their studies, were held to."""
    claims = (claim for result in results for claim in (result.claimed, *(study.claimed for study in result.studies)))
    return [claim for claim in claims if claim is not None]


def title(of: Result | Check) -> str:
    """The family and the name, said once where they are the same."""
    return of.family if of.name in ("", of.family) else f"{of.family} ({of.name})".strip()
