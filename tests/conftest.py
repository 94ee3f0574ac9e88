import sys
from pathlib import Path

import _pytest.pytester
import pytest

# Compiled extensions cannot be imported twice, and a second copy of our classes would break isinstance.
KEPT = ("hypothesis", "mpmath", "numpy", "physverify_core", "pytest_physverify", "scipy", "sympy", "unittest")

EXAMPLES = str(Path(__file__).parents[1] / "examples")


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
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:randomly")  # some tests read the order of the output
    for name, module in list(sys.modules.items()):  # a test's own files may have the names of the examples'
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(EXAMPLES):
            monkeypatch.delitem(sys.modules, name)
    return pytester
