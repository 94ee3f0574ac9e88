"""`verify_pde`, as a user runs it on the 2D heat example."""

from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "heat_2d"


def test_a_wrong_diffusivity_is_named_in_the_report(pytester):
    test = (EXAMPLE / "test_heat_2d.py").read_text().replace("diffusivity=0.1", "diffusivity=0.05")
    pytester.makepyfile(
        heat_copy=(EXAMPLE / "heat.py").read_text(), test_it=test.replace("from heat ", "from heat_copy ")
    )
    pytester.syspathinsert()
    result = pytester.runpytest("--physverify")
    result.assert_outcomes(failed=1)
    assert "The code solves your equation with `0.1*laplacian(u)` multiplied by 0.50" in result.stdout.str()
