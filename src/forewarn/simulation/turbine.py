"""The high-pressure turbine of a 660 MW supercritical unit on sliding pressure.

Steam passes the valves and the governing stage, a front group of stages down to the first
extraction, and a rear group down to the exhaust. Units: MPa, degC, kg/s and kJ/kg.
"""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from forewarn.arrays import DAY, HOUR, MINUTE, SECOND, Floats
from forewarn.equipment import steam
from forewarn.simulation.faults import FaultKind
from forewarn.simulation.sensors import Sensor, flow_meter, pressure_gauge, thermometer
from forewarn.simulation.timeline import Timeline

SENSORS = {
    "load": Sensor("Generator load", "MW", 0.5, 0.2, 1),
    "main_steam_pressure": pressure_gauge("Main steam pressure", 24.2),
    "main_steam_temperature": thermometer("Main steam temperature", 0.15),
    "main_steam_flow": flow_meter("Main steam flow", 1940),
    "reheat_temperature": thermometer("Hot reheat temperature", 0.15),
    "reheat_pressure": pressure_gauge("Hot reheat pressure", 4.1),
    "first_stage_pressure": pressure_gauge("First stage pressure", 18),
    "first_stage_temperature": thermometer("First stage temperature", 0.15),
    "exhaust_temperature": thermometer("HP exhaust temperature", 0.12),
    "exhaust_pressure": pressure_gauge("HP exhaust pressure", 4.5),
    "extraction_pressure": pressure_gauge("First extraction pressure", 6.6),
    "valve_position": Sensor("Control valve demand", "%", 0.05, 0.0, 1),
    "extraction_temperature": thermometer("First extraction temperature", 0.12),
}

FAULTS = {
    "efficiency-loss": FaultKind("share of the isentropic efficiency lost in both groups", 0.3),
    "deposits": FaultKind("share of the flow area lost in both groups", 0.15),
    "erosion": FaultKind("share of flow area gained in the front group", 0.3),
}

RATED_POWER = 660.0
RATED_FLOW = 539.0
_RATED_WORK = 415.0  # of this turbine, per kg of main steam
_SHARE_OF_POWER = 0.33
_State: TypeAlias = tuple[float, float]  # pressure and temperature
_MAIN, _FIRST_STAGE, _EXTRACTION, _REHEAT = (24.2, 566.0), (18.0, 521.0), (6.6, 368.0), (4.1, 566.0)
_EXHAUST_PRESSURE = 4.5


def cone_law(
    flow: Floats, inlet: tuple[Floats, Floats], back: Floats, rated: _State, rated_back: float
) -> Floats:
    """The pressure ahead of a stage group that passes `flow`, a share of its rated capacity.

    Stodola: flow is proportional to sqrt((p^2 - back^2) / (p v)). The product p v changes
    little, so an estimate of the `inlet` pressure and temperature gives it.
    """
    rated_pv = rated[0] * steam.volume(np.array(rated[:1]), np.array(rated[1:]))
    pv_ratio = inlet[0] * steam.volume(*inlet) / rated_pv
    return np.asarray(np.sqrt(back**2 + flow**2 * pv_ratio * (rated[0] ** 2 - rated_back**2)))


def expand(
    pressure: Floats, temperature: Floats, enthalpy: Floats, back: Floats, efficiency: Floats
) -> tuple[Floats, Floats]:
    """The temperature and enthalpy after an expansion of the given isentropic efficiency."""
    ideal = steam.enthalpy_at_entropy(back, steam.entropy(pressure, temperature))
    after = enthalpy - efficiency * (enthalpy - ideal)
    return steam.temperature_at_enthalpy(back, after), after


