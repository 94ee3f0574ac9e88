"""A method, an equation, units, an end time and a seed, drawn at random; and a twin with one fault."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import physverify_core

from .methods import METHODS
from .systems import SYSTEMS

COUNT = 513  # 19 for each equation
BUDGET_S = 3600.0  # a verdict here must not depend on the machine
UNITS = ("plain", "plain", "uniform", "mixed")


class Pair(NamedTuple):
    method: str
    system: str
    setting: str
    fault: str
    correct: Callable[[], physverify_core.Report]
    faulty: Callable[[], physverify_core.Report]


def faults_for(method, has_hook):
    faults = ["constant off by 1%", "constant off by 0.01%", "one step too many", "last step lost"]
    if method.order > 1:
        faults.append("a lower-order method")
        faults += ["source half a step late"] * has_hook
    return faults


def build(method, physics, fault, has_hook, dtype):
    """The `integrate` that a user would write, with `fault` in it, if any."""
    k = {"constant off by 1%": 1.01, "constant off by 0.01%": 1.0001}.get(fault, 1.0)
    extra = {"one step too many": 1, "last step lost": -1}.get(fault, 0)

    def integrate(source, y0, t_end, n_steps):
        h = t_end / n_steps

        def f(t, y):
            when = t + h / 2 if fault == "source half a step late" else t
            return (physics(k, t, y) + source(when)).astype(dtype, copy=False)

        return method.advance(f, y0, h, n_steps + extra)

    return integrate if has_hook else lambda y0, t_end, n_steps: integrate(lambda t: 0.0, y0, t_end, n_steps)


def pair(index):
    """The pair with this number: always the same one."""
    rng = np.random.default_rng(index)

    def pick(options):
        return options[rng.integers(len(options))]

    system = SYSTEMS[index % len(SYSTEMS)]
    usable = [m for m in METHODS if (system.mechanical or not m.mechanical) and (m.implicit or not system.stiff)]
    method, units, has_hook = pick(usable), pick(UNITS), bool(rng.random() < 0.8)
    fault = pick(faults_for(method, has_hook))
    # Single precision cannot show the smallest fault, nor an order above 4.
    single = rng.random() < 0.15 and not method.implicit and method.order <= 4 and "0.01%" not in fault
    dtype = np.float32 if single else np.float64
    sizes = 10.0 ** rng.integers(-13, 12, len(system.y0) if units == "mixed" and len(system.y0) < 8 else 1)
    sizes, second = (np.ones(1), 1.0) if units == "plain" else (sizes, 10.0 ** rng.integers(-9, 9))

    def physics(k, t, y):
        return np.asarray(system.f(k, t / second, y / sizes)) * (sizes / second)

    claim = {
        "p": method.order,
        "rhs": lambda t, y: physics(1.0, t, y),
        "y0": (np.array(system.y0) * sizes).astype(dtype),
        "t_end": float(system.t_end * second * 2 ** rng.uniform(-1, 1)),
        "invariant": system.invariant and (lambda y: system.invariant(y / sizes)),
        "seed": int(rng.integers(10**6)),
        "slow": False,
        "budget_s": BUDGET_S,
    }
    lower = [m for m in usable if m.order < method.order]
    twin = pick([m for m in lower if m.order == max(m.order for m in lower)]) if "lower" in fault else method

    def checked(method, fault):
        integrate = build(method, physics, fault, has_hook, dtype)
        return lambda: physverify_core.run(physverify_core.ode_checks(integrate, **claim))

    setting = f"{units} units, {np.dtype(dtype).name}, {'source hook' if has_hook else 'no hook'}"
    return Pair(method.name, system.name, setting, fault, checked(method, None), checked(twin, fault))


def verdict(report):
    """One word for a whole report: its worst verdict."""
    verdicts = {str(result.verdict) for result in report.results}
    return next((word for word in ("FAIL", "ERROR", "INCONCLUSIVE") if word in verdicts), "PASS")
