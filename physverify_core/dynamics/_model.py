"""Instances, and the Hamiltonian that one stands for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arguments import finite, whole

Instance = Mapping[str, Any]
Floats = NDArray[np.float64]
Bonds = tuple[tuple[int, int], ...]

_KEYS = ("Lx", "Ly", "J", "fields", "initial_bits")


@dataclass(frozen=True)
class Model:
    """H = sum over bonds of xy (XX + YY) + zz ZZ, plus sum of h Z, and the state to start from."""

    bonds: Bonds
    xy: float
    zz: float
    fields: tuple[float, ...]
    bits: tuple[int, ...]

    @property
    def spins(self) -> Floats:
        """<Z> at t = 0."""
        return np.where(self.bits, -1.0, 1.0)


def lattice_bonds(lx: int, ly: int) -> Bonds:
    """The nearest neighbours of an open lattice, where site = x * Ly + y."""
    along_y = [(i, i + 1) for i in range(lx * ly) if (i + 1) % ly]
    return (*along_y, *((i, i + ly) for i in range((lx - 1) * ly)))


def neel_bits(lx: int, ly: int) -> list[int]:
    """The state that alternates on both axes, with site 0 up."""
    return [(x + y) % 2 for x in range(lx) for y in range(ly)]


def draw_instance(lx: int, ly: int, seed: int, stream: tuple[int, ...], up: float | None = None) -> dict[str, Any]:
    """Fields uniform in [-1, 1], and the Neel state, or else spins that are each up with probability `up`."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))
    fields = rng.uniform(-1, 1, lx * ly).tolist()
    bits = neel_bits(lx, ly) if up is None else (rng.random(lx * ly) >= up).astype(int).tolist()
    return {"Lx": lx, "Ly": ly, "J": 1.0, "fields": fields, "initial_bits": bits}


def model_of(instance: Instance) -> Model:
    """The model of an instance, or an error that names the key at fault."""
    if not isinstance(instance, Mapping):
        raise TypeError(f"an instance must be a dict with {', '.join(_KEYS)}, not {instance!r:.60}")
    if missing := [key for key in _KEYS if key not in instance]:
        raise ValueError(f"the instance lacks {', '.join(missing)}: it needs {', '.join(_KEYS)}")
    lx, ly, coupling = whole("Lx", instance["Lx"]), whole("Ly", instance["Ly"]), finite("J", instance["J"])
    fields, bits = (_per_site(key, instance[key], lx * ly) for key in ("fields", "initial_bits"))
    if not np.isin(bits, (0, 1)).all():
        raise ValueError("initial_bits must hold 0 (up) or 1 (down) for each site, not spins of +1 and -1")
    return Model(lattice_bonds(lx, ly), coupling, coupling, tuple(fields.tolist()), tuple(map(int, bits)))


def finite_array(name: str, value: object) -> Floats:
    """`value` as an array of finite real numbers."""
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError(f"{name} must hold finite real numbers, not {value!r:.60}")
    return array.astype(float)


def _per_site(name: str, value: object, sites: int) -> Floats:
    array = finite_array(name, value)
    if array.shape != (sites,):
        raise ValueError(f"{name} must be a flat list of Lx * Ly = {sites} numbers, but has shape {array.shape}")
    return array


def size_of(instance: Instance) -> str:
    """The lattice in words, as in "4 x 4"."""
    return f"{instance['Lx']} x {instance['Ly']}"
