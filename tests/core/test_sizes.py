import numpy as np
import pytest
from scipy.integrate import simpson

from physverify_core import check_sizes


def grid(n):
    return np.linspace(0, 2 * np.pi, n, endpoint=False)


def spectral(wavenumbers, **options):
    def run(n):
        return np.fft.ifft(1j * wavenumbers(n) * np.fft.fft(np.exp(np.sin(grid(n))))).real

    return check_sizes(run, exact=lambda n: np.cos(grid(n)) * np.exp(np.sin(grid(n))), **{"rtol": 1e-10} | options)


def test_a_sound_spectral_derivative_passes():
    assert spectral(lambda n: np.fft.fftfreq(n, 1 / n)).verdict == "PASS"


@pytest.mark.parametrize(
    ("wavenumbers", "words"),
    [
        (lambda n: np.r_[0 : n // 2, -(n // 2) : 0], "breaks for odd n only"),
        (lambda n: np.fft.fftfreq(n) * 2 * (n // 2), "rtol = 1e-10 for odd n only"),
        (lambda n: 1.001 * np.fft.fftfreq(n, 1 / n), "at every size"),
        (lambda n: np.fft.fftfreq(n, 1 / n) * (np.nan if n == 37 else 1), "for n = 37"),
    ],
)
def test_a_failure_says_which_sizes(wavenumbers, words):
    result = spectral(wavenumbers)
    assert result.verdict == "FAIL"
    assert words in result.message


def test_a_code_that_never_runs_is_an_error():
    assert spectral(lambda n: 1 / 0).verdict == "ERROR"


def test_odd_and_even_sizes_may_converge_with_different_constants():
    def run(n):
        x = np.linspace(0, 1, n + 1)
        return simpson(np.exp(x), x=x)

    assert check_sizes(run, exact=np.e - 1, p=4).verdict == "PASS"


@pytest.mark.parametrize("sizes", [None, [8, 9, 16, 17, 32, 33, 64, 65, 128, 129]])
def test_simpsons_weights_on_an_odd_count_lose_the_order(sizes):
    def run(n):
        y = np.exp(np.linspace(0, 1, n + 1))
        return (y[0] + 4 * y[1:-1:2].sum() + 2 * y[2:-1:2].sum() + y[-1]) / (3 * n)

    result = check_sizes(run, exact=np.e - 1, p=4, sizes=sizes)
    assert result.verdict == "FAIL"
    assert result.message.startswith("for odd n only: order")


@pytest.mark.parametrize(
    ("options", "words"), [({"rtol": None}, "one claim"), ({"p": 2}, "one claim"), ({"sizes": [8, 16]}, "1 odd")]
)
def test_misuse_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        spectral(np.arange, **options)
