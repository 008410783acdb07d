"""What looks like a fault for a while and is none, and faults that are easily blamed wrongly."""

import numpy as np
import polars as pl
import pytest
from machines import at, changed, machine, states
from polars.testing import assert_frame_equal

import forewarn
from forewarn.arrays import DAY, HOUR, MINUTE
from forewarn.simulation.plants import simulate

DATA = machine(9000)
ROWS = np.arange(len(DATA))
RULE = {"kind": "generic", "running": {"tag": "load", "above": 30}}


@pytest.fixture(scope="module")
def monitor():
    return forewarn.fit(DATA[:5000], "outlet")


@pytest.fixture(scope="module")
def every_tag():
    return forewarn.fit(DATA[:5000])


def faded(frame, first, ramp, lasting):
    """Every tag fades to zero or to an ambient 20, stays there, and comes back."""
    on = np.interp(ROWS, np.cumsum([first, ramp, lasting, ramp]), [1, 0, 0, 1])
    return frame.with_columns(
        pl.col("load", "flow", "pressure") * on, (pl.col("inlet", "outlet") - 20) * on + 20
    )


@pytest.mark.parametrize("ramp", [15, 60, 150])
@pytest.mark.parametrize("first", [6000, 6070, 6140, 6210])
def test_a_slow_run_down_raises_no_event(monitor, every_tag, first, ramp):
    for each in (monitor, every_tag):
        assert each.score(faded(DATA, first, ramp, 600)).events.is_empty()


@pytest.mark.parametrize("plant", ["heater", "turbine"])
def test_a_plant_that_takes_hours_to_run_down_raises_no_event(plant, monkeypatch):
    monkeypatch.setattr("forewarn.simulation.dispatch._START_RATE", 0.002 / MINUTE)
    stop = 16 * DAY + 3 * HOUR, 16 * DAY + 15 * HOUR
    data = simulate(plant, days=18, step=2 * MINUTE, shutdowns=[stop]).frame
    assert forewarn.fit(data[: 14 * 720]).score(data).events.is_empty()


@pytest.mark.parametrize("asset", [None, RULE])
def test_a_stop_in_the_healthy_span_does_not_blunt_the_limits(monitor, asset):
    stopped = forewarn.fit(faded(DATA, 2000, 200, 400)[:5000], "outlet", asset=asset)
    assert stopped.detectable["outlet"][0] < 1.3 * monitor.detectable["outlet"][0]


def test_slow_warming_after_a_stop_is_no_event_but_a_lasting_shift_is(monitor):
    data = faded(DATA, 5200, 20, 900)
    warming = changed(data, "outlet", 6120, add=-20 * np.exp(-ROWS[:2880] / 150))
    assert monitor.score(warming).events.is_empty()
    assert set(states(monitor, changed(data, "outlet", 6120, add=-2))[6700:]) == {"alarm"}


def test_a_stop_amid_an_event_leaves_its_diagnosis_alone(monitor):
    faulty = changed(DATA, "outlet", 5500, add=0.5)
    (plain,) = monitor.score(faulty).events.to_dicts()
    (stopped,) = monitor.score(faded(faulty, 7000, 30, 600)).events.to_dicts()
    assert (stopped["cause"], stopped["severity"]) == (plain["cause"], plain["severity"])
    assert stopped["deviation"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("first", [6000, 6070, 6140, 6210])
def test_a_fast_growing_fault_is_not_taken_for_a_run_down(monitor, first):
    growing = changed(DATA, "outlet", first, add=-0.5 * ROWS[: 9000 - first])
    assert monitor.score(growing).events["start"][0] <= at(first + 20)


@pytest.mark.parametrize("value", [0.0, DATA["inlet"][6000]])
def test_an_input_that_sticks_raises_no_alarm(value):
    monitor = forewarn.fit(DATA[:2500], "outlet")
    result = monitor.score(changed(DATA, "inlet", 6000, to=value)[:6100])
    assert "alarm" not in result.samples["state"]
    assert result.events["dead_tags"].to_list() == ["inlet"]


def test_with_every_tag_watched_a_large_fault_clears_soon(every_tag):
    (event,) = every_tag.score(changed(DATA, "outlet", 6000, 7000, add=30)).events.to_dicts()
    assert event["tag"] == "outlet"
    assert event["end"] < at(7040)  # the lag terms still hold the fault for a while


@pytest.mark.parametrize("tag", ["flow", "inlet"])
def test_an_input_far_out_of_range_is_blamed(monitor, tag):
    events = monitor.score(changed(DATA, tag, 6000, add=6 * DATA[tag].std())).events
    assert events.select("kind", "tag").rows() == [("sensor", tag)]


@pytest.mark.parametrize("tag", ["a", "b"])
def test_of_twins_the_one_that_stepped_is_named(tag):
    """What both measure is 3 below usual, so the twin that steps up by 3 looks the healthy one."""
    random = np.random.default_rng(0)
    truth = DATA["flow"] / 2 + 3 * np.cos((ROWS - 6000) / 150 + np.pi)
    data = DATA.with_columns(**{twin: truth + random.normal(0, 0.05, 9000) for twin in "ab"})
    result = forewarn.fit(data[:5000]).score(changed(data, tag, 6000, 6100, add=3))
    assert result.events["tag"].to_list() == [tag]


def test_all_of_it_is_the_same_in_any_chunking(every_tag):
    data = changed(faded(DATA, 6000, 60, 300), "outlet", 6900, 7100, add=30)
    data = changed(data, "inlet", 7300, to=0.0)[5800:7400]
    stream = every_tag.stream()
    pushed = pl.concat(stream.push(part) for part in data.iter_slices(7))
    assert_frame_equal(pushed, every_tag.score(data).samples)
