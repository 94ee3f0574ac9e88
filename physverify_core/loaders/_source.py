"""Reading a script or a Jupyter notebook as one Python module."""

from __future__ import annotations

import ast
import json
import os
import re
import textwrap
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

MAX_BYTES = 200 * 2**20

# Cell magics whose body is Python that runs once, in the notebook's namespace.
PYTHON_CELLS = ("time", "capture", "prun")
_PYLAB = "from pylab import *; import numpy, numpy as np, matplotlib, matplotlib.pyplot as plt"
_IPYTHON_LINE = re.compile(r"([\w\s,.]+=\s*)?[%!].*|\?.*|[\w.*]+\?\??|(pip|conda|cd|ls) .*")


@dataclass(frozen=True)
class Source:
    """A file's code. For a notebook, `cells` holds each code cell's first line in `text`, and its number."""

    path: Path
    text: str
    tree: ast.Module
    cells: tuple[tuple[int, int], ...] = ()

    @property
    def filename(self) -> str:
        """The name in tracebacks. A notebook's differs from its path, whose lines are JSON."""
        return f"{self.path} (code cells)" if self.cells else str(self.path)

    def place(self, line: int) -> tuple[int, int]:
        """The cell (0 in a script) that a line of `text` is in, and the line within it."""
        if not self.cells:
            return 0, line
        first, number = self.cells[max(bisect_right(self.cells, line, key=lambda cell: cell[0]) - 1, 0)]
        return number, line - first + 1


def substitute(path: str, text: str) -> str:
    """The text to run for a script. A mutation run replaces this function, to serve an edit from memory."""
    return text


def read_source(path: str | os.PathLike[str]) -> Source:
    """Parse a file. Raises SyntaxError for bad Python, and ValueError for what is no script or notebook."""
    file = Path(path).resolve()
    if not file.is_file():
        what = "is a folder" if file.is_dir() else "does not exist" if not file.exists() else "is not a regular file"
        raise FileNotFoundError(f"{file} {what}: give the path of a .py script or an .ipynb notebook")
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"{file.name} is larger than {MAX_BYTES // 2**20} MB: clear its outputs or move its data out")
    data = file.read_bytes()
    if file.suffix.lower() == ".ipynb":
        return _notebook(file, data)
    try:
        text = decode_source(data)
    except (SyntaxError, UnicodeDecodeError):
        text = "\0"
    text = substitute(str(file), text)
    if "\0" in text:
        raise ValueError(
            f"{file.name} is not in UTF-8 or a declared encoding, so Python cannot read it: save it as UTF-8"
        )
    return Source(file, text, _parse(text, str(file)))


def _parse(text: str, filename: str) -> ast.Module:
    # Under -W error, an old escape such as "\omega" in a plot label would be a SyntaxError.
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text, filename)
        except (RecursionError, MemoryError):
            raise ValueError(f"{Path(filename).name} is nested too deeply for Python to parse") from None


def _notebook(file: Path, data: bytes) -> Source:
    lines: list[str] = []
    body: list[ast.stmt] = []
    cells = []
    for number, code in _code_cells(file, data):
        python, tree = _cell(code, file, number)
        cells.append((len(lines) + 1, number))
        body += ast.increment_lineno(tree, len(lines)).body
        lines += python
    # Any cell may import from __future__, but a module must do so first.
    body.sort(key=lambda node: not (isinstance(node, ast.ImportFrom) and node.module == "__future__"))
    return Source(file, "\n".join(lines) + "\n", ast.Module(body, []), tuple(cells))


def _code_cells(file: Path, data: bytes) -> Iterator[tuple[int, str]]:
    """The code of each cell, numbered among all cells from 1."""
    try:
        notebook = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{file.name} is not valid JSON ({error}): open it in Jupyter and save it again") from None
    try:
        metadata = notebook.get("metadata", {})
        language = metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get("name")
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in notebook["cells"]]
    except (AttributeError, KeyError, TypeError):
        raise ValueError(f"{file.name} is not a notebook of format 4: open it in Jupyter and save it again") from None
    if language and "python" not in str(language).lower():
        raise ValueError(f"{file.name} is a notebook in {language!s:.30}, and only Python can be run")
    return ((number, code) for number, (kind, code) in enumerate(cells, 1) if kind == "code")


def _cell(code: str, file: Path, number: int) -> tuple[list[str], ast.Module]:
    """A cell as plain Python, line for line."""
    lines = textwrap.dedent(re.sub(r"\r\n?", "\n", code)).split("\n")
    magic = re.match(r"\s*%%(\w+)", code)
    if magic and magic[1] not in PYTHON_CELLS:
        lines = [f"# {line}" for line in lines]
    # Only lines that Python rejects are rewritten, so a % in a string or a continued expression is safe.
    while True:
        try:
            return lines, _parse("\n".join(lines), f"{file} (cell {number})")
        except SyntaxError as error:
            index = _ipython_line(lines, error)
            if index is None:
                error.cell = number  # type: ignore[attr-defined]
                raise
            _rewrite(lines, index)


def _ipython_line(lines: list[str], error: SyntaxError) -> int | None:
    index = min(error.lineno or 1, len(lines)) - 1
    return index if _IPYTHON_LINE.fullmatch(lines[index].strip()) else None


def _rewrite(lines: list[str], index: int) -> None:
    line = lines[index]
    indent, command = line[: len(line) - len(line.lstrip())], line.strip()
    if timed := re.fullmatch(r"([\w\s,.]+=\s*)?%time\s+(.+)", command):
        python = (timed[1] or "") + timed[2]
    elif other := re.match(r"%run\s+(?:-i\s+)?[\"']?([^\s\"']+)", command):
        python = f"get_ipython().run_line_magic('run', {other[1]!r})"
    else:
        python = _PYLAB if command.startswith("%pylab") else "pass"
        while lines[index].endswith("\\") and index + 1 < len(lines):
            lines[index] = ""
            index += 1
    lines[index] = indent + python
