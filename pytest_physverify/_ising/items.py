"""One test per check, or under --physverify-slow one per shard of a long check."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from .. import _transport
from .._markers import with_claim
from .._recorder import RECORDER

if TYPE_CHECKING:
    from physverify_core import Report
    from physverify_core.ising._checks import Suite

# What each call of the fixture in a shard's test gave: its plan, and its rows or else its result.
PIECES = pytest.StashKey[list[dict[str, Any]]]()


class Part(NamedTuple):
    """A check, or with `shards` above 0 its shard number `shard`."""

    family: str
    shard: int = 0
    shards: int = 0

    @property
    def id(self) -> str:
        """Its name in the test's id."""
        return f"{self.family}-{self.shard + 1}of{self.shards}" if self.shards else self.family


def expand(metafunc: pytest.Metafunc) -> None:
    """Parametrize a test that takes `verify_ising`."""
    from physverify_core.ising._checks import FAMILIES, shard_count

    whole = getattr(metafunc.function, "is_hypothesis_test", False) or runs_whole(metafunc.definition)
    split = metafunc.config.option.physverify_slow and not whole
    parts = []
    for family in FAMILIES:
        count = shard_count(family) if split else 0
        parts += [Part(family, index, count) for index in range(count or 1)]
    params = [pytest.param(part, id=part.id, marks=pytest.mark.physverify_ising) for part in parts]
    metafunc.parametrize("verify_ising", params, indirect=True, scope="function")


def runs_whole(item: pytest.Item) -> bool:
    """Whether a mark needs the verdict itself, in the test's own process."""
    return any(map(item.get_closest_marker, ("physverify_seeded", "xfail")))


def part_of(item: pytest.Item) -> Part | None:
    """What this test is to run. A test that fetches the fixture by name has no part, and runs everything."""
    part = getattr(getattr(item, "callspec", None), "params", {}).get("verify_ising")
    return part if isinstance(part, Part) else None


def verifier(config: pytest.Config) -> Callable[..., Report]:
    """The fixture's value."""
    from physverify_core.ising._checks import FAMILIES, Suite

    recorder = config.stash[RECORDER]

    def verify_ising(sampler: object, **options: Any) -> Report:
        __tracebackhide__ = True
        item = recorder.item
        suite, part = Suite(sampler, **with_claim(item, "alpha", options)), part_of(item)
        if part is None:
            return recorder.verify([suite.check(family) for family in FAMILIES])
        if part.shards and not runs_whole(item):
            return recorder.verify(_run_shard(suite, part, item.stash.setdefault(PIECES, [])))
        if part.shard:  # the mark came with a parameter, too late to prevent the split
            pytest.skip("the first shard runs the whole check")
        return recorder.verify(suite.check(part.family))

    return verify_ising


def _run_shard(suite: Suite, part: Part, pieces: list[dict[str, Any]]) -> object:
    """Run a shard and keep what it gave for the merge. Returns what stands in for its verdict meanwhile."""
    from physverify_core import Result, Verdict, run

    piece: dict[str, Any] = {"plan": suite.plan, "name": suite.name}
    if suite.plan.slow:
        check = suite.shard(part.family, part.shard, lambda rows: piece.update(rows=rows.tolist()))
        (result,) = run(check).results
    elif part.shard == 0:
        (result,) = run(suite.check(part.family)).results
    else:
        result = Result(Verdict.SKIP, part.family, suite.name, "with slow=False the first shard runs the whole check")
    pieces.append(piece | {"result": _transport.as_dict(result)})
    if result.verdict == Verdict.SKIP:
        return result
    message = f"shard {part.shard + 1} of {part.shards} ran; the verdict comes when all are merged"
    return Result(Verdict.PASS, part.family, suite.name, message)
