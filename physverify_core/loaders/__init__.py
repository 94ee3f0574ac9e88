"""Run or load a script or notebook that was not written to be tested, and put back what that changes."""

from ._definitions import load_definitions_from_path
from ._plots import plots_off
from ._script import run_script
from ._stubs import stub_modules

__all__ = ["load_definitions_from_path", "plots_off", "run_script", "stub_modules"]
