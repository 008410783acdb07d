"""Writes tables chunk by chunk, so that users' text stays text in a spreadsheet."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from forewarn.data.clock import TIME, time_series
from forewarn.data.headings import FORMULA_LEADS, PARQUET_KEY
from forewarn.data.recording import Recording
from forewarn.data.store import block_rows
from forewarn.errors import OptionError
from forewarn.files import replacing
from forewarn.progress import advance

_SHEET_ROWS = 2**20


def spreadsheet_text(text: str) -> str:
    """Text for a CSV cell, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.lstrip("' ").startswith(FORMULA_LEADS) else text


def write_table(recording: Recording, path: str | os.PathLike[str]) -> None:
    """Write the clean table as .csv, .parquet or .xlsx, by the ending of `path`."""
    writers = {".csv": _write_csv, ".parquet": _write_parquet, ".xlsx": _write_xlsx}
    writer = writers.get(Path(path).suffix.lower())
    if writer is None:
        raise OptionError(f"Cannot write {path}: end its name in .csv, .parquet or .xlsx.")
    with replacing(path) as scratch:
        writer(recording, scratch)


def _frames(recording: Recording) -> Iterator[pl.DataFrame]:
    done = 0
    for rows in recording.chunks(recording.tags, block_rows(len(recording.tags))):
        time = time_series(rows.time, recording.zone)
        if recording.zone:
            time = time.dt.convert_time_zone(recording.zone)
        columns = zip(recording.tags, rows.values, strict=True)
        yield pl.DataFrame([time, *(pl.Series(*column, nan_to_null=True) for column in columns)])
        done += len(rows)
        advance("Writing the table", done / recording.rows)


def _stamps_as_text(frame: pl.DataFrame, recording: Recording) -> pl.DataFrame:
    form = "%Y-%m-%d %H:%M:%S%.f" + ("%:z" if recording.zone else "")
    return frame.with_columns(frame[TIME].dt.to_string(form))


def _write_csv(recording: Recording, path: Path) -> None:
    heading = pl.DataFrame([[spreadsheet_text(name)] for name in (TIME, *recording.tags)])
    with path.open("wb") as file:
        # Without the byte-order mark, Excel garbles names that are not ASCII.
        marked = not "".join(recording.tags).isascii()
        heading.write_csv(file, include_header=False, include_bom=marked)
        for frame in _frames(recording):
            _stamps_as_text(frame, recording).write_csv(file, include_header=False)


def _write_parquet(recording: Recording, path: Path) -> None:
    schema = {TIME: pl.Datetime("us", recording.zone)} | dict.fromkeys(recording.tags, pl.Float64())
    about = {"units": recording.units, "descriptions": recording.descriptions}
    source = register_io_source(lambda *_: _frames(recording), schema=schema)
    with path.open("wb") as file:
        source.sink_parquet(file, metadata={PARQUET_KEY: json.dumps(about)})


def _write_xlsx(recording: Recording, path: Path) -> None:
    import xlsxwriter

    heading = [[TIME, *recording.tags]]
    for label, texts in (("Description", recording.descriptions), ("Unit", recording.units)):
        if texts:
            heading.append([label, *(texts.get(tag) for tag in recording.tags)])  # type: ignore[list-item]
    if len(heading) + recording.rows > _SHEET_ROWS:
        raise OptionError(
            f"A sheet cannot hold {recording.rows:,} rows. "
            "Write .csv or .parquet, or average the rows with --every."
        )
    settings = {
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    # Excel's dates have no zone, and nothing finer than a millisecond.
    as_text = recording.zone or (recording.part.stamps % 1000).any()
    with path.open("wb") as file, xlsxwriter.Workbook(file, settings) as workbook:
        sheet = workbook.add_worksheet()
        sheet.set_column(0, len(recording.tags), 20)
        sheet.freeze_panes(len(heading), 1)
        for line, texts_in_line in enumerate(heading):
            for column, text in enumerate(texts_in_line):
                sheet.write_string(line, column, text or "")
        line = len(heading)
        for frame in _frames(recording):
            for cells in (_stamps_as_text(frame, recording) if as_text else frame).iter_rows():
                sheet.write_row(line, 0, cells)
                line += 1
