"""One small table in many forms. Each must give the same stamps and numbers."""

from datetime import datetime

import pytest

from forewarn.data.reading import read
from forewarn.errors import ForewarnError

TIMES = [datetime(2024, 10, 26, 13, minute) for minute in (0, 10, 20)]
ISO = [str(time) for time in TIMES]
FLOW, TEMP = [1449.5, 1462.25, 998.0], [67.8, -0.5, 68.0]
TABLE = list(zip(TIMES, FLOW, TEMP, strict=True))


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "export.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(tmp_path / "export.csv", **options)

    return load


def rows(form):
    """A line per stamp."""
    cells = zip(TIMES, FLOW, TEMP, range(3), strict=True)
    return "".join(form.format(t=t, f=f, c=c, i=i) + "\n" for t, f, c, i in cells)


def readings(form):
    """A line per reading."""
    tags = (("FT1", FLOW, "t/h"), ("TT2", TEMP, "°C"))
    return "".join(
        form.format(t=t, tag=tag, v=v, u=unit) + "\n"
        for tag, values, unit in tags
        for t, v in zip(TIMES, values, strict=True)
    )


HEAD, BODY = "Time,FT1,TT2\n", rows("{t},{f},{c}")

LAYOUTS = {
    "titles": "Report\nFrom,2024-10-26 13:00:00\nExported 2024-11-01 08:00\n\n" + HEAD + BODY,
    "title with a date and a number": "2024-11-01 08:00:00,2\n" + HEAD + BODY,
    "settings": "Plant,North\nInterval,600\nTags,2\n" + HEAD + BODY,
    "sep line": "sep=;\n" + (HEAD + BODY).replace(",", ";"),
    "footer": HEAD + BODY + "\nAverage,1303.25,45.1\nMax,1462.25,68\n(3 rows affected)\n",
    "statistics first": HEAD + "Min,998,-0.5\nMax,1462.25,68\n" + BODY,
    "blank rows": "\n\n" + HEAD + "\n" + BODY.replace("\n", "\n,,\n"),
    "empty first column": ",,,\n," + HEAD + rows(",{t},{f},{c}"),
    "rule under the heading": HEAD + "----,---,---\n" + BODY,
    "padded": "Time , FT1 , TT2\n" + rows(" {t} ,  {f} , {c} "),
    "quoted after a space": '"Time", "FT1", "TT2"\n' + rows('"{t}", "{f}", "{c}"'),
    "tabs before cells": HEAD + rows("\t{t},\t{f},\t{c}"),
    "bars": "| Time | FT1 | TT2 |\n|--|--|--|\n" + rows("| {t} | {f} | {c} |"),
    "aligned by spaces": "Time          FT1    TT2\n" + rows("{t}    {f}    {c}"),
    "single spaces": "Date Time FT1 TT2\n" + rows("{t} {f} {c}"),
    "old Mac line ends": (HEAD + BODY).replace("\n", "\r"),
    "doubled line ends": (HEAD + BODY).replace("\n", "\r\r\n"),
    "no last line end": (HEAD + BODY).rstrip(),
    "whole lines quoted": '"Time,FT1,TT2"\n' + rows('"{t},{f},{c}"'),
    "time last": "FT1,TT2,Time\n" + rows("{f},{c},{t}"),
    "day numbers under no heading": "Start,2024-10-26 13:00\n,FT1,TT2\n"
    + "".join(f"{45591 + (13 + i / 6) / 24},{FLOW[i]},{TEMP[i]}\n" for i in range(3)),
    "long legend with dates": "Tag,Unit,Created\n" + "X1,MW,2020-01-01\n" * 30 + HEAD + BODY * 9,
    "pandas index": ",Time,FT1,TT2\n" + rows("{i},{t},{f},{c}"),
    "R row names": HEAD + rows('"{i}",{t},{f},{c}'),
    "row numbers": "No.,Time,FT1,TT2\n" + rows("{i},{t},{f},{c}"),
    "remarks": "Time,FT1,TT2,Comment\n" + rows('{t},{f},{c},"6"" valve,\nshut"'),
    "loose quotes": "Time,FT1,TT2,Note\n" + rows('{t},{f},{c},6" valve'),
    "a mode": "Time,FT1,TT2,Mode\n" + rows("{t},{f},{c},AUTO"),
    "one asset": "Time,Turbine,FT1,TT2\n" + rows("{t},WT01,{f},{c}"),
    "start and end": "Start,End,FT1,TT2\n" + rows("{t},2024-10-27 00:0{i}:00,{f},{c}"),
    "date and time": "Date,Time,FT1,TT2\n" + rows("{t:%d/%m/%Y},{t:%I:%M:%S %p},{f},{c}"),
    "time and date": "Time,Date,FT1,TT2\n" + rows("{t:%H:%M},{t:%Y-%m-%d},{f},{c}"),
    "date digits and time": "Date,Time,FT1,TT2\n" + rows("{t:%Y%m%d},{t:%H:%M},{f},{c}"),
    "date parts": "Year,Month,Day,Hour,Minute,FT1,TT2\n" + rows("{t:%Y,%m,%d,%H,%M},{f},{c}"),
    "milliseconds": "Time,Millitm,FT1,TT2\n" + rows("{t},0,{f},{c}"),
    "newest first": HEAD + "".join(reversed(BODY.splitlines(keepends=True))),
    "rows twice": HEAD + BODY + HEAD + BODY,
    "columns swap half-way": f"{HEAD}{ISO[0]},1449.5,67.8\nTime,TT2,FT1\n"
    f"{ISO[1]},-0.5,1462.25\n{ISO[2]},68,998\n",
    "a table per tag": "Tag: FT1\nTime,Value\n"
    + rows("{t},{f}")
    + "\nTag: TT2\nTime,Value\n"
    + rows("{t},{c}"),
    "a list per tag": "FT1\n" + rows("{t},{f}") + "TT2\n" + rows("{t},{c}"),
    "turned": f"Tag,{','.join(ISO)}\nFT1,1449.5,1462.25,998\nTT2,67.8,-0.5,68\n",
    "quality per tag": "Time,FT1,FT1 Quality,TT2,TT2 Quality\n" + rows("{t},{f},Good,{c},192"),
    "status per tag": "Time,FT1,Status,TT2,Status\n" + rows("{t},{f},OK,{c},OK"),
    "value and quality": "Time,FT1.Value,FT1.Quality,TT2.Value,TT2.Quality\n"
    + rows("{t},{f},192,{c},192"),
    "names over value and quality": ",FT1,,TT2,\nTime,Value,Quality,Value,Quality\n"
    + rows("{t},{f},Good,{c},Good"),
    "pairs": "Time,FT1,Time,TT2\n" + rows("{t},{f},{t},{c}"),
    "pairs, names above": "FT1,,TT2,\nTimestamp,Value,Timestamp,Value\n" + rows("{t},{f},{t},{c}"),
    "pairs, names over values": ",FT1,,TT2\nTime,Value,Time,Value\n" + rows("{t},{f},{t},{c}"),
    "pairs, names over stamps": "FT1,Value,TT2,Value\n" + rows("{t},{f},{t},{c}"),
    "pairs, suffixed": "FT1 Time,FT1 ValueY,TT2 Time,TT2 ValueY\n" + rows("{t},{f},{t},{c}"),
    "pairs, underscores": "FT1_time,FT1,TT2_time,TT2\n" + rows("{t},{f},{t},{c}"),
    "pairs, spaced": "Time,FT1,,Time,TT2\n" + rows("{t},{f},,{t},{c}"),
    "pairs, value first": "FT1,Time,TT2,Time\n" + rows("{f},{t},{c},{t}"),
    "pairs, split stamps": "Date,Time,FT1,Date,Time,TT2\n" + rows("{t:%F,%T},{f},{t:%F,%T},{c}"),
    "triples": "FT1,,,TT2,,\nTime,Value,Quality,Time,Value,Quality\n"
    + rows("{t},{f},Good,{t},{c},Good"),
    "long side by side": "Tag,Time,Value,Tag,Time,Value\n" + rows("FT1,{t},{f},TT2,{t},{c}"),
    "long": "Zeitstempel;Messstelle;Wert\n" + readings("{t};{tag};{v}"),
    "long, unheaded": readings("{tag},{t},{v}"),
    "long, unheaded with quality": readings("{tag},{t},{v},Good"),
    "long, strange headings": "wann,was,wieviel\n" + readings("{t},{tag},{v}"),
    "long, with a site": "Site,Sensor ID,Time,Reading\n" + readings("North,{tag},{t},{v}"),
    "long, two stamps": "Tag,Time,Value,Received\n" + readings("{tag},{t},{v},2024-10-27 00:00"),
    "long, statistics": "Tag,Time,Min,Avg,Max\n" + readings("{tag},{t},-9,{v},2000"),
    "numbered legend": "Tag1,FT1,Feed flow,t/h\nTag2,TT2,Bearing,°C\n\nTime,Tag1,Tag2\n" + BODY,
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(load, name):
    frame = load(LAYOUTS[name]).frame
    assert frame.columns == ["time", "FT1", "TT2"]
    assert frame.rows() == TABLE


@pytest.mark.parametrize(
    "text",
    [
        "Time,FT1 (t/h),TT2 [°C]\n" + BODY,
        'Time,"FT1\n[t/h]","TT2\n[°C]"\n' + BODY,
        HEAD + ",[t/h],[°C]\n" + BODY,
        "Tag,FT1,TT2\nType,float,float\nUnits,t/h,°C\n" + BODY,
        "Unit,t/h,°C\n" + HEAD + BODY,
        ",FT1,TT2\nTime,t/h,°C\n" + BODY,
        "Name,Unit\nFT1,t/h\nTT2,°C\n" + HEAD + BODY,
        HEAD + rows("{t},{f} t/h,{c}°C"),
        "Tag,Time,Value,Unit\n" + readings("{tag},{t},{v},{u}"),
        "Tag,Time,Value\n" + readings("{tag},{t},{v} {u}"),
        "Time,FT1,Unit,TT2,Unit\n" + rows("{t},{f},t/h,{c},°C"),
        "FT1,,TT2,\nTime,t/h,Time,°C\n" + rows("{t},{f},{t},{c}"),
        "Time,FT1,Time,TT2\n,t/h,,°C\n" + rows("{t},{f},{t},{c}"),
    ],
)
def test_units(load, text):
    recording = load(text)
    assert recording.units == {"FT1": "t/h", "TT2": "°C"}
    assert recording.frame.rows() == TABLE


@pytest.mark.parametrize(
    "above",
    [
        HEAD + ",Feed flow,Pump bearing\n,t/h,°C\n",
        "Time,Feed flow,Pump bearing\n,FT1,TT2\n",
        "Description,Feed flow,Pump bearing\nTag,FT1,TT2\n",
        "Tag,Description,Unit\nFT1,Feed flow,t/h\nTT2,Pump bearing,°C\n\n" + HEAD,
        "# FT1: Feed flow\n# TT2 = Pump bearing [°C]\n" + HEAD,
    ],
)
def test_descriptions(load, above):
    assert load(above + BODY).descriptions == {"FT1": "Feed flow", "TT2": "Pump bearing"}


@pytest.mark.parametrize(
    ("heading", "tags"),
    [
        ("Time,101,102", ("101", "102")),
        ("Time,A,B\n,MW,degC", ("A", "B")),
        ("Time,Pump (A),Pump (B)", ("Pump (A)", "Pump (B)")),
        ("Time,x[1],x[2]", ("x[1]", "x[2]")),
        ("Time,a,a", ("a", "a (2)")),
        ("Time,Quality,Q", ("Quality", "Q")),
        ("Time,dT,Ts", ("dT", "Ts")),
        ("Time,Pump,Pump status", ("Pump", "Pump status")),
        ("Time,Value,Flow", ("Value", "Flow")),
        ("Time,Residence time,Hours", ("Residence time", "Hours")),
        ("Time,^a.*$,*", ("^a.*$", "*")),
        (r"Time,\\PI1\a,\\PI1\b", ("a", "b")),
        ("", ("column 2", "column 3")),
    ],
)
def test_tag_names(load, heading, tags):
    recording = load(f"{heading}\n{BODY}")
    assert (recording.tags, recording.frame.rows()) == (tags, TABLE)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S.000", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M:%S,000", "%d.%m.%y %H:%M",
        "%m/%d/%Y %I:%M:%S %p", "%m/%d/%y %I:%M p.m.", "%d-%b-%y %H:%M:%S.0", "%d%b%Y:%H:%M:%S",
        "%B %dth, %Y at %I:%M%p", "%a %b %d %H:%M:%S %Y", "%d. Okt. %Y %H:%M", "%H:%M %d/%m/%Y",
        "%Y年%m月%d日 %H:%M", "%Y/%m/%d 下午 %I:%M:%S", "%Y年%m月%d日 %H时%M分%S秒",
        "%Y%m%d %H%M%S",
        "%Y%m%dT%H%M%S", "%Y%m%d%H%M%S", "%Y%m%d%H%M", "%Y-%m-%d_%H-%M-%S", "%d.%m.%Y %H.%M.%S",
        "%d-%b-%y %I.%M.%S.000000 %p", "%d.%m.%Y - %H:%M", "%Y-%m-%d %H:%M:%S:000",
        "%d.%m.%Y %H:%M - %H:59", "%Y-%m-%d %H:%M to 2024-10-27 00:00", "'%Y-%m-%d %H:%M",
        "%m/%d/%Y, %I:%M:%S\u202f%p",
    ],
)  # fmt: skip
def test_stamps(load, form):
    text = "Time;a\n" + "".join(f"{time:{form}};1\n" for time in TIMES)
    assert load(text).frame["time"].to_list() == TIMES


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-10-26T13:00:00Z", "2024-10-26 15:00:00+02:00", "2024-10-26 18:30:00 +0530",
        "2024-10-26 08:00:00-05", "26.10.2024 15:00 CEST", "Sat Oct 26 09:00:00 EDT 2024",
        "2024-10-26 13:00 UTC", "2024-10-26T15:00+02:00[Europe/Berlin]", "10/26/2024 9:00 PM GMT+8",
        "1729947600", "1729947600.0", "1729947600000", "1729947600000000000",
    ],
)  # fmt: skip
def test_stamps_with_a_zone(load, stamp):
    recording = load(f"Time,a\n{stamp},1\n")
    assert (recording.start, recording.zone) == (1729947600 * 10**6, "UTC")


