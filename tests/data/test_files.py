"""Several files, archives, workbooks, clocks, the time grid, and the clean table."""

import gzip
import json
import pickle
import zipfile
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import polars as pl
import pytest
import xlwt

from forewarn.arrays import HOUR, MINUTE, SECOND
from forewarn.data import delimited, store
from forewarn.data.clock import show_time
from forewarn.data.durations import describe_duration, parse_duration
from forewarn.data.reading import as_recording, read
from forewarn.data.writing import spreadsheet_text, write_table
from forewarn.errors import ForewarnError, OptionError
from forewarn.report.quality import summarise

START = datetime(2024, 10, 26)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def at(minutes):
    return START + timedelta(minutes=minutes)


def save(name, heading, rows):
    with open(name, "w") as file:  # noqa: PTH123
        file.write("\n".join([heading, *(",".join(map(str, row)) for row in rows), ""]))
    return name


def column(recording, tag):
    return recording.frame[tag].to_list()


def test_periods_overlap_and_the_later_file_wins():
    save("1.csv", "time,a,b", [(at(0), 1, 1), (at(1), 2, 2), (at(2), 3, 3)])
    save("2.csv", "time,b,a,c", [(at(1), 2, 2, 7), (at(2), "Bad", 9, 7), (at(3), 4, 4, 7)])
    for paths in (["1.csv", "2.csv"], "*.csv", "."):
        recording = read(paths)
        assert recording.frame.drop("time").rows() == [
            (1, 1, None),
            (2, 2, 7),
            (9, 3, 7),
            (4, 4, 7),
        ]
        assert "different readings (the later is kept): 1" in " ".join(recording.notes)


def test_a_file_per_tag_and_day_is_named_by_its_title_or_its_file():
    save("FT1.csv", "Time,Value", [(at(0), 1), (at(1), 2)])
    save("x.csv", "Tag: TT2\nUnit: degC\nTime,Value", [(at(0), 3)])
    save("y.csv", "Tag: TT2\nUnit: °C\nTime,Value", [(at(1), 4)])
    recording = read(".")
    assert recording.frame.rows(named=True)[1] == {"time": at(1), "FT1": 2, "TT2": 4}
    assert recording.units == {"TT2": "°C"}


def test_files_in_different_units_or_kinds_of_stamp_are_refused():
    save("c.csv", "time,a (degC)", [(at(0), 20)])
    save("f.csv", "time,a (degF)", [(at(1), 68)])
    save("z.csv", "time,a", [(f"{at(1)}Z", 20)])
    with pytest.raises(ForewarnError, match="same unit"):
        read(["c.csv", "f.csv"])
    with pytest.raises(ForewarnError, match="--timezone"):
        read(["c.csv", "z.csv"])
    assert read(["c.csv", "z.csv"], timezone="UTC").rows == 2


def test_one_file_settles_the_date_order_of_the_others():
    save("1.csv", "time,a", [("03/04/2024 01:00", 1)])
    save("2.csv", "time,a", [("13/04/2024 01:00", 2)])
    assert column(read("."), "time")[0] == datetime(2024, 4, 3, 1)


def test_the_date_order_is_settled_on_all_rows(monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 2000)
    times = [datetime(2024, 3, 4, 6) + timedelta(seconds=s) for s in range(600)]
    times.append(datetime(2024, 3, 13))
    save("a.csv", "time,a", [(f"{time:%m/%d/%Y %T}", 1) for time in times])
    assert column(read("a.csv"), "time") == times


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%d/%m/%Y", "%y/%m/%d"])
def test_rows_that_run_through_midnight_settle_the_date_order(form):
    times = [datetime(2024, 3, 4) + timedelta(hours=hour) for hour in range(72)]
    save("a.csv", "time,a", [(f"{time:{form} %H:%M}", 1) for time in times])
    assert column(read("a.csv"), "time") == times


