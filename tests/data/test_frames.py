import pickle
from datetime import date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest

from forewarn.arrays import HOUR, MINUTE
from forewarn.data.frames import rows_of
from forewarn.data.options import ReadOptions
from forewarn.data.reading import as_recording
from forewarn.data.recording import Recording
from forewarn.errors import ForewarnError

NAN = np.nan
TIMES = [datetime(2024, 10, 26, hour) for hour in range(3)]
INDEX = pd.DatetimeIndex(TIMES)
A = [1.5, 2.5, 3.5]


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"a": A, "when": TIMES}),
        pl.DataFrame({"a": A, "time": TIMES}).reverse().lazy(),
        pl.DataFrame({"t": TIMES, "a": A}).cast({"t": pl.Datetime("ns"), "a": pl.Float32}),
        pl.DataFrame(
            {"": [f"26/10/2024 {hour}:00" for hour in range(3)], "a": ["1,5", "2.5", " 3.5"]}
        ),
        pl.DataFrame({"date": [date(2024, 10, 26)] * 3, "at": [t.time() for t in TIMES], "a": A}),
        pl.DataFrame({"time": TIMES, "tag": ["a"] * 3, "value": A}),
        pd.DataFrame({"a": A}, index=INDEX),
        pd.DataFrame({"a": A}, index=INDEX.to_period("h")),
        pd.DataFrame({"a": A}, index=INDEX.astype(str)),
        pd.DataFrame({"a": pd.array(A, "Float64"), "stamp": INDEX.as_unit("s")}, index=[7, 3, 5]),
        pd.DataFrame({"a": A, "stamp": TIMES}, dtype=object),
        pd.Series(A, INDEX, name="a"),
    ],
)
def test_frames_of_any_make_give_the_same_recording(frame):
    expected = pl.DataFrame({"time": TIMES, "a": A})
    assert as_recording(frame).frame.equals(expected)


def test_a_frames_zone_becomes_the_plants():
    recording = as_recording(pd.DataFrame({"a": A}, index=INDEX.tz_localize("Asia/Shanghai")))
    assert recording.zone == "Asia/Shanghai"
    assert recording.start == as_recording(pl.DataFrame({"t": TIMES, "a": A})).start - 8 * HOUR


@pytest.mark.parametrize("name", ["runtime", "dT", "Ts", "counter", "t"])
@pytest.mark.parametrize("first", [45000.0, 1.7e9])
def test_a_numeric_tag_is_never_the_time(name, first):
    recording = as_recording(pl.DataFrame({name: first + np.arange(3), "a": A}), step=HOUR)
    assert (recording.timed, recording.tags) == (False, (name, "a"))
    assert (recording.start, recording.step) == (0, HOUR)


def test_epoch_counts_under_a_time_heading_are_stamps():
    recording = as_recording(pl.DataFrame({"timestamp": [1729900800, 1729900860], "a": A[:2]}))
    assert (recording.start, recording.step, recording.zone) == (1729900800 * 10**6, MINUTE, "UTC")


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("words", [False, True])
def test_a_batch_and_single_rows_give_the_same_numbers(zone, words):
    frame = pl.DataFrame(
        {
            "time": pl.Series([datetime(2024, 10, 26, hour) for hour in range(6)]),
            "a": [1.0, np.inf, -9999, 0, None, 7e80],
            "b": ["1", "Bad", "2,5", "0", "", "4 Bad"] if words else [1.0, NAN, 2.5, 0, NAN, NAN],
            "c": [1.0, 2, 3, 0, 0, -1000],
        }
    ).with_columns(pl.col("time").dt.replace_time_zone(zone))
    tags = ["c", "absent", "a", "b"]
    expected = [
        [1, 2, 3, NAN, 0, -1000],
        [NAN] * 6,
        [1] + [NAN] * 5,
        [1, NAN, 2.5, NAN, NAN, NAN],
    ]
    (batch,) = as_recording(frame).chunks(tags, 10)
    np.testing.assert_array_equal(batch.values, expected)
    for size in (1, 4):
        stamps, values, zoned = zip(
            *(rows_of(f, tags) for f in frame.iter_slices(size)), strict=True
        )
        np.testing.assert_array_equal(np.hstack(values), expected)
        assert np.hstack(stamps).tolist() == batch.time.tolist()
        assert set(zoned) == {zone is not None}


def test_clean_rows_come_in_the_order_of_the_tags_asked():
    frame = pl.DataFrame({"t": TIMES, "a": A, "b": [None, 0.0, 1.0]})
    stamps, values, zoned = rows_of(frame, ["b", "a"])
    np.testing.assert_array_equal(values, [[NAN, 0, 1], A])
    assert (stamps[0], zoned, values.flags.c_contiguous) == (1729900800 * 10**6, False, True)


def test_rows_of_keeps_the_order_and_needs_no_stamps():
    stamps, values, _ = rows_of(pl.DataFrame({"t": TIMES, "a": A}).reverse(), ["a"])
    assert values.tolist() == [A[::-1]]
    assert (np.diff(stamps) == -HOUR).all()
    assert rows_of(pd.DataFrame({"a": A}), ["a"])[0] is None


def test_the_callers_frame_is_left_alone():
    frame = pl.DataFrame({"time": TIMES, "a": [1.0, -9999, 2]})
    recording = Recording.from_frame(frame, units={"a": "MW"}, name="unit 1")
    next(recording.chunks(["a"], 3)).values[:] = 0
    assert frame["a"].to_list() == [1, -9999, 2]
    copy = pickle.loads(pickle.dumps(recording))
    assert (copy.frame["a"].to_list(), copy.units, copy.name) == (
        [1, None, 2],
        {"a": "MW"},
        "unit 1",
    )


def test_options_still_apply_to_a_recording():
    recording = as_recording(pl.DataFrame({"time": TIMES, "a": A}))
    assert as_recording(recording) is recording
    assert as_recording(recording, ReadOptions(every="2h")).frame["a"].to_list() == [1.5, 3.0]
    assert recording.rows == 3


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.zeros((3, 3)), "ndarray"),
        ([], "No data"),
        (pl.DataFrame({"time": TIMES, "a": A}).clear(), "no rows"),
        (pl.DataFrame({"time": TIMES}), "no columns"),
        (pl.DataFrame({"time": ["soon", "later"], "a": [1, 2]}), "readable stamp"),
        (pl.DataFrame({"time": [time(1), time(2)], "a": [1, 2]}), "readable stamp"),
        (pl.DataFrame({"time": TIMES, "a": ["1,234"] * 3}), "--decimal"),
    ],
)
def test_unusable_data_is_refused(data, cause):
    with pytest.raises(ForewarnError, match=cause):
        as_recording(data)
