"""When the machine runs, stops and warms, and when it is only its sensors that have died."""

import numpy as np
import polars as pl
import pytest
from machines import changed, machine

import forewarn
from forewarn.arrays import DAY, HOUR, MINUTE
from forewarn.data.rows import Rows
from forewarn.detection.operating_state import OFF, RUNNING, STOPPING, WARMING, stop_spans
from forewarn.detection.sensor_health import ZEROED
from forewarn.monitor.cleaning import Screen
from forewarn.simulation.plants import simulate

DATA = machine(9000)
ROWS = np.arange(len(DATA))
TAGS = DATA.columns[1:]
RULE = (TAGS.index("load"), 30.0, np.inf)
RULES = pytest.mark.parametrize("rule", [None, RULE])


def rows_of(frame, tags=None):
    values = frame.select(tags or frame.columns[1:]).to_numpy().T
    return Rows(frame["time"].dt.epoch("us").to_numpy().copy(), np.array(values, order="C"))


def screened(frame, rule=None, healthy=5000, step=MINUTE):
    """The operating states and the sensors' faults."""
    screen = Screen.fit(rows_of(frame[:healthy]), step, rule)
    _, operating, found = screen.step(screen.start(), rows_of(frame))
    return operating, found.faults


def phases(operating):
    return operating[np.flatnonzero(np.diff(operating, prepend=-1))].tolist()


def stopped(frame, ramp, first=6000, lasting=600, cooling=600):
    """Load, flow and pressure run down over `ramp` rows, and the temperatures cool slowly."""
    knots = np.cumsum([first - 1, ramp, lasting, ramp])
    on = np.interp(ROWS, knots, [1, 0, 0, 1])
    cooled = np.exp(-np.clip(ROWS - knots[1], 0, None) / cooling)
    warm = cooled + (1 - cooled) * np.interp(ROWS, knots[2:], [0, 1])
    return frame.with_columns(
        pl.col("load", "flow", "pressure") * on, (pl.col("inlet", "outlet") - 20) * warm + 20
    )


def at_load(knots, loads):
    return machine(9000, load=DATA["load"].to_numpy() * np.interp(ROWS, knots, loads))


@RULES
def test_a_trip_is_off_from_its_first_row_and_no_sensor_fault(rule):
    operating, faults = screened(stopped(DATA, 1), rule)
    assert phases(operating) == [RUNNING, OFF, WARMING, RUNNING]
    assert set(operating[6000:6600]) == {OFF}
    assert not faults.any()


@RULES
@pytest.mark.parametrize(("ramp", "delay"), [(15, 3), (60, 6), (240, 70)])
def test_a_run_down_is_stopping_before_it_is_off(rule, ramp, delay):
    operating, faults = screened(stopped(DATA, ramp), rule)
    assert operating[6000 + delay] == STOPPING
    assert set(operating[6000 + ramp : 6600 + ramp]) == {OFF}
    assert set(operating[6800 + 2 * ramp :]) == {RUNNING}
    assert not faults.any()


def test_a_run_down_is_seen_in_rows_slower_than_the_learned_ones():
    screen = Screen.fit(rows_of(DATA[:5000]), MINUTE)
    operating = screen.step(screen.start(), rows_of(stopped(DATA, 60).gather_every(5)))[1]
    assert phases(operating) == [RUNNING, STOPPING, OFF, WARMING, RUNNING]


