"""Events that overlap, dead sensors and blunt targets, as every output tells them."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from math import nan

import openpyxl
import polars as pl
import pytest

import forewarn
from forewarn.detection.events import Event
from forewarn.fleet.entry import Entry
from forewarn.fleet.outcome import Outcome
from forewarn.fleet.overview import Overview
from forewarn.monitor.scoring import Scorer

BLUNT = "outlet cannot be watched usefully: <b>ambient</b> temperature is probably missing."


def day(number):
    return int(datetime(2025, 7, number, tzinfo=UTC).timestamp()) * 10**6


def event(start, end=None, **more):
    given = {"tag": "outlet", "deviation": 2.0, "peak_score": 5.0, "unit": "degC"} | more
    return Event(id=f"202507{start}T000000", start=day(start), end=end and day(end), **given)


def dead(start, end=None, tags=("flow",), **more):
    cause = f"stuck reading of {tags[0]}" + f" and {len(tags) - 1} more" * (len(tags) > 1)
    fields = {"deviation": nan, "peak_score": nan, "kind": "sensor", "cause": cause} | more
    return event(start, end, tag=tags[0], dead_tags=tags, **fields)


SEVERAL = [
    event(16, severity="high", deviation=-3.0, present_deviation=-4.5),
    dead(18, tags=("flow", "pressure"), severity="medium"),
    event(12, present_deviation=2.1, kind="sensor", cause="sensor fault in outlet"),
    event(13, 14, deviation=9.0, severity="critical"),
]


@pytest.fixture
def found(monkeypatch):
    """The events that scoring ends with."""
    events = []
    monkeypatch.setattr(Scorer, "final_events", events)
    return events


def test_the_verdict_names_every_open_event(machine, monitor, found):
    found += SEVERAL
    verdict = monitor.score(machine).summary.verdict
    assert (verdict.status, verdict.headline) == (
        "alarm",
        "Alarm since 2025-07-16 00:00: outlet reads 4.5 degC below expected (high severity), "
        "and 2 more open events",
    )
    worst, stuck, older, ended = verdict.lines
    assert "3.0 degC below expected on average" in worst
    assert "now reads 4.5 degC below" in worst
    assert "flow and pressure have given no live reading since 2025-07-18 00:00" in stuck
    assert older.startswith("Also open: likely sensor fault in outlet (low severity)")
    assert ended.startswith("Ended: outlet read 9.0 degC above expected, from 2025-07-13")


def test_the_last_event_to_end_need_not_be_the_last_to_start(machine, monitor, found):
    found += [event(12, 18), event(13, 14)]
    assert "The last event ended at 2025-07-18" in str(monitor.score(machine).summary)


def test_the_table_is_by_start_with_present_sizes_and_dead_tags(machine, monitor, found):
    found += SEVERAL
    events = monitor.score(machine).events
    assert events["start"].dt.day().to_list() == [12, 13, 16, 18]
    assert events.select("deviation", "present_deviation", "dead_tags").rows()[2:] == [
        (-3.0, -4.5, ""),
        (None, None, "flow; pressure"),
    ]


@pytest.mark.parametrize("end", [None, 19])
def test_a_dead_sensor_fails_a_script_and_is_in_every_file(
    machine, monitor, found, cli, tmp_path, end
):
    found.append(dead(18, end, tags=("=flow", "<i>load</i>")))
    machine.write_parquet(data := tmp_path / "data.parquet")
    monitor.save(model := tmp_path / "a.fw")
    command = "score", model, data, "-o", (out := tmp_path / "out"), "--xlsx", "--fail-on-alarm"
    printed, as_json = cli(*command), cli(*command, "--json")
    assert (printed.status, as_json.status) == (1, 1)
    (told,) = json.loads(as_json.out)["events"]
    assert (told["dead_tags"], told["deviation"]) == (["=flow", "<i>load</i>"], None)
    assert pl.read_csv(out / "events.csv")["dead_tags"].item() == "'=flow; <i>load</i>"
    heading, cells = openpyxl.load_workbook(out / "report.xlsx")["Events"].rows
    cell = cells[[each.value for each in heading].index("dead_tags")]
    assert (cell.value, cell.data_type) == ("=flow; <i>load</i>", "s")
    page = (out / "report.html").read_text("utf-8")
    assert "<i>load" not in page
    for text in (printed.out, page):
        assert "no live reading" in text
        assert "above expected" not in text


def test_the_report_and_the_terminal_explain_each_open_event(
    machine, monitor, found, cli, tmp_path
):
    found += [event(start, evidence=f"Evidence of day {start}.") for start in range(12, 17)]
    machine.write_parquet(data := tmp_path / "data.parquet")
    monitor.save(model := tmp_path / "a.fw")
    assert cli("score", model, data, "-o", tmp_path / "out").out.count("Evidence of day") == 3
    assert (tmp_path / "out" / "report.html").read_text("utf-8").count("Evidence of day") == 5


def test_the_fleets_page_names_each_open_event(machine, monitor, found, tmp_path):
    found += SEVERAL
    outcome = Outcome(Entry("Heater", "heater", tmp_path), monitor.score(machine).summary.to_json())
    assert outcome.worst_event["severity"] == "high"
    Overview("Unit 3", (outcome,), datetime.now()).write(tmp_path / "index.html")
    page = (tmp_path / "index.html").read_text("utf-8")
    for told in ("(3 open)", "4.5 degC below", "stuck reading of flow", "sensor fault in outlet"):
        assert told in page


def test_a_blunt_target_is_told_wherever_the_monitor_is(machine, monitor, tmp_path, capsys):
    from forewarn.cli.showing import show_monitor

    origin = replace(monitor.learned.origin, blunt={"outlet": BLUNT})
    forewarn.Monitor(replace(monitor.learned, origin=origin)).save(tmp_path / "a.fw")
    blunt = forewarn.load(tmp_path / "a.fw")
    assert BLUNT in blunt.notes
    show_monitor(blunt.learned)
    assert BLUNT in capsys.readouterr().out
    result = blunt.score(machine)
    told = result.summary.to_json()
    assert told["status"] == "partial"
    assert told["headline"] == "Not fully checked: outlet cannot be watched usefully"
    assert (told["lines"][0], told["monitor"]["blunt"]) == (BLUNT, {"outlet": BLUNT})
    result.report(tmp_path / "report.html")
    assert "&lt;b&gt;ambient" in (tmp_path / "report.html").read_text("utf-8")
