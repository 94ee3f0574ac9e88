"""Naming a confirmed fault: the entry, and any pattern that further lines through the same state bear out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._results import Finding, cause, note
from .line import MARGIN, Line
from .pair import Array
from .survey import Survey, Suspect
from .words import digits_apart, number, times

_LINES = 3
_SHARP = 0.1  # a pattern must leave no more than this share of the fault in doubt
_TOLERANCES = 0.01  # of a row: what the default tolerances of common solvers can leave
_MOST_SHOWN, _MOST_LISTED = 6, 30  # entries of a state that fit into the first line, and into a few more


class _Rows(NamedTuple):
    """Claims, slopes and what they may differ by, with a row for each line and a column for each entry of f."""

    claimed: Array
    measured: Array
    slack: Array

    def fit(self, claimed: Array) -> bool:
        return bool(np.all(np.abs(claimed - self.measured) <= self.slack))

    def factor(self) -> complex | None:
        """The one factor that turns each of several slopes into its claim, if there is one."""
        clear = np.abs(self.measured) * _SHARP > self.slack
        if np.count_nonzero(clear) <= 1:
            return None
        best = np.unravel_index(np.argmax(np.where(clear, np.abs(self.measured) / self.slack, 0)), clear.shape)
        factor = self.claimed[best] / self.measured[best]
        doubt = self.slack[best] / abs(self.measured[best])
        fits = np.abs(self.claimed - factor * self.measured) <= (self.slack + doubt * np.abs(self.measured)) * max(
            1, abs(factor)
        )
        telling = np.count_nonzero(np.abs(self.claimed - self.measured) * _SHARP > self.slack) > 1
        return complex(factor) if fits.all() and telling else None

    def row(self, index: int) -> _Rows:
        return _Rows(*(each[:, index : index + 1] for each in self))


def blame(suspect: Suspect) -> tuple[str, list[Finding]]:
    """The first line of the message, and what follows it."""
    _, survey, line, _ = suspect
    lines = [survey.along(survey.direction()) for _ in range(_LINES)]
    rows, name = _rows(survey, lines), "the Jacobian" if survey.pair.rows > 1 else "the gradient"
    pattern = _whole(survey, lines, rows, name) or _part(suspect, lines, rows)
    wrong = int(np.any([survey.excess(each) for each in (line, *lines)], axis=0).sum())
    count = f"{wrong} of the {survey.pair.rows} rows are wrong there." * (wrong > 1 and not pattern)
    if survey.pair.rows == 1 < len(survey.x) and np.count_nonzero(line.direction) == 1 and not pattern:
        count = "Other entries are wrong too."  # or else changing this one would have been the pattern
    loose = "If f holds an iteration or an adaptive solver, tighten its tolerance: that can cause this much."
    # x0 is tried first, and a loose iteration would have shown there.
    loose *= suspect.share < _TOLERANCES and not pattern and np.array_equal(survey.x, survey.pair.x0)
    return describe(suspect), [cause(pattern), note(count), note(_only_nearby(survey)), note(loose)]


def describe(suspect: Suspect) -> str:
    """One difference, and where it is."""
    return f"{_entry(suspect)}, {_place(suspect.survey)}"


def _rows(survey: Survey, lines: list[Line]) -> _Rows:
    values, errors = map(np.array, zip(*(line.slope(survey.noise) for line in lines), strict=True))
    slack = np.where(survey.excused, np.inf, MARGIN * errors + survey.floors())
    return _Rows(np.array([line.claimed for line in lines]), values, slack)


def _entry(suspect: Suspect) -> str:
    _, survey, line, row = suspect
    moving, (values, errors) = np.flatnonzero(line.direction), line.slope(survey.noise)
    length = line.direction[moving[0]] if len(moving) == 1 else 1.0
    claimed, measured = line.claimed[row] / length, values[row] / length
    measured *= abs(values[row]) > errors[row]
    what = survey.pair.entry(row, int(moving[0]))
    if len(moving) > 1:
        what = f"along a direction within {what} to {survey.pair.entry(row, int(moving[-1]))}, the claimed slope"
    digits = digits_apart(claimed, measured)
    words = f"{what} is {number(claimed, digits)}, but differences of f give {number(measured, digits)}"
    if claimed == 0:
        return f"{words} (it is missing)"
    return f"{words} (it {times(claimed / measured)})" if measured and np.isfinite(claimed) else words


def _place(survey: Survey) -> str:
    if np.array_equal(survey.x, survey.pair.x0):
        return "at x0"
    if len(survey.x) > _MOST_SHOWN:
        return "at a state near x0"
    return f"at {_state(survey)}"


def _state(survey: Survey) -> str:
    return f"x = [{', '.join(number(value, 6) for value in survey.x)}]"


def _only_nearby(survey: Survey) -> str:
    if np.array_equal(survey.x, survey.pair.x0):
        return ""
    state = f"The state is {_state(survey)}.\n" * (_MOST_SHOWN < len(survey.x) <= _MOST_LISTED)
    return (
        f"{state}No fault shows at x0 itself, where zeros or equal values can hide one. "
        "If the code need not take this state, keep us from it with bounds=."
    )


def _whole(survey: Survey, lines: list[Line], rows: _Rows, name: str) -> str:
    if len(survey.x) > 1 and (factor := rows.factor()) is not None:
        if not factor:
            return f"All of {name} is zero."
        force = ": a force is minus the gradient" * (survey.pair.rows == 1 and times(factor) == times(-1))
        return f"All of {name} {times(factor)}{force}."
    if survey.pair.rows == len(survey.x) > 1:
        # u.(claim v) = v.(slope along u) needs no transpose of the claim, which an operator may lack.
        directions = np.array([line.direction for line in lines])
        claimed, measured = directions @ rows.claimed.T, directions @ rows.measured.T
        slack = np.abs(directions) @ rows.slack.T
        if np.all(np.abs(claimed.T - measured) <= slack + slack.T) and np.any(
            _SHARP * np.abs(claimed - measured) > slack
        ):
            return "The Jacobian is transposed: entry [i, j] must be the derivative of f[i] by x[j]."
    return ""


def _part(suspect: Suspect, lines: list[Line], rows: _Rows) -> str:
    """Whether repairing the entry, its column or its row repairs everything."""
    _, survey, line, row = suspect
    if len(moving := np.flatnonzero(line.direction)) > 1 or len(survey.x) * survey.pair.rows == 1:
        return ""
    column, own = int(moving[0]), _rows(survey, [line])
    shares = np.array([[each.direction[column] / line.direction[column]] for each in lines])
    repair, here = shares * (own.measured - own.claimed), np.arange(survey.pair.rows) == row
    wider = rows._replace(slack=rows.slack + np.abs(shares) * own.slack)
    if wider.fit(rows.claimed + repair * here):
        return "With that one entry changed, the rest agrees."
    if wider.fit(rows.claimed + repair):
        factor = own.factor()
        what = "is missing" if factor == 0 else "is wrong in several rows" if factor is None else times(factor)
        return f"Column {column} {what}, and the rest agrees."
    if survey.pair.rows > 1 and rows.fit(np.where(here, rows.measured, rows.claimed)):
        factor = rows.row(row).factor()
        what = "is missing" if factor == 0 else "is wrong in several columns" if factor is None else times(factor)
        return f"Row {row} {what}, and the rest agrees."
    return ""
