"""Finds where the data begins among titles and legends, and which columns hold stamps."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from forewarn.data import vocabulary as words
from forewarn.data.cells import NoTable
from forewarn.data.dates import is_clock, is_stamp
from forewarn.data.findings import listed, quoted
from forewarn.data.numerals import is_number
from forewarn.data.options import option_hint
from forewarn.data.stamps import MISSING, as_floats, stamps_of_numbers
from forewarn.errors import DataError, OptionError, suggest

_ENOUGH_ROWS = 25


class NoStamps(NoTable):
    """There are numbers, but no stamps to go with them."""


@dataclass
class DataBlock:
    rows: list[list[str]]
    """The head of the cells, all of one width."""
    first: int
    """The first row of data."""
    anchor: int | None
    """The column whose stamps mark the rows of data; None if the user says there is none."""

    @property
    def above(self) -> list[list[str]]:
        return self.rows[: self.first]

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def sample(self) -> list[list[str]]:
        """Cells of the rows of data in the head, per column."""
        known = {tuple(row) for row in self.above}
        rows = [
            row
            for row in self.rows[self.first :][: max(20_000 // self.width, _ENOUGH_ROWS)]
            if any(row)
            and tuple(row) not in known
            and (self.anchor is None or re.search("[0-9]|^$", row[self.anchor]))
        ]
        return [[row[column] for row in rows] for column in range(self.width)]


def numeric_stamps(cells: list[str]) -> list[bool]:
    """Which cells are numbers of a size that stamps have."""
    stamps, _ = stamps_of_numbers(as_floats(pl.Series(cells, dtype=pl.String)))
    return [bool(found) for found in stamps != MISSING]


def find_block(head: list[list[str]], time_column: str | None, headed: bool) -> DataBlock:
    """`headed` says that the first row is the heading and all the others are data."""
    width = max(map(len, head), default=0)
    rows = [row + [""] * (width - len(row)) for row in head]
    if not width:
        raise NoTable("There are no cells.")
    if time_column and time_column.lower() == "none":
        anchor, marks = None, [2 * sum(map(is_number, r)) > sum(map(bool, r)) for r in rows]
    else:
        anchor, marks = _named(rows, time_column) if time_column else _found(rows)
    if not any(marks):
        raise _no_stamps(rows)
    return DataBlock(rows, 1 if headed else _first_row(rows, marks, anchor), anchor)


def _marks(rows: list[list[str]], column: int) -> list[bool]:
    cells = [row[column] for row in rows]
    return [number or is_stamp(c) for c, number in zip(cells, numeric_stamps(cells), strict=True)]


def _named(rows: list[list[str]], name: str) -> tuple[int, list[bool]]:
    for row in rows:
        bare = [cell.lstrip("#$ ").casefold() for cell in row]
        if name.lstrip("#$ ").casefold() in bare:
            column = bare.index(name.lstrip("#$ ").casefold())
            return column, _marks(rows, column)
    texts = [c for row in rows[:20] for c in row if c and not is_number(c) and not is_stamp(c)]
    raise OptionError(f"There is no column {quoted(name)}. {suggest(name, dict.fromkeys(texts))}")


def _found(rows: list[list[str]]) -> tuple[int, list[bool]]:
    """The column with the most distinct stamps, in text or else in numbers under a fit heading."""
    stamps: list[set[str]] = [set() for _ in rows[0]]
    stamped = Counter[int]()
    for row in reversed(rows):  # From below, since a legend may hold dates too.
        for column, cell in enumerate(row):
            if is_stamp(cell):
                stamps[column].add(cell)
                stamped[column] += 1
        if max(stamped.values(), default=0) >= _ENOUGH_ROWS:
            break
    best = max(range(len(stamps)), key=lambda c: (min(stamped[c], 10), len(stamps[c]) > 1))
    marks = [is_stamp(row[best]) for row in rows]
    if 2 * sum(marks) > len(rows):
        return best, marks
    for column in range(min(len(stamps), 20)):
        cells = [row[column] for row in rows]
        timely = words.DATE_PARTS[0] if _has_date_parts(rows) else words.TIME
        top = next((i for i, cell in enumerate(cells[:300]) if cell in timely), None)
        if top is not None and timely is not words.TIME:
            found = [re.fullmatch(r"(19|20)\d\d(\.0)?", cell) is not None for cell in cells]
        elif top is not None or (column == 0 and _is_unnamed_count(cells)):
            found = [i > (top or 0) and mark for i, mark in enumerate(_marks(rows, column))]
        else:
            continue
        if sum(found) > sum(marks):
            return column, found
    return best, marks


def _has_date_parts(rows: list[list[str]]) -> bool:
    return any(
        all(any(c in part for c in row[:20]) for part in words.DATE_PARTS) for row in rows[:30]
    )


def _is_unnamed_count(cells: list[str]) -> bool:
    """Numbers with no heading are stamps only if they rise steadily."""
    numbers = as_floats(pl.Series(cells, dtype=pl.String))
    rows = np.flatnonzero(~np.isnan(numbers))
    if len(rows) < 3 or (rows[0] and cells[rows[0] - 1]):
        return False
    return bool(np.mean(np.diff(numbers[rows]) > 0) > 0.95)


def _first_row(rows: list[list[str]], marks: list[bool], anchor: int | None) -> int:
    """The start of the first run of stamped rows that has numbers and is more than a title."""
    runs: list[list[int]] = [[]]
    for index, row in enumerate(rows):
        if marks[index]:
            runs[-1].append(index)
            if len(runs[-1]) >= _ENOUGH_ROWS:
                break
        elif (
            runs[-1]
            and any(row)
            and (_is_time_heading(row, anchor) or not _has_number(row, anchor))
        ):
            runs.append([])
    runs = [run for run in runs if run]
    with_numbers = [run for run in runs if any(_has_number(rows[index], anchor) for index in run)]

    def follows_heading(run: list[int]) -> bool:
        return any(_is_time_heading(row, anchor) for row in rows[max(run[0] - 4, 0) : run[0]])

    run = next((r for r in with_numbers if len(r) >= 3 or follows_heading(r)), runs[-1])
    first = run[0]
    if anchor is not None:  # Rows of readings with a broken stamp are data too.
        top = first
        while top > 0 and _is_mostly_numbers(rows[top - 1], anchor):
            top -= 1
        if top > 0 and _is_time_heading(rows[top - 1], anchor):
            first = top
    return first


def _is_time_heading(row: list[str], anchor: int | None) -> bool:
    return anchor is not None and row[anchor] in words.TIME and sum(map(bool, row)) > 1


def _has_number(row: list[str], anchor: int | None) -> bool:
    return any(is_number(cell) for column, cell in enumerate(row) if column != anchor)


def _is_mostly_numbers(row: list[str], anchor: int) -> bool:
    labelled = re.fullmatch(r"\D+", row[anchor]) and row[anchor] not in words.FAILURE
    return not labelled and 2 * sum(map(is_number, row)) >= sum(map(bool, row)) > 0


def _no_stamps(rows: list[list[str]]) -> DataError:
    filled = [row for row in rows if any(row)]
    if len(filled) < 2 or not any(re.search("[0-9]", cell) for row in filled[1:] for cell in row):
        return NoTable("There are no rows of data. Export again, and check the period.")
    last = filled[len(filled) // 2]
    if lost := next((c for c in last if re.fullmatch(r"\d\d:\d\d[.,]\d+", c)), None):
        return DataError(
            f"The stamps hold only minutes and seconds, such as {quoted(lost)}: date and hour were "
            "lost when Excel saved the file. Use the original export, or give the column the "
            "format yyyy-mm-dd hh:mm:ss before saving."
        )
    if clock := next((cell for cell in last if is_clock(cell)), None):
        return DataError(
            f"The stamps hold a time of day but no date, such as {quoted(clock)}. "
            "Export again with the date."
        )
    numbers = 2 * sum(map(is_number, last)) >= sum(map(bool, last))
    return (NoStamps if numbers else NoTable)(
        f"No column holds dates and times; a row begins {listed(last[:3])}. Name the column with "
        f"{option_hint('time_column', 'NAME')}, or give none for evenly spaced rows."
    )
