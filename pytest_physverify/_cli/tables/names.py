"""What a column's name says that it holds."""

from __future__ import annotations

import re
import unicodedata

_UNIT = re.compile(r"[(\[][^()\[\]]*[)\]]$")
# The first that matches wins: "L2 order" is no error, "flow rate error" is one, and "time step" is no time.
_ROLES = {
    "order": r"p|(?!.* err(or)?$).*\b(order|ord|rate|ratio|eoc|slope|factor|gci)\b.*",
    "step": r"h( ?(max|min|x|avg))?|d ?[txyzrs]|delta ?[txyzrh]?|tau|(time|grid|mesh|space) ?(step|spacing)( ?size)?"
    r"|step ?(size|length|width)?|spacing|(mesh|cell|grid|element) ?(size|width)",
    # Per direction, or in all: only the dimension tells.
    "count": r"n",
    "direction": r"n ?[txyz]|(n|num|number of|no of)? ?(time ?)?steps|intervals|resolution|.* per (side|direction)",
    "total": r"(n|num|number of|no of|of|total)? ?(cells?|elements|elems?|nodes|points|pts|dofs?|unknowns|vertices)",
    "exact": r"exact|reference|ref|analytic(al)?|(exact|reference|analytic(al)?) (value|solution)",
    "error": r".*(err|residual|\bl ?(1|2|inf|infty|∞)\b|\bh ?1\b|norm\b|\brmse?\b).*|e|e .*|max|diff(erence)?",
    "value": r"(.* )?(value|result|solution|qoi|functional|integral|computed|numerical|approx(imation)?)s?"
    r"|(drag|lift|nusselt|c ?[dl])( .*)?",
    "other": r"|level|lvl|run|id|index|cycle|refinement|(.* )?((wall|run|cpu) ?)?(time|seconds)|cpu|iter(ation)?s?",
}
_PAIRS = re.compile(
    r"(l ?(1|2|inf)|h ?1|max|rms|rel|abs|relative|absolute) (err(or)?|norm|order|rate)|(time|grid) (step|spacing)"
    r"|(step|mesh|cell|grid) size|(cpu|wall|run) time"
)


def plain(name: str) -> str:
    """The name in lower-case words, without its unit or its markup."""
    text = unicodedata.normalize("NFKC", name).casefold().strip()
    text = _UNIT.sub("", text) or text
    return " ".join(re.findall(r"[^\W_]+|∞", text.replace("δ", "delta ").replace("∆", "delta ").replace("τ", "tau")))


def role(name: str) -> str:
    """One of the keys of `_ROLES`, or "" for a name that says nothing."""
    words = plain(name[:200])
    return next((key for key, pattern in _ROLES.items() if re.fullmatch(pattern, words)), "")


def is_refinement(name: str) -> bool:
    """Whether the column holds a step or a count."""
    return role(name) in ("step", "count", "direction", "total")


def regrouped(words: list[str]) -> list[str]:
    """Names cut at every space, with units and pairs such as "L2 error" put together again."""
    joined: list[str] = []
    for word in words:
        if joined and (_UNIT.fullmatch(word) or _PAIRS.fullmatch(plain(f"{joined[-1]} {word}"))):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined
