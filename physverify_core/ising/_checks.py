"""The list of Ising checks, and how the long ones split into shards."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from .._arguments import probability
from .._execution.calls import SkipCheck
from .._families import SHARDS
from .._results import Check, IsingCheck, Result
from .._sampling import Sharded, failing_if_wrong, judge_shards, run_in_sequence, run_shard, slow_budget
from .._settings import resolve_seed, resolve_slow
from . import _large, _small
from ._acceptance import acceptance
from ._bookkeeping import bookkeeping, reproducibility
from ._experiment import Chains
from ._lattice import Array
from ._replay import scripted_rng
from ._sampler import Sampler, Traits

_EXACT = {
    "bookkeeping": bookkeeping,
    "scripted_rng": scripted_rng,
    "reproducibility": reproducibility,
    "acceptance": acceptance,
}
_STATISTICAL: dict[str, tuple[Callable[..., list[Chains]], tuple[str, ...]]] = {
    "exact_distribution": (_small.exact_distribution, ("sample",)),
    "moments": (_small.moments, ("sample",)),
    "symmetry": (_small.symmetry, ("init", "sweep")),
    "equilibration": (_small.equilibration, ("sample", "start")),
    "error_bars": (_small.error_bars, ("sample", "error_bar")),
    "scaling": (_large.scaling, ("sample", "start")),
}
# A short run may pass these, but fails them only on chains too long for our own impatience to be the cause.
_SCREENED = ("symmetry", "error_bars")
_SHORT_BATCHES = 6  # which cost about as much as one batch of long chains


class Plan(NamedTuple):
    """What decides the runs and their verdicts, besides the sampler itself."""

    family: str
    traits: Traits
    alpha: float
    seed: int
    slow: bool


def ising_checks(
    sampler: object,
    *,
    alpha: float = 1e-3,
    seed: int | None = None,
    slow: bool | None = None,
    name: str = "",
    budget_s: float | None = None,
) -> list[Check]:
    """The checks of a 2D Ising sampler. Each fails a correct one with probability at most `alpha`.

    A check that needs a method that the sampler lacks gives SKIP. Outside pytest, a slow check runs its shards one
    after another, with the same result.

    Args:
        sampler: An object with `sample`, and any of the other members that the manual lists.
        alpha: The largest chance that one check fails a correct sampler.
        seed: The seed of the random choices. The default is the run's, `--physverify-seed`.
        slow: Tightens the statistics and adds `scaling`. The default follows `--physverify-slow`.
        name: Tells samplers apart in the reports.
        budget_s: The time limit of each check, in seconds.
    """
    code = Sampler(sampler)
    settings = code.traits, probability("alpha", alpha), resolve_seed(seed), resolve_slow(slow)
    return [_check(code, Plan(family, *settings), name, budget_s) for family in SHARDS["ising_checks"]]


def _check(sampler: Sampler, plan: Plan, name: str, budget_s: float | None) -> Check:
    shards = SHARDS["ising_checks"][plan.family]
    body: Callable[[], Result] = partial(failing_if_wrong, partial(_whole, sampler, plan))
    if plan.slow and shards:
        body = Sharded(shards, plan, partial(_shard, sampler, plan), merge)
    return IsingCheck(plan.family, name, body, budget_s=slow_budget(budget_s, shards or 1) if plan.slow else budget_s)


def _whole(sampler: Sampler, plan: Plan) -> Result:
    family, traits, alpha, seed, slow = plan
    if family in _EXACT:
        return _EXACT[family](sampler, seed, slow)
    if family == "large_lattice":
        return _large.large_lattice(sampler, seed, alpha, slow)
    if family == "scaling":
        raise SkipCheck("slow: runs under --physverify-slow, or with slow=True")
    build, needs = _STATISTICAL[family]
    sampler.need(*needs)
    if family in _SCREENED:
        screens = [replace(each, give_up=_SHORT_BATCHES) for each in build(traits, slow, patient=False)]
        if short := run_in_sequence(screens, sampler, seed + 1, alpha):
            return short
    return run_in_sequence(build(traits, slow), sampler, seed, alpha)


def _shard(sampler: Sampler, plan: Plan, index: int) -> Array:
    build, needs = _STATISTICAL[plan.family]
    if plan.family != "scaling" or not sampler.has("init", "sweep"):
        sampler.need(*needs)
    return run_shard(build(plan.traits, True), sampler, plan.seed, plan.alpha, index)


def merge(plan: list[Any], shards: list[Any]) -> Result:
    """The verdict on all the shards of a slow check, in order."""
    family, traits, alpha, _, _ = plan
    return judge_shards(_STATISTICAL[family][0](Traits(*traits), True), shards, alpha)
