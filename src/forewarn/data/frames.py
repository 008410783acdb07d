"""Frames in memory. Each cell is read on its own, so a batch and a stream see the same numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from forewarn.arrays import Flags, Floats, Stamps
from forewarn.data import limits
from forewarn.data import vocabulary as words
from forewarn.data.block import numeric_stamps
from forewarn.data.cells import as_text
from forewarn.data.clock import EPOCH
from forewarn.data.dates import has_clock, is_clock, is_stamp
from forewarn.data.findings import Findings, listed, quoted
from forewarn.data.headings import distinct
from forewarn.data.link_faults import all_zero
from forewarn.data.numbers import (
    HUGE,
    SENTINELS,
    NumberReader,
    Read,
    is_sentinel,
    may_hold_sentinels,
    take_out,
)
from forewarn.data.options import ReadOptions
from forewarn.data.part import Part
from forewarn.data.stamps import StampReader, with_clock
from forewarn.data.store import Store
from forewarn.errors import DataError, OptionError, suggest

_NO_OPTIONS = ReadOptions()
_MICROSECOND = timedelta(microseconds=1)
_UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
_LOWEST_PLAIN = max(SENTINELS)


def as_polars(frame: Any) -> pl.DataFrame:
    """A polars frame as it is, or a pandas frame's columns and its index of stamps."""
    if isinstance(frame, pl.DataFrame):
        return frame
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if type(frame).__module__.partition(".")[0] != "pandas" or not hasattr(frame, "iloc"):
        raise DataError(
            f"Cannot read a {type(frame).__name__}. Give a path, a list of paths, a Recording, "
            "or a pandas or polars frame."
        )
    if frame.ndim == 1:  # One tag, or one row as `iloc` and `iterrows` give it.
        is_row = frame.index.inferred_type == "string" and not is_stamp(frame.index[0])
        frame = frame.to_frame().T.infer_objects() if is_row else frame.to_frame()
    named = list(frame.items())
    names = [" ".join(map(str, n)).strip() if isinstance(n, tuple) else str(n) for n, _ in named]
    columns = [_from_pandas(column) for _, column in named]
    for level in reversed(range(frame.index.nlevels)):
        index = frame.index.get_level_values(level)
        name = "" if index.name is None else str(index.name)
        if index.dtype.kind not in "iuf" or name in words.TIME:
            column = _from_pandas(index.to_series())
            if name or column.dtype != pl.String or _holds(column, is_stamp):
                names.insert(0, name)
                columns.insert(0, column)
    if len(set(names)) < len(names):
        names = [n if n not in names[:i] else f"{n} ({i + 1})" for i, n in enumerate(names)]
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype == np.float64:
        return pl.Series(np.ascontiguousarray(column.values))
    if str(column.dtype).startswith("period"):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        zone = getattr(column.dtype, "tz", None)
        naive = column.dt.tz_convert(None) if zone else column
        stamps = pl.Series(np.asarray(naive).astype("datetime64[us]"))
        if zone is None:
            return stamps
        name = getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC"
        return stamps.dt.replace_time_zone("UTC").dt.convert_time_zone(name)
    if column.dtype.kind in "fiub":
        return pl.Series(np.ascontiguousarray(column.to_numpy(float, na_value=np.nan)))
    if column.dtype.kind == "m":
        return pl.Series(np.asarray(column).astype("timedelta64[us]"))
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    texts = [None if absent else str(+c if c is True or c is False else c) for c, absent in cells]
    return pl.Series(texts, dtype=pl.String)


def _holds(column: pl.Series, test: Callable[[str], bool]) -> bool:
    """Whether most of a column's first cells pass the test."""
    cells = as_text(column.alias("").head(1000).drop_nulls().head(9)).drop_nulls()
    return 2 * sum(test(cell.strip()) for cell in cells) > len(cells)


