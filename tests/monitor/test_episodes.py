import tomllib
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest

import forewarn
from forewarn.arrays import DAY, MINUTE
from forewarn.monitor.indicators import indicators
from forewarn.simulation.plants import Fault, simulate

STEP, HEALTHY = 5 * MINUTE, "2025-07-01..2025-07-10"


@pytest.fixture(scope="module")
def worn():
    """A bypass that is mended, then fouling that grows."""
    faults = [
        Fault("bypass", 0.04, 11 * DAY, end=12 * DAY),
        Fault("fouling", 0.4, 15 * DAY, 8 * DAY),
    ]
    run = simulate("heater", days=23, step=STEP, faults=faults, seed=3)
    asset = tomllib.loads(run.asset_text) | {"limits": {"ttd": 2.2}}
    return run.frame, forewarn.fit(run.frame, healthy=HEALTHY, asset=asset)


def updates_of(stream, frame, rows):
    found = []
    for part in frame.iter_slices(rows):
        stream.push(part)
        found += stream.updates()
    return found


def flat(updates):
    fields = [asdict(each.event) | {"change": each.change, "time": each.time} for each in updates]
    return [value for each in fields for value in each.values()]


def test_each_grade_is_announced_once(worn):
    frame, monitor = worn
    updates = updates_of(monitor.stream(), frame[10 * DAY // STEP :], 10_000)
    last = [each for each in updates if each.event.id == updates[-1].event.id]
    assert [(each.change, each.event.severity) for each in last] == [
        ("opened", "low"),
        ("worsened", "medium"),
        ("worsened", "high"),
    ]
    mended = next(each.event for each in updates if each.change == "cleared")
    assert (mended.cause, mended.forecast, updates[-1].event.cause) == ("bypass", "", "fouling")


@pytest.mark.parametrize("rows", [1, 37])
def test_updates_are_the_same_in_any_chunking(worn, rows):
    frame, monitor = worn[0][10 * DAY // STEP :], worn[1]
    whole = updates_of(monitor.stream(), frame, len(frame))
    near = [pytest.approx(each) if isinstance(each, float) else each for each in flat(whole)]
    assert flat(updates_of(monitor.stream(), frame, rows)) == near


def test_a_saved_monitor_and_stream_carry_on_alike(worn, tmp_path):
    (frame, monitor), cut = worn, 18 * DAY // STEP
    stream = monitor.stream()
    updates_of(stream, frame[:cut], cut)
    monitor.save(tmp_path / "monitor")
    stream.save(tmp_path / "stream")
    resumed = forewarn.load(tmp_path / "monitor").stream(resume=tmp_path / "stream")
    assert resumed.open_event == stream.open_event
    later = updates_of(stream, frame[cut:], 500)
    assert later
    assert updates_of(resumed, frame[cut:], 500) == later


def test_the_limit_is_reached_about_when_it_was_foreseen(worn):
    frame, monitor = worn
    event = monitor.score(frame[: 19 * DAY // STEP]).events.row(-1, named=True)
    daily = pl.col("outlet_temperature").rolling_mean(DAY // STEP, center=True)
    passed = monitor.score(frame).residuals.filter(daily < -2.2)["time"][0]
    assert (event["trend_of"], event["limit"]) == ("ttd", 2.2)
    assert event["trend_per_day"] > 0
    assert event["limit_earliest"] < event["limit_expected"] < event["limit_latest"]
    # One run in five falls outside an 80% interval, but hardly any outside one twice as wide.
    margin = (event["limit_latest"] - event["limit_earliest"]) / 2
    assert event["limit_earliest"] - margin < passed < event["limit_latest"] + margin


def test_an_absurd_reading_from_the_first_row_gives_an_event(worn):
    frame, monitor = worn
    stream = monitor.stream()
    stream.push(frame[:300].with_columns(pl.col("drain_temperature") * 1e12))
    assert (stream.open_event.tag, stream.open_event.severity) == ("drain_temperature", "critical")


def test_the_per_sample_rule_gets_the_same_cause(worn):
    frame, monitor = worn
    plain = forewarn.fit(frame, healthy=HEALTHY, asset=monitor.learned.asset, method="pca-spe")
    causes = [cause for cause in plain.score(frame).events["cause"][-20:] if cause]
    assert "fouling" in causes
    assert all("fouling" in cause for cause in causes)


def test_indicators_are_expected_at_their_healthy_values(worn):
    """DCA too, although the drain is not watched here."""
    frame, monitor = worn
    one = forewarn.fit(frame, "outlet_temperature", healthy=HEALTHY, asset=monitor.learned.asset)
    *_, scored = one.score(frame).chunks()
    found = {each.name: each for each in indicators(one.learned, scored, slice(-200, None))}
    clean = simulate("heater", days=23, step=STEP, seed=3).frame[-200:]
    dca = (clean["drain_temperature"] - clean["inlet_temperature"]).mean()
    assert np.nanmean(found["dca"].expected) == pytest.approx(dca, abs=0.3)
    assert np.nanmean(found["dca"].actual) > dca + 3
    assert np.nanmean(found["ttd"].actual - found["ttd"].expected) > 2.2 == found["ttd"].limit
