"""The checks of a Markov kernel, and how the long one splits into shards."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import flag, function, probability
from .._execution.budget import OutOfTime
from .._execution.calls import CodeError, Inconclusive
from .._families import SHARDS
from .._results import Check, Finding, Result, Topic, Verdict, explained
from .._sampling import (
    Sharded,
    Wrong,
    distinct_seeds,
    failing_if_wrong,
    judge_shards,
    run_in_sequence,
    run_shard,
    slow_budget,
)
from .._sampling.scripted import seeded_globals
from .._settings import resolve_seed, resolve_slow
from .continuous import continuous_balance
from .discrete import discrete_balance
from .invariance import ROWS, SLOW_FACTOR, Design, Run, experiment
from .model import Model
from .pilot import Pilot, pilot
from .reach import reach
from .replay import Replay, Unsettled
from .space import space_of
from .starts import Starts, find_starts
from .tempering import temperature

_SHARDS = SHARDS["mcmc_checks"]["invariance"]


def mcmc_checks(
    step: Callable[[Any, np.random.Generator], Any],
    *,
    log_prob: Callable[[Any], Any],
    x0: ArrayLike,
    states: Iterable[float] | None = None,
    bounds: tuple[ArrayLike | None, ArrayLike | None] | None = None,
    period: ArrayLike | Mapping[Any, float] | None = None,
    draw: Callable[[np.random.Generator], Any] | None = None,
    reversible: bool = False,
    alpha: float = 1e-3,
    seed: int | None = None,
    slow: bool | None = None,
    name: str = "",
    budget_s: float | None = None,
) -> list[Check]:
    """The checks that a Markov chain samples `log_prob`: `balance`, `invariance` and `reach`.

    Args:
        step: `step(x, rng)` returns the next state, and may overwrite `x`. It is one update or a whole sweep.
        log_prob: The log of the target's density or probability, up to a constant. It may be `-inf`.
        x0: One valid state, a number or an array.
        states: The values that each entry can take. Without it, entries are real.
        bounds: `(lower, upper)` for real entries. Each broadcasts to `x0`.
        period: The period of angles: a number for all entries, or an array or a dict by index for some.
        draw: `draw(rng)` returns an exact sample. Without it, we find our own starts.
        reversible: Claims detailed balance. Without it, only invariance is demanded.
        alpha: The largest chance that a correct kernel fails.
        seed: The source of all random numbers. The default is the run's.
        slow: Takes sixteen times as many steps. The default is the run's.
        name: Tells kernels apart in reports.
        budget_s: The time limit of each check.
    """
    function("step", step)
    function("log_prob", log_prob)
    if draw is not None:
        function("draw", draw)
    model = Model(space_of(x0, states, bounds, period), step, log_prob, draw)
    subject = _Subject(model, flag("reversible", reversible), probability("alpha", alpha), resolve_seed(seed))
    invariance = Check("invariance", name, partial(failing_if_wrong, subject.invariance), budget_s=budget_s)
    if resolve_slow(slow):
        body = Sharded(_SHARDS, (subject.alpha, subject.seed), subject.shard, merge)
        invariance = replace(invariance, run=body, budget_s=slow_budget(budget_s, _SHARDS))
    return [
        Check("balance", name, partial(failing_if_wrong, subject.balance), budget_s=budget_s),
        invariance,
        Check("reach", name, partial(failing_if_wrong, subject.reach), budget_s=budget_s),
    ]


class _Subject:
    """One kernel. What its checks share has seeds of its own, so no result depends on which of them ran before."""

    def __init__(self, model: Model, reversible: bool, alpha: float, seed: int) -> None:
        self.model, self.reversible, self.alpha, self.seed = model, reversible, alpha, seed

    def _seed(self, stream: str) -> int:
        return next(distinct_seeds(self.seed, "mcmc", stream))

    def _globals(self, stream: str) -> AbstractContextManager[None]:
        return seeded_globals(self._seed(f"global {stream}"))

    @cached_property
    def pilot(self) -> Pilot:
        with self._globals("pilot"):
            return pilot(self.model, self._seed("pilot"))

    @cached_property
    def starts(self) -> Starts:
        with self._globals("starts"):
            return find_starts(self.pilot, self._seed("starts"))

    @cached_property
    def _exact(self) -> Result | Unsettled:
        judge = continuous_balance if self.model.space.values is None else discrete_balance
        try:
            with self._globals("balance"):
                return judge(self.pilot, Replay(self.pilot.model, self._seed("balance")), self.reversible)
        except Unsettled as why:
            return why

    def balance(self) -> Result:
        if isinstance(self._exact, Unsettled):
            raise self._exact
        return self._exact

    def _run(self, slow: bool) -> Run:
        """A claim of detailed balance that could not be computed is sampled."""
        return Run(self.starts, slow, self.reversible and isinstance(self._exact, Unsettled))

    def invariance(self) -> Result:
        run = self._run(slow=False)
        result = run_in_sequence([experiment(run.design, self.alpha)], run, self.seed, self.alpha)
        return explained(result, self._cause(result)) if result.verdict == Verdict.FAIL else result

    def _cause(self, failure: Result) -> Finding | None:
        """A temperature from further runs, unless the exact check names the cause. Their trouble is no verdict."""
        with suppress(CodeError, Inconclusive, OutOfTime, Wrong):
            if isinstance(exact := self._exact, Unsettled):
                return exact.cause or temperature(self.pilot, self.starts, failure, self.seed)
            named = "temperature" in exact.numbers or any(found.topic is Topic.CAUSE for found in exact.findings)
            return None if named else temperature(self.pilot, self.starts, failure, self.seed)
        return None

    def shard(self, index: int) -> tuple[Design, object]:
        run = self._run(slow=True)
        return run.design, run_shard([_slow(run.design, self.alpha)], run, self.seed, self.alpha, index)

    def reach(self) -> Result:
        with self._globals("reach"):
            return reach(self.pilot.model, self.starts, self._seed("reach"))


_slow = partial(experiment, rows=SLOW_FACTOR * ROWS, shards=_SHARDS)


def merge(plan: list[Any], shards: list[Any]) -> Result:
    """The verdict of `invariance` on all its shards."""
    designs, (alpha, _) = [Design(*design) for design, _ in shards], plan
    design = designs[0]._replace(settled=all(design.settled for design in designs))
    return judge_shards([_slow(design, alpha)], [rows for _, rows in shards], alpha)
