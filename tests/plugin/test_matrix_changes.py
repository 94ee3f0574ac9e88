"""How the project's own bugs are applied to clean source."""

import pytest

from seeded_bugs.changes import Bug, with_bug
from seeded_bugs.solvers import kepler, physics, stepping
from seeded_bugs.solvers.variants import SOLVERS


def bug(edits, within=None):
    return Bug("trial", edits, change="", symptom="", predicted=(), within=within)


def orbit(module):
    return list(module.integrate(physics.no_source, physics.PERIAPSIS, 1.0, 4))


@pytest.mark.parametrize("fault", [bug({"GM = 1.0": "GM = 2.0"}), bug({"/ 6": "/ 5"}, stepping)], ids=["own", "shared"])
def test_a_bug_changes_the_copy_and_nothing_else(fault):
    clean = orbit(kepler)
    assert orbit(with_bug(kepler, fault)) != clean
    assert orbit(kepler) == orbit(with_bug(kepler, bug({}))) == clean


@pytest.mark.parametrize("old", ["no such text", "pull"])
def test_an_edit_must_match_exactly_once(old):
    with pytest.raises(ValueError, match=r"the bug trial edits .* times, not once"):
        with_bug(kepler, bug({old: ""}))


def test_all_37_bugs_still_apply():
    assert len([with_bug(module, fault) for module, bugs in SOLVERS.values() for fault in bugs]) == 37