def test_archives(tmp_path):
    first = (tmp_path / save("1.csv", "time,a", [(at(0), 1)])).read_bytes()
    (tmp_path / "1.csv.gz").write_bytes(gzip.compress(first))
    with zipfile.ZipFile("all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(save("2.csv", "time,a", [(at(1), 2)]), "day/2.csv")
        archive.writestr("__MACOSX/._2.csv", b"\0\5")
        archive.writestr("notes.txt", "Exported for the heater study.")
    assert column(read(["all.zip", "1.csv.gz"]), "a") == [1, 2]
    (tmp_path / "cut.gz").write_bytes(gzip.compress(first)[:-12])
    with pytest.raises(ForewarnError, match="damaged"):
        read("cut.gz")


def test_an_archive_that_unpacks_to_far_too_much_is_refused():
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.csv", bytes(140 * 2**20))
    with pytest.raises(ForewarnError, match="unpacked"):
        read("a.zip")


def test_a_missing_file_gets_a_suggestion():
    save("unit1.csv", "time,a", [(at(0), 1)])
    with pytest.raises(ForewarnError, match=r"Did you mean 'unit1\.csv'"):
        read("unit_1.csv")


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")
    return "book.xlsx"


def test_a_sheet_per_tag_beside_a_cover_sheet():
    path = workbook(
        About=[["Exported", START], ["By", "control room"]],
        FT1=[["Time", "Value"], [at(0), 1.234567890123e-7], [at(1), "Bad"]],
        TT2=[["Date", "Time", "Value"], [START, at(0).time(), 1.234], [START, at(1).time(), "2,5"]],
    )
    assert read(path, sheet="ft1").tags == ("FT1",)
    assert read(path).frame.rows() == [(at(0), 1.234567890123e-7, 1.234), (at(1), None, 2.5)]
    with pytest.raises(OptionError, match="Did you mean 'TT2'"):
        read(path, sheet="TT3")


def test_a_sheet_per_asset_asks_which():
    path = workbook(**{f"P{n}": [["Time", "a"], *([at(i), n] for i in range(9))] for n in (1, 2)})
    with pytest.raises(ForewarnError, match=r"different assets.*--sheet"):
        read(path)
    assert column(read(path, asset_name="P1"), "a") == [1] * 9


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save("book.xlsx")
    with pytest.raises(ForewarnError, match="cells in a sheet"):
        read("book.xlsx")


def test_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for line, (time, value) in enumerate([("Time", "a"), (at(0), 1.5), (at(10), "Bad")]):
        sheet.write(line, 0, time, xlwt.easyxf(num_format_str="m/d/yy h:mm"))
        sheet.write(line, 1, value)
    book.save("old.xls")
    assert read("old.xls").frame.rows() == [(at(0), 1.5), (at(10), None)]


BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize("order", [list, sorted, lambda rows: rows[::-1]])
@pytest.mark.parametrize("minutes", [10, 60])
def test_the_repeated_hour_needs_the_zone(order, minutes):
    times = [
        datetime(2024, 10, 26, 20, tzinfo=UTC) + timedelta(minutes=minutes * i) for i in range(48)
    ]
    rows = [(f"{time.astimezone(BERLIN):%F %T}", i) for i, time in enumerate(times)]
    save("a.csv", "time,a", order(rows))
    with pytest.raises(ForewarnError, match="--timezone"):
        read("a.csv")
    assert read("a.csv", timezone="Europe/Berlin").frame.rows() == list(
        zip(times, range(48), strict=True)
    )


def test_the_repeated_hour_shows_even_if_no_stamp_repeats():
    times = [datetime(2024, 10, 26, 22, tzinfo=UTC) + timedelta(seconds=421 * i) for i in range(48)]
    save("a.csv", "time,a", [(f"{time.astimezone(BERLIN):%F %T}", 1) for time in times])
    with pytest.raises(ForewarnError, match="--timezone"):
        read("a.csv")
    assert column(read("a.csv", timezone="Europe/Berlin"), "time") == times


def test_offsets_that_change_with_summer_time():
    times = [datetime(2024, 10, 26, 23, tzinfo=UTC) + timedelta(hours=i) for i in range(4)]
    save("a.csv", "time,a", [(time.astimezone(BERLIN).isoformat(), 1) for time in times])
    recording = read("a.csv", timezone="Europe/Berlin")
    assert column(recording, "time") == times
    assert show_time(recording.end, recording.zone) == "2024-10-27 03:00 CET"


def test_stamps_headed_utc_are_not_local_time():
    save("a.csv", "Time (UTC),a", [(START, 1)])
    assert column(read("a.csv", timezone="Europe/Berlin"), "time") == [START.replace(tzinfo=UTC)]


def test_an_hour_that_the_zone_skips_is_refused():
    with pytest.raises(ForewarnError, match="does not exist"):
        read(save("a.csv", "time,a", [("2024-03-31 02:30", 1)]), timezone="Europe/Berlin")


def on_change(valve, minutes=range(6)):
    readings = [("load", at(minute), minute + 1) for minute in minutes]
    return save("a.csv", "tag,time,value", readings + [("valve", at(m), v) for m, v in valve])


def test_readings_on_change_are_held_without_look_ahead():
    recording = read(on_change([(0, 5), (1.5, 6), (3, "Bad"), (5, 7)], range(40)))
    assert column(recording, "valve")[:7] == [5, 5, 6, None, None, 7, 7]
    assert next(recording.chunks(["valve"], 4)).held.tolist() == [[False, True, False, False]]
    assert column(read(on_change([(0, 5)]), longest_gap="2min"), "valve") == [
        5,
        5,
        5,
        None,
        None,
        None,
    ]


def test_a_dead_tag_runs_out_and_an_outage_stays_a_gap():
    recording = read(on_change([(0, 5)], [*range(0, 600, 10), *range(3000, 3100, 10)]))
    assert column(recording, "valve").count(5) == 49
    assert recording.frame.filter(pl.col("time").is_between(at(700), at(2990))).is_empty()


def test_unsynchronised_stamps_come_onto_a_round_grid():
    rng = np.random.default_rng(0)
    readings = [
        (tag, START + timedelta(seconds=second + rng.uniform(0.05, 0.9)), second)
        for tag in "ab"
        for second in range(50)
    ]
    save("long.csv", "tag,time,value", readings)
    sparse = [(time, *((v, "") if tag == "a" else ("", v))) for tag, time, v in readings]
    save("wide.csv", "time,a,b", sorted(sparse))
    for path in ("long.csv", "wide.csv"):
        expected = [(START + timedelta(seconds=second + 1), second, second) for second in range(50)]
        assert read(path).frame.rows() == expected


def test_the_grid_is_as_fine_as_the_readings_not_as_their_stamps():
    milliseconds = np.sort(np.random.default_rng(0).choice(10**6, 2000, replace=False)).tolist()
    readings = [("ab"[ms % 2], START + timedelta(milliseconds=ms), 1) for ms in milliseconds]
    assert read(save("a.csv", "tag,time,value", readings)).step in (SECOND // 2, SECOND)


def test_a_stamp_from_1970_allocates_nothing():
    recording = read(on_change([(-28_831_680, 4), (0, 5), (2, 5), (4, 5)]))
    assert (recording.rows, recording.step) == (6, MINUTE)
    assert "placeholder, left out: 1" in " ".join(recording.notes)
    with pytest.raises(ForewarnError, match="time grid"):
        read(on_change([(-10_000_000, 4), (0, 5)], np.arange(60) / 60), longest_gap="9999d")


def test_every_averages_to_the_end_of_each_interval():
    save("a.csv", "time,a", [(at(minute), minute) for minute in range(1, 12)])
    assert read("a.csv", every="5min").frame.rows() == [(at(5), 3), (at(10), 8), (at(15), 11)]


def test_zeros_in_every_tag_are_a_link_fault():
    recording = read(save("a.csv", "time,a,b,c", [(at(0), 0, 0, 20), (at(1), 0, 0, 0)]))
    assert recording.frame.drop("time").rows() == [(0, 0, 20), (None, None, None)]
    assert "link fault), read as missing: 1." in recording.notes[-1]


def test_a_file_that_breaks_off_inside_a_number_loses_that_cell(tmp_path):
    (tmp_path / "a.csv").write_text(f"time,a,b,c\n{at(0)},1,480.5,3\n{at(1)},2,48")
    assert read("a.csv").frame.row(1) == (at(1), 2, None, None)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_recording_beyond_the_memory_budget_reads_the_same(monkeypatch, order):
    for module, name, small in (
        (store, "MEMORY_BUDGET", 0),
        (store, "BLOCK_CELLS", 300),
        (store.Store, "_SMALL", 2000),
        (delimited, "PIECE_BYTES", 3000),
    ):
        monkeypatch.setattr(module, name, small)
    rows = [(at(i), i / 4, None if i % 7 else -i - 0.5) for i in range(900)]
    recording = read(save("a.csv", "time,a,b", rows[order]))
    assert recording.part.values.in_memory < 2000
    assert recording.frame.rows() == pickle.loads(pickle.dumps(recording)).frame.rows() == rows
    assert np.hstack([c.values[0] for c in recording.chunks(["a"], 64)]).tolist() == [
        r[1] for r in rows
    ]


@pytest.mark.parametrize("cells", [4_000_000, 14])
def test_the_quality_summary(monkeypatch, cells):
    a = [*range(10), "Bad", "Bad", "", -9999, *[20] * 40, *range(6)]
    minutes = [*range(0, 500, 10), *range(1000, 1100, 10)]
    recording = read(save("a.csv", "time,a (MW)", zip(map(at, minutes), a, strict=True)))
    monkeypatch.setattr(store, "BLOCK_CELLS", cells)
    summary = json.loads(json.dumps(summarise(recording).to_json()))
    assert summary["gaps"]["longest"] == [{"start": "2024-10-26 08:10", "end": "2024-10-26 16:40"}]
    (tag,) = summary["tags"]
    assert (tag["unit"], tag["minimum"], tag["maximum"], tag["missing"]) == ("MW", 0, 20, 4)
    assert (tag["words"], tag["sentinels"]) == ({"Bad": 2}, {"-9999": 1})
    assert (tag["gaps"]["count"], tag["gaps"]["seconds"]) == (1, 2400)
    assert tag["frozen"]["longest"] == [{"start": "2024-10-26 02:20", "end": "2024-10-26 17:10"}]


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_the_clean_table_reads_back_the_same(ending, zone):
    times = pl.Series([START + timedelta(milliseconds=250 * i) for i in range(3)])
    tags = {"=1+1": [1.5, None, 1e-12], 'Öl, "alt"': [1234.0, 2.0, -0.1], "+A": [None, None, 3.0]}
    recording = as_recording(pl.DataFrame({"time": times.dt.replace_time_zone(zone)} | tags))
    recording.units["+A"] = "MW"
    write_table(recording, f"clean.{ending}")
    again = read(f"clean.{ending}")
    assert again.frame.equals(recording.frame)
    assert again.units == ({} if ending == "csv" else {"+A": "MW"})


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    assert [spreadsheet_text(t) for t in ("=A1", " @x", "-1", "a=b")] == [
        "'=A1",
        "' @x",
        "'-1",
        "a=b",
    ]
    recording = as_recording(pl.DataFrame({"time": [START], "=A1": [1.0]}))
    write_table(recording, "a.csv")
    write_table(recording, "a.xlsx")
    assert (tmp_path / "a.csv").read_text().startswith("time,'=A1\n")
    assert openpyxl.load_workbook("a.xlsx").active["B1"].data_type == "s"


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"time_zone": "UTC"}, "Did you mean 'timezone'"),
        ({"timezone": "Europe/Berlim"}, "Did you mean 'Europe/Berlin'"),
        ({"date_order": "dayfirst"}, "dmy"),
        ({"every": "10"}, "with a unit"),
        ({"encoding": "hex"}, "utf-8"),
        ({"sheet": ["a"]}, "must be text"),
    ],
)
def test_wrong_options_are_refused_before_any_file_is_opened(options, hint):
    with pytest.raises(OptionError, match=hint):
        read("absent.csv", **options)


def test_durations():
    assert parse_duration("1h 30min") == parse_duration(timedelta(minutes=90)) == 90 * MINUTE
    lengths = [SECOND // 4, 10 * MINUTE, 36 * HOUR, 84 * HOUR]
    assert list(map(describe_duration, lengths)) == ["250 ms", "10 min", "36 h", "3.5 days"]


def test_brackets_beside_a_wildcard_are_part_of_the_name(tmp_path):
    for day in (1, 2):
        (tmp_path / f"unit [3] {day}.csv").write_text(f"Time,Flow\n2025-07-0{day} 00:00,1.5\n")
    assert read("unit [3] *.csv").rows == 2
