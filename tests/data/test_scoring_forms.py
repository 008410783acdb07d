"""A monitor must read later data, in a batch or a stream, as it read the healthy data."""

from datetime import datetime, timedelta

import pandas as pd
import polars as pl
import pytest
from machines import changed, machine
from polars.testing import assert_frame_equal

import forewarn

FRAME = changed(machine(3000), "outlet", 2700, add=2)


def fitted(frame, **options):
    return forewarn.fit(frame[:2000], "outlet", **options)


def saved(frame, path):
    frame.write_csv(path)
    return path


@pytest.mark.parametrize("heading", ["outlet (degC)", " outlet", r"\\PI01\outlet"])
def test_a_heading_is_one_tag_in_a_file_and_in_a_frame(heading, tmp_path):
    frame = FRAME.rename({"outlet": heading})
    states = fitted(FRAME).score(FRAME).samples["state"].to_list()
    assert "alarm" in states
    of_file = forewarn.fit(saved(frame[:2000], tmp_path / "healthy.csv"), "outlet")
    of_frame = forewarn.fit(frame[:2000], heading)
    for samples in (
        of_file.score(frame).samples,
        of_file.stream().push(frame),
        of_frame.score(saved(frame, tmp_path / "all.csv")).samples,
    ):
        assert samples["state"].to_list() == states


def test_another_unit_is_refused_and_another_spelling_is_not(tmp_path):
    def in_unit(unit):
        return FRAME.rename({"outlet": f"outlet [{unit}]"})

    monitor = fitted(FRAME)
    assert len(monitor.score(in_unit("degF")).events) == 1
    monitor = forewarn.fit(saved(in_unit("degC")[:2000], tmp_path / "healthy.csv"), "outlet")
    assert len(monitor.score(saved(in_unit("Celsius"), tmp_path / "c.csv")).events) == 1
    for judge, data in (
        (monitor.score, saved(in_unit("degF"), tmp_path / "f.csv")),
        (monitor.score, in_unit("degF")),
        (monitor.stream().push, in_unit("degF")),
    ):
        with pytest.raises(forewarn.ForewarnError, match=r"in degF here.*in degC"):
            judge(data)


def through_autumn_change(frame):
    """Berlin's wall clock, whose repeated hour is rows 2,580 to 2,699."""
    start = datetime(2025, 10, 24, 5)
    utc = pl.Series([start + timedelta(minutes=row) for row in range(len(frame))])
    local = utc.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin")
    return frame.with_columns(time=local.dt.replace_time_zone(None))


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (through_autumn_change(FRAME), {"timezone": "Europe/Berlin"}),
        (FRAME[:2996], {"every": "5min"}),
        (FRAME.with_columns(pl.col("time").dt.strftime("%m/%d/%Y %H:%M")), {"date_order": "mdy"}),
        (FRAME.with_columns(read=pl.col("time") - timedelta(hours=1)), {"time_column": "read"}),
    ],
    ids=["timezone", "every", "date_order", "time_column"],
)
def test_a_stream_reads_with_the_options_of_the_fit(frame, options, size, tmp_path):
    monitor = fitted(frame, **options)
    stream = monitor.stream()
    parts = [stream.push(frame[:2572])]
    stream.save(tmp_path / "stream")
    stream = monitor.stream(resume=tmp_path / "stream")
    parts += map(stream.push, frame[2572:2710].iter_slices(size))
    parts.append(stream.push(frame[2710:]))
    assert_frame_equal(pl.concat(parts), monitor.score(frame).samples, rel_tol=1e-4)


def test_a_repeated_row_is_refused_before_it_is_averaged():
    stream = fitted(FRAME, every="5min").stream()
    stream.push(FRAME[:3])
    with pytest.raises(forewarn.ForewarnError, match="must increase"):
        stream.push(FRAME[2:4])


@pytest.mark.parametrize("indexed", [True, False])
def test_the_rows_of_iterrows_can_be_pushed(indexed):
    frame = pd.DataFrame(FRAME[:5].to_dict(as_series=False))
    monitor = fitted(FRAME)
    stream = monitor.stream()
    rows = (frame.set_index("time") if indexed else frame).iterrows()
    pushed = pl.concat(stream.push(row) for _, row in rows)
    assert_frame_equal(pushed, monitor.score(frame).samples, rel_tol=1e-4)


def test_rows_with_none_of_the_tags_are_refused():
    stream = fitted(FRAME).stream()
    with pytest.raises(forewarn.ForewarnError, match="none of the monitor's tags"):
        stream.push(FRAME[:2].rename(str.upper))
    assert stream.push(FRAME[:2].select("time"))["state"].to_list() == ["no_data"] * 2


def test_targets_is_pointed_to_target():
    with pytest.raises(forewarn.ForewarnError, match="with target="):
        forewarn.fit(FRAME, targets=["outlet"])
