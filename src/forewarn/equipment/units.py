"""Units as plants spell them, each resolved once to a factor and an offset."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any

from forewarn.arrays import Floats
from forewarn.errors import OptionError

STANDARD_ATMOSPHERE = 0.101325


@dataclass(frozen=True, slots=True)
class Unit:
    """A unit as the user wrote it: value in the base unit = factor * reading + offset."""

    text: str
    factor: float = 1.0
    offset: float = 0.0

    def to_base(self, readings: Floats) -> Floats:
        return readings * self.factor + self.offset

    def from_base(self, values: Floats) -> Floats:
        return (values - self.offset) / self.factor

    @property
    def difference(self) -> "Unit":
        """The unit of a difference between two readings."""
        return Unit(self.text, self.factor)


@dataclass(frozen=True, slots=True)
class Dimension:
    """What a sensor measures. The physics works in `base`."""

    name: str
    base: str
    usual: tuple[str, ...]


TEMPERATURE = Dimension("temperature", "degC", ("degC", "degF", "K"))
PRESSURE = Dimension(
    "pressure",
    "MPa",
    ("MPa", "MPag", "bara", "barg", "psia", "psig", "kPa", "kPag", "kg/cm2g", "inHg"),
)
MASS_FLOW = Dimension("mass flow", "t/h", ("t/h", "kg/s", "klb/h", "lb/h", "kg/h"))
POWER = Dimension("power", "MW", ("MW", "kW"))


def _spellings(**names: str) -> dict[str, str]:
    return {spelling: name for name, spellings in names.items() for spelling in spellings.split()}


# Keyed by the text without case, spaces or punctuation; the values are pint's names.
_TEMPERATURES = _spellings(
    degC="c oc degc dgc degreec degreesc celsius degreescelsius",
    degF="f of degf dgf degreef degreesf fahrenheit degreesfahrenheit",
    kelvin="k degk kelvin",
    degR="r degr rankine",
)
_PRESSURES = _spellings(
    Pa="pa",
    hPa="hpa",
    kPa="kpa кпа",
    MPa="mpa мпа n/mm2",
    bar="bar",
    mbar="mbar",
    psi="psi lb/in2 lbf/in2",
    atm="atm",
    technical_atmosphere="at kg/cm2 kgf/cm2 kp/cm2 ksc",
    inHg="inhg inchhg incheshg",
    mmHg="mmhg torr",
    inH2O="inh2o inwc",
    mmH2O="mmh2o mmwc",
)
_MASSES = _spellings(
    kg="kg", t="t te mt tonne tonnes", lb="lb lbs lbm #", klb="klb klbs klbm k#", Mlb="mmlb mmlbs"
)
_TIMES = _spellings(s="s sec", min="min", h="h hr hour")
_FLOWS = {
    f"{mass}/{time}": f"{_MASSES[mass]}/{_TIMES[time]}" for mass in _MASSES for time in _TIMES
} | {"tph": "t/h", "pph": "lb/h", "kpph": "klb/h"}
_KNOWN = {
    TEMPERATURE: _TEMPERATURES,
    PRESSURE: _PRESSURES,
    MASS_FLOW: _FLOWS,
    POWER: _spellings(W="w", kW="kw kwe", MW="mw mwe megawatts", GW="gw"),
}
_REFERENCES = _spellings(absolute="a abs absolute", gauge="g ga gauge gage", vacuum="v vac vacuum")
_AMBIGUOUS = {
    r"mlb[sm]?/\w+|mpph": "M stands for a thousand or a million. Write klb/h or MMlb/h.",
    r"tons?/\w+": "a ton is 1,000 kg or 2,000 lb. Write t/h for metric tons.",
}


@dataclass(frozen=True, slots=True)
class Spelling:
    """What the text of a unit says."""

    dimension: Dimension
    name: str
    reference: str | None = None
    """For a pressure: absolute, gauge or vacuum, where the text tells."""

    def contradicts(self, other: "Spelling") -> bool:
        """A bare `bar` agrees with both `barg` and `bara`."""
        references = {self.reference, other.reference} - {None}
        return self.name != other.name or len(references) > 1


def recognise(text: str) -> Spelling | None:
    """Read a unit such as `DEG F`, `KLB/HR` or `kg/cm² (g)`."""
    folded = _fold(text)
    for dimension, names in _KNOWN.items():
        if folded in names:
            return Spelling(dimension, names[folded])
    for suffix, reference in _REFERENCES.items():
        if folded.endswith(suffix) and (name := _PRESSURES.get(folded.removesuffix(suffix))):
            return Spelling(PRESSURE, name, reference)
    return None


def resolve(text: str, dimension: Dimension, ambient: float = STANDARD_ATMOSPHERE) -> Unit:
    """The unit that `text` names. A pressure is absolute unless it says gauge or vacuum.

    `ambient` is the site's atmospheric pressure in MPa.
    """
    spelling = recognise(text)
    advice = f"Use one such as {', '.join(dimension.usual)}."
    if spelling is None:
        for pattern, reason in _AMBIGUOUS.items():
            if re.fullmatch(pattern, _fold(text)):
                raise OptionError(f"'{text}' is ambiguous: {reason}")
        if not text.isascii():
            advice += " If that is not what you typed, save the file as UTF-8."
        raise OptionError(f"'{text}' is not a known unit of {dimension.name}. {advice}")
    if spelling.dimension != dimension:
        raise OptionError(
            f"'{text}' is a unit of {spelling.dimension.name}, not of {dimension.name}. {advice}"
        )
    factor, offset = _to_base(spelling.name, dimension.base)
    if spelling.reference in ("gauge", "vacuum"):
        offset = ambient
    return Unit(text, -factor if spelling.reference == "vacuum" else factor, offset)


def _fold(text: str) -> str:
    return re.sub(r"[\s°˚._^()\[\]-]", "", unicodedata.normalize("NFKC", text)).casefold()


def _to_base(name: str, base: str) -> tuple[float, float]:
    if name == base:
        return 1.0, 0.0
    zero, thousand = (_registry().Quantity(value, name).m_as(base) for value in (0.0, 1000.0))
    return float(thousand - zero) / 1000, float(zero)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
