"""A grid of cells, whatever format it came in, handed out a block of rows at a time."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from forewarn.arrays import DAY, Flags
from forewarn.data import limits
from forewarn.data.dates import FIRST_DAY, LAST_DAY
from forewarn.data.store import block_rows
from forewarn.errors import DataError

_HEAD_CELLS = 400_000
_HEAD_ROWS = 400


class NoTable(DataError):
    """These cells hold no table of stamped readings; other sheets or files may."""


@dataclass
class Block:
    """Rows of cells. Columns asked for as floats may come parsed, with null for any other text."""

    columns: list[pl.Series]
    odd_rows: pl.Series | None = None
    """The rows in which some parsed column is null."""
    odd_text: list[pl.Series] | None = None
    """Those rows as text."""

    def __len__(self) -> int:
        return len(self.columns[0])

    def where(self, keep: Flags) -> "Block":
        """The rows for which `keep` is true."""
        mask = pl.Series(keep)
        columns = [column.filter(mask) for column in self.columns]
        if self.odd_rows is None or self.odd_text is None:
            return Block(columns)
        kept = mask.gather(self.odd_rows)
        rows = mask.cum_sum().gather(self.odd_rows.filter(kept)) - 1
        return Block(columns, rows, [text.filter(kept) for text in self.odd_text])

    def text(self, column: int) -> pl.Series:
        """A column as text, with null for an empty cell."""
        text = as_text(self.columns[column])
        if text.has_nulls() and self.odd_rows is not None and self.odd_text is not None:
            odd = text.gather(self.odd_rows).fill_null(self.odd_text[column])
            text = text.clone().scatter(self.odd_rows, odd)
        return text


class Cells(Protocol):
    name: str
    """For a tag that nothing else names: the sheet's name, or the file's."""
    delimiter: str | None
    head: list[list[str]]
    """The first rows, stripped. Enough of them to hold the titles and a sample of the data."""

    def blocks(
        self, first_row: int, width: int, floats: Collection[int] = (), comma: bool = False
    ) -> Iterator[Block]:
        """The rows from `first_row` on, `width` wide. `comma` is the floats' decimal mark."""


def in_calendar(column: pl.Series) -> pl.Series:
    """Dates or datetimes, with null for those outside the years 1600 to 9999."""
    per_day = {"ns": DAY * 1000, "us": DAY, "ms": DAY // 1000, None: 1}
    counts = column.to_physical()
    days = counts // per_day[getattr(column.dtype, "time_unit", None)]
    inside = days.is_between(FIRST_DAY, LAST_DAY)
    return column if inside.all() else column.clone().scatter((~inside).arg_true(), None)


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Datetime, pl.Date):
        return in_calendar(column).dt.to_string("iso")
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
        return pl.repeat(None, len(column), dtype=pl.String, eager=True)
    return column.cast(pl.String)


def head_length(width: int) -> int:
    """How many rows hold a legend of this many tags and still a sample of the data."""
    return min(_HEAD_ROWS + 2 * width, max(_HEAD_CELLS // max(width, 1), 40))


def text_rows(frame: pl.DataFrame) -> list[list[str]]:
    """A small frame's cells as stripped text."""
    rows = pl.DataFrame([as_text(column) for column in frame]).rows()
    limits.check_cell(max((len(cell or "") for row in rows for cell in row), default=0))
    return [[(cell or "").strip() for cell in row] for row in rows]


class TextCells:
    """Cells that are all in memory as text: a sheet, or one section of a file."""

    def __init__(self, name: str, frame: pl.DataFrame, delimiter: str | None = None) -> None:
        limits.check(frame.width, limits.COLUMNS, "columns")
        self.name, self.frame, self.delimiter = name, frame, delimiter
        self.head = text_rows(frame.head(head_length(frame.width)))

    def blocks(
        self, first_row: int, width: int, floats: Collection[int] = (), comma: bool = False
    ) -> Iterator[Block]:
        for rows in self.frame.slice(first_row).iter_slices(block_rows(width)):
            empty = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
            yield Block([*rows, *[empty] * width][:width])


class TypedCells:
    """A Parquet file or a frame, whose first row is its column names."""

    delimiter: str | None = None

    def __init__(self, name: str, frame: pl.LazyFrame) -> None:
        names = frame.collect_schema().names()
        frame = frame.rename({text: f"column_{place}" for place, text in enumerate(names)})
        self.name, self._frame = name, frame
        limits.check(len(names), limits.COLUMNS, "columns")
        rows = frame.select(pl.len()).collect().item()
        limits.check(rows * len(names), limits.GRID_CELLS, "cells")
        self.head = [names, *text_rows(frame.head(head_length(len(names))).collect())]

    def blocks(
        self, first_row: int, width: int, floats: Collection[int] = (), comma: bool = False
    ) -> Iterator[Block]:
        start, size = first_row - 1, block_rows(width)
        while (rows := self._frame.slice(start, size).collect()).height:
            yield Block(rows.get_columns()[:width])
            start += size
