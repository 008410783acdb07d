"""A closed feedwater heater. TTD and DCA are those of ASME PTC 12.1."""

import numpy as np

from forewarn.arrays import Flags, Floats
from forewarn.equipment import steam
from forewarn.equipment.template import (
    LOAD,
    Fixed,
    Formula,
    Kind,
    Like,
    Necessity,
    Role,
    above,
    flow_fits_load,
)
from forewarn.equipment.units import MASS_FLOW, PRESSURE, TEMPERATURE, Unit

_KJ_PER_BTU = 1.05505585262
_SENSOR_ERROR = 3.0  # K; a mapping is refused only for more than a poor sensor explains


def terminal_difference(steam_pressure: Floats, outlet: Floats) -> Floats:
    return steam.saturation_temperature(steam_pressure) - outlet


def duty(flow: Floats, pressure: Floats, inlet: Floats, outlet: Floats) -> Floats:
    """The heat that the feedwater takes up, in MW."""
    heat = flow / 3600 * (steam.enthalpy(pressure, outlet) - steam.enthalpy(pressure, inlet))
    return np.where(outlet >= steam.saturation_temperature(pressure), np.nan, heat)


def log_mean_difference(entering: Floats, drain: Floats, inlet: Floats, outlet: Floats) -> Floats:
    """LMTD in K, taking the heater as one counterflow exchanger from steam inlet to drain.

    Saturation temperature cannot serve as the hot end, since the outlet is often above it.
    """
    hot, cold = entering - outlet, drain - inlet
    mean = np.where(hot == cold, hot, (hot - cold) / np.log(hot / cold))
    return np.where((hot > 0) & (cold > 0), mean, np.nan)


def conductance(
    flow: Floats, pressure: Floats, entering: Floats, drain: Floats, inlet: Floats, outlet: Floats
) -> Floats:
    """k, duty over LMTD, in kW/K."""
    heat = duty(flow, pressure, inlet, outlet)
    return 1000 * heat / log_mean_difference(entering, drain, inlet, outlet)


def _beyond_superheat(pressure: Floats, entering: Floats, inlet: Floats, outlet: Floats) -> Flags:
    """Only the steam's superheat can take the feedwater past saturation."""
    vapour = steam.saturated_steam_enthalpy(pressure)
    supplied = np.maximum(steam.enthalpy(pressure, entering), vapour)
    share = (supplied - vapour) / (supplied - steam.saturated_water_enthalpy(pressure))
    return -terminal_difference(pressure, outlet) > share * (outlet - inlet) + _SENSOR_ERROR


def _off_saturation(role: str, least: float, most: float, complaint: str) -> Necessity:
    """`role` lies between `least` and `most` K above the shell's saturation temperature."""

    def broken(pressure: Floats, temperature: Floats) -> Flags:
        excess = temperature - steam.saturation_temperature(pressure)
        return (excess < least) | (excess > most)

    text = f"{role} is {complaint} the saturation temperature at steam_pressure"
    return Necessity(("steam_pressure", role), broken, text)


_FEED = r"\b(feed ?water|feed|fw|fwflw|bfw)\b"
_STEAM = r"^(?!.*\b(upstream|main|throttle)\b).*\b(extr\w*|ext|bleed|bled|shell|steam|stm)\b"
_WATER = r"^(?!.*\b(extr\w*|steam|stm|drains?|drn|drip|metal)\b).*"
_WATER_RANGE = (0, 350)
_DIFFERENCE = Like("outlet_temperature", difference=True)
_ENDS = ("inlet_temperature", "outlet_temperature")
_FEEDWATER = ("feedwater_flow", "feedwater_pressure")
_SHELL_ENDS = ("steam_temperature", "drain_temperature")

_SATURATION = Formula(
    "saturation_temperature",
    "Saturation temperature",
    ("steam_pressure",),
    steam.saturation_temperature,
    Like("outlet_temperature"),
    predicts="outlet_temperature",
)

