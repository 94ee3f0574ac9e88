"""The surroundings in which someone's script runs, and their restoration."""

from __future__ import annotations

import ast
import builtins
import linecache
import logging
import os
import random
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, chdir, contextmanager
from importlib.machinery import ExtensionFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ._plots import plots_off, replace
from ._source import PYTHON_CELLS, Source, read_source
from ._stubs import Stubs, stub_modules

_OVERRIDES = "__physverify_overrides__"


@contextmanager
def session(
    source: Source,
    name: str,
    *,
    streams: Mapping[str, object],
    ask: object,
    argv: Sequence[str] = (),
    stubs: Stubs = (),
    cwd: str | os.PathLike[str] | None = None,
) -> Iterator[ModuleType]:
    """A fresh module, in the state that `python script.py` would find, with `ask` in place of `input`."""
    folder = source.path.parent
    module = ModuleType(name)
    module.__file__ = str(source.path)
    _add_ipython(module, source)
    with ExitStack() as stack:
        stack.enter_context(chdir(folder if cwd is None else cwd))
        replace(stack, sys, argv=[str(source.path), *argv], path=[str(folder), *sys.path], **streams)
        replace(stack, sys, dont_write_bytecode=True, excepthook=sys.excepthook)
        replace(stack, builtins, input=ask)
        _keep_process_state(stack)
        stack.enter_context(_own_modules(folder, module))
        stack.enter_context(plots_off())
        stack.enter_context(stub_modules(stubs))
        yield module


def execute(source: Source, statements: list[ast.stmt], module: ModuleType) -> None:
    """Run statements of `source` in `module`."""
    if source.cells:  # for tracebacks; without a modification time, linecache keeps the entry
        linecache.cache[source.filename] = (len(source.text), None, source.text.splitlines(True), source.filename)
    exec(compile(ast.Module(statements, []), source.filename, "exec", dont_inherit=True), vars(module))


def overridden(statements: list[ast.stmt], overrides: Mapping[str, object], module: ModuleType) -> list[ast.stmt]:
    """The statements, with each name in `overrides` given that value at its first assignment outside a function."""
    pending = set(overrides)
    vars(module).update({_OVERRIDES: dict(overrides)} if overrides else {})

    def rewrite(block: list[ast.stmt], pending: set[str]) -> Iterator[ast.stmt]:
        for node in block:
            if isinstance(node, ast.If):  # either branch may be the one that runs
                first, second = set(pending), set(pending)
                node.body, node.orelse = list(rewrite(node.body, first)), list(rewrite(node.orelse, second))
                pending &= first & second
            elif isinstance(node, ast.With | ast.Try):
                node.body = list(rewrite(node.body, pending))
            names = _assigned(node)
            if not names or not names <= pending:  # `n = int(input())` need not run once n is given
                yield node
            for name in sorted(names & pending):
                assignment = ast.parse(f"{name} = {_OVERRIDES}[{name!r}]").body[0]
                yield ast.increment_lineno(assignment, node.lineno - 1)
            pending -= names

    result = list(rewrite(statements, pending))
    if pending:
        names = ", ".join(sorted(map(repr, pending)))
        raise ValueError(f"overrides has {names}, which {Path(module.__file__ or '').name} never assigns at top level")
    return result


def _assigned(node: ast.stmt) -> set[str]:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    names = (each for target in targets for each in ast.walk(target) if isinstance(each, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _keep_process_state(stack: ExitStack) -> None:
    """Undo the settings that scripts commonly change, and start them as a new interpreter has them."""
    environment = dict(os.environ)
    stack.callback(_restore_environment, environment)
    stack.callback(sys.setrecursionlimit, sys.getrecursionlimit())
    stack.callback(random.setstate, random.getstate())
    stack.callback(np.random.set_state, np.random.get_state())
    stack.callback(logging.root.setLevel, logging.root.level)
    replace(stack, logging.root, handlers=[])  # or basicConfig would do nothing here, and last beyond the script
    stack.enter_context(np.printoptions())
    stack.enter_context(np.errstate(all="warn", under="ignore"))
    stack.enter_context(warnings.catch_warnings(action="default"))
    warnings.showwarning = _show_warning


def _restore_environment(before: dict[str, str]) -> None:
    for key in set(os.environ) - set(before):
        del os.environ[key]
    os.environ.update({key: value for key, value in before.items() if os.environ.get(key) != value})


def _show_warning(message: Any, category: Any, filename: str, lineno: int, file: Any = None, line: Any = None) -> None:
    sys.stderr.write(warnings.formatwarning(message, category, filename, lineno, line))


@contextmanager
def _own_modules(folder: Path, script: ModuleType) -> Iterator[None]:
    """Import the script's neighbours afresh and forget them after: two folders may each have a `params.py`."""
    beside = {file.stem for file in folder.glob("*.py")} - set(sys.stdlib_module_names)
    hidden = {name: sys.modules.pop(name) for name in beside | {script.__name__} if _is_loose(name, script)}
    before = set(sys.modules)
    sys.modules[script.__name__] = script
    try:
        yield
    finally:
        roots = [Path(entry).resolve() for entry in sys.path if isinstance(entry, str) and not _is_library(entry)]
        new = set(sys.modules) - before
        local = {name for name in new if "." not in name and _home(sys.modules[name]) in roots}
        # A package with compiled parts cannot be imported twice.
        local -= {name.partition(".")[0] for name in new if _is_compiled(sys.modules[name])}
        for name in new:
            if name.partition(".")[0] in local or name == script.__name__:
                del sys.modules[name]
        sys.modules.update(hidden)


def _is_loose(name: str, script: ModuleType) -> bool:
    """Whether `name` is imported already, and not from an installed library."""
    if name not in sys.modules:
        return False
    home = _home(sys.modules[name])
    return name == script.__name__ or (home is not None and not _is_library(str(home)))


def _is_compiled(module: object) -> bool:
    return isinstance(getattr(module, "__loader__", None), ExtensionFileLoader)


def _is_library(folder: str) -> bool:
    return Path(folder).name in ("site-packages", "dist-packages") or Path(folder).is_relative_to(
        Path(os.__file__).parent
    )


def _home(module: object) -> Path | None:
    """The folder that a top-level module of Python source was found in. Compiled ones cannot be imported twice."""
    spec = getattr(module, "__spec__", None)
    if spec is None or spec.name in ("physverify_core", "pytest_physverify"):
        return None
    if spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations))).resolve().parent
    return Path(spec.origin).resolve().parent if str(spec.origin).endswith(".py") else None


def _add_ipython(module: ModuleType, source: Source) -> None:
    """The two names that IPython provides, for notebooks and for scripts exported from them."""
    if source.cells or "get_ipython()." in source.text:
        vars(module).update(get_ipython=lambda: _Shell(module), display=print)


class _Shell:
    """Runs the magics that hold Python, and ignores the rest."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module

    def run_line_magic(self, magic: str, line: str) -> None:
        if magic == "time":
            exec(line, vars(self.module))
        elif magic == "run":
            other = read_source(line if Path(line).suffix else f"{line}.py")
            execute(other, other.tree.body, self.module)

    def run_cell_magic(self, magic: str, line: str, cell: str) -> None:
        if magic in PYTHON_CELLS:
            exec(cell, vars(self.module))

    def system(self, command: str) -> None:
        pass

    magic = system
