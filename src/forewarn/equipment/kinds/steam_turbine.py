"""A high-pressure steam turbine, from the stop valves to the exhaust."""

from dataclasses import replace
from itertools import combinations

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

_STATIONS = ("main_steam", "first_stage", "extraction", "exhaust")
_CYCLE_EFFICIENCY = 0.44


def isentropic_temperature(pressure: Floats, temperature: Floats, back: Floats) -> Floats:
    """Where an expansion without loss would end."""
    return steam.temperature_at_entropy(back, steam.entropy(pressure, temperature))


def efficiency(pressure: Floats, temperature: Floats, back: Floats, leaving: Floats) -> Floats:
    """The enthalpy drop as a percentage of the isentropic one (ASME PTC 6)."""
    entering = steam.enthalpy(pressure, temperature)
    ideal = entering - steam.enthalpy_at_entropy(back, steam.entropy(pressure, temperature))
    actual = entering - steam.enthalpy(back, leaving)
    return np.where(_is_wet(back, leaving) | (back >= pressure), np.nan, 100 * actual / ideal)


def flow_capacity(flow: Floats, pressure: Floats, temperature: Floats, back: Floats) -> Floats:
    """The constant of Stodola's cone law, flow * sqrt(p v / (p^2 - back^2)): an area, in cm2."""
    pascals_per_volume = 1e6 * (pressure - back**2 / pressure) / steam.volume(pressure, temperature)
    area = 1e4 * flow / 3.6 / np.sqrt(pascals_per_volume)
    return np.where(_is_wet(pressure, temperature), np.nan, area)


def _is_wet(pressure: Floats, temperature: Floats) -> Flags:
    """Pressure and temperature do not fix the state of steam this near to saturation."""
    return temperature < steam.saturation_temperature(pressure) + 1


def _throttled(pressure: Floats, temperature: Floats, first_stage: Floats) -> Floats:
    """Stands in for first-stage temperature: valves and governing stage do little work."""
    return steam.temperature_at_enthalpy(first_stage, steam.enthalpy(pressure, temperature))


def _isentropic_after_throttling(
    pressure: Floats, temperature: Floats, first_stage: Floats, back: Floats
) -> Floats:
    return isentropic_temperature(first_stage, _throttled(pressure, temperature, first_stage), back)


def _capacity_after_throttling(
    flow: Floats, pressure: Floats, temperature: Floats, first_stage: Floats, back: Floats
) -> Floats:
    return flow_capacity(flow, first_stage, _throttled(pressure, temperature, first_stage), back)


def _state(station: str) -> tuple[str, str]:
    return f"{station}_pressure", f"{station}_temperature"


def _efficiency(name: str, start: str, end: str) -> Formula:
    label = f"Isentropic efficiency, {start} to {end}".replace("_", " ")
    return Formula(name, label, _state(start) + _state(end), efficiency, Fixed(Unit("%")))


def _ratio(name: str, start: str, end: str) -> Formula:
    label = f"Pressure ratio, {end} to {start}".replace("_", " ")
    roles = (f"{end}_pressure", f"{start}_pressure")
    return Formula(name, label, roles, np.divide, Fixed(Unit("")))


def _capacity(name: str, start: str, end: str) -> Formula:
    label = f"Flow capacity, {start} to {end}".replace("_", " ")
    roles = ("main_steam_flow", *_state(start), f"{end}_pressure")
    return Formula(name, label, roles, flow_capacity, Fixed(Unit("cm2"), Unit("in2", 2.54**2)))


def _first_stage_capacities(end: str) -> tuple[Formula, Formula]:
    measured = _capacity("flow_capacity", "first_stage", end)
    roles = ("main_steam_flow", *_state("main_steam"), "first_stage_pressure", f"{end}_pressure")
    return measured, replace(measured, roles=roles, function=_capacity_after_throttling)


