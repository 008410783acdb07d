"""What the default method finds, and what it lets pass."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from machines import NOISE, at, changed, machine, states

import forewarn
from forewarn.arrays import DAY, HOUR
from forewarn.simulation.plants import Fault, simulate

DATA = machine(9000)
HEALTHY = DATA[:5000]
TAGS = DATA.columns[1:]


@pytest.fixture(scope="module")
def monitor():
    return forewarn.fit(HEALTHY, "outlet")


def test_a_healthy_machine_is_normal_and_predicted_to_its_noise(monitor):
    result = monitor.score(DATA)
    assert set(result.samples["state"]) == {"normal"}
    assert result.residuals["outlet"][5000:].std() == pytest.approx(NOISE, rel=0.1)
    np.testing.assert_allclose(
        result.expected["outlet"] + result.residuals["outlet"], DATA["outlet"]
    )


@pytest.mark.parametrize("size", [-0.3, 1, 50])
def test_one_fault_is_one_event_that_clears_soon(monitor, size):
    (event,) = monitor.score(changed(DATA, "outlet", 6000, 7500, add=size)).events.to_dicts()
    slack = timedelta(minutes=20 if abs(size) >= 1 else 90)
    assert at(6000) <= event["start"] < at(6000) + slack
    assert at(7499) <= event["end"] < at(7500) + slack
    assert (event["tag"], event["deviation"]) == ("outlet", pytest.approx(size, rel=0.1))


@pytest.mark.parametrize("tag", ["outlet", "inlet"])
@pytest.mark.parametrize("rows", [1, 2, 3])
@pytest.mark.parametrize("size", [0.6, 3, 1e4])
def test_a_spike_is_no_event(monitor, tag, rows, size):
    assert "alarm" not in states(monitor, changed(DATA, tag, 6000, 6000 + rows, add=size))


def test_the_stated_smallest_shift_is_found_in_about_the_stated_time(monitor):
    shift, delay = monitor.detectable["outlet"]
    found = states(monitor, changed(DATA, "outlet", 6000, add=shift)) == "alarm"
    assert timedelta(minutes=int(found.argmax()) - 6000) < 2 * delay
    assert found[6000 + 2 * delay // timedelta(minutes=1) :].mean() > 0.9
    assert "alarm" not in states(monitor, changed(DATA, "outlet", 6000, add=shift / 3))


def test_more_noise_with_the_same_mean_is_found(monitor):
    noise = np.random.default_rng(1).normal(0, 3 * NOISE, 1500)
    result = monitor.score(changed(DATA, "outlet", 6000, 7500, add=noise))
    assert result.events.height == 1
    assert (result.samples["state"][6100:7500] == "alarm").mean() > 0.95
    assert "alarm" not in result.samples["state"][7600:]


def test_with_no_target_every_tag_is_watched():
    monitor = forewarn.fit(HEALTHY)
    assert set(monitor.targets) == set(TAGS)
    assert monitor.score(changed(DATA, "pressure", 7000, add=0.3)).events["tag"].to_list() == [
        "pressure"
    ]


def test_a_tag_that_follows_the_target_does_not_hide_its_fault():
    metal = pl.col("outlet") + np.random.default_rng(2).normal(0, NOISE / 2, len(DATA))
    monitor = forewarn.fit(DATA.with_columns(metal=metal)[:5000], "outlet")
    result = monitor.score(changed(DATA, "outlet", 6000, add=0.5).with_columns(metal=metal))
    assert (result.samples["state"][6100:] == "alarm").all()
    assert result.residuals["outlet"][6100:].mean() == pytest.approx(0.5, abs=0.05)


def test_new_conditions_are_unfamiliar_and_a_large_fault_there_still_alarms(monitor):
    load = DATA["load"].to_numpy() - np.interp(np.arange(9000), [5500, 6000], [0, 45])
    low = machine(9000, load=load).with_columns(
        pl.col("outlet") + np.maximum(60 - load, 0) ** 2 / 500
    )
    found = states(monitor, low)[6000:]
    assert "alarm" not in found
    assert (found == "unfamiliar").mean() > 0.7
    assert (states(monitor, changed(low, "outlet", 7000, add=25))[7150:] == "alarm").all()


def stopped(frame, first, stop):
    """Load, flow and pressure run down and up again; the outlet cools, and recovers slowly."""
    rows = np.arange(len(frame))
    on = np.interp(rows, [first - 30, first, stop, stop + 40], [1, 0, 0, 1])
    warm = np.interp(rows, [first - 20, stop, stop + 90], [1, 0.3, 1])
    return frame.with_columns(
        pl.col("load", "flow", "pressure") * on, pl.col("inlet", "outlet") * warm
    )


@pytest.mark.parametrize(
    "asset", [None, {"kind": "generic", "running": {"tag": "load", "above": 30}}]
)
@pytest.mark.parametrize("target", ["outlet", None])
@pytest.mark.parametrize("stop_while_healthy", [False, True])
def test_a_stop_is_off_and_raises_no_event(asset, target, stop_while_healthy):
    data = stopped(stopped(DATA, 2000, 2500) if stop_while_healthy else DATA, 6000, 6600)
    monitor = forewarn.fit(data[:5000], target, asset=asset)
    found = states(monitor, changed(data, "outlet", 8000, add=0.5))
    assert set(found[6000:6600]) == {"off"}
    assert "alarm" not in found[:8000]
    assert set(found[8100:]) == {"alarm"}


@pytest.mark.parametrize(
    ("tag", "size"), [("outlet", 2), ("outlet", -300), ("inlet", 4), ("inlet", 1e6)]
)
def test_bad_stretches_in_the_healthy_span_are_named_and_do_not_blunt_it(monitor, tag, size):
    spoilt = HEALTHY
    for first in (700, 2600, 4100):
        spoilt = changed(spoilt, tag, first, first + 120, add=size)
    robust = forewarn.fit(spoilt, "outlet")
    assert robust.detectable["outlet"][0] < 1.4 * monitor.detectable["outlet"][0]
    assert "3 stretches" in robust.notes[0]
    assert "alarm" not in states(robust, DATA[5000:])


@pytest.mark.parametrize("death", ["missing", "frozen", "absent"])
def test_a_dead_input_does_not_blind_the_monitor(monitor, death):
    data = {
        "missing": changed(DATA, "flow", 5500, to=np.nan),
        "frozen": changed(DATA, "flow", 5500, to=DATA["flow"][5500]),
        "absent": DATA.drop("flow"),
    }[death]
    result = monitor.score(changed(data, "outlet", 8000, add=1))
    assert set(result.samples["state"][5000:8000]) == {"normal"}
    assert set(result.samples["state"][8050:]) == {"alarm"}
    assert "flow" in str(result.summary)


@pytest.mark.parametrize("tags", [["outlet"], TAGS, TAGS[:-1]])
@pytest.mark.parametrize("frozen", [False, True])
def test_dead_data_is_never_normal(monitor, tags, frozen):
    data = DATA
    for tag in tags:
        data = changed(data, tag, 6000, 7000, to=DATA[tag][5999] if frozen else np.nan)
    found = states(monitor, data)
    assert set(found[6010:7000]) == {"no_data"}
    assert set(found[7010:]) == {"normal"}


def test_a_quantised_tag_is_not_taken_for_frozen():
    coarse = DATA.with_columns(pl.col("outlet").round(0))
    assert set(states(forewarn.fit(coarse[:5000], "outlet"), coarse)) == {"normal"}


def test_a_short_wide_record_fits_with_limits_to_match():
    random = np.random.default_rng(3)
    values = random.normal(size=(1000, 3)) @ random.normal(size=(3, 23))
    frame = pl.DataFrame(values + random.normal(0, 0.1, values.shape))
    monitor = forewarn.fit(frame[:190])
    assert "alarm" not in states(monitor, frame)
    assert monitor.score(changed(frame, "column_4", 500, add=1)).events["tag"].to_list() == [
        "column_4"
    ]


def test_slower_rows_give_the_same_verdicts_and_faster_ones_are_refused(monitor):
    found = states(monitor, changed(DATA, "outlet", 8000, add=1).gather_every(10))
    assert "alarm" not in found[:800]
    assert set(found[815:]) == {"alarm"}
    faster = machine(600, minutes=0.25)
    with pytest.raises(forewarn.DataError, match='--every "1 min"'):
        monitor.score(faster)
    assert "alarm" not in monitor.score(faster, every="1 min").samples["state"]


@pytest.mark.parametrize("plant", ["heater", "turbine"])
@pytest.mark.parametrize("with_asset", [False, True])
def test_simulated_plants_through_a_shutdown_and_into_a_fault(plant, with_asset):
    fault = Fault("fouling" if plant == "heater" else "efficiency-loss", 0.15, onset=19 * DAY)
    run = simulate(plant, days=21, faults=[fault], shutdowns=[(16 * DAY, 16 * DAY + 20 * HOUR)])
    asset = run.asset if with_asset else None
    monitor = forewarn.fit(run.frame, run.target, healthy="2025-07-01..2025-07-14", asset=asset)
    (start,) = monitor.score(run.frame).events["start"]
    assert timedelta(0) <= start - run.frame["time"][19 * 1440] < timedelta(hours=3)


def test_an_event_that_only_waits_for_its_alarm_to_return_is_reported_as_ended(monitor):
    data = changed(DATA, "outlet", 5500, 7500, add=1.3 * monitor.detectable["outlet"][0])[:8500]
    stream = monitor.stream()
    stream.push(data)
    assert stream.open_event is not None
    assert at(7400) < monitor.score(data).events["end"][-1] < at(8300)
