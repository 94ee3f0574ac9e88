"""The MCP server's tools. Their signatures and docstrings are what the assistant reads."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

from anyio.from_thread import check_cancelled
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from .._reports import document
from . import child, tables

_INSTRUCTIONS = (
    "Checks whether simulation code solves its equations. Call run_checks after changing a solver. PASS and EXACT are "
    "ok. FAIL means that the code is wrong: fix the code, not the claim. INCONCLUSIVE says what to change in the study."
)
_LISTED = 500
_RESULTS = 100

Paths = Annotated[list[str] | None, Field(description="Files, folders or IDs from list_checks. Default: all checks.")]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Column = Annotated[str | None, Field(description="A column's name, or its position from 1.")]


def build(root: Path, timeout: float) -> MCPServer:
    """A server for the checks under `root`."""
    server = MCPServer(
        "physverify", instructions=_INSTRUCTIONS, version=version("pytest-physverify"), log_level="WARNING"
    )
    tools = _Tools(root, timeout)
    server.add_tool(tools.list_checks)
    server.add_tool(tools.run_checks)
    server.add_tool(tools.judge_table, annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    return server


@contextmanager
def _explained() -> Iterator[None]:
    """The SDK passes on only a ToolError's message."""
    try:
        yield
    except (ValueError, OSError, child.NoReport) as error:
        raise ToolError(str(error)) from None


def _answer(text: str, **fields: Any) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=fields)


class _Tools:
    def __init__(self, root: Path, timeout: float) -> None:
        self._root, self._timeout = root, timeout
        self._confined = ["--child-confined", f"--confcutdir={root}"]

    def _inside(self, given: str) -> str:
        """The path from the root, with the rest of a test's ID."""
        name, mark, rest = given.partition("::")
        path = (self._root / name).resolve()
        if not path.is_relative_to(self._root):
            raise ValueError(f"{name} is outside {self._root}, the folder in which this server was started")
        if not path.exists():
            raise ValueError(f"there is no {name} in {self._root}")
        return f"{path.relative_to(self._root).as_posix()}{mark}{rest}"

    def list_checks(self, paths: Paths = None) -> CallToolResult:
        """List the IDs of the project's verification tests. This imports the test files but runs no test."""
        with _explained():
            inside = [self._inside(path) for path in paths or ()]
            found = child.collect(self._root, inside, self._confined, self._timeout, check_cancelled)
        tests = [{"id": nodeid, "slow": slow} for nodeid, slow in found["tests"][:_LISTED]]
        lines = [f"{len(found['tests'])} test(s)" + (f"; the first {_LISTED}:" if found["tests"][_LISTED:] else "")]
        lines += [f"{test['id']}{' (slow)' if test['slow'] else ''}" for test in tests]
        text = "\n".join([*lines, *found["problems"]])
        return _answer(text, count=len(found["tests"]), tests=tests, problems=found["problems"])

    def run_checks(
        self,
        paths: Paths = None,
        keyword: Annotated[str | None, Field(description="Select tests by name, as pytest's -k does.")] = None,
        slow: Annotated[bool, Field(description="Add the slow checks.")] = False,
        seed: Annotated[int, Field(ge=0)] | None = None,
        budget: Annotated[Positive | None, Field(description="Seconds that one check may take.")] = None,
    ) -> CallToolResult:
        """Run verification checks on the code as it is now. Returns the verdicts, and what to fix in each failure."""
        flags = [*self._confined, *([f"-k={keyword}"] if keyword else []), *(["--physverify-slow"] if slow else [])]
        numbers = {"seed": seed, "budget": budget}
        flags += [f"--physverify-{name}={value}" for name, value in numbers.items() if value is not None]
        with _explained():
            inside = [self._inside(path) for path in paths or ()]
            report = child.run(self._root, inside, flags, self._timeout, check_cancelled)
        results = [_short(row) for row in document.worst_first(report)[:_RESULTS]]
        kept = {key: report[key] for key in ("ok", "seed", "summary", "problems")}
        return _answer(child.brief(report, most=10, letters=2000), **kept, results=results)

    def judge_table(
        self,
        p: Annotated[Positive, Field(description="The order that the method claims.")],
        path: Annotated[str | None, Field(description="A CSV, TSV or space-separated file.")] = None,
        text: Annotated[str | None, Field(description="The table itself, instead of a path.")] = None,
        step: Column = None,
        count: Column = None,
        dim: Annotated[Literal[1, 2, 3] | None, Field(description="The step is count**(-1/dim).")] = None,
        errors: Annotated[list[str] | None, Field(description="The columns of errors.")] = None,
        values: Annotated[list[str] | None, Field(description="The columns of values.")] = None,
        exact: Annotated[float | None, Field(description="The values' exact limit.", allow_inf_nan=False)] = None,
        decimal: Literal["point", "comma"] | None = None,
        scale: Annotated[Positive | None, Field(description="The size of the solution.")] = None,
        dtype: Literal["float64", "float32"] = "float64",
    ) -> CallToolResult:
        """Judge the order of convergence in a table from a code in any language.

        Each row is a run: a step (h, dt, dx) or a count (n, cells), then errors, or values where there is no exact
        answer. Give only p and the table at first: an ambiguous table is refused, naming the argument that settles it.
        """
        choices = tables.Choices(step, count, dim, errors or (), values or (), exact, decimal, scale, dtype)
        with _explained():
            if (path is None) == (text is None) or None not in (step, count):
                raise ValueError("give either path or text, and at most one of step and count")
            if path is not None and not (self._root / self._inside(path)).is_file():
                raise ValueError(f"{path} is not a file")
            with io.BytesIO((text or "").encode()) if path is None else (self._root / path).open("rb") as file:
                results, notes = tables.judge(tables.read(file), p, choices)
        rows = [{key: document.plain(result)[key] for key in _TABLE_KEYS} for result in results]
        return _answer(tables.describe(results, notes), ok=all(results), results=rows, notes=notes)


_TABLE_KEYS = ("verdict", "name", "message", "claimed", "observed", "numbers")


def _short(row: document.Row) -> document.Row:
    """A result without its ladders, and in one line if it is ok."""
    kept = {key: row[key] for key in ("test", "line", "verdict", "family", "name", "claimed", "observed")}
    if row["verdict"] in document.NOT_OK:
        return kept | {"message": row["message"][:2000], "traceback": row["traceback"][-800:]}
    return kept | {"message": row["message"].partition("\n")[0][:300]}
