import json
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import forewarn
from forewarn.diagnosis.wording import amount, joined
from forewarn.report.wording import alike, in_step, share


def between(first, last=31):
    return pl.col("time").is_between(datetime(2025, 7, first), datetime(2025, 7, last), "left")


def where(frame, when, **changes):
    return frame.with_columns(
        pl.when(when).then(value).otherwise(pl.col(tag)).alias(tag)
        for tag, value in changes.items()
    )


def every_tag(frame, when, change):
    return where(frame, when, **{tag: change(pl.col(tag)) for tag in frame.columns[1:]})


def test_healthy_data_is_called_healthy(machine, monitor):
    verdict = monitor.score(machine).summary.verdict
    assert (verdict.status, verdict.headline) == ("normal", "No fault found after the healthy span")
    assert "2025-07-11 00:00 to 2025-07-20 23:50" in verdict.lines[0]


def test_an_open_event_gives_its_size_and_start(machine, monitor):
    summary = monitor.score(where(machine, between(15), outlet=pl.col("outlet") - 3)).summary
    assert summary.verdict.status == "alarm"
    assert summary.verdict.headline.startswith("Alarm since 2025-07-15 0")
    assert "outlet has read 3.0 degC below expected" in str(summary)
    (event,) = json.loads(json.dumps(summary.to_json(), allow_nan=False))["events"]
    assert (event["tag"], event["end"]) == ("outlet", None)


def test_an_event_counts_as_cleared_only_if_the_monitor_could_see_afterwards(machine, monitor):
    faulty = where(machine, between(12, 13), outlet=pl.col("outlet") + 3)
    assert "1 event, since cleared" in monitor.score(faulty).summary.verdict.headline
    blind = str(monitor.score(where(faulty, between(17), outlet=None)).summary)
    assert "cleared" not in blind
    assert "outlet was missing for 4 days, up to the end" in blind


def test_a_noisy_tag_is_not_told_as_a_tiny_shift(machine, monitor):
    noise = pl.Series(np.random.default_rng(1).normal(0, 1, len(machine)))
    summary = monitor.score(where(machine, between(15), outlet=pl.col("outlet") + noise)).summary
    assert "outlet has read unsteadily" in str(summary)


def at_higher_load(frame, when):
    rise = {"load": 60, "flow": 180, "pressure": 48, "outlet": 30}
    return where(frame, when, **{tag: pl.col(tag) + by for tag, by in rise.items()})


BLIND = {
    "nothing after": (lambda f: f.filter(between(1, 11)), "All the data lies in the healthy span"),
    "one row after": (lambda f: f.head(1441), "too little data"),
    "rows absent": (lambda f: f.filter(~between(11, 20)), "covers only 10%"),
    "all dead": (lambda f: every_tag(f, between(11), lambda _: None), "missing or frozen"),
    "all frozen": (lambda f: every_tag(f, between(11), lambda tag: tag.get(1439)), "frozen"),
    "off": (lambda f: every_tag(f, between(11), lambda tag: tag / 1000), "machine was off"),
    "off at the end": (lambda f: every_tag(f, between(20), lambda t: t / 1000), "last 24 h"),
    "target dies": (lambda f: where(f, between(20), outlet=None), "outlet was missing for 24 h"),
    "input frozen": (lambda f: where(f, between(15), flow=pl.col("flow").get(2015)), "flow was fr"),
    "input absent": (lambda f: f.drop("flow"), "flow was absent from the data"),
    "unfamiliar": (lambda f: at_higher_load(f, between(11)), "unfamiliar"),
}


@pytest.mark.parametrize("case", BLIND)
def test_a_blind_monitor_never_sounds_healthy(case, machine, monitor, tmp_path):
    change, told = BLIND[case]
    result = monitor.score(change(machine))
    assert result.summary.verdict.status != "normal"
    assert "No fault" not in str(result.summary)
    assert told in str(result.summary)
    result.report(tmp_path / "report.html")
    assert told in (tmp_path / "report.html").read_text("utf-8")


def test_good_data_before_the_healthy_span_does_not_cover_for_dead_data_after(machine):
    data = every_tag(machine, between(20), lambda _: None)
    result = forewarn.fit(data, "outlet", healthy="2025-07-10..2025-07-19").score(data)
    assert result.summary.verdict.status == "alarm"
    assert "no readings of outlet" in result.summary.verdict.headline


def test_absent_time_counts_like_missing_data(machine, monitor):
    def without(hours):
        return machine.filter(~pl.int_range(pl.len()).is_between(1800, 1800 + 6 * hours, "left"))

    summary = monitor.score(without(82)).summary
    assert summary.verdict.headline == "Not fully checked: the data covers only 66% of the time"
    assert "% of the time)" in summary.verdict.lines[-1]
    assert "100%" not in str(summary)
    assert summary.to_json()["absent_seconds"] == 82 * 3600
    verdict = monitor.score(without(18)).summary.verdict
    assert (verdict.status, "100%" in verdict.lines[0]) == ("normal", False)
    # Neither the gap nor the dropouts reach a tenth of the time, but together they do.
    dropouts = where(without(18), pl.int_range(pl.len()) % 50 < 3, outlet=None)
    assert monitor.score(dropouts).summary.verdict.status == "partial"


def test_new_conditions_are_named(machine, monitor):
    summary = monitor.score(at_higher_load(machine, between(18))).summary
    load = summary.to_json()["new_conditions"]["load"]
    assert load["for"] == "3 days"
    assert load["reached"].startswith("up to 15")


def test_slower_data_gets_a_note(machine, monitor):
    assert "rows are 1 h apart" in monitor.score(machine.gather_every(6)).summary.notes[0]
    assert not any("apart" in note for note in monitor.score(machine).summary.notes)


def test_data_without_stamps_is_told_in_rows(machine):
    learned_from, later = machine.drop("time").head(1440), machine.drop("time").tail(1000)
    monitor = forewarn.fit(learned_from, "outlet")
    assert monitor.score(learned_from).summary.verdict.status == "unchecked"
    assert "row 1 to row 1,000" in str(monitor.score(later).summary)


def test_numbers_in_words():
    values = 0.04567, 3, -12345.6, 0, None, 2e-9
    assert [amount(each) for each in values] == ["0.046", "3.0", "-12,346", "0", "–", "2.0e-09"]
    assert [share(part, 1000) for part in (0, 1, 999, 1000)] == [
        "0%",
        "under 1%",
        "over 99%",
        "100%",
    ]
    assert in_step(-1.872, -7e-6, None) == ["-1.872", "0.000", "–"]
    assert alike(37.264, 37.861) == ("37.26", "37.86", "-0.60")
    assert (joined(["a"]), joined(list("abcde"))) == ("a", "a, b, c and 2 more")
