"""Reads one track of a table block by block, and turns it into parts."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import polars as pl

from forewarn.arrays import MINUTE, Flags, Integers, Stamps
from forewarn.data import limits
from forewarn.data import vocabulary as words
from forewarn.data.assets import Labels, rows_of_asset
from forewarn.data.cells import Block, as_text
from forewarn.data.codes import QualityReader
from forewarn.data.findings import Findings, listed, quoted
from forewarn.data.headings import plain_name, tag_names
from forewarn.data.layout import Layout
from forewarn.data.numbers import NumberReader, Read
from forewarn.data.offsets import with_offset
from forewarn.data.options import ReadOptions
from forewarn.data.part import Part
from forewarn.data.roles import Track
from forewarn.data.stamps import StampReader, as_floats, with_clock
from forewarn.data.store import Store
from forewarn.errors import DataError

_AFTER_NUMBER = r"^\s*[-+]?[\d.,]+(?:[eE][-+]?\d+)?\s*([^\d.,].*)$"
_MARKER = re.compile(r"\$.*\$")

_Key = int | str
"""What a tally is kept under: the value column, or in a long table the text that names the tag."""


class TrackReader:
    def __init__(
        self, track: Track, layout: Layout, numbers: NumberReader, options: ReadOptions
    ) -> None:
        self.track, self.stamps = track, StampReader(track.numeric and track.clock is None)
        self._names, self._numbers, self._options = layout.heading.names, numbers, options
        self._values = Store(len(track.values))
        self._blank: list[list[Flags]] | None = [] if _is_sparse(track, layout, options) else None
        self._quality = {
            column: QualityReader(self._names[column] or "quality", options.good_quality)
            for column in track.quality.values()
        }
        self._labels = [Labels(self._names[column], column) for column in track.labels]
        self._tags = None if track.tag is None else Labels("tags", track.tag, limits.TAGS)
        self._units: dict[_Key, set[str]] = defaultdict(set)
        self._descriptions: dict[_Key, str] = {}
        self._words: dict[_Key, Counter[str]] = defaultdict(Counter)
        self._sentinels: dict[_Key, Counter[str]] = defaultdict(Counter)
        self._marked_bad: Counter[_Key] = Counter()
        self._numeric: set[int] = set()
        self._date: Any = ""
        self._undated: list[Flags] = []
        """Per block, the rows that take their date from a row above, as under a merged cell."""
        self.rows = 0

    def stamped(self, block: Block) -> Flags:
        """Take the block's stamps, and say which rows have one."""
        track = self.track
        if track.time is None:
            cells = pl.DataFrame([block.text(c).alias(str(c)) for c in track.values])
            return cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        column, undated = block.columns[track.time], None
        if track.date_parts:
            year, month, day = (block.text(c).str.strip_suffix(".0") for c in track.date_parts)
            column = year + "-" + month + "-" + day
        if track.clock is not None:
            date = column if track.date_parts else block.text(track.time)
            undated = date.is_null().to_numpy()
            date = date.forward_fill().fill_null(self._date)
            self._date = date.last() or self._date
            column = with_clock(date, block.text(track.clock))
        if track.offset is not None and getattr(column.dtype, "time_zone", None) is None:
            column = with_offset(as_text(column), block.text(track.offset))
        later_by = np.zeros(len(block), np.int64) if track.time_parts else None
        for part, length in track.time_parts.items():
            amount = np.nan_to_num(as_floats(block.columns[part])).clip(0, 1000)
            later_by += np.round(amount * length).astype(np.int64)
        stamped = self.stamps.add(column, later_by)
        if undated is not None:
            self._undated.append(undated[stamped])
        return stamped

    def add(self, block: Block) -> None:
        """Take the rest of a block whose rows all have stamps."""
        self.rows += len(block)
        for labels in (*self._labels, self._tags):
            if labels:
                labels.add(block.text(labels.column))
        tags = None if self.track.tag is None else block.text(self.track.tag).str.strip_chars()
        bad = {column: reader.bad(block.text(column)) for column, reader in self._quality.items()}
        columns = []
        for column in self.track.values:
            read = self._numbers.read(block, column, one_tag=tags is None)
            if column not in self._numeric and read.values.is_not_nan().any():
                self._numeric.add(column)
            if column in self.track.quality and (flags := bad[self.track.quality[column]]).any():
                read.marked_bad += np.flatnonzero(
                    flags & ~np.isnan(read.values.to_numpy())
                ).tolist()
                read.values = read.values.clone().scatter(np.flatnonzero(flags), np.nan)
            self._tally(read, column, tags)
            columns.append(read.values)
        self._values.append(columns)
        if self._blank is not None:
            self._blank.append([column.is_null().to_numpy() for column in columns])
        self._take_texts(block, tags)

    def _take_texts(self, block: Block, tags: pl.Series | None) -> None:
        """Units and descriptions that stand beside each reading, or in a long table after it."""
        track = self.track
        units = {value: block.text(column) for value, column in track.units.items()}
        if tags is not None and not units and track.values[0] in self._numbers.units:
            units[track.values[0]] = block.text(track.values[0]).str.extract(_AFTER_NUMBER)
        for value, text in units.items():
            for key, unit in _pairs(value if tags is None else tags, text):
                if track.units or words.is_unit(unit):
                    self._units[key].add(unit)
        if tags is not None and track.description is not None:
            self._descriptions |= dict(_pairs(tags, block.text(track.description)))

    def _tally(self, read: Read, column: int, tags: pl.Series | None) -> None:
        for tally, found in ((self._words, read.words), (self._sentinels, read.sentinels)):
            if found is not None and found.height:
                keys = pl.lit(column) if tags is None else tags.gather(found["row"])
                counts = (
                    found.with_columns(key=keys).group_by("key", "text", maintain_order=True).len()
                )
                for key, text, count in counts.iter_rows():
                    known = text in tally[key] or len(tally[key]) < 1000
                    tally[key][text if known else "(other words)"] += count
        rows = read.marked_bad
        self._marked_bad.update([column] * len(rows) if tags is None else tags.gather(rows))

    def parts(
        self, tags: dict[int, str], findings: Findings, proven: Collection[str]
    ) -> Iterator[Part]:
        """The readings, in the file's order. `tags` names the value columns."""
        if not self.rows:
            return
        if self.track.time is None:
            stamps: Stamps = np.arange(self.rows) * MINUTE
        else:
            stamps = self.stamps.settle(self._options, findings, proven)
            self._check_carried_dates(stamps, findings)
        if self.track.offset is not None:
            heading = quoted(self._names[self.track.offset])
            findings.say(f"The stamps are local, and column {heading} gives their offset from UTC.")
        for reader in self._quality.values():
            findings.say(reader.note())
        codes = None if self._tags is None else self._tags.codes()
        chosen = rows_of_asset(self._labels, stamps, codes, self._options.asset_name, findings)
        if self._tags is not None and codes is not None:
            yield from self._per_tag(stamps, self._tags.texts, codes, chosen, findings)
            return
        columns = {}
        for place, column in enumerate(self.track.values):
            if self._is_tag(column):
                columns[tags[column]] = place
                self._account(column, tags[column], findings)
            else:
                findings.say(
                    f"The column {quoted(tags[column])} holds no readings and is left out."
                )
        whole = Part(columns, stamps, self._values)
        if self._blank is None:
            if columns:
                yield whole if chosen is None else whole.where(chosen)
            return
        findings.say("Most cells are empty, so the tags are taken as recorded on change.")
        for tag, place in columns.items():
            filled = ~np.concatenate([block[place] for block in self._blank])
            one = Part({tag: place}, stamps, self._values)
            yield one.where(filled if chosen is None else filled & chosen)

    def _check_carried_dates(self, stamps: Stamps, findings: Findings) -> None:
        """Under one date the times run one way. A night shift's log would pass midnight."""
        carried = np.flatnonzero(np.concatenate([np.empty(0, bool), *self._undated]))
        steps = stamps[carried] - stamps[carried - 1]
        if len(carried) and (steps * np.sign(stamps[-1] - stamps[0]) < 0).any():
            raise DataError(
                "Some rows have no date, and their times pass midnight or are out of order. "
                "Fill in the date in every row."
            )
        findings.count("Rows without a date, given the one above", len(carried))

    def _is_tag(self, column: int) -> bool:
        """A column without a number is a dead tag, unless its heading and words say otherwise."""
        if any(labels.column == column and labels.names_assets for labels in self._labels):
            return False
        name = self._names[column]
        if column in self._numeric or not name or name in words.ASSET:
            return column in self._numeric
        failed = all(word in words.FAILURE for word in self._words[column])
        return failed or re.search(r"\d", name) is not None

    def _per_tag(
        self,
        stamps: Stamps,
        texts: list[str],
        codes: Integers,
        chosen: Flags | None,
        findings: Findings,
    ) -> Iterator[Part]:
        values = self._values.read([0], 0, self.rows)
        order = np.argsort(codes, kind="stable")
        order = order if chosen is None else order[chosen[order]]
        groups = np.split(order, np.searchsorted(codes[order], np.arange(1, len(texts))))
        spellings = list(dict.fromkeys(map(plain_name, texts)))
        named = dict(zip(spellings, tag_names(spellings), strict=True))
        for text, rows in zip(texts, groups, strict=True):
            tag, unit = named[plain_name(text)]
            if not text or _MARKER.fullmatch(text):
                findings.count("Rows that are no tag's, left out", len(rows), text or None)
            elif len(rows):
                findings.units[tag] = unit
                self._account(text, tag, findings)
                store = Store(1)
                store.append(values[:, rows])
                yield Part({tag: 0}, stamps[rows], store)

    def _account(self, key: _Key, tag: str, findings: Findings) -> None:
        findings.count_words(tag, self._words[key])
        findings.watch_for_cut(self._words[key])
        findings.sentinels[tag].update(self._sentinels[key])
        findings.marked_bad[tag] += self._marked_bad[key]
        if key in self._descriptions:
            findings.descriptions[tag] = self._descriptions[key]
        unit_columns = self.track.units.values()
        if any(labels.names_assets and labels.column in unit_columns for labels in self._labels):
            return
        units = sorted(self._units[key])
        if len(set(map(words.unit_key, units))) > 1:
            raise DataError(f"{quoted(tag)} changes its unit ({listed(units)}). Export it in one.")
        if units:
            findings.units[tag] = units[0]


def _pairs(keys: pl.Series | int, text: pl.Series) -> list[tuple[_Key, str]]:
    """The distinct texts under each key."""
    said = pl.DataFrame({"key": keys, "text": text.str.strip_chars()})
    return (
        said.filter(pl.col("text") != "").unique(maintain_order=True).head(10 * limits.TAGS).rows()
    )


def _is_sparse(track: Track, layout: Layout, options: ReadOptions) -> bool:
    """Whether a wide table gives each reading a row of its own, with the other cells empty."""
    if track.tag is not None or track.time is None:
        return False
    filled = np.array([[bool(cell) for cell in layout.sample[column]] for column in track.values])
    filled = filled[filled.any(axis=1)][:, filled.any(axis=0)]
    if options.longest_gap is not None:
        return not filled.all()
    if filled.shape[1] < 10:
        return False
    return bool(filled.mean(axis=1).max() < 0.7 and filled.all(axis=0).mean() < 0.1)
