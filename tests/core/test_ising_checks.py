"""The sampler checks on awkward correct codes, and on faults that the matrix does not hold."""

from types import SimpleNamespace

import numpy as np
import pytest

import pytest_physverify as physverify
from physverify_core import ising_checks, run
from seeded_bugs.changes import Bug, with_bug
from seeded_bugs.ising import samplers
from seeded_bugs.ising.bugs import BUGS, DRAWS, RULE
from seeded_bugs.ising.samplers import Checkerboard, Metropolis

JOIN = "rng.random(tried.size) < join"
SITES = "rng.integers(0, state.N, state.n)"
HEAT = "up = u < 1 / (1 + np.exp(-dE * s / T))"


def sites(expression):
    return {DRAWS: DRAWS.replace(SITES, expression)}


def edited(kind, edits):
    bug = Bug("edit", edits, change="", symptom="", predicted=())
    return getattr(with_bug(samplers, bug), kind)()


def seeded(name):
    return next(edited(kind, bug.edits) for kind, bugs in BUGS.items() for bug in bugs if bug.name == name)


def result(sampler, family, **options):
    options = {"slow": False, "budget_s": 3600} | options
    return run(check for check in ising_checks(sampler, **options) if check.family == family).results[0]


def black_box(change=lambda e, m, L: (e, m), code=None):
    def sample(L, *args, **options):
        return change(*(code or Checkerboard()).sample(L, *args, **options), L)

    return SimpleNamespace(sample=sample)


def without_step(sampler):
    return SimpleNamespace(algorithm=sampler.algorithm, init=sampler.init, sweep=sampler.sweep)


VALID = {
    "other end": ("Metropolis", {RULE: "1 - " + RULE}, "EXACT EXACT"),
    "logarithm": ("Metropolis", {RULE: "np.log(u) < -dE / T"}, "EXACT EXACT"),
    "float32": ("Metropolis", {RULE: "u.astype('f') < np.exp((-dE / T).astype('f'))"}, "EXACT EXACT"),
    "uniform first": ("Metropolis", {DRAWS: f"u, sites = rng.uniform(size=state.n), {SITES}"}, "EXACT EXACT"),
    "from one": ("Metropolis", sites("rng.integers(1, state.N, state.n, np.int32, True) - 1"), "EXACT EXACT"),
    "by columns": ("Metropolis", sites(f"np.arange(state.N).reshape(state.L, -1).T.ravel()[{SITES}]"), "EXACT EXACT"),
    "relabelled": ("Metropolis", sites(f"state.N - 1 - {SITES}"), "SKIP EXACT"),
    "chains reversed": ("Metropolis", {"rng.random(state.n)": "rng.random(state.n)[::-1]"}, "SKIP EXACT"),
    "site from a uniform": ("Metropolis", sites("(rng.random(state.n) * state.N).astype(int)"), "SKIP EXACT"),
    "row and column": ("Metropolis", sites("[state.L, 1] @ rng.integers(0, state.L, (2, state.n))"), "SKIP EXACT"),
    "exponential": ("Metropolis", {"rng.random(state.n)": "np.exp(-rng.exponential(size=state.n))"}, "SKIP EXACT"),
    "own generator": ("Metropolis", {DRAWS: f"rng = np.random.default_rng(); {DRAWS}"}, "SKIP EXACT"),
    "scrambled uniform": ("Metropolis", {RULE: RULE.replace("u <", "u * 1e3 % 1 <")}, "SKIP SKIP"),
    "glauber": ("HeatBath", {HEAT: "up = (u < 1 / (1 + np.exp(dE / T))) != (s > 0)"}, "EXACT EXACT"),
    "sets down": ("HeatBath", {HEAT: "up = u >= 1 / (1 + np.exp(dE * s / T))"}, "EXACT EXACT"),
    "lazy": ("Checkerboard", {"< np.exp(s * local *": "< 0.9 * np.exp(np.maximum(s * local, 0) *"}, "SKIP SKIP"),
    "wolff other end": ("Wolff", {JOIN: "rng.random(tried.size) > 1 - join"}, "SKIP EXACT"),
    "wolff binomial": ("Wolff", {JOIN: "rng.binomial(1, join, tried.size) > 0"}, "SKIP SKIP"),
}  # fmt: skip


@pytest.mark.parametrize("name", VALID)
def test_valid_ways_to_use_random_numbers_never_fail(name):
    kind, edits, verdicts = VALID[name]
    results = [result(edited(kind, edits), family) for family in ("scripted_rng", "acceptance")]
    assert [r.verdict for r in results] == verdicts.split(), results


