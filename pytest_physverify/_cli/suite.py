"""Make a suite for `physverify score`.

With no options this makes the shipped suite again, in a few minutes. Another seed defeats memorised answers.
"""

from __future__ import annotations

import argparse
import re
import sys

_OPTIONS = ("seed", "lattice", "instances", "state", "up_probability", "probe", "large")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("directory", metavar="DIR", help="the folder to write; a suite that is already there is replaced")
    add("--seed", type=int, metavar="N", help="draws the fields and random states (default: 1)")
    add("--lattice", type=_shape, metavar="LXxLY", help="of the scored instances, up to 20 sites (default: 4x4)")
    add("--instances", type=int, metavar="N", help="how many are scored, up to 100 (default: 10)")
    add("--state", choices=["neel", "random"], help="the initial state (default: neel)")
    add("--up-probability", type=float, metavar="P", help="of each spin in a random state (default: 0.5)")
    add("--probe", type=_shape, metavar="LXxLY", help="of the accuracy probe, up to 20 sites (default: 4x5)")
    add("--large", type=_shape, metavar="LXxLY", help="of the runtime and sanity instance (default: 6x6)")


def main(args: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    from physverify_core.dynamics import make_suite

    given = {name: getattr(args, name) for name in _OPTIONS if getattr(args, name) is not None}
    try:
        suite = make_suite(args.directory, progress=lambda line: print(line, flush=True), **given)
    except RuntimeError as error:  # the two routes disagree
        print(f"physverify suite: {error}", file=sys.stderr)
        return 1
    print(f"wrote {suite.family}, version {suite.version}, to {args.directory}")
    return 0


def _shape(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d+)\s*[xX\u00d7,]\s*(\d+)\s*", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a lattice: write it as 4x4")
    return int(match[1]), int(match[2])