KIND = Kind(
    "feedwater-heater",
    roles={
        "load": LOAD,
        "feedwater_flow": Role(MASS_FLOW, _FEED, (0.1, 10_000)),
        "feedwater_pressure": Role(PRESSURE, _FEED, (0.05, 45)),
        "inlet_temperature": Role(TEMPERATURE, _WATER + r"\b(in|inlet|inl)\b", _WATER_RANGE),
        "steam_pressure": Role(PRESSURE, _STEAM, (0.002, 15)),
        "steam_temperature": Role(TEMPERATURE, _STEAM, (20, 600)),
        "upstream_steam_pressure": Role(PRESSURE, r"\bupstream\b", (0.002, 15)),
        "upstream_drain_temperature": Role(
            TEMPERATURE, r"\bupstream\b", _WATER_RANGE, responds=True
        ),
        "level": Role(None, r"\b(level|lvl)\b", responds=True),
        "tube_metal_temperature": Role(TEMPERATURE, r"\btube\b", (0, 450), responds=True),
        "drain_temperature": Role(
            TEMPERATURE, r"^(?!.*upstream).*\b(drains?|drn|drip)\b", _WATER_RANGE, responds=True
        ),
        "outlet_temperature": Role(
            TEMPERATURE, _WATER + r"\b(out|outlet|outl)\b", _WATER_RANGE, responds=True
        ),
    },
    targets=("outlet_temperature", "drain_temperature"),
    indicators=(
        _SATURATION,
        Formula(
            "ttd",
            "Terminal temperature difference (TTD)",
            ("steam_pressure", "outlet_temperature"),
            terminal_difference,
            _DIFFERENCE,
        ),
        Formula(
            "dca",
            "Drain cooler approach (DCA)",
            ("drain_temperature", "inlet_temperature"),
            np.subtract,
            Like("drain_temperature", difference=True),
        ),
        Formula("temperature_rise", "Temperature rise", _ENDS[::-1], np.subtract, _DIFFERENCE),
        Formula(
            "duty",
            "Duty",
            _FEEDWATER + _ENDS,
            duty,
            Fixed(Unit("MW"), Unit("MMBtu/h", _KJ_PER_BTU / 3.6)),
        ),
        Formula(
            "lmtd",
            "Log mean temperature difference (LMTD)",
            _SHELL_ENDS + _ENDS,
            log_mean_difference,
            _DIFFERENCE,
        ),
        Formula(
            "k",
            "Overall heat-transfer coefficient (k)",
            _FEEDWATER + _SHELL_ENDS + _ENDS,
            conductance,
            Fixed(Unit("kW/K"), Unit("kBtu/(h degF)", _KJ_PER_BTU / 3.6 * 1.8)),
        ),
    ),
    model_inputs=(_SATURATION,),
    necessities=(
        above("outlet_temperature", "inlet_temperature"),
        Necessity(_ENDS, lambda inlet, outlet: outlet - inlet > 120, "the rise is over 120 K"),
        flow_fits_load("feedwater_flow"),
        above("drain_temperature", "inlet_temperature", _SENSOR_ERROR),
        above("steam_temperature", "outlet_temperature", _SENSOR_ERROR),
        above("steam_temperature", "drain_temperature", _SENSOR_ERROR),
        # With no drain cooler the drain leaves saturated, a TTD above the outlet.
        above("outlet_temperature", "drain_temperature", 15),
        above("feedwater_pressure", "steam_pressure"),
        above("upstream_steam_pressure", "steam_pressure"),
        _off_saturation("steam_temperature", -_SENSOR_ERROR, np.inf, "below"),
        _off_saturation("drain_temperature", -np.inf, _SENSOR_ERROR, "above"),
        _off_saturation("outlet_temperature", -40, 10, "far from"),
        Necessity(
            ("steam_pressure", "steam_temperature", *_ENDS),
            _beyond_superheat,
            "outlet_temperature is hotter than steam at steam_pressure can make it",
        ),
    ),
)