class Warm:
    def __init__(self, code, T=1.0, h=1.0):
        self.algorithm, self.init = code.algorithm, code.init
        self.sweep = lambda state, given, field, rng: code.sweep(state, given * T, field * h, rng)


@pytest.mark.parametrize("kind", BUGS)
def test_sweep_alone_gives_the_real_temperature(kind):
    found = result(Warm(getattr(samplers, kind)(), T=1.0001), "acceptance")
    assert found.verdict == "FAIL"
    assert "really runs at T = 2.50025" in found.message


def test_a_sweep_that_differs_from_step():
    sampler = Warm(Metropolis(), T=0.9999)
    sampler.step = Metropolis().step
    assert "step is right, but the code really runs at T = 2.49975" in result(sampler, "acceptance").message


TWICE = {"dE = (s + s) * field": "dE = 4 * s * field"}
KEPT = {RULE: "u < np.exp(-dE / vars(self).setdefault('T', T))"}
FAULTS = [
    (lambda: edited("Metropolis", {RULE: "u < np.exp(-dE / T / 1.0001)"}), "acceptance", "T = 2.50025"),
    (lambda: edited("Metropolis", TWICE), "acceptance", "bonds counted twice"),
    (lambda: edited("Metropolis", KEPT), "acceptance", "kept from an earlier call"),
    (lambda: edited("Metropolis", {"float(h)": "int(h)"}), "acceptance", "runs at h = 0 when given h = 0.3"),
    (lambda: edited("Metropolis", {RULE: "u < 1 / (1 + np.exp(dE / T))"}), "acceptance", 'algorithm = "heatbath"'),
    (lambda: edited("Metropolis", {"at = sites *": "at = (sites ^ 1) *"}), "acceptance", "changed sites"),
    (lambda: edited("Wolff", {JOIN: JOIN.replace("<", ">")}), "acceptance", "turned round"),
    (lambda: Warm(Checkerboard(), h=1.01), "acceptance", "|h| = 0.303"),
    (lambda: without_step(seeded("reject_zero_de")), "scripted_rng", "does not follow the metropolis rule"),
    (lambda: seeded("reject_zero_de"), "acceptance", "dE = 0"),
    (lambda: seeded("missing_wrap_x"), "acceptance", "periodic wrap"),
    (lambda: seeded("j_sign_flipped"), "acceptance", "sign of J"),
    (lambda: seeded("j_sign_flipped"), "bookkeeping", "sign of J"),
    (lambda: seeded("spins_zero_one"), "bookkeeping", "{0, 1}"),
    (lambda: seeded("energy_double_counted"), "bookkeeping", "counted twice"),
    (lambda: seeded("field_counted_twice"), "bookkeeping", "field term counted twice"),
    (lambda: seeded("incremental_energy_not_updated"), "bookkeeping", "running total"),
    (lambda: seeded("sweep_skips_last_row"), "scripted_rng", "12 of the 16"),
    (lambda: seeded("seed_ignored"), "reproducibility", "ignores its seed"),
    (lambda: edited("Checkerboard", {"default_rng(seed)": "default_rng()"}), "reproducibility", "differ"),
    (lambda: edited("Checkerboard", {"burn_in = 100": "burn_in = 0"}), "equilibration", "burn-in is too short"),
    (lambda: edited("Checkerboard", {"return blocked_error": "return 3 * blocked_error"}), "error_bars", "too large"),
    (lambda: edited("Checkerboard", {"s.sum(0, dtype=np.int32)": "s.sum(0, dtype=np.int8)"}), "large_lattice", "8-bit"),
    (lambda: edited("Metropolis", sites(SITES + ".astype('u1').astype(int)")), "large_lattice", "never flip"),
    (lambda: edited("Checkerboard", {"np.roll(grid, 1, 0)": "np.roll(grid, 1, 0) % 256"}), "large_lattice", "row 1"),
    (lambda: black_box(lambda e, m, L: (e, ((m * L * L + 128) % 256 - 128) / L**2)), "large_lattice", "int8"),
    (lambda: black_box(lambda e, m, L: (e * L * L, m * L * L)), "moments", "totals where values per spin"),
    (lambda: black_box(lambda e, m, L: (2 * e, m)), "moments", "counted twice"),
    (lambda: black_box(lambda e, m, L: (-e, m)), "moments", "sign of J"),
    (lambda: black_box(lambda e, m, L: (e, (m + 1) / 2)), "moments", "{0, 1}"),
    (lambda: black_box(lambda e, m, L: (e[[0] * len(e)], m[[0] * len(e)])), "moments", "identical"),
    (lambda: black_box(lambda e, m, L: (e * np.nan, m)), "moments", "NaN"),
    (lambda: black_box(code=edited("Checkerboard", {"32(-2 / T)": "32(-1 / T)"})), "moments", "factor 2"),
    (lambda: black_box(code=edited("Checkerboard", {"32(-2 / T)": "32(-1.9 / T)"})), "moments", "about 2.3"),
]  # fmt: skip