@pytest.mark.parametrize("decimals", [5, 6, 10])
def test_excel_day_numbers(load, decimals):
    lines = "".join(f"{45591 + (13 + i / 6) / 24:.{decimals}f},1\n" for i in range(3))
    assert load("Time,a\n" + lines).frame["time"].to_list() == TIMES


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.449,5", "1.462", "998"], [1449.5, 1462, 998]),
        (["1,449.5", "1,462", "998"], [1449.5, 1462, 998]),
        (["1,449", "0,5", "1,2E-3"], [1.449, 0.5, 0.0012]),
        (["1 449,5", "1'462,5", "1\u202f000"], [1449.5, 1462.5, 1000]),
        (["\u22121.5", "2.5-", "(3.5)"], [-1.5, -2.5, -3.5]),
        (['="1.5"', "'2.5", "+3"], [1.5, 2.5, 3]),
        (["1.5", "2,5", "3.5"], [1.5, 2.5, 3.5]),
        (["999 kW", "1.5 MW", "998 kW"], [999, 1500, 998]),
        (["1.5 (Good)", "2.5 (Uncertain)", "3.5 Bad"], [1.5, None, None]),
        (["1.5", "I/O Timeout", "#DIV/0!"], [1.5, None, None]),
        (["1.5", "<0.5", "404 not found"], [1.5, None, None]),
        (["1.5", "inf", "1.#QNAN"], [1.5, None, None]),
        (["1.5", "Off", "FALSE"], [1.5, None, None]),
        (["On", "Off", "Bad"], [1, 0, None]),
        (["1.5", "-9999", "7e+80"], [1.5, None, None]),
        (["1.5", "9999", "-999"], [1.5, None, None]),
        (["9998.5", "9999", "10000"], [9998.5, 9999, 10000]),
    ],
)
def test_numbers(load, cells, numbers):
    text = "Time;a\n" + "".join(f"{t};{cell}\n" for t, cell in zip(ISO, cells, strict=True))
    assert load(text).frame["a"].to_list() == numbers


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(load, encoding):
    text = "Zeit;Kühlwasser [°C];Öldruck\n" + BODY.replace(",", ";")
    assert load(text.encode(encoding)).tags == ("Kühlwasser", "Öldruck")


