"""A closed feedwater heater. TTD and DCA are those of ASME PTC 12.1."""

import numpy as np

from forewarn.arrays import Flags, Floats
from forewarn.equipment import steam
from forewarn.equipment.template import (
    LOAD,
    Cause,
    Fixed,
    Follower,
    Formula,
    Kind,
    Like,
    Loss,
    Necessity,
    Role,
    Signature,
    above,
    flow_fits_load,
)
from forewarn.equipment.units import MASS_FLOW, PRESSURE, TEMPERATURE, Unit

_KJ_PER_BTU = 1.05505585262
_SENSOR_ERROR = 3.0  # K; a mapping is refused only for more than a poor sensor explains
_CONDENSER = 32.0  # degC
_BOILER = 400.0  # degC; the mean temperature at which a reheat cycle takes in heat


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


def _work_between(cold: Floats | float, hot: Floats | float) -> Floats:
    """The work lost per unit of heat taken from `hot` for a use at `cold` (Gouy-Stodola)."""
    kelvin = steam.ZERO_CELSIUS
    return np.asarray((_CONDENSER + kelvin) * (1 / (cold + kelvin) - 1 / (hot + kelvin)))


def _outlet_loss(
    deviation: Floats, flow: Floats, shell: Floats, upstream: Floats | None = None
) -> Floats:
    """The heat that the outlet lacks comes from a hotter source than this heater's steam."""
    saturation = steam.saturation_temperature(shell)
    source = _BOILER if upstream is None else steam.saturation_temperature(upstream)
    lacking = -deviation * _specific_heat(shell) * flow / 3600
    return lacking * _work_between(saturation, source)


def _drain_loss(deviation: Floats, flow: Floats, shell: Floats, inlet: Floats) -> Floats:
    """The heat that the drain carries off is used one heater lower."""
    saturation = steam.saturation_temperature(shell)
    latent = steam.saturated_steam_enthalpy(shell) - steam.saturated_water_enthalpy(shell)
    condensed = flow / 3600 * _specific_heat(shell) * (saturation - inlet) / latent
    return deviation * _specific_heat(shell) * condensed * _work_between(inlet, saturation)


def _specific_heat(shell: Floats) -> Floats:
    """Of water just below saturation, in kJ/(kg K)."""
    colder = steam.enthalpy(shell, steam.saturation_temperature(shell) - 10)
    return (steam.saturated_water_enthalpy(shell) - colder) / 10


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

