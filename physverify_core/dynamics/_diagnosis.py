"""Naming a fault: which common slip, made on purpose, gives the numbers that the code gave?"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ._model import Floats, Instance, Model, lattice_bonds, model_of, neel_bits

Predict = Callable[[Model, Floats], Floats]

# A slip is named only if it leaves at most this share of the error.
_UNEXPLAINED = 0.01


def explain(got: Floats, exact: Floats, instance: Instance, times: Floats, predict: Predict) -> str | None:
    """The slip whose traces match `got`, in words. A symmetric instance may not tell two apart: both are named."""
    bar, model = _UNEXPLAINED * np.abs(got - exact).max(), model_of(instance)
    candidates = [(words, other, times) for words, other in _wrong_models(model, instance) if other != model]
    candidates += [(words, model, moments) for words, moments in _wrong_clocks(times)]
    # The first few times dismiss most candidates cheaply.
    stages = (3, len(times)) if len(times) > 5 else (len(times),)
    found = [
        words
        for words, other, moments in candidates
        if all(np.abs(got[:rows] - predict(other, moments[:rows])).max() <= bar for rows in stages)
    ]
    found += [words for words, traces in _misreported(exact, model, instance) if np.abs(got - traces).max() <= bar]
    return "; or ".join(dict.fromkeys(found)) or None


def _misreported(exact: Floats, model: Model, instance: Instance) -> Iterator[tuple[str, Any]]:
    yield "spins that never move", np.broadcast_to(model.spins, exact.shape)
    yield "<S_z> = <Z> / 2: return <Z>, which runs from -1 to 1", exact / 2
    yield "-<Z>: bit 0 is up, which is +1", -exact
    yield "the sites returned in reverse: column i is site i", exact[:, ::-1]
    by_columns = exact.reshape(-1, instance["Lx"], instance["Ly"]).transpose(0, 2, 1).reshape(exact.shape)
    yield "the sites returned as y * Lx + x: column x * Ly + y is site (x, y)", by_columns


def _wrong_clocks(times: Floats) -> Iterator[tuple[str, Any]]:
    count, end = len(times), times[-1]
    yield f"a step of {end:g}/{count}: {count} times have {count - 1} intervals", times * (count - 1) / count
    yield "times one step late: record each row before stepping", times + times[1]
    yield "the benchmark's step of 0.25: use the times that are passed", 0.25 * np.arange(count)


def _wrong_models(model: Model, instance: Instance) -> Iterator[tuple[str, Model]]:
    lx, ly, fields, coupling = instance["Lx"], instance["Ly"], np.array(model.fields), model.xy

    def scaled(xy: float = 1, zz: float = 1, h: float = 1) -> Model:
        return replace(model, xy=xy * coupling, zz=zz * coupling, fields=tuple(h * fields))

    yield "spin-1/2 operators S = sigma / 2: use Pauli operators", scaled(0.25, 0.25, 0.5)
    yield "spin-1/2 operators on the bonds, that is J / 4: use Pauli operators", scaled(0.25, 0.25)
    yield "a hopping amplitude of J: XX + YY swaps opposite spins with amplitude 2 J", scaled(xy=0.5)
    yield "a hopping amplitude of 4 J: XX + YY swaps opposite spins with amplitude 2 J", scaled(xy=2)
    yield "every bond counted twice", scaled(2, 2)
    yield "no ZZ term", scaled(zz=0)
    yield "the fields' sign flipped relative to J: the term is +h Z, and bit 0 has Z = +1", scaled(h=-1)
    yield "halved fields: the term is h Z with the Pauli Z", scaled(h=0.5)
    yield "no fields", scaled(h=0)
    yield "J = 1: use the instance's J", replace(model, xy=1.0, zz=1.0)
    yield "the fields in reverse order: fields[i] belongs to site i", replace(model, fields=model.fields[::-1])
    for by_columns in (fields.reshape(ly, lx).T, fields.reshape(lx, ly).T):
        words = "the fields in column order: fields[x * Ly + y] belongs to site (x, y)"
        yield words, replace(model, fields=tuple(by_columns.ravel()))
    wraps = [(i - 1, i) for i in range(ly, lx * ly, ly)]
    yield "a bond from the end of each row to the start of the next", replace(model, bonds=(*model.bonds, *wraps))
    ends = [(x * ly, x * ly + ly - 1) for x in range(lx)] + [(y, (lx - 1) * ly + y) for y in range(ly)]
    for extra in (ends, [bond for bond in ends if bond not in model.bonds]):
        yield "periodic boundaries: they are open", replace(model, bonds=(*model.bonds, *extra))
    yield "Lx and Ly swapped: site = x * Ly + y", replace(model, bonds=lattice_bonds(ly, lx))
    yield "a start from the Neel state: use initial_bits", replace(model, bits=tuple(neel_bits(lx, ly)))
    stripes = tuple(i % 2 for i in range(lx * ly))
    yield "a start from bits i % 2, which is not Neel when Ly is even: use initial_bits", replace(model, bits=stripes)
    yield "initial_bits read in reverse: entry i is site i", replace(model, bits=model.bits[::-1])
