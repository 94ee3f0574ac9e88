"""The stress jobs reach into private names, so a change there could break them unseen."""

import pytest

import pytest_physverify as physverify

from .bench_stress import JOBS
from .harness import in_child


@physverify.slow
@pytest.mark.parametrize("what", JOBS)
def test_a_job_runs_at_its_usual_size(what):
    job, size = JOBS[what]
    assert in_child(f"{job}\njob({size})\nprint('true')")
