"""The derivative of a periodic function on [0, 2 pi), by FFT."""

import numpy as np


def derivative(values):
    n = len(values)
    wavenumbers = np.concatenate([np.arange(0, (n + 1) // 2), np.arange(-(n // 2), 0)])
    return np.fft.ifft(1j * wavenumbers * np.fft.fft(values)).real