def _is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def _time_column(frame: pl.DataFrame, wanted: str | None) -> pl.Series | None:
    """Numbers are stamps only under a heading that can mean nothing else."""
    if wanted is not None:
        if wanted in frame.columns or wanted.lower() == "none":
            return frame[wanted] if wanted in frame.columns else None
        raise OptionError(f"There is no column {quoted(wanted)}. {suggest(wanted, frame.columns)}")
    found = [c for c in frame if c.dtype in (pl.Datetime, pl.Date)]
    found = found or [c for c in frame if _is_text(c) and _holds(c, is_stamp)]
    if found:
        return max(found, key=lambda column: (column.name in words.TIME, column.dtype != pl.Date))
    for column in frame:
        if _is_named_time(column.name) and column.null_count() < len(column):
            if column.dtype == pl.Time:
                return column
            if _is_text(column) and not _holds(
                column, lambda cell: cell[:1].isdigit() and ":" not in cell
            ):
                return column
            if _holds(
                column, lambda cell: numeric_stamps([cell])[0] and len(cell.partition(".")[0]) >= 8
            ):
                return column
    return None


def _is_named_time(name: str) -> bool:
    """Not "dT" or "Ts", which are temperatures."""
    return len(name) > 2 and name in words.TIME


def _is_no_tag(name: str) -> bool:
    """Other times, and the row numbers of a frame that was saved and loaded again."""
    return name in ("", "Unnamed: 0") or _is_named_time(name)


@dataclass
class FrameColumns:
    stamps: Stamps | None
    """Of the rows that have one."""
    stamped: Flags | None
    """Which rows those are."""
    zone: str | None
    tags: dict[str, pl.Series]

    def part(self, step: int) -> Part:
        rows = len(next(iter(self.tags.values())))
        columns = list(self.tags.values())
        if self.stamped is not None and not self.stamped.all():
            columns = [column.filter(self.stamped) for column in columns]
        stamps = np.arange(rows) * step if self.stamps is None else self.stamps
        places = {tag: place for place, tag in enumerate(self.tags)}
        return Part(places, stamps, Store.sharing(columns, len(stamps)))


def read_frame(frame: pl.DataFrame, options: ReadOptions, findings: Findings) -> FrameColumns:
    """A frame's stamps and tags, in the given order."""
    limits.check(frame.width, limits.COLUMNS, "columns")
    time = _time_column(frame, options.time_column)
    stamps = stamped = zone = None
    rest = [column for column in frame if time is None or column.name != time.name]
    if time is not None:
        time = time.alias("")
        clocks = [c for c in rest if (c.dtype == pl.Time or _is_text(c)) and _holds(c, is_clock)]
        cells = time
        if clocks and not _holds(time, has_clock):
            cells = with_clock(as_text(time), as_text(clocks[0].alias("")))
        reader = StampReader(numeric=not _holds(cells, is_stamp))
        stamped = reader.add(cells)
        stamps, zone = reader.settle(options, findings), reader.zone
        if not stamped.all():
            example = as_text(time)[int(stamped.argmin())]
            findings.count(
                "Rows without a readable stamp, left out", int((~stamped).sum()), example or ""
            )
    unused = [c.name for c in rest if _is_no_tag(c.name) or not _may_be_tag(c)]
    if unused:
        findings.say(f"Columns that are not tags, left out: {listed(unused, 12)}.")
    rest = [column for column in rest if column.name not in unused]
    names = distinct([column.name for column in rest])
    tags = {tag: _numbers(c, tag, options, findings) for tag, c in zip(names, rest, strict=True)}
    return FrameColumns(stamps, stamped, zone, tags)


def _may_be_tag(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null) or _is_text(column)


