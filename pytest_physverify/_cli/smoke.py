"""Run scripts and notebooks to see whether they work, and look for mistyped constants.

This RUNS the code, with your permissions and no sandbox, unless --no-run is given.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from .._options import seconds
from .._text import visible

if TYPE_CHECKING:
    from .._smoke.findings import Finding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a script, a notebook or a folder of them")
    parser.add_argument(
        "--timeout", type=seconds, default=30.0, metavar="SECONDS", help="for each script (default: 30)"
    )
    parser.add_argument("--no-run", action="store_true", help="only compile the files and check their constants")
    parser.add_argument(
        "--stub", action="append", type=_module, default=[], metavar="MODULE", help="stand in for it if it is missing"
    )


def _module(text: str) -> str:
    if not all(part.isidentifier() for part in text.split(".")):
        raise argparse.ArgumentTypeError(f"needs one module's name as `import` has it, not {text!r}")
    return text


def main(args: argparse.Namespace) -> int:
    from .._smoke.running import scripts, smoke

    files: dict[Path, None] = {}
    for path in args.paths:
        found = list(scripts(path)) if path.exists() else []
        if not found:
            raise ValueError(f"{path} {'holds no .py or .ipynb file' if path.exists() else 'does not exist'}")
        files |= dict.fromkeys(found)
    if not args.no_run:
        _say(f"This runs the code, with your permissions, for up to {args.timeout:g} s a script; --no-run does not.")
    ran = flagged = 0
    for file in files:
        outcome = smoke(file, seconds=None if args.no_run else args.timeout, stubs=args.stub, named=file in args.paths)
        ran, flagged = ran + outcome.ran, flagged + bool(outcome.findings)
        for finding in outcome.findings:
            _say(f"{file}{_place(finding)}: {finding.kind}: {finding.message}")
        if not outcome.findings and not args.no_run:
            _say(f"{file}: {'ok' if outcome.ran else 'read but not run, as it is not a script'}")
    _say(f"{len(files)} read, {ran} run, {flagged} with findings. No physics was checked.")
    return 1 if flagged else 0


def _place(finding: Finding) -> str:
    return (f":cell {finding.cell}" if finding.cell else "") + (f":{finding.line}" if finding.line else "")


def _say(text: str) -> None:
    """One line, on which a file name or an error message cannot steer the terminal."""
    print(visible(text), flush=True)
