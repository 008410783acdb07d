"""Cells of the sheets of a workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial

import polars as pl

from forewarn.data import limits
from forewarn.data.cells import TextCells
from forewarn.data.findings import Findings, quoted
from forewarn.data.options import ReadOptions
from forewarn.data.sources import Source
from forewarn.errors import DataError, OptionError, suggest


def read_sheets(source: Source, options: ReadOptions, findings: Findings) -> Iterator[TextCells]:
    """Each visible sheet that has cells, or the wanted one."""
    import fastexcel

    content, wanted = source.whole(), options.sheet
    try:
        if content.startswith(b"PK"):
            _check_size(content)
        workbook = fastexcel.read_excel(content)
        if wanted is None and options.asset_name in workbook.sheet_names:
            wanted = options.asset_name
        for name in _chosen(workbook.sheet_names, wanted):
            sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if wanted is None and sheet.visible != "visible":
                findings.say(f"The hidden sheet {quoted(name)} is left out.")
            elif sheet.width and sheet.height:
                load = partial(workbook.load_sheet, name, header_row=None, skip_rows=0)
                text = sheet.to_polars()
                if _has(text, _CUT_SHORT):
                    text = pl.DataFrame(
                        map(_with_all_digits, text, load(dtypes="float").to_polars())
                    )
                if options.decimal == "comma" or _has(text, _WITH_COMMA):
                    # Only true numbers load as flags, which tells them from numbers typed as text.
                    text = pl.DataFrame(
                        map(_without_point, text, load(dtypes="boolean").to_polars())
                    )
                unnamed = re.fullmatch(r"(?i)(sheet|tabelle|feuil|hoja|data) ?\d*", name)
                yield TextCells(source.stem if unnamed else name, text)
    except BaseException as error:
        damage = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
        if not isinstance(error, (*damage, ValueError)) and not is_panic(error):
            raise
        raise DataError(
            "The workbook is damaged or has a password. Open it in Excel and save it again."
        ) from error


def is_panic(error: BaseException) -> bool:
    """Each Rust library has a panic class of its own, and none is an Exception."""
    return type(error).__name__ == "PanicException"


# fastexcel writes numbers as text with nine decimals at most.
_CUT_SHORT = r"^-?(\d+\.\d{5,}|0)$"
_WITH_COMMA = r"^\s*-?[\d.]+,\d"


def _has(text: pl.DataFrame, pattern: str) -> bool:
    return bool(text.select(pl.any_horizontal(pl.all().str.contains(pattern).any())).item())


def _without_point(text: pl.Series, flags: pl.Series) -> pl.Series:
    """Write true numbers so that no decimal mark can change them: 1.234 as 1234e-3."""
    decimals = text.str.extract(r"^-?\d+\.(\d+)$").str.len_bytes().cast(pl.String)
    neutral = text.str.replace(".", "", literal=True) + "e-" + decimals
    return neutral.zip_with(flags.is_not_null() & neutral.is_not_null(), text).alias(text.name)


def _with_all_digits(text: pl.Series, exact: pl.Series) -> pl.Series:
    differs = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
    return exact.cast(pl.String).zip_with(differs, text)


def _chosen(names: list[str], wanted: str | None) -> list[str]:
    if wanted is None:
        return names
    if matching := [name for name in names if name.casefold() == wanted.casefold()]:
        return matching
    if wanted in map(str, range(1, len(names) + 1)):
        return [names[int(wanted) - 1]]
    raise OptionError(f"There is no sheet {quoted(wanted)}. {suggest(wanted, names)}")


def _check_size(content: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        limits.check_unpacked(sum(member.file_size for member in members), len(content))
        for member in members:
            if "worksheets/" not in member.filename or not member.filename.endswith(".xml"):
                continue
            rows, columns = 0, 0
            with archive.open(member) as sheet:
                while piece := sheet.read(2**24):
                    places = pl.Series([piece.decode(errors="replace")]).str.extract_all(_FILLED)
                    found = places.explode().str.extract_groups(_FILLED).struct.unnest()
                    if letters := found["1"].drop_nulls().unique().to_list():
                        columns = max(columns, *map(_column_number, letters))
                        rows = max(rows, *found["2"].cast(pl.Int64).top_k(1))
            remedy = "Delete the stray cells far below or beside the table, or save it as CSV."
            limits.check(rows * columns, limits.SHEET_CELLS, "cells in a sheet", remedy)


_FILLED = r"""\sr=["']([A-Za-z]{1,9})([0-9]{1,15})["'](?:[^>]*[^/>])?>"""


def _column_number(letters: str) -> int:
    return sum((ord(letter) & 31) * 26**place for place, letter in enumerate(reversed(letters)))
