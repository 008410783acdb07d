"""Takes one grid of cells through the steps: data block, layout, stamps, numbers and quality."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import polars as pl

from forewarn.data import limits
from forewarn.data import vocabulary as words
from forewarn.data.block import find_block
from forewarn.data.cells import Block, Cells, NoTable, TextCells, TypedCells, text_rows
from forewarn.data.dates import is_stamp
from forewarn.data.findings import Findings, listed, quoted
from forewarn.data.headings import read_legend, tag_names
from forewarn.data.layout import find_layout
from forewarn.data.numbers import NumberReader
from forewarn.data.numerals import is_number
from forewarn.data.options import ReadOptions
from forewarn.data.part import Part
from forewarn.data.stamps import UnclearDateOrder
from forewarn.data.tracks import TrackReader
from forewarn.errors import DataError

_STRAYS_LOOKED_AT = 2000


@dataclass
class Table:
    """What one grid of cells held. Its parts are in the file's order, on the file's clock."""

    parts: list[tuple[Part, str | None]] = field(default_factory=list)
    """Each with the zone of its stamps."""
    findings: Findings = field(default_factory=Findings)
    orders: set[str] = field(default_factory=set)
    """The date orders that its dates proved."""
    timed: bool = True


class _Sections(Exception):
    """Another table begins further down."""


def read_table(cells: Cells, options: ReadOptions, orders: Collection[str]) -> Table:
    """`orders` are the date orders that other tables of the recording proved."""
    table = Table(orders=set(orders))
    cells = _upright(cells)
    try:
        _TableReader(cells, options).read_into(table, watch=True)
    except _Sections as found:
        table = Table(orders=set(orders))
        for section in _sections(cells, found.args[0]):
            _TableReader(section, options).read_into(table, watch=False)
    return table


def _whole(cells: Cells) -> pl.DataFrame:
    width, frames, count = max(map(len, cells.head)), [], 0
    for block in cells.blocks(0, width):
        frames.append(pl.DataFrame([block.text(c).alias(str(c)) for c in range(width)]))
        count += len(block) * width
        limits.check(count, limits.SHEET_CELLS, "cells for this layout", "Export a file per table.")
    return pl.concat(frames)


def _upright(cells: Cells) -> Cells:
    """Turn a table whose stamps run across the top, with a row per tag."""
    head = cells.head
    top = next((i for i, row in enumerate(head[:30]) if sum(map(is_stamp, set(row[:8]))) > 2), None)
    if top is None or any(map(is_number, head[top])):
        return cells
    if any(is_stamp(cell) for row in head[top + 1 :] for cell in row[:8]):
        return cells
    turned = _whole(cells).slice(top).transpose()
    return TextCells(cells.name, turned, cells.delimiter)


def _sections(cells: Cells, reader: "_TableReader") -> Iterator[TextCells]:
    """Cut the cells before each run of unstamped rows that holds a heading."""
    frame = _whole(cells)
    anchor = frame[:, reader.anchor].fill_null("").str.strip_chars()
    unstamped = (~anchor.str.contains(r"^\W*\d|\d:\d\d")).arg_true()
    unstamped = unstamped.filter(unstamped >= reader.first)
    starts, run_start, before = [0], 0, -2
    for index, row in zip(unstamped, text_rows(frame[unstamped]), strict=True):
        run_start = run_start if index == before + 1 else index
        before = index
        if reader.is_heading(row) and starts[-1] != run_start:
            starts.append(run_start)
    limits.check(len(starts), limits.TAGS, "tables in one file")
    for start, end in pairwise([*starts, frame.height]):
        section = TextCells(cells.name, frame[start:end], cells.delimiter)
        if any(is_stamp(cell) or is_number(cell) for row in section.head for cell in row):
            yield section


class _TableReader:
    def __init__(self, cells: Cells, options: ReadOptions) -> None:
        self._cells, self._options = cells, options
        block = find_block(cells.head, options.time_column, isinstance(cells, TypedCells))
        self.first, self.anchor = block.first, block.anchor or 0
        self._layout = find_layout(block, cells.delimiter, options.time_column is not None)
        self._above = {tuple(row[: self._layout.width]) for row in block.above}
        self._values = [column for track in self._layout.tracks for column in track.values]
        self._numbers = NumberReader(options.decimal, cells.delimiter)
        self._findings = Findings()
        self._unstamped = 0
        self._example: str | None = None

    def read_into(self, table: Table, watch: bool) -> None:
        """With `watch`, a new heading among the rows raises `_Sections`."""
        layout, numbers, findings = self._layout, self._numbers, self._findings
        tags = self._name_columns()
        for column in self._values:
            numbers.learn(column, layout.sample[column])
        readers = [TrackReader(track, layout, numbers, self._options) for track in layout.tracks]
        labels = {column for track in layout.tracks for column in track.labels}
        floats = [c for c in self._values if numbers.is_plain(c) and c not in labels]
        for block in self._cells.blocks(self.first, layout.width, floats, numbers.mark == ","):
            for reader in readers:
                stamped = reader.stamped(block)
                if stamped.all():
                    reader.add(block)
                else:
                    self._look_at_strays(block.where(~stamped), reader, watch)
                    reader.add(block.where(stamped))
        numbers.finish()
        self._check_unstamped(sum(reader.rows for reader in readers))
        self._describe(tags)
        before = len(table.parts)
        for reader, parts in self._parts(readers, tags, table.orders):
            zone = reader.stamps.zone or self._stated_zone(reader.track.time)
            table.parts += [(part, zone) for part in parts if len(part)]
        if len(table.parts) == before:
            raise NoTable("There are stamps but no numbers beside them.")
        place = {tag: index for index, tag in enumerate(tags.values())}
        table.parts[before:] = sorted(
            table.parts[before:], key=lambda p: place.get(p[0].tags[0], 0)
        )
        table.timed = layout.tracks[0].time is not None
        table.findings.absorb(findings)

    def _parts(
        self, readers: list[TrackReader], tags: dict[int, str], orders: set[str]
    ) -> Iterator[tuple[TrackReader, list[Part]]]:
        """A track whose date order is open waits for the others to prove one."""
        queue = [(reader, len(readers) == 1) for reader in readers]
        for reader, last_try in queue:
            try:
                yield reader, list(reader.parts(tags, self._findings, orders))
            except UnclearDateOrder:
                if last_try:
                    raise
                queue.append((reader, True))
            if reader.stamps.order:
                orders.add(reader.stamps.order)

    def _name_columns(self) -> dict[int, str]:
        """Name the value columns, and take their units and descriptions."""
        heading, findings = self._layout.heading, self._findings
        texts = [
            heading.names[c].lstrip("# ") if c == 0 else heading.names[c] for c in self._values
        ]
        if self._is_nameless():
            unit = tag_names(texts)[0][1]
            texts = [self._name_from_titles() + (f" [{unit}]" if unit else "")]
        elif (
            all(re.search(r"(?i).[._ ]value$", text) for text in texts)
            and self._layout.tracks[0].quality
        ):
            texts = [text[:-6] for text in texts]
        legend = read_legend(heading.others, texts)
        about = [legend.get(text, ("", "", "")) for text in texts]
        texts = [
            a[0] or t or f"column {c + 1}"
            for c, t, a in zip(self._values, texts, about, strict=True)
        ]
        tags = {}
        for column, (tag, unit), (_, listed_unit, described) in zip(
            self._values, tag_names(texts), about, strict=True
        ):
            tags[column] = tag
            if unit := heading.units[column] or unit or listed_unit or self._titled(words.UNIT):
                self._numbers.units[column] = unit
            if (
                described := heading.descriptions[column]
                or described
                or self._titled(words.DESCRIPTION)
            ):
                findings.descriptions[tag] = described
        return tags

    def _is_nameless(self) -> bool:
        """Whether this is one tag's table, headed only "Value" or not at all."""
        name = self._layout.heading.names[self._values[0]]
        single = len(self._values) == 1 and self._layout.tracks[0].tag is None
        return single and (not name or name in words.VALUE)

    def _titled(self, term: words.Term) -> str:
        """What a title line such as "Unit: MW" says, in a table of one tag."""
        if len(self._values) > 1 or self._layout.tracks[0].tag is not None:
            return ""
        for row in self._layout.heading.others:
            label, *said = [
                part.strip()
                for part in re.split("[:=\uff1a\t]", "\t".join(filter(None, row)), maxsplit=1)
            ]
            if (
                label in term
                and said
                and (term is not words.UNIT or words.is_unit(said[0].strip(": \t")))
            ):
                return said[0].strip(": \t").split("\t")[0]
        return ""

    def _name_from_titles(self) -> str:
        titles = [
            "".join(row).strip("# ")
            for row in self._layout.heading.others
            if sum(map(bool, row)) == 1
        ]
        codes = [
            title for title in titles if re.fullmatch(r"[^\s=]+", title) and not is_stamp(title)
        ]
        if isinstance(self._cells, TextCells) and self._cells.delimiter and titles:
            codes = codes or titles  # A section of a file has nothing else to go by.
        return self._titled(words.TAG) or (codes[-1] if codes else self._cells.name)

    def is_heading(self, row: list[str]) -> bool:
        names = self._layout.heading.names
        if any(map(is_stamp, row)) or not any(row):
            return False
        if self._layout.heading.row is None:
            return self._is_nameless() and sum(map(bool, row)) == 1 and row[0] not in words.FAILURE
        known = {names[column] for column in self._values} - {""}
        timely = row[self.anchor] in words.TIME and sum(map(bool, row)) > 1
        return timely or (row[self.anchor] == names[self.anchor] and bool(known & set(row)))

    def _look_at_strays(self, strays: Block, reader: TrackReader, watch: bool) -> None:
        """Count the rows without a stamp, and look among them for the start of another table."""
        track = reader.track
        own = range(self._layout.width)
        if len(self._layout.tracks) > 1:
            own = range(
                min(track.time or 0, *track.values), max(track.time or 0, *track.values) + 1
            )
        texts = [
            strays.text(column).str.strip_chars().fill_null("").alias(str(column)) for column in own
        ]
        filled = pl.DataFrame(texts).filter(pl.any_horizontal(pl.all() != ""))
        example = " ".join(filled.row(0)).strip() if filled.height else None
        self._findings.count("Rows without a readable stamp, left out", filled.height, example)
        for *row, _ in (
            filled.group_by(pl.all(), maintain_order=True).len().head(_STRAYS_LOOKED_AT).iter_rows()
        ):
            self._findings.watch_for_cut(row)
            new = tuple(row) not in self._above or self._is_nameless()
            if watch and new and len(own) == self._layout.width and self.is_heading(row):
                raise _Sections(self)
        time = filled[str(track.time or own[0])]
        numeric = filled.select(
            pl.any_horizontal(pl.col(map(str, track.values)).str.contains(r"^\W?\d"))
        )
        lost = time.filter(numeric.to_series() & time.str.contains(r"\d|^\W*$"))
        self._unstamped += len(lost)
        if self._example is None and len(lost):
            self._example = lost[0]

    def _check_unstamped(self, rows: int) -> None:
        if self._unstamped > max(5, rows // 10):
            raise DataError(
                f"{self._unstamped:,} rows of readings have no readable stamp, such as "
                f"{quoted(self._example)}. Export again with a full date and time in every row."
            )

    def _stated_zone(self, time: int | None) -> str | None:
        """Stamps headed as UTC must not be taken for the plant's local time."""
        heading = self._layout.heading
        if time is None or self._options.timezone is None:
            return None
        titles = [" ".join(row) for row in heading.others if re.search("(?i)zone", " ".join(row))]
        said = (heading.names[time], heading.units[time], *titles)
        utc = r"(?i)(?<![a-z])(utc|gmt)(?![a-z]|\s*[+-]\s*0?[1-9])"
        return "UTC" if any(re.search(utc, text) for text in said) else None

    def _describe(self, tags: dict[int, str]) -> None:
        layout, findings = self._layout, self._findings
        track, names = layout.tracks[0], layout.heading.names
        if track.tag is not None:
            findings.say("A long table: a row per reading, with a column that names the tag.")
        elif len(layout.tracks) > 1:
            findings.say("A column of stamps and a column of readings for each tag.")
        elif track.time is None:
            findings.say("No stamps: the rows count as one minute apart.")
        else:
            heading = quoted(names[track.time]) if names[track.time] else str(track.time + 1)
            findings.say(f"A wide table, with the stamps in column {heading}.")
        if track.tag is None:
            findings.units |= {tags[column]: unit for column, unit in self._numbers.units.items()}
        if self._numbers.mark == ",":
            findings.say("Numbers have a decimal comma.")
        if layout.unused:
            findings.say(f"Columns that are not tags, left out: {listed(layout.unused, 12)}.")
        titles = sum(any(row) for row in layout.heading.others)
        findings.count("Title and legend rows above the table", titles)