_OUTLET, _DRAIN = "outlet_temperature", "drain_temperature"
_SINK = f"the condenser is at {_CONDENSER:g} degC"
_CAUSES = (
    # Less conductance widens both approaches, by a ratio that depends on the zones' NTU. If only
    # the condensing zone suffers, less steam condenses and the drain stays as it was.
    Cause(
        "fouling",
        (
            Signature({_OUTLET: (-1, -1), _DRAIN: (0.3, 5)}),
            Signature({_OUTLET: (-1, -1), _DRAIN: (-0.1, 0.3)}, 0.05),
        ),
        "Open the shell vents to rule out air blanketing, and compare the tube-side pressure drop "
        "with its clean value. If TTD and DCA stay high, plan a tube cleaning.",
        (_DRAIN, "level"),
    ),
    # Cold feedwater enters the drain and raises the level. A meter ahead of the heater sees it.
    Cause(
        "tube leak",
        (
            Signature(
                {"feedwater_flow": (0.3, 8), _DRAIN: (-1, -1), _OUTLET: (-4, 0), "level": (0, 100)}
            ),
            Signature(
                {"feedwater_flow": (0.5, 8), _DRAIN: (-1, 1), _OUTLET: (-1, -1), "level": (1, 100)},
                0.2,
            ),
            Signature({_DRAIN: (-1, -0.4), _OUTLET: (-1, 0), "level": (0.3, 100)}, 0.2),
        ),
        "Compare the drain valve's opening and the pump's flow with their usual values at this "
        "load. If either has risen, isolate the heater soon: a leak cuts the tubes beside it, and "
        "water can reach the turbine.",
        ("feedwater_flow", "level"),
    ),
    # Unheated water mixes into the outlet. The tubes carry less and so run no colder.
    Cause(
        "bypass",
        (
            Signature(
                {_OUTLET: (-1, -1), _DRAIN: (-0.25, 0.1), "tube_metal_temperature": (-0.1, 0.5)}
            ),
            Signature({_OUTLET: (-1, -1), _DRAIN: (-0.5, 0.15)}, 0.05),
        ),
        "Check that the bypass valve is shut and its downstream pipe no cooler than the outlet. If "
        "so, inspect the pass partition plate and its gasket.",
        ("upstream_drain_temperature", "tube_metal_temperature"),
    ),
    # Flooded tubes subcool the drain, and no longer condense steam.
    Cause(
        "level too high",
        (
            Signature({"level": (0.5, 300), _DRAIN: (-1, -0.3), _OUTLET: (-1, 0)}),
            Signature({"level": (0.5, 300), _DRAIN: (-0.3, 0), _OUTLET: (-1, -1)}, 0.05),
        ),
        "Compare the level with the gauge glass, then check its set point and the drain valve. A "
        "valve that is wide open points to a tube leak.",
        ("level",),
    ),
    # Steam enters the drain cooler, which then heats the feedwater less.
    Cause(
        "level too low",
        (
            Signature({"level": (-300, -0.7), _DRAIN: (1, 1), _OUTLET: (-0.2, 0.1)}),
            Signature({"level": (-0.7, -0.05), _DRAIN: (1, 1), _OUTLET: (-0.2, 0.1)}, 0.05),
        ),
        "Compare the level with the gauge glass, and raise it in steps until DCA stops falling. "
        "Steam in the drain cooler soon damages its tubes.",
        ("level",),
    ),
    Cause(
        "improved after maintenance",
        (
            Signature({_OUTLET: (1, 1), _DRAIN: (-5, -0.15)}),
            Signature({_OUTLET: (1, 1), _DRAIN: (-0.15, 0.25)}, 0.3),
        ),
        "Confirm that the heater was cleaned or repaired, then re-baseline the monitor.",
        ("upstream_drain_temperature", "tube_metal_temperature"),
    ),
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
            TEMPERATURE,
            r"^(?!.*upstream).*\b(drains?|drn|drip)\b",
            _WATER_RANGE,
            responds=True,
            tolerable=6,
        ),
        "outlet_temperature": Role(
            TEMPERATURE, _WATER + r"\b(out|outlet|outl)\b", _WATER_RANGE, responds=True, tolerable=3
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
    causes=_CAUSES,
    followers=(
        # The heater above cools its drain with this one's outlet.
        Follower(
            "upstream_drain_temperature", _OUTLET, (0, 1.2), ("steam_pressure", "steam_temperature")
        ),
        # The metal lies between water and steam, nearer to whichever side is cleaner.
        Follower("tube_metal_temperature", _OUTLET, (-2, 1.5)),
    ),
    losses=(
        Loss(
            _OUTLET,
            ("feedwater_flow", "steam_pressure", "upstream_steam_pressure"),
            _outlet_loss,
            ("the heater above makes up the change", _SINK),
        ),
        Loss(
            _OUTLET,
            ("feedwater_flow", "steam_pressure"),
            _outlet_loss,
            (
                "this is the top heater (a lower one loses about a quarter as much)",
                f"the boiler adds heat at {_BOILER:g} degC",
                _SINK,
            ),
        ),
        Loss(
            _DRAIN,
            ("feedwater_flow", "steam_pressure", "inlet_temperature"),
            _drain_loss,
            (_SINK, "the drain goes to the heater below"),
        ),
    ),
)