def test_chinese_and_a_stated_encoding(load):
    assert load(f"时间,给水流量,轴承温度\n{BODY}".encode("gbk")).tags == ("给水流量", "轴承温度")
    assert (
        load(f"Время,Поток,Жидкость\n{BODY}".encode("cp1251"), encoding="cp1251").tags[0] == "Поток"
    )


def with_quality(heading, good, bad):
    lines = zip(ISO, (good, bad, good), strict=True)
    return f"Tag,Time,Value,{heading}\n" + "".join(f"a,{t},5,{code}\n" for t, code in lines)


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [
        ("OPCQuality", 216, 0), ("Quality", 192, 24), ("Quality", 133, 1), ("Validity", 1, 0),
        ("Confidence", 100, 0), ("StatusCode", 0, "0x80000000"), ("IP_TREND_QSTATUS", 0, 2),
        ("Status", "Good", "Suspect"), ("Status", "", "Bad"), ("Questionable", "False", "True"),
        ("Quality", "Good_LocalOverride", "Bad_NotConnected"), ("Valid", "TRUE", "FALSE"),
        ("Zustand", "Good", "Bad"),
    ],
)  # fmt: skip
def test_quality(load, heading, good, bad):
    recording = load(with_quality(heading, good, bad))
    assert recording.frame["a"].to_list() == [5, None, 5]
    assert recording.findings.marked_bad["a"] == 1


