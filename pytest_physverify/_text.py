"""Users' text, made safe to show."""

from __future__ import annotations


def visible(line: str) -> str:
    """One line, with the characters that cannot be shown spelled out, so that it cannot drive a terminal."""
    return line if line.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
