"""Forms in which a careless reader would shift stamps, names or values without a word."""

from datetime import UTC, datetime, timedelta

import pytest

from forewarn.data.reading import read
from forewarn.errors import ForewarnError

WALL = ["2025-10-26 02:00", "2025-10-26 02:30", "2025-10-26 02:00", "2025-10-26 02:30"]
IN_UTC = [datetime(2025, 10, 26, tzinfo=UTC) + timedelta(minutes=30 * row) for row in range(4)]
FLOW = [1.5, 2.5, 3.5, 4.5]


def load(tmp_path, heading, *columns, between=","):
    lines = [between.join(map(str, row)) for row in zip(*columns, strict=True)]
    (tmp_path / "export.csv").write_text("\n".join([heading, *lines, ""]), "utf-8")
    return read(tmp_path / "export.csv")


@pytest.mark.parametrize(
    ("heading", "summer", "winter"),
    [
        ("Offset", "+02:00", "+01:00"),
        ("UTC Offset", "2:00", "1:00"),
        ("TZ", "+0200", "+0100"),
        ("Zone", "UTC+2", "UTC+1"),
        ("Timezone", "CEST", "CET"),
        ("utc_offset", "2", "1"),
        ("Offset (min)", "120", "60"),
        ("GmtOffset", "7200", "3600"),
    ],
)
def test_an_offset_may_have_a_column_of_its_own(tmp_path, heading, summer, winter):
    offsets = [summer, summer, winter, winter]
    wide = load(tmp_path, f"Time,{heading},Flow", WALL, offsets, FLOW)
    long = load(tmp_path, f"Tag,Time,Value,{heading}", ["Flow"] * 4, WALL, FLOW, offsets)
    assert wide.frame.rows() == long.frame.rows() == list(zip(IN_UTC, FLOW, strict=True))


@pytest.mark.parametrize(("heading", "form"), [("Time (UTC)", "%F %T"), ("Time", "%FT%TZ")])
def test_an_offset_is_not_applied_to_stamps_in_utc(tmp_path, heading, form):
    stamps = [stamp.strftime(form) for stamp in IN_UTC]
    recording = load(tmp_path, f"{heading},UTC offset,Flow", stamps, [2, 2, 1, 1], FLOW)
    assert recording.tags == ("Flow",)
    assert recording.frame["time"].dt.hour().to_list() == [0, 0, 1, 1]


def test_a_tag_called_offset_stays_a_tag(tmp_path):
    recording = load(tmp_path, "Time,Offset,Flow", WALL[:2], [2, 1], FLOW[:2])
    assert (recording.tags, recording.zone) == (("Offset", "Flow"), None)


@pytest.mark.parametrize("heading", ["Time A B", "Date Time A B", "     Time    A   B"])
@pytest.mark.parametrize("second", [[3.5, 4.5], [" 3.5", " 4.5"]])
def test_a_space_within_the_stamp_shifts_no_name(tmp_path, heading, second):
    frame = load(tmp_path, heading, WALL[:2], FLOW[:2], second, between=" ").frame
    assert frame.drop("time").to_dict(as_series=False) == {"A": FLOW[:2], "B": FLOW[2:]}
    assert frame["time"][1] == datetime(2025, 10, 26, 2, 30)


def test_spaces_within_names_and_between_cells_are_refused(tmp_path):
    with pytest.raises(ForewarnError, match="Spaces part the cells"):
        load(tmp_path, "Time Feed flow Drain level", WALL[:2], FLOW[:2], FLOW[2:], between=" ")


@pytest.mark.parametrize("order", [1, -1])
def test_a_table_of_means_replaces_no_reading(tmp_path, order):
    def written(name, hours, value):
        stamps = (datetime(2025, 7, 1) + timedelta(hours=hour) for hour in hours)
        (tmp_path / name).write_text("Time,Flow\n" + "".join(f"{t},{value}\n" for t in stamps))
        return tmp_path / name

    files = [written("hourly.csv", range(72), 1.5), written("daily.csv", range(0, 96, 24), 9.5)]
    assert read(files[::order]).frame["Flow"].to_list() == [1.5] * 72 + [9.5]


@pytest.mark.parametrize("text", ["<html><table><tr><td>1</td></tr></table>", '[{"Flow": 1.5}]'])
def test_a_web_page_or_json_is_named(tmp_path, text):
    (tmp_path / "export.xls").write_text(text)
    with pytest.raises(ForewarnError, match="web page"):
        read(tmp_path / "export.xls")


def test_a_date_written_once_a_day_serves_the_rows_below(tmp_path):
    dates, clocks = ["2025-07-01", "", "2025-07-02", ""], ["08:00", "20:00"] * 2
    times = load(tmp_path, "Date,Time,Flow", dates, clocks, FLOW).frame["time"].to_list()
    assert times == [datetime(2025, 7, day, hour) for day in (1, 2) for hour in (8, 20)]


def test_a_date_is_not_carried_through_midnight(tmp_path):
    dates, clocks = ["2025-07-01", "", "", ""], ["22:00", "23:00", "00:00", "01:00"]
    with pytest.raises(ForewarnError, match="pass midnight"):
        load(tmp_path, "Date,Time,Flow", dates, clocks, FLOW)
