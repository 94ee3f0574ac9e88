"""A compiled integrator with no source hook, through ctypes."""

import ctypes
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pytest_physverify as physverify


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    compiler = shutil.which("cc") or pytest.skip("needs a C compiler")
    built, source = tmp_path_factory.mktemp("c") / "leapfrog.so", Path(__file__).with_name("leapfrog.c")
    subprocess.run([compiler, "-O2", "-shared", "-fPIC", "-o", built, source, "-lm"], check=True)
    library = ctypes.CDLL(str(built))
    library.leapfrog.argtypes = [np.ctypeslib.ndpointer(float), ctypes.c_double, ctypes.c_int]
    return library


def kepler(t, y):
    return [*y[2:], *(-y[:2] / np.hypot(*y[:2]) ** 3)]


@physverify.order(p=2)
def test_leapfrog(verify_ode, library):
    def integrate(y0, t_end, n_steps):
        library.leapfrog(y0, t_end, n_steps)
        return y0

    conserved = {
        "energy": lambda y: y[2:] @ y[2:] / 2 - 1 / np.hypot(*y[:2]),
        "angular momentum": lambda y: y[0] * y[3] - y[1] * y[2],
    }
    verify_ode(integrate, rhs=kepler, y0=[0.5, 0.0, 0.0, 3**0.5], t_end=6.0, invariant=conserved)
