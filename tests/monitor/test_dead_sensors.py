"""A dead sensor is an event that names it and says since when."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from machines import NOISE, at, changed, machine

import forewarn

DATA = machine(9000).with_columns(spare=np.random.default_rng(9).normal(size=9000))
TAGS = DATA.columns[1:]


@pytest.fixture(scope="module")
def monitor():
    return forewarn.fit(DATA[:5000], "outlet")


def killed(data, tag, how, first=6000, stop=7000):
    line = data[tag].to_numpy()
    noise = np.random.default_rng(1).normal(0, NOISE / 20, stop - first)
    to = {
        "missing": np.nan,
        "stuck": line[first],
        "noisy": line[first] + noise,
        "zeroed": 0.0,
        "interpolated": np.linspace(line[first], line[stop - 1], stop - first),
    }[how]
    return changed(data, tag, first, stop, to=to)


@pytest.mark.parametrize("tag", ["outlet", "flow"])
@pytest.mark.parametrize("how", ["missing", "stuck", "noisy", "zeroed", "interpolated"])
def test_each_kind_of_death_is_one_sensor_event(monitor, tag, how):
    (event,) = monitor.score(killed(DATA, tag, how)).events.to_dicts()
    assert (event["kind"], event["tag"], event["dead_tags"]) == ("sensor", tag, tag)
    assert {"missing": "no readings", "noisy": "stuck"}.get(how, how) in event["cause"]
    assert abs(event["start"] - at(6000)) <= timedelta(minutes=16)
    assert abs(event["end"] - at(7000)) <= timedelta(minutes=5)
    assert event["severity"] == ("medium" if tag == "outlet" else "low")


@pytest.mark.parametrize("how", ["missing", "stuck", "interpolated"])
def test_tags_that_die_together_are_one_event(monitor, how):
    data = DATA
    for tag in TAGS:
        data = killed(data, tag, how)
    result = monitor.score(data)
    (event,) = result.events.to_dicts()
    assert event["tag"] == "outlet"
    assert {"outlet", "flow", "inlet"} <= set(event["dead_tags"].split("; "))
    assert set(result.samples["state"][6040:6995]) == {"no_data"}


def test_tags_that_die_in_turn_are_an_event_each(monitor):
    data = killed(killed(DATA, "flow", "stuck", 6000, 8000), "outlet", "missing", 7000, 7500)
    assert monitor.score(data).events["tag"].to_list() == ["flow", "outlet"]


def test_a_dropout_or_a_tag_that_nothing_needs_is_no_event(monitor):
    assert monitor.score(killed(DATA, "outlet", "missing", 6000, 6020)).events.is_empty()
    assert monitor.score(killed(DATA, "spare", "missing")).events.is_empty()


def test_a_few_slow_rows_that_repeat_are_no_event():
    data = machine(3000, minutes=10)
    monitor = forewarn.fit(data[:2000], "outlet")
    for rows, events in ((7, 0), (12, 1)):
        held = changed(data, "flow", 2500, 2500 + rows, to=data["flow"][2500])
        assert len(monitor.score(held).events) == events


def test_a_fault_is_found_beside_a_dead_input(monitor):
    data = changed(killed(DATA, "flow", "stuck", 6000, 9000), "outlet", 7000, add=2)
    dead, fault = monitor.score(data).events.to_dicts()
    assert (dead["tag"], dead["end"], fault["end"]) == ("flow", None, None)
    assert fault["deviation"] == pytest.approx(2, abs=0.1)


def test_an_alarm_that_a_dying_sensor_raised_goes_on_as_its_event(monitor):
    stream = monitor.stream()
    stream.push(killed(DATA, "outlet", "interpolated", 6050, 9000)[5000:6300])
    opened, worsened = stream.updates()
    assert (opened.change, opened.event.dead_tags) == ("opened", ())
    assert (worsened.event.id, worsened.event.dead_tags) == (opened.event.id, ("outlet",))
    assert [event.id for event in stream.open_events] == [opened.event.id]


def test_a_frozen_sensor_fails_the_check(cli, tmp_path):
    killed(DATA, "outlet", "stuck", 6000, 9000).write_csv(tmp_path / "data.csv")
    options = "--target", "outlet", "--healthy", "..2025-01-03", "--fail-on-alarm"
    outcome = cli("check", tmp_path / "data.csv", *options, "-o", tmp_path)
    assert outcome.status != 0
    assert "stuck reading of outlet" in outcome.out


@pytest.mark.parametrize("zeroed", [["load"], ["load", "pressure"]])
def test_a_load_tag_at_zero_does_not_hide_a_fault(zeroed):
    twins = DATA.with_columns(steam=pl.col("flow") * 0.9 + pl.col("spare"))
    rule = {"kind": "generic", "running": {"tag": "load", "above": 30}}
    monitor, data = forewarn.fit(twins[:5000], "outlet", asset=rule), twins
    for tag in zeroed:
        data = killed(data, tag, "zeroed", 6000, 9000)
    result = monitor.score(changed(data, "outlet", 7000, add=3))
    assert "off" not in result.samples["state"]
    assert result.events["tag"].to_list() == ["load", "outlet"]
