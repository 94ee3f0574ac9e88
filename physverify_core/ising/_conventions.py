"""Recognising a failure as another convention for the same model. Each hint is given only where it fits the data."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from ._lattice import Array, levels

ZERO_ONE = "spins in {0, 1}: the checks take spins of -1 and +1, so convert with 2 s - 1"
SIGN_OF_J = "the opposite sign of J: the checks take E = -(sum over bonds) - h M, a ferromagnet"
TWICE = "bonds counted twice: each site owns only its right and its lower bond"


def for_totals(E: Array, M: Array, true_E: Array, true_M: Array, L: int, h: float) -> str:
    """What explains totals that differ from those of the lattice."""
    scales = [("values per spin where totals are needed: multiply by L * L", E * L * L, M * L * L)]
    scales += [
        ("E per spin where the total is needed", E * L * L, M),
        ("M per spin where the total is needed", E, M * L * L),
    ]
    found = _first(
        [*scales, *_energies(E, M, h), ("|M| where the signed M is needed", E, M * np.sign(true_M))],
        lambda E, M: np.allclose(E, true_E, atol=1e-3) and np.allclose(M, true_M, atol=1e-3),
    )
    return found or _overflow(M, true_M, "M") or _overflow(E + h * M, true_E + h * true_M, "E")


def for_samples(E: Array, M: Array, L: int, h: float) -> str:
    """What explains values from `sample`, here times N, that no lattice has."""
    N = L * L
    scales = [
        ("totals where values per spin are needed: divide by L * L", E / N, M / N),
        ("a total energy where the energy per spin is needed", E / N, M),
        ("a total magnetisation where that per spin is needed", E, M / N),
        ("totals divided by L, not by L * L", E / L, M / L),
        ("M divided by L, not by L * L", E, M / L),
        ("E divided by L, not by L * L", E / L, M),
    ]
    if h:
        scales.append(("|m| where the signed m is needed", E, np.where(levels(E, M, L, h)[2], M, -M)))
    # With n = (s + 1) / 2, the sum of n n' over bonds is (sum of s s' + 4 M + 2 N) / 4.
    spins = 2 * M - N
    zero_one = [(ZERO_ONE, E, spins), (ZERO_ONE, 4 * (E + h * M) + 4 * spins + 2 * N - h * spins, spins)]
    wrapped = [
        ("M summed in int8, which wraps above 127", E - h * (wide - M), wide) for wide in (M % 256, M + 256) if N > 127
    ]
    # An ordered lattice has the bond sum 2 N, which gives away any other coupling.
    ordered = np.isclose(abs(M), N)
    J = float(np.median(-(E + h * M)[ordered])) / (2 * N) if ordered.any() else 0.0
    coupling = [(f"a coupling of J = {J:.6g}: the checks take J = 1", (E + h * M) / J - h * M, M)] if J else []
    return _first(
        [*scales, *_energies(E, M, h), *zero_one, *wrapped, *coupling], lambda E, M: bool(levels(E, M, L, h)[2].all())
    )


def for_temperature(actual: float, T: float, tolerance: float = 1e-4) -> str:
    """What explains dynamics that run at `actual` when asked for `T`."""
    known = [
        (T / 2, TWICE),
        (2 * T, "a missing factor 2: turning a spin round changes each of its bonds by 2"),
        (4 * T, "spins in {0, 1} or of +-1/2 in the update: the checks take spins of -1 and +1"),
        (1 / T, "T and 1/T swapped: the argument is the temperature"),
        (-T, SIGN_OF_J),
    ]
    return next((matches(why) for value, why in known if abs(actual / value - 1) < tolerance), "")


def matches(why: str) -> str:
    """A hint, as a further line of a message."""
    return f"\nThat matches {why}"


def _energies(E: Array, M: Array, h: float) -> Iterator[tuple[str, Array, Array]]:
    coupling = E + h * M
    yield TWICE, coupling / 2 - h * M, M
    yield SIGN_OF_J, -coupling - h * M, M
    yield "bonds at half their weight: summing over right and lower neighbours needs no 1/2", 2 * coupling - h * M, M
    if h:
        yield "an energy without the field term -h M", E - h * M, M
        yield "the field term counted twice", E + h * M, M
        yield "the opposite sign of the field term: the checks take -h M", E - 2 * h * M, M
        yield "the field term halved together with the bonds", E - h * M / 2, M
        yield f"{TWICE}, and the field term too", E / 2, M
        yield "the opposite sign of E", -E, M


def _first(candidates: list[tuple[str, Array, Array]], fits: Callable[[Array, Array], bool]) -> str:
    return next((matches(why) for why, E, M in candidates if fits(E, M)), "")


def _overflow(value: Array, truth: Array, name: str) -> str:
    off = np.rint(value - truth)
    return (
        matches(f"{name} overflowing an 8-bit integer: sum in a wider type")
        if off.any() and not (off % 256).any()
        else ""
    )
