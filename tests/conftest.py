import sys

import _pytest.pytester
import pytest

# Compiled extensions cannot be imported twice, and a second copy of our classes would break isinstance.
KEPT = ("hypothesis", "mpmath", "numpy", "physverify_core", "pytest_physverify", "scipy", "sympy", "unittest")


@pytest.fixture
def pytester(pytester, monkeypatch):
    """pytester, whose in-process runs keep the libraries that they import, outside any CI service."""
    restore = _pytest.pytester.SysModulesSnapshot.restore

    def restore_all_but_libraries(snapshot):
        kept = {name: module for name, module in sys.modules.items() if name.partition(".")[0] in KEPT}
        restore(snapshot)
        sys.modules.update(kept)

    monkeypatch.setattr(_pytest.pytester.SysModulesSnapshot, "restore", restore_all_but_libraries)
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "PYTEST_XDIST_WORKER"):
        monkeypatch.delenv(name, raising=False)
    return pytester
