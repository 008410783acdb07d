"""Hand-worked cases, with properties from printed steam tables."""

import numpy as np
import pytest

from forewarn.equipment.asset import load_asset

HEATER = {
    "feedwater_flow": (1800, "t/h"),
    "feedwater_pressure": (20, "MPa"),
    "inlet_temperature": (200, "degC"),
    "outlet_temperature": (240, "degC"),
    "drain_temperature": (206, "degC"),
    "steam_pressure": (3.5, "MPa"),
    "steam_temperature": (300, "degC"),
}
TURBINE = {
    "main_steam_flow": (360, "t/h"),
    "main_steam_pressure": (12.5, "MPa"),
    "main_steam_temperature": (550, "degC"),
    "first_stage_pressure": (10, "MPa"),
    "first_stage_temperature": (500, "degC"),
    "exhaust_pressure": (3, "MPa"),
    "exhaust_temperature": (350, "degC"),
}


def evaluate(kind, readings, group="indicators"):
    tags = {role: {"tag": role, "unit": unit} for role, (_, unit) in readings.items()}
    values = {role: np.array([float(value)]) for role, (value, _) in readings.items()}
    quantities = getattr(load_asset({"kind": kind, "tags": tags}), group)
    return {each.name: (each.compute(values)[0], each.unit) for each in quantities}


def near(value, unit, within):
    return pytest.approx(value, abs=within), unit


def test_heater():
    # At 20 MPa, h is 860.3 kJ/kg at 200 degC and 1040.2 at 240. LMTD = (60 - 6) / ln(10).
    assert evaluate("feedwater-heater", HEATER) == {
        "saturation_temperature": near(242.56, "degC", 0.01),
        "ttd": near(2.56, "degC", 0.01),
        "dca": near(6, "degC", 1e-9),
        "temperature_rise": near(40, "degC", 1e-9),
        "duty": near(89.95, "MW", 0.15),
        "lmtd": near(23.452, "degC", 0.001),
        "k": near(3835, "kW/K", 7),
    }


def test_the_same_heater_in_us_units():
    convert = {
        "degC": lambda value: (value * 1.8 + 32, "DEG F"),
        "MPa": lambda value: (value * 145.0377 - 14.696, "psig"),
        "t/h": lambda value: (value * 2.204623, "KLB/HR"),
    }
    readings = {role: convert[unit](value) for role, (value, unit) in HEATER.items()}
    found = evaluate("feedwater-heater", readings)
    assert found["saturation_temperature"] == near(468.61, "DEG F", 0.02)
    assert found["ttd"] == near(4.61, "DEG F", 0.02)
    assert found["duty"] == near(89.95 * 3.41214, "MMBtu/h", 0.5)
    assert found["k"] == near(3835 * 1.89563, "kBtu/(h degF)", 14)


def test_turbine():
    # h: 3476.5 kJ/kg at the throttle, 3375.1 at the first stage, 3116.1 at the exhaust. At 3 MPa,
    # their entropies 6.6317 and 6.5995 give 3047.5 and 3028.3. v = 0.032811 m3/kg.
    assert evaluate("steam-turbine", TURBINE) == {
        "efficiency": near(84.0, "%", 0.2),
        "blading_efficiency": near(74.7, "%", 0.2),
        "pressure_ratio": near(0.3, "", 1e-9),
        "first_stage_pressure_ratio": near(0.8, "", 1e-9),
        "flow_capacity": near(1e6 * (1e7 * 0.032811 / (1e14 - 9e12)) ** 0.5, "cm2", 0.02),
    }
    assert evaluate("steam-turbine", TURBINE, "model_inputs") == {
        "isentropic_exhaust_temperature": near(313.6, "degC", 0.5)
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("kind", "readings", "role", "value", "undefined"),
    [
        ("feedwater-heater", HEATER, "drain_temperature", 200, {"lmtd", "k"}),
        ("feedwater-heater", HEATER, "steam_pressure", -1, {"saturation_temperature", "ttd"}),
        ("feedwater-heater", HEATER, "feedwater_pressure", 2, {"duty", "k"}),
        ("feedwater-heater", HEATER, "feedwater_flow", np.inf, {"duty", "k"}),
        (
            "steam-turbine",
            TURBINE,
            "exhaust_temperature",
            234,
            {"efficiency", "blading_efficiency"},
        ),
    ],
)
def test_undefined_is_nan(kind, readings, role, value, undefined):
    found = evaluate(kind, readings | {role: (value, readings[role][1])})
    assert {name for name, (result, _) in found.items() if np.isnan(result)} == undefined
