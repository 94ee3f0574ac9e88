"""Score a method on the Heisenberg dynamics benchmark.

The method runs under limits on time and memory, which are no security sandbox. The exit status is 0 if it is verified,
1 if it is refuted, and 2 if the command or the suite is at fault.
"""

from __future__ import annotations

import argparse
import os


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("method", help="a Python file that defines PRIORS and simulate(instance, times)")
    parser.add_argument("--suite", metavar="DIR", help="a folder from `physverify suite` (default: the shipped suite)")
    parser.add_argument("--json", metavar="FILE", help="also write the evidence to this file")


def main(args: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    from physverify_core.dynamics import score

    if args.json is not None:
        _check_target(args.json, args.method, args.suite)
    evidence = score(args.method, suite=args.suite)
    print(evidence)
    if args.json is not None:
        evidence.save(args.json)
    return {"verified": 0, "refuted": 1}.get(evidence.outcome, 2)


def _check_target(target: str, method: str, suite: str | None) -> None:
    """Refuse before the run, not after it."""
    if not target or os.path.isdir(target):
        raise ValueError(f"--json needs the name of a file, not the folder {target!r}")
    pinned = ("family.json", "spec.json", "traces.json", "SHA256SUMS") if suite else ()
    inputs = [method, *(os.path.join(suite or "", name) for name in pinned)]
    if os.path.realpath(target) in map(os.path.realpath, inputs):
        raise ValueError(f"--json {target} would overwrite an input: name another file")
