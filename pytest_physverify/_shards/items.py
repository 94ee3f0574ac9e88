"""One test for each check, or under --physverify-slow one for each shard of a long check."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

import physverify_core as core
from physverify_core._families import Fixture, Split

from .. import _transport, _verifier
from .._markers import with_claim
from .._recorder import RECORDER

if TYPE_CHECKING:
    from physverify_core import Check, Report, Result

# What each call of the fixture in a shard's test gave: its result and, if it ran to the end, what the merge needs.
PIECES = pytest.StashKey[list[dict[str, Any]]]()
_WHOLE = ("physverify_seeded", "xfail")
_Case = type(pytest.param())  # pytest does not export the class
# The item that runs every check without an item of its own.
_REST = "rest"


class Part(NamedTuple):
    """One of a fixture's checks, or with `shards` above 0 its shard number `shard`."""

    fixture: str
    family: str
    shard: int = 0
    shards: int = 0

    @property
    def id(self) -> str:
        """Its name in the test's id."""
        return f"{self.family}-{self.shard + 1}of{self.shards}" if self.shards else self.family


def expand(metafunc: pytest.Metafunc, row: Fixture) -> None:
    """Parametrize a test that takes the fixture of `row`."""
    split, sharded = row.split or Split({}), _may_shard(metafunc)
    # A fixture of wider scope that takes ours could not take it once it is parametrized.
    if not (split.always or (sharded and row.name in metafunc.definition._fixtureinfo.argnames)):
        return
    counts = split.shards if split.always else {_REST: 0, **split.shards}
    parts = [
        Part(row.name, family, index, count * sharded)
        for family, count in counts.items()
        for index in range(count * sharded or 1)
    ]
    marks = [getattr(pytest.mark, split.mark)] if split.mark else []
    params = [pytest.param(part, id=part.id, marks=marks) for part in parts]
    metafunc.parametrize(row.name, params, indirect=True, scope="function")


def _may_shard(metafunc: pytest.Metafunc) -> bool:
    """A shard has no verdict, with which to judge a mutant or one of Hypothesis's examples."""
    option, given = metafunc.config.option, getattr(metafunc.function, "is_hypothesis_test", False)
    whole = runs_whole(metafunc.definition) or _has_a_case_that_runs_whole(metafunc.definition)
    return bool(option.physverify_slow and not (option.physverify_mutate or given or whole))


def _has_a_case_that_runs_whole(test: pytest.Item) -> bool:
    """Split, such a case would be expected to fail in every part, and pass in all but one."""
    lists = (each for mark in test.iter_markers("parametrize") for each in (*mark.args, *mark.kwargs.values()))
    cases = (case for each in lists if isinstance(each, list | tuple) for case in each)
    return any(mark.name in _WHOLE for case in cases if isinstance(case, _Case) for mark in case.marks)


def runs_whole(item: pytest.Item) -> bool:
    """Whether a mark needs the verdict itself, in the test's own process."""
    return any(map(item.get_closest_marker, _WHOLE))


def part_of(item: pytest.Item) -> Part | None:
    """What this test is to run. A test that fetches the fixture by name has no part, and runs everything."""
    params = getattr(getattr(item, "callspec", None), "params", {})
    return next((part for part in params.values() if isinstance(part, Part)), None)


def verifier(config: pytest.Config, row: Fixture) -> Callable[..., Report]:
    """The fixture's value."""
    recorder, verify_checks = config.stash[RECORDER], _verifier.verifier(config)

    # A generator, so that bad arguments are refused inside `verify_checks`, as for any other fixture.
    def chosen(args: tuple[Any, ...], options: dict[str, Any]) -> Iterator[Check | Result]:
        for claim in row.claims:
            options = with_claim(recorder.item, claim, options)
        yield from _own(recorder.item, row, getattr(core, row.function)(*args, **options))

    def verify(*args: Any, **options: Any) -> Report:
        __tracebackhide__ = True
        report: Report = verify_checks(chosen(args, options))
        return report

    return verify


def _own(item: pytest.Item, row: Fixture, checks: list[Check]) -> list[Check] | list[Result]:
    """Those of the checks that are this item's, or what stands in for them."""
    part = part_of(item)
    if part is None or part.fixture != row.name or row.split is None:
        return checks
    if part.family == _REST:
        return [check for check in checks if check.family not in row.split.shards] or [_absent(part)]
    own = [check for check in checks if check.family == part.family]
    if part.shards and not runs_whole(item):
        pieces = item.stash.setdefault(PIECES, [])
        return [_run_shard(check, part, pieces) for check in own] or [_absent(part)]
    if part.shard:  # the mark came from a fixture or a hook, too late to prevent the split
        pytest.skip("the first shard runs the whole check")
    return own or [_absent(part)]


def _absent(part: Part) -> Result:
    return core.Result(core.Verdict.SKIP, part.family, message="this call of the fixture has no such check")


def _run_shard(check: Check, part: Part, pieces: list[dict[str, Any]]) -> Result:
    """Run a shard and keep what it gave for the merge. Returns what stands in for its verdict meanwhile."""
    from physverify_core._execution.runner import run_check
    from physverify_core._sampling.shards import Sharded, plain

    whole, piece = check.run, dict[str, Any]()

    def shard() -> Result:
        assert isinstance(whole, Sharded) and whole.count == part.shards, "the table of families is out of date"
        found = whole.run(part.shard)
        if isinstance(found, core.Result):
            return found
        piece.update(plan=plain(whole.plan), merge=[whole.merge.__module__, whole.merge.__name__], shard=found)
        return core.Result(core.Verdict.PASS)

    if isinstance(whole, Sharded):
        result = run_check(replace(check, run=shard))
    elif part.shard == 0:
        result = run_check(check)
    else:
        result = core.Result(core.Verdict.SKIP, check.family, check.name, "the first shard runs the whole check")
    pieces.append(piece | {"result": _transport.as_dict(result)})
    if result.verdict == core.Verdict.SKIP:
        return result
    message = f"shard {part.shard + 1} of {part.shards} ran; the verdict comes when all are merged"
    return core.Result(core.Verdict.PASS, check.family, check.name, message)
