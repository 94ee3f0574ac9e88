"""A bug as a named edit to the text of a clean module, which therefore needs no switches."""

import inspect
import sys
from dataclasses import KW_ONLY, dataclass
from functools import partial
from types import ModuleType
from unittest import mock

import pytest

import pytest_physverify as physverify


@dataclass(frozen=True)
class Bug:
    """`edits` maps source text, which must occur exactly once, to its replacement.

    They apply to the solver's module, or to `within`, a module from which the solver imports names.
    The other fields are those of `physverify.seeded`.
    """

    name: str
    edits: dict[str, str]
    _: KW_ONLY
    change: str
    symptom: str
    predicted: tuple[str, ...] | list[str]
    note: str = ""
    known_miss: str = ""
    within: ModuleType | None = None


def with_bug(module, bug):
    """A fresh copy of `module` with the bug in it, or with no bug the module itself."""
    if bug is None:
        return module
    if bug.within is None:
        return _edited(module, bug.edits, bug.name)
    with mock.patch.dict(sys.modules, {bug.within.__name__: _edited(bug.within, bug.edits, bug.name)}):
        return _edited(module, {}, bug.name)


def _edited(module, edits, name):
    source = inspect.getsource(module)
    for old, new in edits.items():
        if (count := source.count(old)) != 1:
            raise ValueError(f"the bug {name} edits {old!r}, which is in {module.__name__} {count} times, not once")
        source = source.replace(old, new)
    copy = ModuleType(module.__name__)
    copy.__package__, copy.__file__ = module.__package__, module.__file__
    exec(compile(source, f"<{module.__name__}, edited>", "exec"), vars(copy))
    return copy


def rows(solver, module, bugs, *, table, scored=True, note=""):
    """Test parameters for the baseline and each bug. Each is a function that returns the module to check.

    `note` goes above the solver's bugs in the catalogue.
    """
    mark = partial(physverify.seeded, solver, table=table, scored=scored)
    params = [pytest.param(partial(with_bug, module, None), marks=mark(note=note), id=f"{solver}-baseline")]
    for bug in bugs:
        details = {key: getattr(bug, key) for key in ("predicted", "change", "symptom", "note", "known_miss")}
        params.append(
            pytest.param(partial(with_bug, module, bug), marks=mark(bug.name, **details), id=f"{solver}-{bug.name}")
        )
    return params