def _numbers(column: pl.Series, tag: str, options: ReadOptions, findings: Findings) -> pl.Series:
    read = Read(column := column.alias(""))  # polars would take some names for patterns.
    if column.dtype != pl.Float64:
        read = NumberReader(options.decimal, cell_by_cell=True).read_series(column, 0)
    if may_hold_sentinels(read.values, _LOWEST_PLAIN, HUGE):
        take_out(read, is_sentinel(read.values.to_numpy()))
    if read.words is not None:
        findings.count_words(tag, dict(read.words["text"].value_counts(sort=True).rows()))
    if read.sentinels is not None:
        findings.sentinels[tag].update(dict(read.sentinels["text"].value_counts(sort=True).rows()))
    findings.marked_bad[tag] += len(read.marked_bad)
    return read.values


def rows_of(
    frame: object, tags: Sequence[str], options: ReadOptions = _NO_OPTIONS
) -> tuple[Stamps | None, Floats, bool]:
    """The stamps (None without any), the values as (tags, rows), and whether stamps have a zone.

    Rows keep their order. A tag that the frame lacks is all NaN.
    """
    table = as_polars(frame)
    short_cut = _one_plain_row if table.height == 1 else _plain_rows
    if options.time_column is None and (plain := short_cut(table, tags)):
        return plain
    columns = read_frame(table, options, Findings())
    if columns.stamped is not None and not columns.stamped.all():
        raise DataError(
            f"Row {columns.stamped.argmin() + 1} has no readable stamp. Give each row one."
        )
    numbers = {tag: column.to_numpy() for tag, column in columns.tags.items()}
    values = np.empty((len(tags), table.height))
    for row, tag in zip(values, tags, strict=True):
        row[:] = numbers.get(tag, np.nan)
    if numbers and (next(iter(numbers.values())) == 0).any():
        values[:, all_zero(np.array(list(numbers.values())))] = np.nan
    return columns.stamps, values, columns.zone is not None


@lru_cache(maxsize=1024)
def _places(names: tuple[str, ...], tags: tuple[str, ...]) -> list[int] | None:
    """Each tag's place among the cells after the stamp; -1 for an absent one."""
    if len(names) < 2 or any(map(_is_no_tag, names[1:])):
        return None
    place = {name: index for index, name in enumerate(names[1:])}
    return [place.get(tag, -1) for tag in tags]


def _one_plain_row(frame: pl.DataFrame, tags: Sequence[str]) -> tuple[Stamps, Floats, bool] | None:
    """A short cut for a stamp followed by ordinary numbers, which is what streams get."""
    try:
        moment, *cells = frame.row(0)
    except (ValueError, OverflowError, pl.exceptions.PanicException):  # Beyond the calendar.
        return None
    places = _places(tuple(frame.columns), tuple(tags))
    if type(moment) is not datetime or places is None or not any(cells):
        return None
    for cell in cells:
        if cell is not None and (
            type(cell) not in (float, int) or cell <= _LOWEST_PLAIN or cell >= HUGE
        ):
            return None
    cells.append(None)
    zoned = moment.tzinfo is not None
    stamp = (moment - (_UTC_EPOCH if zoned else EPOCH)) // _MICROSECOND
    values = np.array([cells[place] for place in places], float).reshape(-1, 1)
    return np.array([stamp], np.int64), values, zoned


def _plain_rows(frame: pl.DataFrame, tags: Sequence[str]) -> tuple[Stamps, Floats, bool] | None:
    """The same short cut for several rows of floats."""
    places = _places(tuple(frame.columns), tuple(tags))
    if places is None or frame.is_empty() or -1 in places:
        return None
    time, *columns = frame.get_columns()
    kind = time.dtype
    if not isinstance(kind, pl.Datetime) or kind.time_unit != "us" or time.has_nulls():
        return None
    if any(type(column.dtype) is not pl.Float64 for column in columns):
        return None
    values = np.array([column.to_numpy() for column in columns])
    if ((values <= _LOWEST_PLAIN) | (values >= HUGE)).any() or all_zero(values).any():
        return None
    return time.to_numpy().astype(np.int64), values[places], kind.time_zone is not None
