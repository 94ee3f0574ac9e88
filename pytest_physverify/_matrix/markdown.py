"""Markdown in which names and messages stay text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from .._recorder import SEVERITY
from .._text import visible

if TYPE_CHECKING:
    from physverify_core import Result

# An underscore inside a word is no markup, and most names have one.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
LEGEND = (
    "Each cell is the worst verdict of its checks. Only **FAIL** counts as caught; `pass` is PASS or EXACT, "
    "and `-` means that no such check ran."
)


class Markup(str):
    """A cell that is already Markdown."""


def text(value: object) -> str:
    """The value on one line, with no markup in force."""
    return value if isinstance(value, Markup) else _MARKUP.sub(r"\\\g<0>", visible(" ".join(str(value).split())))


def grid(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """A table. Every cell is escaped, unless it is `Markup`."""
    lines = [map(text, headings), ["---"] * len(headings), *(map(text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def fenced(content: str) -> str:
    """A block that no run of backticks inside can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return "\n".join([f"{fence}text", *map(visible, content.splitlines()), fence])


def cell(results: Iterable[Result]) -> str:
    """The worst verdict. PASS and EXACT read the same, since round-off can decide between them."""
    worst = max((str(result.verdict) for result in results), key=SEVERITY.index, default="-")
    return {"FAIL": Markup("**FAIL**"), "PASS": "pass", "EXACT": "pass", "SKIP": "skip"}.get(worst, worst)


def page(title: str, *blocks: str) -> str:
    """A heading and its blocks, without the empty ones."""
    return "\n\n".join([f"# {text(title)}", *filter(None, blocks)]) + "\n"
