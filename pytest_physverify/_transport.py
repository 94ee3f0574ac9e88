"""Results on their way from a test's process to the controller.

They travel as one JSON string on the test's report: a NumPy float or an enum there would crash an xdist worker.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from physverify_core import Result

_ATTRIBUTE = "physverify"
PROPERTY_PREFIX = "physverify "


def as_dict(result: Result) -> dict[str, Any]:
    """A result as plain JSON values. NaN and infinity stay floats."""
    fields = vars(result) | {
        "studies": [asdict(study) for study in result.studies],
        "estimates": [asdict(estimate) for estimate in result.estimates],
        "findings": [asdict(finding) for finding in result.findings],
        "numbers": {str(key): value for key, value in result.numbers.items()},
        **{key: str(getattr(result, key)) for key in ("family", "name", "message")},
    }
    fields.pop("asides", None)  # each travels as a result of its own
    plain: dict[str, Any] = json.loads(json.dumps(fields, default=_plain))
    return plain


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def from_dict(fields: dict[str, Any]) -> Result:
    """The inverse of `as_dict`."""
    from physverify_core._results import Estimate, Finding, Result, Study, Topic

    studies = tuple(
        Study(**study | {key: tuple(study[key]) for key in ("hs", "errors", "judged")}) for study in fields["studies"]
    )
    estimates = tuple(Estimate(**estimate) for estimate in fields["estimates"])
    findings = tuple(Finding(Topic(finding["topic"]), finding["text"]) for finding in fields["findings"])
    return replace(Result(**fields), studies=studies, estimates=estimates, findings=findings)


def attach(report: pytest.TestReport, results: Iterable[Result], inconclusive: bool) -> None:
    """Put the results of one phase of a test on its report."""
    payload = {"results": [as_dict(result) for result in results], "inconclusive": inconclusive}
    setattr(report, _ATTRIBUTE, json.dumps(payload))


def detach(report: pytest.TestReport) -> None:
    """Make the report that of a test which does not use the plugin."""
    vars(report).pop(_ATTRIBUTE, None)


def junit_property(result: Result) -> tuple[str, object]:
    """The verdict as an entry of a report's `user_properties`, which JUnit XML shows."""
    from physverify_core._results import title

    from ._text import visible

    summary = str(result.message).partition("\n")[0]
    # pytest escapes a property's value, but not its name.
    return visible(f"{PROPERTY_PREFIX}{title(result)}"), f"{result.verdict}: {summary}"


def is_ours(report: object) -> bool:
    """Whether the report is of a test that uses the plugin."""
    return hasattr(report, _ATTRIBUTE)


def results_of(report: pytest.TestReport) -> list[Result]:
    """The results that `attach` put on the report."""
    return [from_dict(fields) for fields in json.loads(getattr(report, _ATTRIBUTE))["results"]]


def is_inconclusive(report: object) -> bool:
    """Whether the worst that happened to the test was an INCONCLUSIVE verdict."""
    return is_ours(report) and bool(json.loads(getattr(report, _ATTRIBUTE))["inconclusive"])