@pytest.mark.parametrize(("make", "family", "words"), FAULTS, ids=[f"{family}-{words}" for _, family, words in FAULTS])
def test_a_fault_is_named(make, family, words):
    found = result(make(), family)
    assert found.verdict == "FAIL", found
    assert words in found.message


def test_a_black_box_in_single_precision_passes_and_is_told_what_it_lacks():
    results = run(ising_checks(black_box(lambda e, m, L: (e.astype("f"), m.astype("f"))), slow=False, budget_s=3600))
    skipped = {r.family: r.message for r in results.results if r.verdict == "SKIP"}
    assert results.ok
    assert set(skipped) == {"bookkeeping", "scripted_rng", "acceptance", "symmetry", "error_bars", "scaling"}
    assert "measure(state, h)" in skipped["bookkeeping"]
    assert "error_bar(series)" in skipped["error_bars"]


def test_sample_without_start():
    def sample(L, T, h, n_sweeps, seed, n_chains):
        return Checkerboard().sample(L, T, h, n_sweeps, seed, n_chains)

    assert "start" in result(SimpleNamespace(sample=sample), "equilibration").message
    assert result(SimpleNamespace(sample=sample), "large_lattice")


def test_a_sampler_may_declare_that_it_has_no_field():
    sampler = edited("Checkerboard", {"        for own, near in": "        assert h == 0\n        for own, near in"})
    assert "has_field = False" in result(sampler, "bookkeeping").message
    sampler.has_field = False
    assert all(result(sampler, family) for family in ("bookkeeping", "acceptance", "moments", "large_lattice"))


def test_a_sampler_for_powers_of_two_is_looked_at_on_16():
    sampler = edited("Checkerboard", {"        up = np.full": "        assert L != 18\n        up = np.full"})
    assert "L = 16" in result(sampler, "large_lattice").message


def test_trapped_chains_are_left_out_and_mentioned():
    def trap(e, m, L):
        e[:2], m[:2] = 0, 0
        return e, m

    found = result(black_box(trap), "exact_distribution")
    assert found.ok
    assert "never leaves" in found.message


def test_a_wrong_shape_is_an_error():
    found = result(black_box(lambda e, m, L: (e.T, m.T)), "moments")
    assert found.verdict == "ERROR"
    assert "(n_chains, n_sweeps)" in found.message


@pytest.mark.parametrize(("sampler", "words"), [(Checkerboard, "instance"), (len, "method sample"), (None, "method")])
def test_what_is_no_sampler(sampler, words):
    with pytest.raises(TypeError, match=words):
        ising_checks(sampler)


class Sluggish(Checkerboard):
    """Correct, but does one update in `every`."""

    algorithm = "my own"

    def __init__(self, every):
        self.every = every

    def update(self, state, T, h, rng):
        if rng.random() < 1 / self.every:
            super().update(state, T, h, rng)


@physverify.slow
@pytest.mark.parametrize(("every", "verdicts"), [(5, {"PASS"}), (300, {"PASS", "INCONCLUSIVE"})])
def test_slow_equilibration_never_fails_a_large_lattice(every, verdicts):
    assert result(Sluggish(every), "large_lattice").verdict in verdicts


@physverify.slow
def test_scaling_is_inconclusive_where_the_chains_cannot_equilibrate():
    found = result(Sluggish(1000), "scaling", slow=True)
    assert found.verdict == "INCONCLUSIVE"
    assert "no equilibrium" in found.message


@physverify.slow
def test_scaling_sees_a_fault_of_the_largest_lattice():
    found = result(
        edited("Wolff", {"1 - np.exp(-2 / T)": "1 - np.exp(-2 / T / (1 + 0.02 * (state.L == 32)))"}),
        "scaling",
        slow=True,
    )
    assert found.verdict == "FAIL"
    assert found.message.startswith("at L = 32")


def test_a_hot_start_that_is_ordered_does_not_pass_for_equilibrated():
    class AlwaysCold(Checkerboard):
        def init(self, L, n_chains, start, rng, h):
            return super().init(L, n_chains, "cold", rng, h)

    found = result(AlwaysCold(), "equilibration")
    assert found.verdict == "FAIL"
    assert "ordered lattices" in found.message


def test_another_coupling_in_the_energy_is_named():
    assert "J = 1.02" in result(black_box(lambda e, m, L: (1.02 * e, m)), "exact_distribution").message
