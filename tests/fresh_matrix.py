"""Running the matrix in a copy of the project, so that results/ is left alone."""

import os
import shutil
import subprocess
import sys

from .benchmarks.harness import ONE_THREAD, ROOT


def copy_project(folder):
    """Put in `folder` all that the matrix reads from the checkout, and no table."""
    for name in ("seeded_bugs", "examples"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)


def run_matrix(folder, *args):
    """Run the matrix there, and raise unless it passes."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "GITHUB_"))}
    command = [sys.executable, "-m", "pytest", "--physverify-matrix", "-q", *args]
    done = subprocess.run(command, cwd=folder, env=inherited | ONE_THREAD, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