def _isentropic_ends(end: str) -> tuple[Formula, ...]:
    """Start behind the valves where the tags allow, since their loss changes most with load."""
    back, target = _state(end)
    best = Formula(
        f"isentropic_{target}",
        f"Isentropic {end} temperature",
        (*_state("first_stage"), back),
        isentropic_temperature,
        Like(target),
        predicts=target,
    )
    throttled = (*_state("main_steam"), "first_stage_pressure", back)
    return (
        best,
        replace(best, roles=throttled, function=_isentropic_after_throttling),
        replace(best, roles=(*_state("main_steam"), back), predicts=None),
    )


def _work_lost(deviation: Floats, flow: Floats, pressure: Floats, temperature: Floats) -> Floats:
    """The enthalpy left in the exhaust, less the work from the heat saved in the reheater."""
    left = steam.enthalpy(pressure, temperature) - steam.enthalpy(pressure, temperature - deviation)
    return flow / 3600 * left * (1 - _CYCLE_EFFICIENCY)


def _is_water(pressure: Floats, temperature: Floats) -> Flags:
    return temperature < steam.saturation_temperature(pressure) - 5


def _beats_isentropic(*states: Floats) -> Flags:
    return efficiency(*states) > 105


_MAIN = r"\b(main steam|main stm|ms|throttle|live steam)\b"
_FIRST = r"^(?!.*\bextr).*\b((first|1st|regulating|governing) (stage|stg)|impulse|wheel chamber)\b"
_EXTRACTION = r"^(?!.*\b(htr|heater)\b).*\b(extr\w*|bleed|bled)\b"
_EXHAUST = r"\b(exhaust|exh|cold reheat|crh)\b"
_REHEAT = r"^(?!.*\bcold\b).*\b(reheat|hrh)\b"
_PRESSURES, _TEMPERATURES = (0.002, 40), (20, 720)

# At one flow, a point of efficiency is 1.5 to 2.5 K at the exhaust and about 0.3% of load. The
# pressure ahead of a stage group is inversely proportional to its flow area (Stodola).
_NARROWED: dict[str, tuple[float, float]] = {
    "first_stage_pressure": (1, 1),
    "extraction_pressure": (0, 1.2),
    "first_stage_temperature": (0, 2.5),
    "extraction_temperature": (-1, 3),
    "exhaust_temperature": (-0.3, 3),
    "load": (-0.7, 0),
}
_WIDENED: dict[str, tuple[float, float]] = {
    "first_stage_pressure": (-1, -1),
    "extraction_pressure": (-1, 0),
    "first_stage_temperature": (-2.5, 1),
    "extraction_temperature": (-0.3, 4),
    "exhaust_temperature": (0, 4),
    "load": (-0.7, 0),
}
# A real change in that pressure shows in a temperature too: behind the first stage, whose drop it
# changes, or at the exhaust, since rough blades lose efficiency.
_CAUSES = (
    Cause(
        "efficiency loss",
        (
            Signature(
                {
                    "exhaust_temperature": (1, 1),
                    "extraction_temperature": (0.15, 1.5),
                    "first_stage_temperature": (0, 0.5),
                    "first_stage_pressure": (0, 0.1),
                    "load": (-0.4, 0),
                    "main_steam_pressure": (-0.4, 0),
                }
            ),
            # In the rear stages alone.
            Signature({"exhaust_temperature": (1, 1), "load": (-0.4, 0)}, 0.5),
        ),
        "Run an enthalpy-drop test with the valves wide open, and look for a step in vibration or "
        "thrust-bearing temperature. Rubbed seals and damaged blades are the usual reasons.",
        ("extraction_temperature", "load"),
    ),
    Cause(
        "deposits",
        (
            Signature(_NARROWED | {"first_stage_temperature": (0.3, 2.5)}),
            Signature(_NARROWED | {"exhaust_temperature": (0.3, 3)}),
        ),
        "Review steam purity (silica, sodium, copper), and test the flow with valves wide open. "
        "Watch the thrust bearing, whose load rises with first-stage pressure.",
        ("first_stage_pressure", "extraction_pressure", "first_stage_temperature"),
    ),
    Cause(
        "erosion",
        (
            Signature(_WIDENED | {"first_stage_temperature": (-2.5, -0.3)}),
            Signature(_WIDENED | {"exhaust_temperature": (0.3, 4)}),
        ),
        "Test the flow with valves wide open: worn nozzles pass more. Check the superheater for "
        "flaking oxide, and inspect the first stages at the next outage.",
        ("first_stage_pressure", "first_stage_temperature"),
    ),
)

