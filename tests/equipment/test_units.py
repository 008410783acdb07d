"""Factors are those of NIST Special Publication 811."""

import pytest

from forewarn.equipment.units import MASS_FLOW, POWER, PRESSURE, TEMPERATURE, resolve
from forewarn.errors import OptionError

AMBIENT = 0.08


@pytest.mark.parametrize(
    ("texts", "dimension", "reading", "base"),
    [
        ("DEG F|°F|℉|degF|Deg. F|deg_F|ºF", TEMPERATURE, 212, 100),
        ("℃|°C|DEGC|C|Celsius", TEMPERATURE, 100, 100),
        ("K|kelvin", TEMPERATURE, 373.15, 100),
        ("psia|PSI|psi (abs)", PRESSURE, 100, 0.6894757),
        ("psig|PSIG|psi(g)|psi g", PRESSURE, 100, 0.6894757 + AMBIENT),
        ("bar|bara|bar(a)", PRESSURE, 10, 1),
        ("barg|BAR G|bar gauge", PRESSURE, 10, 1 + AMBIENT),
        ("MPa|MPA|Mpa|MPaA", PRESSURE, 4, 4),
        ("MPag|MPa(g)", PRESSURE, 4, 4 + AMBIENT),
        ("kg/cm2|kgf/cm²|kg/cm^2|ata", PRESSURE, 10, 0.980665),
        ("kg/cm2g|kg/cm² (g)", PRESSURE, 10, 0.980665 + AMBIENT),
        ("inHg|IN HG|inHgA", PRESSURE, 10, 0.03386389),
        ("inHg vac", PRESSURE, 10, AMBIENT - 0.03386389),
        ("KLB/HR|klb/h|kpph|klbm/hr", MASS_FLOW, 1000, 453.59237),
        ("t/h|T/H|TPH|tonne/hr", MASS_FLOW, 5, 5),
        ("kg/s|KG/SEC", MASS_FLOW, 10, 36),
        ("kW", POWER, 1500, 1.5),
    ],
)
def test_plant_spellings(texts, dimension, reading, base):
    for text in texts.split("|"):
        unit = resolve(text, dimension, AMBIENT)
        assert unit.text == text
        assert unit.to_base(reading) == pytest.approx(base, rel=1e-6)
        assert unit.from_base(base) == pytest.approx(reading, rel=1e-6)


def test_a_difference_has_no_offset():
    assert resolve("degF", TEMPERATURE).difference.from_base(5) == pytest.approx(9)


@pytest.mark.parametrize(
    ("text", "dimension", "message"),
    [
        ("psig", TEMPERATURE, "unit of pressure, not of temperature"),
        ("m3/h", MASS_FLOW, "not a known unit of mass flow"),
        ("MLB/HR", MASS_FLOW, "thousand or a million"),
        ("ton/h", MASS_FLOW, "ambiguous"),
        ("9**9**9", PRESSURE, "not a known unit"),
        ("¡æ", TEMPERATURE, "save the file as UTF-8"),
    ],
)
def test_refusals(text, dimension, message):
    with pytest.raises(OptionError, match=message):
        resolve(text, dimension)
