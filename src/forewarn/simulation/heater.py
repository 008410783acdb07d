"""The second high-pressure feedwater heater of a 630 MW supercritical unit.

Feedwater passes a drain cooler, a condensing zone and a desuperheater, each rated by
effectiveness and NTU (Incropera, Fundamentals of Heat and Mass Transfer, section 11.4). The heater
draws whatever steam it condenses. Units: MPa, degC, kg/s, kJ/kg, kW and mm.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from forewarn.arrays import DAY, HOUR, MINUTE, SECOND, Floats
from forewarn.equipment import steam
from forewarn.simulation.faults import FaultKind
from forewarn.simulation.sensors import Sensor, flow_meter, pressure_gauge, thermometer
from forewarn.simulation.timeline import Timeline

SENSORS = {
    "inlet_temperature": thermometer("Feedwater inlet temperature"),
    "tube_metal_temperature": thermometer("U-tube metal temperature", 0.15),
    "feedwater_flow": flow_meter("Feedwater flow", 1850),
    "feedwater_pressure": pressure_gauge("Feedwater pressure", 29),
    "upstream_steam_pressure": pressure_gauge("Heater 1 extraction steam pressure", 6.4),
    "upstream_drain_temperature": thermometer("Heater 1 drain temperature"),
    "drain_temperature": thermometer("Drain temperature"),
    "level": Sensor("Shell water level", "mm", 2.0, 1.0, 0, at_rest=100.0),
    "steam_pressure": pressure_gauge("Extraction steam pressure", 4.3),
    "steam_temperature": thermometer("Extraction steam temperature", 0.15),
    "outlet_temperature": thermometer("Feedwater outlet temperature"),
}

FAULTS = {
    "fouling": FaultKind("share of the heat-transfer coefficient lost", 0.9),
    "tube-leak": FaultKind("share of the feedwater that leaks into the shell", 0.1),
    "bypass": FaultKind("share of the feedwater that passes the partition plate", 0.5),
    "level-high": FaultKind("rise of the water level in mm", 500),
    "level-low": FaultKind("fall of the water level in mm", 400),
    "improvement": FaultKind("share of the heat-transfer coefficient gained", 1.0),
}

RATED_FLOW = 514.0
_RATED_STEAM = 41.0
_RATED_DRAIN = 72.0
# Conductances (UA) at rated flow, in kW/K, for a TTD near -1 K and a DCA near 5.6 K.
_COOLER_UA, _CONDENSER_UA, _DESUPERHEATER_UA = 690.0, 7000.0, 190.0
_BUNDLE_HEIGHT = 1500.0
_COOLER_SEAL = 200.0  # the fall in level that lets steam into most of the drain cooler


@dataclass(frozen=True, slots=True)
class Conditions:
    """What the rest of the unit imposes on the heater, and the state that it is in."""

    flow: Floats
    """Feedwater delivered, after any leak."""
    feedwater_pressure: Floats
    inlet_temperature: Floats
    steam_pressure: Floats
    steam_temperature: Floats
    cascade_flow: Floats
    cascade_enthalpy: Floats
    """The drain that enters from the heater above."""
    cleanliness: Floats
    leak: Floats
    """In kg/s, at the inlet end of the tubes, where erosion is worst."""
    bypass: Floats
    level_error: Floats


@dataclass(frozen=True, slots=True)
class Balance:
    outlet_temperature: Floats
    drain_temperature: Floats
    tube_metal_temperature: Floats
    steam_flow: Floats


def balance(at: Conditions) -> Balance:
    """The steady state that meets the mass and energy balances of the three zones."""
    inlet, shell = at.inlet_temperature, at.steam_pressure
    saturation = steam.saturation_temperature(shell)
    span = saturation - inlet
    liquid, vapour = steam.saturated_water_enthalpy(shell), steam.saturated_steam_enthalpy(shell)
    supplied = steam.enthalpy(shell, at.steam_temperature)
    entering = steam.enthalpy(at.feedwater_pressure, inlet)
    coldest_drain = steam.enthalpy(shell, inlet)
    # Mean specific heats, each over the range that its fluid crosses.
    water_cp = (steam.enthalpy(at.feedwater_pressure, saturation) - entering) / span
    drain_cp = (liquid - coldest_drain) / span
    steam_cp = (supplied - vapour) / (at.steam_temperature - saturation)

    tube_flow = at.flow * (1 - at.bypass)
    water = tube_flow * water_cp
    flooded = np.clip(at.level_error / _BUNDLE_HEIGHT, 0, 0.9)
    sealed = np.exp(-((np.minimum(at.level_error, 0) / _COOLER_SEAL) ** 2))
    # The tube-side film (Dittus-Boelter, flow^0.8) is 40% of the resistance at rated flow.
    condenser = _CONDENSER_UA * at.cleanliness / (0.6 + 0.4 * (tube_flow / RATED_FLOW) ** -0.8)
    unheated = np.exp(-condenser * (1 - flooded) / water)
    flooded_tubes = 0.15 * condenser * flooded  # in still water, they subcool it a little

    steam_flow = 0.08 * tube_flow
    for _ in range(4):  # each pass gains a digit or more
        drain_flow = steam_flow + at.cascade_flow
        drain = drain_flow * drain_cp
        cooler = _COOLER_UA * at.cleanliness * (drain_flow / _RATED_DRAIN) ** 0.6 + flooded_tubes
        cooled = sealed * _counterflow(cooler, drain, water) * drain * span
        warmed = inlet + cooled / water
        condensed = water * (saturation - warmed) * (1 - unheated)
        heated = warmed + condensed / water
        gas = steam_flow * steam_cp
        desuperheater = _DESUPERHEATER_UA * at.cleanliness * (steam_flow / _RATED_STEAM) ** 0.6
        desuperheated = np.minimum(
            _counterflow(desuperheater, gas, water) * gas * (at.steam_temperature - heated),
            steam_flow * (supplied - vapour),
        )
        flashed = at.cascade_flow * (at.cascade_enthalpy - liquid)
        steam_flow = np.maximum((condensed + desuperheated - flashed) / (supplied - liquid), 0.01)

    drain_heat = drain * span - cooled + at.leak * (entering - coldest_drain)
    # At the U-bend, half way through the condensing zone. Deposits lie on the water side, so they
    # bring the metal nearer to the steam.
    metal = saturation - 0.45 * at.cleanliness * (saturation - warmed) * np.sqrt(unheated)
    return Balance(
        outlet_temperature=inlet + (cooled + condensed + desuperheated) / (at.flow * water_cp),
        drain_temperature=inlet + drain_heat / (drain + at.leak * drain_cp),
        tube_metal_temperature=metal,
        steam_flow=steam_flow,
    )


def _counterflow(conductance: Floats, smaller: Floats, larger: Floats) -> Floats:
    """Effectiveness of a counterflow exchanger between two heat-capacity rates (kW/K)."""
    ratio = smaller / larger
    decay = np.exp(-conductance / smaller * (1 - ratio))
    return np.asarray((1 - decay) / (1 - ratio * decay))


def run(timeline: Timeline, load: Floats, fault: Mapping[str, Floats]) -> dict[str, Floats]:
    """The true value of every tag, given the load (a share of rated) and the faults' sizes."""
    wander, lag = timeline.wander, timeline.lag
    # The condenser's vacuum, sprays and auxiliary steam change the flow that a load takes.
    throttle = (0.93 * load + 0.07 * load**2) * (1 + wander("heat rate", 0.008, 8 * HOUR))
    flow = RATED_FLOW * lag(throttle, 40 * SECOND) * (1 + wander("feed control", 0.008, 4 * MINUTE))
    boiler_pressure = lag(np.clip(24.2 * throttle / 0.9, 9.0, 24.2), 4 * MINUTE)
    feedwater_pressure = boiler_pressure + 1 + 3.8 * throttle**2 + wander("pump", 0.1, 15 * MINUTE)
    # Extraction pressures follow the flow through the stages behind them.
    upstream_pressure = 6.4 * throttle * (1 + wander("first extraction", 0.002, HOUR))
    pressure = 4.3 * throttle**0.97 * (1 + wander("reheat spray", 0.004, HOUR))
    pressure_below = 2.1 * throttle**0.97 * (1 + wander("third extraction", 0.005, 2 * HOUR))
    inlet = steam.saturation_temperature(pressure_below) + 3.5 - 2 * load
    inlet = lag(inlet + wander("heater below", 0.25, 3 * HOUR), 80 * SECOND)
    steam_temperature = lag(288 + 24 * load + wander("boiler", 2.5, 40 * MINUTE), 4 * MINUTE)

    leak = fault["tube-leak"] * flow
    # The level controller is proportional: it takes a higher level to pass more drain.
    level_error = (
        wander("level control", 5.0, 6 * MINUTE)
        + 150 * (load - lag(load, 5 * MINUTE))
        + 600 * leak / _RATED_DRAIN
        + fault["level-high"]
        - fault["level-low"]
    )
    venting = 1 + wander("venting", 0.005, DAY)

    # The heater above takes this one's outlet to its own saturation temperature and sends its
    # drain back, so a colder outlet returns as more, and colder, drain.
    upstream_saturation = steam.saturation_temperature(upstream_pressure)
    upstream_approach = 2.2 + 3.4 * load + wander("heater above", 0.25, 2 * HOUR)
    outlet = steam.saturation_temperature(pressure) + 2
    for _ in range(2):
        state = balance(
            Conditions(
                flow=flow,
                feedwater_pressure=feedwater_pressure,
                inlet_temperature=inlet,
                steam_pressure=pressure,
                steam_temperature=steam_temperature,
                cascade_flow=flow * 4.8 * (upstream_saturation + 2 - outlet) / 1950,
                cascade_enthalpy=steam.enthalpy(upstream_pressure, outlet + upstream_approach),
                cleanliness=venting * (1 - fault["fouling"]) * (1 + fault["improvement"]),
                leak=leak,
                bypass=fault["bypass"],
                level_error=level_error,
            )
        )
        outlet = state.outlet_temperature
    outlet = lag(outlet, 50 * SECOND)
    return {
        "inlet_temperature": inlet,
        "tube_metal_temperature": lag(state.tube_metal_temperature, 30 * SECOND),
        "feedwater_flow": 3.6 * (flow + leak),  # metered at the pump, ahead of the heater
        "feedwater_pressure": feedwater_pressure,
        "upstream_steam_pressure": upstream_pressure,
        "upstream_drain_temperature": lag(outlet + upstream_approach, 90 * SECOND),
        "drain_temperature": lag(state.drain_temperature, 90 * SECOND),
        "level": 460 + 60 * load + level_error,
        "steam_pressure": pressure,
        "steam_temperature": steam_temperature,
        "outlet_temperature": outlet,
    }