@pytest.mark.parametrize(
    ("text", "cause", "options", "first"),
    [
        ("Time,a\n03/04/2024 01:00,5\n", "--date-order", {"date_order": "mdy"}, 5),
        (f'Time,a\n{ISO[0]},"1,234"\n', "--decimal", {"decimal": "point"}, 1234),
        (f"Time;a\n{ISO[0]};1,234\n", "--decimal", {"decimal": "comma"}, 1.234),
        (f"Time;a\n{ISO[0]};1.234\n", "--decimal", {"decimal": "comma"}, 1234),
        (f"Time;a\n{ISO[0]};1,5\n{ISO[1]};1,234.5\n", "two roles", {"decimal": "comma"}, 1.5),
        (with_quality("Quality", 192, 0), "--good-quality", {"good_quality": "192-219"}, 5),
        (with_quality("Status", 0, 1), "--good-quality", {"good_quality": 1}, None),
        ("Time,a\n2024-10-26 13:00 CST,5\n", "--timezone", {"timezone": "America/Chicago"}, 5),
        ("a,b\n5,6\n7,8\n", "--time-column", {"time_column": "none"}, 5),
        ("Time,Unit,a\n" + rows("{t},1,4") + rows("{t},2,5"), "--asset-name", {"asset_name": 2}, 5),
        ("Time,Wer,a,b\n" + rows("{t},x,4,1\n{t},y,5,1"), "'x', 'y'", {"asset_name": "y"}, 5),
        ("Time,Tag,a,b\n" + rows("{t},P1,4,1\n{t},P2,5,1"), "'P1'", {"asset_name": "p2"}, 5),
        (
            "Asset,Tag,Time,Value\n" + rows("P1,a,{t},4\nP2,a,{t},5"),
            "--asset-name",
            {"asset_name": "P2"},
            5,
        ),
        ("Time,a\n" + rows("{t},1\n{t},2\n{t},3\n{t},4\n{t},5"), "--every", {"every": "10min"}, 3),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_option_that_settles_it(
    load, text, cause, options, first
):
    with pytest.raises(ForewarnError, match=cause):
        load(text)
    assert load(text, **options).frame["a"][0] == first


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (HEAD, "no rows"),
        (HEAD + rows("{t},1,5,2,5"), "comma"),
        (HEAD + BODY * 500 + f"{ISO[0]},1,449.5,2\n", "Line 1,502"),
        (HEAD.replace("\n", ",\n") + BODY * 500 + f"{ISO[0]},1,449.5,2\n", "Line 1,502"),
        (HEAD + rows("{t:%M:%S}.0,{f},{c}"), "minutes and seconds"),
        (HEAD + rows("{t:%H:%M:%S},{f},{c}"), "no date"),
        (HEAD + BODY + rows("########,{f},{c}") * 3, "no readable stamp"),
        ("Time,a\n13/01/2024,1\n01/13/2024,2\n", "mix day-first"),
        ("Time,a\n2024-12-01,1\n13/01/2024,2\n", "swapped"),
        ("Time,a\n2024-10-26 13:00Z,1\n2024-10-26 14:00,2\n", "zone"),
        (HEAD + f'{ISO[0]},"1,2\n' + BODY, "quote"),
        ("Time" + ",a" * 10_001 + "\n" + BODY, "Too many columns"),
        (HEAD + BODY * 500 + f"{ISO[0]},1,{'x' * 20_000}\n", "one cell"),
        (bytes(range(256)) * 9, "not CSV"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_files_are_refused_with_the_cause(load, text, cause):
    with pytest.raises(ForewarnError, match=f"export.csv: .*{cause}"):
        load(text)


@pytest.mark.parametrize(
    "last", ["Resize to show all values,,", f"{ISO[2]},Resize to show all values,"]
)
def test_an_export_that_excel_cut_short_says_so(load, last):
    assert "cut the export short" in " ".join(load(f"{HEAD}{BODY}{last}\n").notes)


@pytest.mark.parametrize(
    "above", ["Time,A1,A1,B2,B2\n,up,out,up,out", ",A1,,B2,\nTime,up,out,up,out"]
)
def test_names_in_two_rows(load, above):
    tags = load(f"{above}\n" + rows("{t},1,2,3,4")).tags
    assert tags == ("A1 up", "A1 out", "B2 up", "B2 out")


def test_one_pair_settles_the_date_order_of_the_others(load):
    text = (
        "Time,a,Time,b\n10/12/2024 0:00,1,10/12/2024 0:00,5\n10/12/2024 0:01,2,10/13/2024 0:00,5\n"
    )
    assert load(text).frame["time"][0] == datetime(2024, 10, 12)


def test_assets_one_after_another_ask_which_even_if_no_stamps_clash(load):
    text = "Wo,Time,a,b\n" + rows("North,{t},1,2") + rows("South,{t}.5,3,4")
    with pytest.raises(ForewarnError, match="--asset-name North"):
        load(text)


def test_a_tag_named_like_an_asset_stays_a_tag(load):
    recording = load(f"Time,Heater\n{ISO[0]},40\n{ISO[1]},Bad\n{ISO[2]},41\n")
    assert recording.frame["Heater"].to_list() == [40, None, 41]


def test_a_legend_names_pens_with_plain_words(load):
    recording = load("Pen,Name,Unit\nPen1,Flow,t/h\nPen2,Oil,°C\n\nTime,Pen1,Pen2\n" + BODY)
    assert recording.units == {"Flow": "t/h", "Oil": "°C"}