KIND = Kind(
    "steam-turbine",
    roles={
        "load": LOAD,
        "main_steam_flow": Role(MASS_FLOW, r"\b(steam|stm|stmflw|ms)\b", (0.1, 10_000)),
        "main_steam_pressure": Role(PRESSURE, _MAIN, (0.2, 40)),
        "main_steam_temperature": Role(TEMPERATURE, _MAIN, (120, 720)),
        "valve_position": Role(None, r"\b(valve|vlv|gv|cv)\b", responds=True),
        "first_stage_pressure": Role(PRESSURE, _FIRST, _PRESSURES, responds=True, tolerable=3),
        "first_stage_temperature": Role(TEMPERATURE, _FIRST, _TEMPERATURES, responds=True),
        "extraction_pressure": Role(PRESSURE, _EXTRACTION, _PRESSURES, responds=True),
        "extraction_temperature": Role(
            TEMPERATURE, _EXTRACTION, _TEMPERATURES, responds=True, tolerable=5
        ),
        "exhaust_pressure": Role(PRESSURE, _EXHAUST, _PRESSURES),
        "exhaust_temperature": Role(
            TEMPERATURE, _EXHAUST, _TEMPERATURES, responds=True, tolerable=5
        ),
        "reheat_pressure": Role(PRESSURE, _REHEAT, _PRESSURES),
        "reheat_temperature": Role(TEMPERATURE, _REHEAT, _TEMPERATURES),
    },
    targets=("extraction_temperature", "exhaust_temperature", "first_stage_pressure"),
    indicators=(
        _efficiency("efficiency", "main_steam", "exhaust"),
        _efficiency("front_efficiency", "first_stage", "extraction"),
        _efficiency("front_efficiency", "main_steam", "extraction"),
        _efficiency("rear_efficiency", "extraction", "exhaust"),
        _efficiency("blading_efficiency", "first_stage", "exhaust"),
        _ratio("pressure_ratio", "first_stage", "exhaust"),
        _ratio("pressure_ratio", "main_steam", "exhaust"),
        _ratio("first_stage_pressure_ratio", "main_steam", "first_stage"),
        _ratio("front_pressure_ratio", "first_stage", "extraction"),
        _ratio("rear_pressure_ratio", "extraction", "exhaust"),
        *_first_stage_capacities("extraction"),
        *_first_stage_capacities("exhaust"),
        _capacity("rear_flow_capacity", "extraction", "exhaust"),
    ),
    model_inputs=(*_isentropic_ends("extraction"), *_isentropic_ends("exhaust")),
    necessities=(
        *(
            above(*roles)
            for start, end in combinations(_STATIONS, 2)
            for roles in zip(_state(start), _state(end), strict=True)
        ),
        above("exhaust_pressure", "reheat_pressure", 0.1),
        Necessity(
            ("exhaust_pressure", "reheat_pressure"),
            lambda exhaust, reheat: reheat < 0.5 * exhaust,
            "the reheater loses over half of the pressure",
        ),
        above("reheat_temperature", "exhaust_temperature"),
        flow_fits_load("main_steam_flow"),
        *(
            Necessity(_state(at), _is_water, f"{at}_temperature is that of water at {at}_pressure")
            for at in (*_STATIONS, "reheat")
        ),
        *(
            Necessity(
                _state("main_steam") + _state(end),
                _beats_isentropic,
                f"the efficiency from main steam to {end} is over 100%",
            )
            for end in ("extraction", "exhaust")
        ),
    ),
    causes=_CAUSES,
    # The valves open further against a higher first-stage pressure.
    followers=(Follower("valve_position", "first_stage_pressure", (0, 0.6)),),
    losses=(
        Loss(
            "exhaust_temperature",
            ("main_steam_flow", *_state("exhaust")),
            _work_lost,
            ("all the main steam is reheated", f"the cycle is {_CYCLE_EFFICIENCY:.0%} efficient"),
        ),
    ),
)
