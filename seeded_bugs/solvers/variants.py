"""Each solver's variants, as test parameters."""

import pytest

from seeded_bugs.changes import rows

from . import bugs, heat, kepler, pendulum, projectile, sod

SOLVERS = {
    "projectile": (projectile, bugs.PROJECTILE),
    "pendulum": (pendulum, bugs.PENDULUM),
    "kepler": (kepler, bugs.KEPLER),
    "heat1d": (heat, bugs.HEAT),
    "sod": (sod, bugs.SOD),
}


def each_variant(solver, *, scored=True):
    """Run a test on the clean solver, as an ordinary test that can fail, and on each of its rows in the matrix."""
    module, its_bugs = SOLVERS[solver]
    clean = pytest.param(lambda: module, id=f"{solver}-clean")
    return pytest.mark.parametrize("load", [clean, *rows(solver, module, its_bugs, table="detection", scored=scored)])
