import tomllib
from functools import cache

import numpy as np
import pytest

from forewarn.arrays import DAY, HOUR
from forewarn.equipment.asset import load_asset
from forewarn.errors import OptionError
from forewarn.simulation.plants import PLANTS, Fault, simulate


@cache
def simulated(plant):
    return simulate(plant, days=1)


def table(plant):
    return tomllib.loads(PLANTS[plant].asset_text)


def sample(plant):
    run = simulated(plant)
    return {tag: run.frame[tag].to_numpy() for tag in run.recording.tags}


@pytest.mark.parametrize(
    ("plant", "fault"), [(name, fault) for name, plant in PLANTS.items() for fault in plant.faults]
)
def test_a_faulty_machine_is_no_wrong_mapping(plant, fault):
    size = PLANTS[plant].faults[fault].largest / 2
    run = simulate(plant, days=1, faults=[Fault(fault, size, 0)])
    assert run.asset.check(run.recording) is None


def test_only_running_rows_are_judged():
    run = simulate("heater", days=10, shutdowns=[(12 * HOUR, 10 * DAY)])
    assert run.asset.check(run.recording) is None
    stopped = {tag: run.frame[tag].to_numpy()[-100:] for tag in run.recording.tags}
    with pytest.raises(OptionError, match=r"never running.*feedwater_flow reads"):
        run.asset.check(stopped)


def test_an_empty_tag_is_left_to_the_monitor():
    values = sample("heater") | {"steam_pressure": np.full(1440, np.nan)}
    assert simulated("heater").asset.check(values) is None


def test_misspelt_tag():
    wrong = table("heater")
    wrong["tags"]["level"]["tag"] = "levle"
    with pytest.raises(OptionError, match=r"no tag 'levle'\. Did you mean 'level'"):
        load_asset(wrong).check(simulated("heater").recording)


@pytest.mark.parametrize(
    ("plant", "one", "other"),
    [
        ("heater", "inlet_temperature", "outlet_temperature"),
        ("heater", "drain_temperature", "outlet_temperature"),
        ("heater", "feedwater_pressure", "steam_pressure"),
        ("turbine", "extraction_temperature", "exhaust_temperature"),
        ("turbine", "main_steam_pressure", "first_stage_pressure"),
    ],
)
def test_swapped_tags(plant, one, other):
    wrong = table(plant)
    wrong["tags"] |= {one: wrong["tags"][other], other: wrong["tags"][one]}
    with pytest.raises(
        OptionError, match=f"swap the tags of ({one} and {other}|{other} and {one})"
    ):
        load_asset(wrong).check(sample(plant))


@pytest.mark.parametrize(
    ("plant", "role", "unit", "right"),
    [
        ("heater", "steam_pressure", "bar", "MPa"),
        ("heater", "outlet_temperature", "degF", "degC"),
        ("turbine", "exhaust_pressure", "psig", "MPa"),
        ("turbine", "main_steam_flow", "kg/h", "t/h"),
    ],
)
def test_wrong_unit(plant, role, unit, right):
    wrong = table(plant)
    wrong["tags"][role]["unit"] = unit
    with pytest.raises(OptionError, match=f'write unit = "{right}" for {role}'):
        load_asset(wrong).check(sample(plant))


def test_gauge_taken_for_absolute():
    # A low-pressure heater at 2 bar absolute, where water boils at 120.2 degC.
    readings = {
        "steam_pressure": (1.0, "bara"),
        "inlet_temperature": (90.0, "degC"),
        "outlet_temperature": (117.5, "degC"),
    }
    tags = {role: {"tag": role, "unit": unit} for role, (_, unit) in readings.items()}
    asset = load_asset({"kind": "feedwater-heater", "tags": tags})
    with pytest.raises(OptionError, match='unit = "barg" for steam_pressure'):
        asset.check({role: np.full(9, value) for role, (value, _) in readings.items()})


def test_the_export_states_another_unit():
    recording = simulate("heater", days=1).recording
    recording.units["steam_pressure"] = "MPa (g)"
    given = table("heater")
    with pytest.raises(OptionError, match=r'Write unit = "MPa \(g\)"'):
        load_asset(given).check(recording)
    given["tags"]["steam_pressure"]["trust_unit"] = True
    assert load_asset(given).check(recording) is None