@pytest.mark.parametrize("plant", ["heater", "turbine"])
@pytest.mark.parametrize("step", [MINUTE, 10 * MINUTE])
def test_a_simulated_shutdown_passes_through_every_state(plant, step):
    run = simulate(plant, days=18, step=step, shutdowns=[(16 * DAY, 16 * DAY + 20 * HOUR)])
    operating, faults = screened(run.frame, healthy=14 * DAY // step, step=step)
    assert phases(operating[14 * DAY // step :]) == [RUNNING, STOPPING, OFF, WARMING, RUNNING]
    assert (operating[: 14 * DAY // step] != RUNNING).mean() < 0.002
    assert not faults.any()


@RULES
@pytest.mark.parametrize("dead", [["load"], ["load", "pressure"]])
def test_tags_at_zero_while_the_flow_goes_on_are_zeroed(rule, dead):
    data = DATA
    for tag in dead:
        data = changed(data, tag, 6000, 8000, to=0.0)
    operating, faults = screened(data, rule if len(dead) == 1 else None)
    assert set(operating) == {RUNNING}
    assert (faults[[TAGS.index(tag) for tag in dead], 6000:8000] == ZEROED).all()


def test_three_pressures_at_zero_are_no_stop():
    data = simulate("heater", days=16).frame
    pressures = [tag for tag in data.columns if "pressure" in tag]
    for tag in pressures:
        data = changed(data, tag, 21000, to=0.0)
    operating, faults = screened(data, healthy=20000)
    assert OFF not in operating
    assert (faults[:, 21000:] == ZEROED).all(axis=1).sum() == len(pressures) == 3


def test_a_rule_tag_that_dies_during_a_stop_does_not_keep_the_machine_off():
    operating, faults = screened(changed(stopped(DATA, 30), "load", 6100, to=0.0), RULE)
    assert set(operating[6100:6600]) == {OFF}
    assert set(operating[7000:]) == {RUNNING}
    assert set(faults[RULE[0], 7000:]) == {ZEROED}


def test_a_rule_is_obeyed_where_the_other_tags_only_follow_the_load():
    data = at_load([6000, 6100], [1, 0.25])
    operating, _ = screened(data, RULE)
    np.testing.assert_array_equal(operating == OFF, data["load"] <= 30)


def test_a_rule_tag_that_is_no_input_is_obeyed_and_watched():
    asset = {"kind": "generic", "running": {"tag": "load", "above": 30}}
    cleaner = forewarn.fit(DATA[:5000], "outlet", tags=TAGS[1:], asset=asset).learned.cleaner
    data = changed(stopped(DATA, 30), "load", 8000, to=0.0)
    cleaned = cleaner.step(cleaner.start(), rows_of(data, cleaner.reads))
    assert set(cleaned.operating[6030:6630]) == {OFF}
    assert set(cleaned.operating[8000:]) == {RUNNING}
    assert cleaner.reads == (*cleaner.tags, "load")
    assert cleaned.faults.shape == (5, 9000)
    assert not cleaned.faults[:-1].any()
    assert set(cleaned.faults[-1, 8000:]) == {ZEROED}
    assert set(cleaned.dead_since[-1, 8000:]) == {cleaned.rows.time[8000]}


def test_a_status_tag_is_obeyed_at_once():
    data = DATA.with_columns(status=pl.Series(1.0 * (ROWS // 1000 != 6)))
    operating, faults = screened(data, (len(TAGS), 0.5, np.inf))
    np.testing.assert_array_equal(operating == OFF, ROWS // 1000 == 6)
    assert not faults.any()


def test_a_trip_of_a_machine_that_only_knew_one_load_is_off_once_it_begins_to_cool():
    operating, _ = screened(stopped(machine(9000, load=np.full(9000, 80.0)), 1))
    assert set(operating[6080:6600]) == {OFF}


def test_a_new_low_load_that_holds_is_running():
    load = np.where(ROWS < 6000, DATA["load"], np.interp(ROWS, [6000, 6060], [95, 35]))
    operating, _ = screened(machine(9000, load=load))
    assert phases(operating) == [RUNNING, STOPPING, RUNNING]
    assert set(operating[6090:]) == {RUNNING}


@pytest.mark.parametrize("plant", ["heater", "turbine"])
def test_the_wander_of_a_new_low_load_is_seldom_a_run_down(plant):
    screen = Screen.fit(rows_of(simulate(plant, days=14).frame), MINUTE)
    low = rows_of(simulate(plant, days=2, seed=2, load_range=(0.35, 0.35)).frame)
    assert (screen.step(screen.start(), low)[1] != RUNNING).mean() < 0.05


@pytest.mark.parametrize("tags", [["outlet"], ["inlet", "outlet"], ["flow", "pressure"]])
@pytest.mark.parametrize("first", [6000, 6070, 6140, 6210])
@pytest.mark.parametrize("rows", [1, 30])
def test_a_fault_in_one_or_two_tags_is_not_held_up(tags, first, rows):
    data = DATA.with_columns(pl.col(tags) * np.interp(ROWS, [first, first + rows], [1, 0.4]))
    assert set(screened(data)[0][: first + 5]) == {RUNNING}


@pytest.mark.parametrize("value", [np.nan, 0.0, None])
def test_dead_data_is_off_only_after_a_stop(value):
    for data, state in ((DATA, RUNNING), (stopped(DATA, 30), OFF)):
        for tag in TAGS:
            data = changed(data, tag, 6300, to=data[tag][6300] if value is None else value)
        assert set(screened(data)[0][6300:]) == {state}


def test_loads_that_cross_zero_each_on_their_own_are_no_stop():
    random = np.random.default_rng(0)
    feeders = {
        f"feeder {number}": 10 + random.normal(0, 1, 9000) - np.interp(ROWS, [6000, 7000], [0, by])
        for number, by in enumerate([10, 10, 20, 0, 0, 0])
    }
    assert OFF not in screened(DATA.select("time", **feeders))[0]


@RULES
def test_a_stop_in_the_healthy_span_is_found_with_its_ramps(rule):
    data = stopped(DATA, 200, first=2000)
    (span,) = stop_spans(rows_of(data), screened(data, rule)[0])
    first, last = np.searchsorted(rows_of(data).time, span)
    assert 1850 < first < 2100
    assert 2970 < last < 3200


@RULES
@pytest.mark.parametrize("seed", range(3))
def test_any_chunking_gives_the_batch(rule, seed):
    random = np.random.default_rng(seed)
    screen = Screen.fit(rows_of(DATA[:5000]), MINUTE, rule)
    data = changed(stopped(DATA, random.integers(10, 100)), "load", 7500, 7600, to=0.0)
    rows = rows_of(data[5800:7700].filter(random.random(1900) < 0.9))
    rows.values[random.random(rows.values.shape) < 0.02] = np.nan
    live, operating, found = screen.step(screen.start(), rows)
    chunk, memory = np.cumsum(random.random(len(rows)) < 0.3), screen.start()
    parts = [screen.step(memory, rows.where(chunk == number)) for number in np.unique(chunk)]
    np.testing.assert_array_equal(np.hstack([part[0] for part in parts]), live)
    np.testing.assert_array_equal(np.hstack([part[1] for part in parts]), operating)
    np.testing.assert_array_equal(np.hstack([part[2].faults for part in parts]), found.faults)
    assert set(operating) == {RUNNING, STOPPING, OFF, WARMING}
