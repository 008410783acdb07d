"""Random tables in random mixes of forms, and random damage to them.

For a longer run, set FOREWARN_FUZZ to the number of cases.
"""

import csv
import gzip
import io
import os
import random
from contextlib import suppress
from datetime import datetime, timedelta

import openpyxl
import polars as pl
import pytest

from forewarn.data import delimited
from forewarn.data.reading import read
from forewarn.errors import ForewarnError
from forewarn.report.quality import summarise

CASES = int(os.environ.get("FOREWARN_FUZZ", 150))
TAGS = ["U1_GEN_MW", "10LAB20CT001", "Feed flow", "Öldruck", "tag7", "BFP.A:PV", "Level, drum"]
WORDS = ["Bad", "I/O Timeout", "NaN", "NULL", "#N/A", "-9999", "Arc Off-line", "---"]
STAMPS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.%f",
    "%d.%m.%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d/%m/%y %H:%M:%S",
    "%d-%b-%y %H:%M:%S.0",
]


def random_table(rng):
    start = datetime(2024, rng.randint(1, 12), rng.randint(13, 23), rng.randint(0, 23))
    step = timedelta(seconds=rng.choice([1, 30, 600]))
    times = [start + step * i for i in range(rng.randint(4, 60)) if i < 4 or rng.random() < 0.9]
    columns = {}
    for tag in rng.sample(TAGS, rng.randint(2, 5)):
        scale, decimals = 10 ** rng.randint(0, 4), rng.randint(0, 4)
        rest = [round(rng.uniform(1, 9) * scale, decimals) * rng.choice([1, -1]) for _ in times[1:]]
        columns[tag] = [0.25, *(None if rng.random() < 0.1 or v == -999 else v for v in rest)]
    return pl.DataFrame({"time": times} | columns)


def as_rows(rng, table, stamp, number):
    """The table as rows of cells, in a random layout."""
    tags, lines = table.columns[1:], table.rows()
    lines = rng.choice([lines, lines[::-1], rng.sample(lines, len(lines))])

    def cell(value):
        return rng.choice(WORDS) if value is None else number(value)

    layout = rng.choice(["wide", "long", "coded", "pairs"])
    if layout == "wide":
        below = rng.choice([[], [["", *["MW"] * len(tags)]]])
        top = [[rng.choice(["", "Time", "Zeit"]), *tags], *below]
        body = [[stamp(time), *map(cell, values)] for time, *values in lines]
    elif layout == "pairs":
        top = [[text for tag in tags for text in (tag, "")], ["Time", "Value"] * len(tags)]
        body = [[c for v in values for c in (stamp(time), cell(v))] for time, *values in lines]
    else:
        top, body = [["TagName", "Timestamp", "Value", "OPCQuality"]], []
        for time, *values in lines:
            for tag, value in zip(tags, values, strict=True):
                coded = layout == "coded" and value is None
                body.append([tag, stamp(time), cell(7.5 if coded else value), 0 if coded else 192])
        order = rng.sample(range(4), 4)
        top, body = ([[row[i] for i in order] for row in rows] for rows in (top, body))
    titles = [["Historian export"], ["From", stamp(lines[0][0])], ["Rows", len(body)], []]
    footer = rng.choice([[], [[], ["End of report"]]])
    return rng.sample(titles, rng.randint(0, 4)) + top + body + footer


def as_bytes(rng, table):
    content = io.BytesIO()
    kind = rng.choices(["text", "xlsx", "parquet"], [8, 1, 1])[0]
    if kind == "parquet":
        table.write_parquet(content)
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        for row in as_rows(rng, table, lambda time: time, float):
            book.active.append(row)
        book.save(content)
    else:
        form, grouping = rng.choice(STAMPS), rng.choice(["", ","])
        marks = rng.choice([{}, str.maketrans(".,", ",.")])
        rows = as_rows(
            rng, table, lambda t: f"{t:{form}}", lambda v: f"{v:{grouping}}".translate(marks)
        )
        text = io.StringIO()
        csv.writer(
            text,
            delimiter=rng.choice(",;\t|"),
            quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
            lineterminator=rng.choice(["\n", "\r\n"]),
        ).writerows(rows)
        content.write(
            text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        )
    return gzip.compress(content.getvalue()) if rng.random() < 0.1 else content.getvalue()


@pytest.mark.parametrize("seed", range(CASES))
def test_any_mix_of_forms_reads_back_the_same(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(delimited, "PIECE_BYTES", rng.choice([1500, 2**24]))
    table = random_table(rng)
    pieces = rng.choice([[table], [table.head(-1), table.tail(-2).vstack(table[0])]])
    for number, piece in enumerate(pieces):
        (tmp_path / f"{number}.dat").write_bytes(as_bytes(rng, piece))
    frame = read(tmp_path).frame
    assert frame.select(sorted(frame.columns)).equals(table.select(sorted(table.columns)))


SPLINTERS = [
    *(bytes([code]) for code in b'"\n\r,;\t.:-/ \0\xff0Ze%('),
    *(b"9" * 30, b"1e999", b"Time", b"Value", b"Unit", b"Status", b"+14:00", b"0001-01-01"),
    *(
        b"9999-12-31 23:59:59",
        b"1970-01-01",
        b"\n\n",
        b"Good",
        b" MW",
        "\u0663".encode(),
        b"\nTime,a\n",
    ),
]
OPTIONS = [
    *[{}] * 6,
    {"timezone": "America/Chicago"},
    {"every": "1min"},
    {"longest_gap": "1h"},
    {"decimal": "comma"},
    {"time_column": "none"},
    {"time_column": "Value"},
    {"date_order": "ymd"},
    {"asset_name": "tag7"},
    {"encoding": "utf-16"},
]


def damaged(rng, content):
    for _ in range(rng.choice([1, 2, 5, 30])):
        place = rng.randint(0, rng.choice([len(content), min(len(content), 200)]))
        patch = rng.choice(
            [b"", rng.choice(SPLINTERS), rng.randbytes(1), content[place // 2 :][:40]]
        )
        content = content[:place] + patch + content[place + rng.choice([0, len(patch), 9, 60]) :]
    if rng.random() < 0.2:
        content = content.replace(rng.choice(SPLINTERS), rng.choice(SPLINTERS))
    return content[: rng.choice([None, None, None, rng.randint(0, 300)])]


@pytest.mark.parametrize("seed", range(2 * CASES))
def test_damage_ends_in_a_sound_recording_or_a_refusal(tmp_path, seed):
    rng = random.Random(seed)
    (tmp_path / "export").write_bytes(damaged(rng, as_bytes(rng, random_table(rng))))
    with suppress(ForewarnError):
        recording = read(tmp_path / "export", **rng.choice(OPTIONS))
        frame = recording.frame
        assert frame["time"].is_sorted()
        assert frame["time"].n_unique() == recording.rows > 0
        assert len(summarise(recording).to_json()["tags"]) == frame.width - 1 > 0
