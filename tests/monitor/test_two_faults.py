"""One event per fault: several may be open at once, each with its own start, size and cause."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from machines import at, changed, machine
from polars.testing import assert_frame_equal

import forewarn
from forewarn.arrays import DAY, HOUR, MINUTE
from forewarn.simulation.plants import Fault, simulate

DATA = machine(14_000)
HEALTHY = "2025-07-01..2025-07-14"
STEP = 5 * MINUTE


@pytest.fixture(scope="module")
def monitor():
    return forewarn.fit(DATA[:5000], "outlet")


@pytest.fixture(scope="module")
def every_tag():
    return forewarn.fit(DATA[:5000])


def near(stamp, row, minutes=90):
    return abs(stamp - at(row)) <= timedelta(minutes=minutes)


def heater(*faults, days=30, seed=1, **options):
    return simulate("heater", days=days, step=STEP, seed=seed, faults=faults, **options)


def events_of(run, target=None):
    asset = None if target else run.asset
    monitor = forewarn.fit(run.frame, target, healthy=HEALTHY, asset=asset)
    return monitor.score(run.frame).events.to_dicts()


def bias(size, day, tag="outlet_temperature", **options):
    return Fault("sensor-bias", size, day * DAY, tag=tag, **options)


@pytest.mark.parametrize("second", [-3, 1, 5])
def test_a_second_step_on_the_same_tag_is_judged_on_what_it_adds(monitor, second):
    data = changed(changed(DATA, "outlet", 6000, add=2), "outlet", 8000, add=second)
    first, later = monitor.score(data).events.to_dicts()
    assert near(first["start"], 6000) and near(later["start"], 8000)
    assert first["end"] is later["end"] is None
    assert first["deviation"] == pytest.approx(2, rel=0.05)
    assert later["deviation"] == pytest.approx(second, rel=0.05)


@pytest.mark.parametrize(("ends", "size"), [((10_000, 12_000), 1), ((12_000, 10_000), 5)])
@pytest.mark.parametrize("tag", ["outlet", "pressure"])
def test_each_event_ends_with_its_own_fault(every_tag, ends, size, tag):
    data = changed(DATA, "outlet", 6000, ends[0], add=2)
    events = every_tag.score(changed(data, tag, 8000, ends[1], add=size)).events
    assert events["tag"].to_list() == ["outlet", tag]
    assert all(near(stamp, row) for stamp, row in zip(events["end"], ends, strict=True))
    assert events["deviation"].to_list() == pytest.approx([2, size], rel=0.1)


def test_a_partial_repair_shrinks_the_event(monitor):
    data = changed(changed(DATA, "outlet", 6000, add=4), "outlet", 9000, add=-2)
    (event,) = monitor.score(data).events.to_dicts()
    assert event["end"] is None
    assert event["present_deviation"] == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("period", [120, 720, 2000])
def test_a_fault_that_swings_is_one_event(monitor, period):
    swing = np.sin(2 * np.pi * np.maximum(np.arange(len(DATA)) - 6000, 0) / period)
    assert len(monitor.score(DATA.with_columns(pl.col("outlet") + swing)).events) == 1


def test_a_fault_that_comes_and_goes_is_never_larger_than_it_was(monitor):
    rows = np.arange(len(DATA))
    bursts = 0.5 * ((rows > 5500) & (rows % 720 < 120))
    events = monitor.score(DATA.with_columns(pl.col("outlet") + bursts)).events
    assert events["deviation"][0] == pytest.approx(0.5, rel=0.2)
    assert events["present_deviation"].abs().max() < 1


def test_dead_inputs_do_not_end_an_event(monitor):
    data = changed(DATA, "outlet", 6000, add=0.3)
    for tag in ("inlet", "flow"):
        data = changed(data, tag, 8000, to=np.nan)
    result = monitor.score(data)
    assert result.events["end"].to_list() == [None, None]
    assert "normal" not in result.samples["state"][8000:]


def test_a_fault_that_begins_as_another_ends_is_its_own_event(every_tag):
    data = changed(changed(DATA, "outlet", 6000, 8000, add=2), "pressure", 8000, add=1)
    first, later = every_tag.score(data).events.to_dicts()
    assert near(first["end"], 8000, 150) and near(later["start"], 8000, 150)
    assert (later["tag"], later["deviation"]) == ("pressure", pytest.approx(1, rel=0.1))


@pytest.mark.parametrize("rows", [200, 2000, 7000])
def test_a_growing_fault_is_one_event_whose_present_size_leads_its_mean(monitor, rows):
    ramp = 4 * np.minimum(np.arange(8000) / rows, 1)
    (event,) = monitor.score(changed(DATA, "outlet", 6000, add=ramp)).events.to_dicts()
    assert event["present_deviation"] == pytest.approx(4, rel=0.03)
    assert event["deviation"] == pytest.approx(ramp.mean(), rel=0.05)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "fault",
    [
        Fault("fouling", 0.3, 16 * DAY),
        Fault("fouling", 0.4, 16 * DAY, 10 * DAY),
        Fault("tube-leak", 0.03, 16 * DAY, DAY),
        Fault("bypass", 0.1, 16 * DAY),
    ],
)
def test_a_fault_that_swings_with_the_load_is_one_event(fault, seed):
    assert len(events_of(heater(fault, seed=seed))) == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Fault("tube-leak", 0.02, 24 * DAY), "tube leak"),
        (Fault("fouling", 0.3, 22 * DAY, 6 * DAY), "fouling"),
    ],
)
def test_a_lasting_bias_does_not_hide_a_later_fault(fault, cause):
    first, later = events_of(heater(bias(2, 16), fault))
    assert (first["cause"], first["end"]) == ("sensor fault in outlet_temperature", None)
    assert first["deviation"] == pytest.approx(2, abs=0.2)
    assert later["cause"].split(" or ")[0] == cause


def test_a_bias_keeps_its_name_while_older_fouling_grows_against_it():
    run = heater(Fault("fouling", 0.5, 16 * DAY, 24 * DAY), bias(2, 23), days=40, seed=2)
    _, sensor = events_of(run)
    assert sensor["cause"].startswith("sensor fault in outlet_temperature")
    assert sensor["present_deviation"] == pytest.approx(2, rel=0.3)


def test_an_older_fault_that_goes_on_growing_is_graded_on():
    run = heater(
        Fault("fouling", 0.6, 15 * DAY, 25 * DAY), bias(4, 21, "drain_temperature"), days=40
    )
    fouling, sensor = events_of(run)
    assert (fouling["cause"], sensor["tag"]) == ("fouling", "drain_temperature")
    assert sensor["present_deviation"] == pytest.approx(4, rel=0.35)
    assert abs(fouling["present_deviation"]) > 3 * abs(fouling["deviation"])


@pytest.mark.parametrize("target", [None, "outlet_temperature"])
@pytest.mark.parametrize("size", [3, -3])
def test_a_bias_after_a_repaired_leak_reads_its_own_size(target, size):
    leak, outage = Fault("tube-leak", 0.04, 16 * DAY, end=20 * DAY), (20 * DAY - HOUR, 22 * DAY)
    *earlier, last = events_of(heater(leak, bias(size, 22), shutdowns=[outage]), target)
    assert all(event["end"] for event in earlier)
    assert (last["end"], last["deviation"]) == (None, pytest.approx(size, abs=0.2))


def test_a_fault_that_outlasts_an_outage_stays_one_event():
    run = heater(Fault("fouling", 0.3, 16 * DAY), shutdowns=[(20 * DAY, 22 * DAY)])
    assert [event["cause"] for event in events_of(run)] == ["fouling"]


def test_a_stream_tells_of_each_and_gives_the_batch(every_tag, tmp_path):
    data = changed(changed(DATA, "outlet", 6000, 9000, add=2), "pressure", 7500, add=9)[5500:9500]
    stream, parts, told = every_tag.stream(), [], []
    for part in data.iter_slices(97):
        parts.append(stream.push(part))
        told += [(each.change, each.event.tag) for each in stream.updates()]
        if part["time"][0] <= at(8500) <= part["time"][-1]:
            assert {event.tag for event in stream.open_events} == {"outlet", "pressure"}
            assert stream.open_event.severity == "critical"
        stream.save(tmp_path / "stream")
        stream = every_tag.stream(resume=tmp_path / "stream")
    assert_frame_equal(pl.concat(parts), every_tag.score(data).samples)
    assert [each for each in told if each[0] != "worsened"] == [
        ("opened", "outlet"),
        ("opened", "pressure"),
        ("cleared", "outlet"),
    ]
