"""Verdicts on a heater whose equations share nothing with the package's simulator."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import forewarn
from forewarn.equipment import steam

ROWS, HEALTHY, ONSET = 4000, 3000, 3200
UNITS = {
    "load": "MW",
    "feedwater_flow": "t/h",
    "inlet_temperature": "degC",
    "steam_pressure": "MPa",
    "drain_temperature": "degC",
    "outlet_temperature": "degC",
    "level": "in",
    "tube_metal_temperature": "degC",
    "upstream_drain_temperature": "degC",
}
FEW = list(UNITS)[:6]


def heater(conductance=0.0, bypass=0.0, leak=0.0, level=0.0, follows=True, seed=0):
    """One condensing zone and a drain cooler of fixed form. Faults start at ONSET."""
    random, after = np.random.default_rng(seed), np.arange(ROWS) >= ONSET

    def wander(size, rows=30):
        return size * lfilter([np.sqrt(2 / rows)], [1, 1 / rows - 1], random.normal(size=ROWS))

    load = 0.75 + 0.2 * np.sin(np.arange(ROWS) * 2 * np.pi / 288) + wander(0.03)
    flow, pressure = 900 * load * (1 + wander(0.004)), 2.0 * load * (1 + wander(0.01))
    inlet, hot = 140 + 35 * load + wander(0.6), steam.saturation_temperature(pressure)
    clean, passed, leaking = 1 + conductance * after, bypass * after, leak * after
    water = level * after + 150 * leaking + wander(0.1, 3)
    ntu = 2.6 * clean * (1 - 0.02 * np.maximum(water, 0)) * (load * (1 - passed)) ** -0.3
    heated = hot - (hot - inlet) * np.exp(-ntu)
    outlet = heated + passed * (inlet - heated)
    approach = 6 * load * clean**-0.6 * np.exp(-0.12 * water) * (1 - 4 * leaking)
    true = {
        "load": 300 * load,
        "feedwater_flow": flow * (1 + leaking),
        "inlet_temperature": inlet,
        "steam_pressure": pressure,
        "drain_temperature": inlet + approach,
        "outlet_temperature": outlet,
        "level": 14 + water,
        "tube_metal_temperature": (heated + hot) / 2,
        "upstream_drain_temperature": (outlet if follows else 170 + 40 * load) + 5 + wander(0.1),
    }
    noise = {"MW": 0.5, "t/h": 2, "MPa": 0.001, "degC": 0.08, "in": 0.05}
    return pl.DataFrame(
        {tag: line + random.normal(0, noise[UNITS[tag]], ROWS) for tag, line in true.items()}
    ).with_columns(time=pl.datetime(2025, 1, 1) + pl.duration(minutes=5 * pl.int_range(ROWS)))


def asset(roles=UNITS, **more):
    tags = {role: {"tag": role, "unit": UNITS[role]} for role in roles}
    return {"kind": "feedwater-heater", "tags": tags, **more}


def biased(frame, **biases):
    after = pl.int_range(pl.len()) >= ONSET
    return frame.with_columns(pl.col(tag) + after * size for tag, size in biases.items())


def last_event(frame, **options):
    event = forewarn.fit(frame[:HEALTHY], **options).score(frame).events.row(-1, named=True)
    assert event["end"] is None
    return event


@pytest.mark.parametrize("follows", [True, False])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"conductance": -0.2}, "fouling"),
        ({"conductance": 0.3}, "improved after maintenance"),
        ({"leak": 0.03}, "tube leak"),
        ({"bypass": 0.08}, "bypass"),
        ({"level": 4}, "level too high"),
        ({"level": -4}, "level too low"),
    ],
)
def test_each_cause_comes_first(fault, cause, follows):
    event = last_event(heater(**fault, follows=follows), asset=asset())
    assert event["cause"].split(" or ")[0] == cause
    assert event["kind"] == "equipment" or (cause == "bypass" and not follows)


@pytest.mark.parametrize(
    ("tag", "bias"),
    [
        ("inlet_temperature", 4.0),
        ("steam_pressure", -0.08),
        ("outlet_temperature", -3.0),
        ("outlet_temperature", 3.0),
        ("drain_temperature", 3.0),
    ],
)
def test_a_biased_sensor_is_named_with_its_bias(tag, bias):
    event = last_event(biased(heater(), **{tag: bias}), asset=asset())
    assert (event["kind"], event["tag"], event["unit"]) == ("sensor", tag, UNITS[tag])
    assert event["deviation"] == pytest.approx(bias, rel=0.1)
    assert event["loss_mw"] is None


@pytest.mark.parametrize("frame", [heater(bypass=0.06), biased(heater(), outlet_temperature=-2)])
def test_bypass_and_a_low_outlet_reading_look_alike_with_few_tags(frame):
    event = last_event(frame, asset=asset(FEW))
    assert (event["kind"], event["tag"]) == ("undetermined", "outlet_temperature")
    assert set(event["cause"].split(" or ")) == {"bypass", "sensor fault in outlet_temperature"}
    assert "upstream_drain_temperature" in event["evidence"]


def test_a_dead_tag_is_no_witness():
    dead = pl.when(pl.int_range(pl.len()) < HEALTHY).then("level")
    frame = biased(heater(), drain_temperature=3).with_columns(dead)
    event = last_event(frame, asset=asset())
    assert event["kind"] == "undetermined"
    assert "level too low" in event["cause"]


def test_a_condition_that_really_changed_takes_no_blame():
    event = last_event(biased(heater(conductance=-0.15), load=-15), asset=asset())
    assert (event["kind"], event["cause"]) == ("equipment", "fouling")


def test_without_an_asset_an_input_is_blamed_but_a_target_may_be_right():
    options = {"target": "outlet_temperature", "tags": FEW}
    event = last_event(biased(heater(), steam_pressure=0.1), **options)
    assert (event["kind"], event["tag"]) == ("sensor", "steam_pressure")
    event = last_event(biased(heater(), outlet_temperature=3), **options)
    assert (event["kind"], event["tag"]) == ("undetermined", "outlet_temperature")
    assert "sensor fault in outlet_temperature" in event["cause"]


@pytest.mark.parametrize("lost", [0.05, 0.1, 0.2])
def test_without_an_asset_fouling_is_not_blamed_on_the_drain_sensor(lost):
    event = last_event(heater(conductance=-lost), target="outlet_temperature")
    assert event["kind"] != "sensor"
    assert "equipment" in event["cause"]


def test_a_noisy_reading_is_not_called_a_bias():
    noise = np.random.default_rng(1).normal(0, 1.5, ROWS)
    event = last_event(biased(heater(), drain_temperature=pl.Series(noise)), asset=asset())
    assert event["kind"] == "undetermined"
    assert event["cause"].startswith("erratic reading of drain_temperature")


def test_a_twin_sensor_settles_it():
    noise = np.random.default_rng(1).normal(0, 0.1, ROWS)
    frame = heater().with_columns(twin=pl.col("outlet_temperature") + noise)
    event = last_event(biased(frame, twin=3))
    assert (event["kind"], event["tag"]) == ("sensor", "twin")


def test_several_tags_off_together_are_the_equipment():
    generic = {"kind": "generic", "targets": ["outlet_temperature", "drain_temperature"]}
    event = last_event(heater(conductance=-0.25), asset=generic)
    assert event["kind"] == "equipment"
    assert "drain_temperature" in event["evidence"]


def test_units_change_neither_verdict_nor_loss():
    frame, us = heater(conductance=-0.3), asset()
    for role in us["tags"].values():
        role["unit"] = {"degC": "degF", "MPa": "psig"}.get(role["unit"], role["unit"])
    converted = frame.with_columns(
        pl.col("^.*temperature$") * 1.8 + 32, (pl.col("steam_pressure") - 0.101325) * 145.0377
    )
    first, second = last_event(frame, asset=asset()), last_event(converted, asset=us)
    assert (first["cause"], first["severity"]) == (second["cause"], second["severity"])
    assert second["deviation"] == pytest.approx(1.8 * first["deviation"], rel=1e-3)
    assert second["loss_mw"] == pytest.approx(first["loss_mw"], rel=1e-3)
    assert first["loss_heat_rate_percent"] == pytest.approx(first["loss_mw"] / 2.25, rel=0.2)


@pytest.mark.parametrize(
    ("limits", "severity"),
    [
        ({}, "medium"),
        ({"ttd": 5}, "low"),
        ({"ttd": 1.5}, "high"),
        ({"outlet_temperature": 0.8}, "critical"),
    ],
)
def test_severity_is_the_share_of_the_limit(limits, severity):
    frame = biased(heater(), outlet_temperature=-2)
    assert last_event(frame, asset=asset(limits=limits))["severity"] == severity


def test_one_tag_among_hundreds_is_found():
    random = np.random.default_rng(0)
    values = random.normal(size=(1500, 4)).cumsum(axis=0) % 7 @ random.normal(size=(4, 200))
    values += random.normal(0, 0.1, values.shape)
    values[1200:, 123] += 3
    frame = pl.DataFrame(values)
    event = forewarn.fit(frame[:1000]).score(frame).events.row(-1, named=True)
    assert event["tag"] == "column_123"
    assert event["cause"].startswith("sensor fault in column_123 or equipment")
