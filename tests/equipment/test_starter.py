import tomllib

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forewarn.data.options import ReadOptions
from forewarn.data.recording import Recording
from forewarn.equipment.asset import load_asset
from forewarn.equipment.starter import starter_asset
from forewarn.simulation.plants import PLANTS, simulate

HEATER = {
    "J1": ("GROSS LOAD", "MW"),
    "T1": ("HTR 5 FW IN TEMP", "DEG F"),
    "T2": ("HTR 5 FW OUT TEMP", "DEG F"),
    "T3": ("HTR 5 DRAIN OUT TEMP", "DEG F"),
    "P1": ("HTR 5 SHELL PRESS", "PSIG"),
    "P2": ("FEEDWATER PRESSURE", ""),
    "F1": ("FEEDWATER FLOW A", "KPPH"),
    "F2": ("FEEDWATER FLOW B", "KPPH"),
    "L1": ("HTR 5 LEVEL SETPOINT", "IN"),
}


def recording_of(tags, name="unit"):
    return Recording.from_frame(
        pl.DataFrame({tag: [100.0, 200.0, 300.0] for tag in tags}),
        descriptions={tag: description for tag, (description, _) in tags.items()},
        units={tag: unit for tag, (_, unit) in tags.items()},
        name=name,
    )


@pytest.mark.parametrize("plant", PLANTS)
def test_tags_named_after_roles(plant):
    run = simulate(plant, days=1)
    asset = load_asset(tomllib.loads(starter_asset(run.recording)))
    assert (asset.kind, asset.roles) == (run.asset.kind, run.asset.roles)


def test_guesses_only_where_it_is_sure():
    text = starter_asset(recording_of(HEATER), read=ReadOptions(date_order="dmy"))
    asset = load_asset(tomllib.loads(text))
    assert {role: source.tag for role, source in asset.roles.items()} == {
        "load": "J1",
        "inlet_temperature": "T1",
        "outlet_temperature": "T2",
        "drain_temperature": "T3",
        "steam_pressure": "P1",
    }
    assert 'perhaps "F1" or "F2"' in text
    assert '# feedwater_pressure = { tag = "P2", unit = "" }' in text
    assert asset.read.date_order == "dmy"
    running = load_asset(tomllib.loads(text.replace("# running", "running"))).running
    assert (running.tag, running.above) == ("J1", 60)


def test_an_unknown_machine_is_generic():
    recording = recording_of({"current": ("", "A"), "vibration": ("", "")})
    asset = load_asset(tomllib.loads(starter_asset(recording)))
    assert (asset.kind, asset.tags) == ("generic", ("current", "vibration"))
    assert tomllib.loads(starter_asset(recording, "steam-turbine"))["tags"] == {}


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.text(st.sampled_from("\"\\\n\r\x00\x7f\u2028#'=[]{}a℃😀")))
def test_users_text_stays_text(text):
    tag = f"a{text}z"
    table = tomllib.loads(starter_asset(recording_of({tag: (text, tag)}, name=tag)))
    assert (table["name"], table["inputs"]) == (tag, [{"tag": tag, "unit": tag}])
