"""The constants that literals are compared with."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple


class Constant(NamedTuple):
    """A constant, with the values that honest sources have given it.

    `spread` is how far, as a fraction, published values have strayed from today's. `names` are the variables that
    usually hold it, in lower case without underscores.
    """

    title: str
    values: tuple[float, ...]
    names: tuple[str, ...] = ()
    spread: float = 0.0

    @property
    def value(self) -> float:
        """The present value."""
        return self.values[0]


# CODATA's key, variable names, spread since the adjustment of 1969, and powers of ten to CGS or other common units.
_CODATA = (
    ("speed of light in vacuum", "c c0 clight speedoflight", 0, (2, -3)),
    ("Planck constant", "h planck hplanck", 2e-5, (7,)),
    ("Planck constant in eV/Hz", "h planck", 2e-5, ()),
    ("reduced Planck constant", "hbar", 2e-5, (7,)),
    ("reduced Planck constant in eV s", "hbar", 2e-5, ()),
    ("reduced Planck constant times c in MeV fm", "hbarc", 2e-5, ()),
    ("Newtonian constant of gravitation", "g gn gconst ggrav", 4e-4, (3,)),
    ("elementary charge", "e q qe ev charge echarge", 1e-5, (-1, 7)),
    ("Boltzmann constant", "k kb boltzmann", 2e-5, (7,)),
    ("Boltzmann constant in eV/K", "k kb boltzmann", 3e-5, ()),
    ("Avogadro constant", "na avogadro navogadro", 2e-5, (3,)),
    ("molar gas constant", "r rgas gasconstant", 2e-5, (3, 7)),
    ("Stefan-Boltzmann constant", "sigma sigmasb sb", 1.4e-4, (3,)),
    ("vacuum electric permittivity", "eps0 epsilon0 e0", 1e-7, ()),
    ("vacuum mag. permeability", "mu0", 1e-9, ()),
    ("electron mass", "m me melectron", 2e-5, (3,)),
    ("proton mass", "m mp mproton", 2e-5, (3,)),
    ("neutron mass", "m mn mneutron", 2e-5, (3,)),
    ("atomic mass constant", "u amu mu", 2e-5, (3,)),
    ("electron mass energy equivalent in MeV", "me mec2", 1e-5, ()),
    ("proton mass energy equivalent in MeV", "mp mpc2", 2e-5, ()),
    ("fine-structure constant", "alpha", 1e-6, ()),
    ("inverse fine-structure constant", "alphainv", 1e-6, ()),
    ("Rydberg constant", "rinf rydberg", 1e-7, ()),
    ("Bohr radius", "a0 bohr", 1e-6, (10,)),
    ("Hartree energy in eV", "hartree eh", 1e-5, ()),
    ("Bohr magneton", "mub", 1e-5, (3,)),
    ("Faraday constant", "faraday", 2e-5, ()),
    ("Wien wavelength displacement law constant", "wien", 5e-5, ()),
)
_MATHEMATICAL = (
    ("pi", math.pi, "pi"),
    ("2 pi", math.tau, "tau twopi"),
    ("pi / 2", math.pi / 2, "halfpi"),
    ("4 pi", 4 * math.pi, "fourpi"),
    ("pi / 180", math.pi / 180, "deg2rad d2r"),
    ("180 / pi", 180 / math.pi, "rad2deg r2d"),
    ("sqrt(pi)", math.sqrt(math.pi), "sqrtpi"),
    ("sqrt(2 pi)", math.sqrt(math.tau), "sqrt2pi"),
    ("e", math.e, "euler"),
    ("sqrt(2)", math.sqrt(2), "sqrt2 root2"),
    ("1 / sqrt(2)", math.sqrt(0.5), "invsqrt2"),
    ("sqrt(3)", math.sqrt(3), "sqrt3 root3"),
    ("ln 2", math.log(2), "ln2 log2"),
    ("ln 10", math.log(10), "ln10"),
    ("the Euler-Mascheroni constant", 0.5772156649015329, "eulergamma"),
)


@cache
def constants() -> tuple[Constant, ...]:
    """Every known constant, once for each system of units."""
    from scipy import constants as si

    # SciPy keeps the earlier adjustments privately. Were they to go, the spreads would still excuse their values.
    tables = vars(getattr(si, "_codata", si))
    editions = [table for name, table in tables.items() if name.startswith("_physical_constants_")]
    found = [Constant(title, (value,), tuple(names.split())) for title, value, names in _MATHEMATICAL]
    for key, names, spread, shifts in _CODATA:
        values = [si.value(key), *(edition[key][0] for edition in editions if key in edition)]
        for shift in (0, *shifts):
            shifted = tuple(float(f"{value * 10.0**shift:.15e}") for value in values)
            found.append(Constant(f"the {key}", shifted, tuple(names.split()), spread))
    return (
        *found,
        Constant("the golden ratio", (si.golden,), ("golden", "goldenratio")),
        Constant("standard gravity", (si.g,), ("g", "g0", "gravity", "grav"), 4e-3),  # local values are no slips
        Constant("the Coulomb constant", (1 / (4 * math.pi * si.epsilon_0),), ("k", "ke", "coulomb"), 1e-7),
        Constant("the astronomical unit", (si.au,), ("au",), 1e-7),
        Constant("the parsec", (si.parsec,), ("pc", "parsec"), 1e-7),
        Constant("0 Celsius in kelvin", (si.zero_Celsius,), ("kelvin", "zerocelsius"), 4e-5),  # or the triple point
    )
