import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from physverify_core import check_trajectory, check_trajectory_mms, steppers


def spring(t, y):
    return np.array([y[1], -y[0]])


def circle(t):
    return [math.cos(t), -math.sin(t)]


def march(f, y0, h, count, step=steppers.rk4):
    times, states = [0.0], [np.array(y0)]
    for _ in range(count):
        states.append(step(f, times[-1], states[-1], h))
        times.append(times[-1] + h)
    return times, states


def runner(t_end=1.6, count=round, step=steppers.rk4):
    return lambda dt: march(spring, [1.0, 0.0], dt, count(t_end / dt), step)


@pytest.mark.parametrize("exact", [circle, circle(1.6), None])
def test_a_sound_run_passes_and_a_cruder_one_fails(exact):
    assert check_trajectory(runner(), p=4, t_compare=1.6, exact=exact).verdict == "PASS"
    assert check_trajectory(runner(step=steppers.midpoint), p=4, t_compare=1.6, exact=exact).verdict == "FAIL"


@pytest.mark.parametrize("t_end", [1.0, 1.6, 7.0, 2 * math.pi])
def test_a_truncated_step_count_fails_although_powers_of_two_hide_it(t_end):
    result = check_trajectory(runner(t_end, int), p=4, t_compare=t_end, exact=circle)
    assert result.verdict == "FAIL"
    assert "ends one step early" in result.message


def test_the_comparison_may_lie_inside_the_run_or_before_its_start():
    assert check_trajectory(runner(5.0, int), p=4, t_compare=1.3, exact=circle)
    assert check_trajectory(runner(-2.0), p=4, t_compare=-2.0, exact=circle)


def test_a_solution_may_pass_through_zero_at_the_comparison():
    def position(dt):
        times, states = runner(2.0)(dt)
        return times, np.array(states)[:, 0]

    assert check_trajectory(position, p=4, t_compare=math.pi / 2, exact=math.cos)


def test_a_single_precision_clock_finds_its_sample():
    def run(dt):
        times, states = runner(step=steppers.midpoint)(dt)
        return np.cumsum(np.diff(times, prepend=0), dtype=np.float32), states

    assert check_trajectory(run, p=2, t_compare=1.6, exact=circle)


def test_times_that_miss_the_comparison_fail():
    def run(dt):
        states = runner(3.0)(dt)[1][:-1]
        return np.linspace(0, 3, len(states)), states

    assert "the nearest is at" in check_trajectory(run, p=4, t_compare=1.5, exact=circle).message


def test_runs_that_were_made_already():
    runs = [runner(0.7)(dt) for dt in (0.1, 0.05, 0.025, 0.0125)]
    assert check_trajectory(runs, p=4, t_compare=0.7, exact=circle).observed == pytest.approx(4, abs=0.1)
    assert check_trajectory(runs, p=5, t_compare=0.7, exact=circle).verdict == "FAIL"
    short = [runner(0.7, int)(dt) for dt in (0.1, 0.05, 0.025)]
    assert "run 0 has no sample" in check_trajectory(short, p=4, t_compare=0.7, exact=circle).message


@pytest.mark.parametrize(("turns", "noted"), [(2, True), (1.3, False)])
def test_a_whole_number_of_periods_is_noted(turns, noted):
    t = turns * 2 * math.pi
    result = check_trajectory(runner(t), p=4, t_compare=t, exact=circle, period=2 * math.pi)
    assert result.ok
    assert ("whole number of periods" in result.message) == noted


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (lambda dt: None, "must return the pair"),
        (lambda dt: (np.arange(5), np.ones((2, 5))), "states.T"),
        (lambda dt: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_run_that_breaks_is_an_error(run, words):
    result = check_trajectory(run, p=1, t_compare=1, exact=[1, 1])
    assert result.verdict == "ERROR"
    assert words in result.message


def test_misuse_is_refused():
    with pytest.raises(ValueError, match="three or more"):
        check_trajectory([runner()(0.1)], p=4, t_compare=1.6, exact=circle)
    with pytest.raises(ValueError, match="must not be 0"):
        check_trajectory(runner(), p=4, t_compare=0)


def damped(t, y):
    return np.array([y[1], -np.sin(y[0]) - 3 * y[1] + np.cos(2 * t)])


def integrator(f=damped, step=steppers.rk4, rows=1, after=lambda times, states: (times, states)):
    def integrate(source, y0, t_end, n):
        return after(*march(lambda t, y: f(t, y) + rows * source(t), y0, t_end / n, n, step))

    return integrate


def mms(integrate, **options):
    return check_trajectory_mms(integrate, **{"p": 4, "rhs": damped, "y0": [1.0, 0.0], "t_end": 40.0} | options)


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize(
    "integrate",
    [integrator(), integrator(rows=np.array([0, 1])), integrator(after=lambda t, y: (t[::2], y[::2]))],
    ids=["plain", "force only", "every other sample"],
)
def test_a_sound_forced_run_passes_both_ways(integrate, backward):
    assert mms(integrate, backward=backward).verdict == "PASS"


def test_complex_and_scalar_states():
    def f(t, y):
        return (2j - 0.1) * y

    assert mms(integrator(f), rhs=f, y0=1.0, t_end=3.0, backward=True)


def test_scipy_with_fixed_steps():
    def integrate(source, y0, t_end, n):
        h, loose = abs(t_end) / n, {"rtol": 1e9, "atol": 1e9}
        run = solve_ivp(
            lambda t, y: damped(t, y) + source(t), (0, t_end), y0, "RK23", first_step=h, max_step=h, **loose
        )
        return run.t, run.y.T

    assert mms(integrate, p=3, backward=True)


@pytest.mark.parametrize(
    "after",
    [lambda t, y: (t, [y[-1]] * len(y)), lambda t, y: (t, [*y[1:], y[-1]]), lambda t, y: (t, [0 * y[0], *y[1:]])],
    ids=["one buffer stored", "stored a step early", "first row never set"],
)
def test_a_fault_that_spares_the_final_state_is_found(after):
    result = mms(integrator(after=after))
    assert result.verdict == "FAIL"
    assert "final state is far better" in result.message


def test_a_fault_that_shows_only_backwards():
    def step(f, t, y, h):
        return y + h * f(t + abs(h) / 2, y + h / 2 * f(t, y))

    assert mms(integrator(step=step), p=2)
    assert mms(integrator(step=step), p=2, backward=True).verdict == "FAIL"


@pytest.mark.parametrize(
    ("integrate", "words"),
    [
        (integrator(after=lambda t, y: (t[:-1], y[:-1])), "one step early"),
        (integrator(rows=0), "source is ignored"),
        (integrator(lambda t, y: 1.001 * damped(t, y)), "stops falling"),
    ],
)
def test_other_faults_of_a_forced_run(integrate, words):
    result = mms(integrate)
    assert result.verdict == "FAIL"
    assert words in result.message
