"""Turns pushed frames into a monitor's rows, as the reader would for a batch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from forewarn.api.matching import require_same_unit
from forewarn.arrays import Memory
from forewarn.data.clock import show_time
from forewarn.data.durations import parse_duration
from forewarn.data.findings import Findings, listed
from forewarn.data.frames import as_polars, rows_of
from forewarn.data.headings import matching_tags, split_heading
from forewarn.data.options import ReadOptions
from forewarn.data.resampling import Resampler
from forewarn.data.rows import Rows
from forewarn.data.spans import EARLIEST
from forewarn.data.zones import to_utc
from forewarn.errors import DataError
from forewarn.monitor.learned import Learned
from forewarn.monitor.scoring import require_same_clock


def narrowed(memory: Memory, places: Sequence[int]) -> Memory:
    """An intake's memory for only these of its tags."""
    averaging = memory["averaging"]
    return memory | {"averaging": averaging | {"sums": averaging["sums"][:, list(places)]}}


class Intake:
    def __init__(self, learned: Learned, options: ReadOptions) -> None:
        self._learned, self._options = learned, options
        self._every = None if options.every is None else parse_duration(options.every)
        self._resampler = Resampler(len(learned.cleaner.reads), self._every or 1)
        self._columns: list[str] | None = None
        self._reading = learned.cleaner.reads, options
        """The column of each tag, and the options, for frames with those `_columns`."""

    def start(self) -> Memory:
        return {"last": None, "averaging": self._resampler.start()}

    def step(self, memory: Memory, frame: object) -> tuple[Memory, Rows]:
        """A new memory, and the rows that are ready to score."""
        table, last = as_polars(frame), memory["last"]
        if (columns := table.columns) != self._columns:
            self._reading, self._columns = self._match(table), columns
        time, values, zoned = rows_of(table, *self._reading)
        if not values.shape[1]:
            return memory, Rows(np.empty(0, np.int64), values)
        if time is None:
            interval = self._learned.origin.interval
            time = np.arange(values.shape[1]) * interval + (0 if last is None else last + interval)
        elif not zoned and (zone := self._options.timezone):
            require_same_clock(self._learned, zoned=True)
            time = to_utc(time, zone, Findings(), EARLIEST if last is None else last)
        else:
            require_same_clock(self._learned, zoned)
        averaging, rows = memory["averaging"], Rows(time, values)
        if self._every:
            self._require_rising(rows, EARLIEST if last is None else last)
            averaging, rows = self._resampler.push(averaging, rows)
        return {"last": int(time[-1]), "averaging": averaging}, rows

    def _match(self, table: pl.DataFrame) -> tuple[tuple[str, ...], ReadOptions]:
        tags, options = self._learned.cleaner.reads, self._options
        names = {tag: name for name, tag in matching_tags(tuple(table.columns), tags).items()}
        for tag, name in names.items():
            require_same_unit(self._learned, tag, split_heading(name)[1])
        columns = tuple(names.get(tag, tag) for tag in tags)
        numbers = [name for name, kind in table.schema.items() if kind.is_float()]
        if numbers and set(columns).isdisjoint(table.columns):
            raise DataError(
                f"The rows have {listed(numbers, 3)}, but none of the monitor's tags. "
                f"Give a column per tag: {listed(tags, 12)}."
            )
        # The heading of an export's stamps need not be that of a feed's.
        if (named := options.time_column) and named not in table and named.lower() != "none":
            options = replace(options, time_column=None)
        return columns, options

    def _require_rising(self, rows: Rows, last: int) -> None:
        """Averaging would hide from the scorer a row that comes twice."""
        if (back := np.diff(rows.time, prepend=last) <= 0).any():
            stamp = show_time(int(rows.time[back][0]), self._learned.origin.zone)
            raise DataError(
                f"Stamps must increase, but {stamp} does not. Sort the rows and push each one once."
            )
