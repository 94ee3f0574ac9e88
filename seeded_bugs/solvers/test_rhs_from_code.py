"""What no check can see: a wrong right-hand side, when the statement of the physics is taken from the code itself."""

import pytest_physverify as physverify
from seeded_bugs.changes import with_bug

from . import bugs, kepler, physics

(WRONG_FORCE,) = (bug for bug in bugs.KEPLER if bug.name == "inverse_r_force")


@physverify.order(p=4)
@physverify.seeded("kepler", WRONG_FORCE.name, scored=False)
def test_a_wrong_force_agrees_with_itself(verify_ode):
    code = with_bug(kepler, WRONG_FORCE)
    verify_ode(code.integrate, rhs=lambda t, y: code.derivative(y), y0=physics.PERIAPSIS, t_end=1.0, patch=True)
