"""Monitors and streams that forewarn 0.1.0 saved."""

import json
from dataclasses import asdict

import polars as pl
import pytest

import forewarn
from forewarn.models.registry import model_class
from forewarn.monitor import storage
from forewarn.monitor.storage import format_of, pack, unpack

MONITORS = ("pump", "extended", "averaged", "unstamped", "neural", "particular", "heater")


def edit(path, monkeypatch, change):
    """Changes the content of a format 1 file."""
    saved = unpack(path.read_bytes(), "")
    change(saved)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "VERSION", 1)
        path.write_bytes(pack(saved))
    return path


@pytest.mark.parametrize("name", MONITORS)
def test_a_monitor_keeps_all_that_was_known_of_it(released, name):
    path = released.folder / f"{name}.fw"
    assert format_of(path.read_bytes()) == 1
    forewarn.load(path).save(path)
    assert format_of(path.read_bytes()) == 2
    learned = forewarn.load(path).learned
    known = asdict(learned.origin) | {"targets": learned.targets, "tags": learned.tags}
    before = released.facts[name]
    assert json.loads(json.dumps({key: known[key] for key in before})) == before
    assert (learned.asset is not None) == (name == "heater")


@pytest.mark.parametrize("name", ["pump", "extended", "averaged", "neural", "particular"])
def test_a_monitor_still_finds_a_fault(released, name):
    result = forewarn.load(released.folder / f"{name}.fw").score(released.later[400:1400])
    onset = released.later["time"][1000]
    alarm = pl.col("state") == "alarm"
    assert result.samples.filter(pl.col("time") < onset).select(alarm.mean()).item() < 0.05
    assert result.samples.tail(100).select(alarm.all()).item()


def test_a_network_is_not_trained_again(released, monkeypatch):
    monkeypatch.setattr(model_class("bp"), "fit", lambda *_: pytest.fail("It was trained."))
    path = released.folder / "neural.fw"
    weights = unpack(path.read_bytes(), "")["model"]
    assert pack(forewarn.load(path).learned.model.saved()) == pack(weights)


def test_a_monitor_that_held_a_sample_keeps_its_count_and_says_so(released, monkeypatch):
    path = edit(released.folder / "pump.fw", monkeypatch, lambda s: s["origin"].update(rows=90_000))
    monitor = forewarn.load(path)
    assert monitor.learned.origin.rows == 90_000
    assert any("held 1,000 of its 90,000" in note for note in monitor.notes)


def test_a_monitor_that_cannot_be_fitted_again_names_the_remedy(released, monkeypatch):
    path = released.folder / "pump.fw"
    edit(path, monkeypatch, lambda saved: saved["examples"]["values"][0].fill(1))
    with pytest.raises(forewarn.ModelFileError, match="Fit it from an export"):
        forewarn.load(path)
    edit(path, monkeypatch, lambda saved: saved.pop("examples"))
    with pytest.raises(forewarn.ModelFileError, match="whole monitor"):
        forewarn.load(path)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", ["pump", "averaged"])
def test_a_stream_carries_its_open_event_to_its_end(released, name, saved_again):
    path, state = (released.folder / f"{name}.{ending}" for ending in ("fw", "stream"))
    if saved_again:
        forewarn.load(path).save(path)
    stream, before = forewarn.load(path).stream(resume=state), released.facts[f"{name}.stream"]
    (event,) = stream.open_events
    for key in ("id", "start", "severity", "tag"):
        assert getattr(event, key) == before[key]
    assert event.deviation == pytest.approx(3, abs=0.2)
    with pytest.raises(forewarn.DataError, match="must increase"):
        stream.push(released.later[1201:1202])

    assert stream.push(released.later[1202:1400])["state"][-1] == "alarm"
    assert all(update.change == "worsened" for update in stream.updates())
    stream.save(state)
    stream = forewarn.load(path).stream(resume=state)
    assert [event.id for event in stream.open_events] == [before["id"]]
    stream.push(released.later[1400:])
    assert ("cleared", before["id"]) in [(each.change, each.event.id) for each in stream.updates()]


def test_a_stream_keeps_the_interval_that_it_was_averaging(released):
    monitor = forewarn.load(released.folder / "averaged.fw")
    stream = monitor.stream(resume=released.folder / "averaged.stream")
    assert stream.push(released.later[1204:1205])["time"].to_list() == [
        released.later["time"][row] for row in (1202, 1204)
    ]


def test_the_stream_of_another_monitor_is_refused(released):
    own = forewarn.load(released.folder / "pump.fw")
    others = (
        forewarn.load(released.folder / "extended.fw"),
        forewarn.fit(released.folder / "healthy.parquet", "bearing"),
        own.extend(released.later[400:900]),
        own.rebaseline(released.later[400:900]),
    )
    for other in others:
        with pytest.raises(forewarn.ModelFileError, match="no stream of this monitor"):
            other.stream(resume=released.folder / "pump.stream")