def run(timeline: Timeline, load: Floats, fault: Mapping[str, Floats]) -> dict[str, Floats]:
    """The true value of every tag, given the load (a share of rated) and the faults' sizes."""
    wander, lag = timeline.wander, timeline.lag
    sliding = np.clip(_MAIN[0] * load / 0.9, 9.0, _MAIN[0])
    main_pressure = lag(sliding * (1 + wander("firing", 0.012, 12 * MINUTE)), 3 * MINUTE)
    overfiring = 60 * (load - lag(load, 10 * MINUTE))
    droop = np.maximum(0.6 - load, 0)
    main = _MAIN[1] - 30 * droop + overfiring + wander("superheater", 2.5, 25 * MINUTE)
    main = lag(main, 2 * MINUTE)
    reheat = _REHEAT[1] - 70 * droop + overfiring + wander("reheater", 3.0, 35 * MINUTE)
    reheat = lag(reheat, 3 * MINUTE)
    main_enthalpy = steam.enthalpy(main_pressure, main)

    demand = (0.93 * load + 0.07 * load**2) * (1 + wander("heat rate", 0.008, 8 * HOUR))
    rear_share = 1 + wander("first extraction", 0.002, HOUR)
    reheat_share = rear_share * (1 + wander("reheat spray", 0.004, HOUR))
    # Rough or worn blades lose efficiency as well as changing the area.
    rear_area = 1 - fault["deposits"]
    front_area = rear_area * (1 + fault["erosion"])
    condition = (1 - fault["efficiency-loss"]) * (1 - 0.6 * fault["deposits"])
    condition *= 1 + wander("clearances", 0.0005, DAY)
    front_efficiency = 0.89 * condition * (1 - 0.5 * fault["erosion"])
    rear_efficiency = 0.88 * condition * (1 - 0.03 * (1 - load) ** 2)

    # The governor makes up for lost work with more steam. A second pass settles that, and the
    # states in the cone law.
    flow, first_stage, extraction = demand, main - 50, main - 200
    first_pressure, extraction_pressure, reheat_pressure = (
        rated[0] * flow for rated in (_FIRST_STAGE, _EXTRACTION, _REHEAT)
    )
    for _ in range(2):
        passed = flow
        reheat_pressure = cone_law(
            flow * reheat_share, (reheat_pressure, reheat), np.zeros_like(flow), _REHEAT, 0.0
        )
        exhaust_pressure = reheat_pressure * _EXHAUST_PRESSURE / _REHEAT[0]
        extraction_pressure = cone_law(
            flow * rear_share / rear_area,
            (extraction_pressure, extraction),
            exhaust_pressure,
            _EXTRACTION,
            _EXHAUST_PRESSURE,
        )
        first_pressure = cone_law(
            flow / front_area,
            (first_pressure, first_stage),
            extraction_pressure,
            _FIRST_STAGE,
            _EXTRACTION[0],
        )
        ratio = first_pressure / main_pressure
        # Throttling in the valves takes a growing part of the drop as they close.
        governing = np.clip(0.72 - 0.9 * (_FIRST_STAGE[0] / _MAIN[0] - ratio), 0.3, 0.78)
        first_stage, first_enthalpy = expand(
            main_pressure, main, main_enthalpy, first_pressure, governing
        )
        extraction, bled_enthalpy = expand(
            first_pressure, first_stage, first_enthalpy, extraction_pressure, front_efficiency
        )
        exhaust, exhaust_enthalpy = expand(
            extraction_pressure, extraction, bled_enthalpy, exhaust_pressure, rear_efficiency
        )
        work = (main_enthalpy - exhaust_enthalpy) / _RATED_WORK
        later_work = (reheat + steam.ZERO_CELSIUS) / (_REHEAT[1] + steam.ZERO_CELSIUS)
        flow = demand / (_SHARE_OF_POWER * work + (1 - _SHARE_OF_POWER) * later_work)

    # The opening that passes the flow, with Bendemann's ellipse for a nozzle that is not choked.
    unchoked = np.maximum(ratio - 0.546, 0) / (1 - 0.546)
    opening = passed * _MAIN[0] / main_pressure / np.sqrt(np.maximum(1 - unchoked**2, 0.05))
    opening *= np.sqrt((main + steam.ZERO_CELSIUS) / (_MAIN[1] + steam.ZERO_CELSIUS))

    def through_casing(temperature: Floats) -> Floats:
        """The thick casing gives and takes a little heat for a long while after a change."""
        return 0.92 * lag(temperature, 20 * SECOND) + 0.08 * lag(temperature, 20 * MINUTE)

    return {
        "load": RATED_POWER * load,
        "main_steam_pressure": main_pressure,
        "main_steam_temperature": main,
        "main_steam_flow": 3.6 * RATED_FLOW * passed,
        "reheat_temperature": reheat,
        "reheat_pressure": lag(reheat_pressure, 10 * SECOND),
        "first_stage_pressure": first_pressure,
        "first_stage_temperature": through_casing(first_stage),
        "exhaust_temperature": through_casing(exhaust),
        "exhaust_pressure": lag(exhaust_pressure, 10 * SECOND),
        "extraction_pressure": lag(extraction_pressure, 5 * SECOND),
        "valve_position": np.minimum(80 * opening, 100.0),
        "extraction_temperature": through_casing(extraction),
    }
