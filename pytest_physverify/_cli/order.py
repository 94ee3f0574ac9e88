"""Judge the order of convergence in a table, from a code in any language.

The table is CSV, TSV or space-separated text, with a row for each run: a step (h, dt, dx) or a count (n, cells),
then errors, or values where there is no exact answer. A COLUMN is a name in the header, or a position from 1.
"""

from __future__ import annotations

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from physverify_core._arguments import finite, positive

from .._ledger import Entry
from .._reports import document
from .._reports.outputs import Outputs
from . import NOT_OK, OK, tables
from .run import add_report_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "file",
        metavar="FILE",
        help=f"up to {tables.MAX_ROWS} rows and {tables.MAX_BYTES // 1000} kB; - is standard input",
    )
    add("--p", type=float, required=True, help="the order that the method claims")
    refined = parser.add_mutually_exclusive_group().add_argument
    refined("--step", metavar="COLUMN", help="the column of steps")
    refined("--count", metavar="COLUMN", help="the column of counts, such as cells")
    add("--dim", type=int, choices=(1, 2, 3), help="the step is count**(-1/DIM); 1 for a count per direction")
    add("--errors", action="append", default=[], metavar="COLUMN", help="a column of errors; may be repeated")
    add("--values", action="append", default=[], metavar="COLUMN", help="a column of values; may be repeated")
    add("--exact", type=float, metavar="VALUE", help="the value that the values must converge to")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, which settles 1,024 and 1.024")
    add("--scale", type=float, metavar="SIZE", help="the size of the solution, which places the round-off floor")
    add("--dtype", choices=("float64", "float32"), default="float64", help="the code's precision (default: float64)")
    add_report_arguments(parser)


def main(args: argparse.Namespace) -> int:
    p = positive("--p", args.p)
    if args.scale is not None:
        positive("--scale", args.scale)
    if args.exact is not None:
        finite("--exact", args.exact)
    choices = tables.Choices(*(getattr(args, field.name) for field in fields(tables.Choices)))
    outputs = Outputs(args.json, args.html, Path.cwd())
    if any(
        place and place != "-" and Path(place).resolve() == Path(args.file).resolve()
        for place in (args.json, args.html)
    ):
        raise ValueError(f"the report would replace the table {args.file}: give it a path of its own")
    try:
        if args.file == "-":
            table = tables.read(sys.stdin.buffer)
        else:
            with open(args.file, "rb") as file:
                table = tables.read(file)
        results, notes = tables.judge(table, p, choices)
    except ValueError as error:
        raise ValueError(f"{'standard input' if args.file == '-' else args.file}: {error}") from None
    entry = Entry(args.file, args.file, table.rows[0].number)
    entry.outcome, entry.finished = "passed" if all(results) else "failed", True
    with outputs.reserving_stdout():
        print(tables.describe(results, notes))
        if outputs:
            outputs.write(document.build(((entry, result) for result in results), ok=all(results)))
    return OK if all(results) else NOT_OK
