"""How a table is laid out. It is one or more tracks, each with stamps of its own.

A wide table is one track with many value columns. A long table is one track with a tag column.
A time and a value column per tag make many tracks.
"""

from dataclasses import dataclass

from forewarn.data import vocabulary as words
from forewarn.data.block import DataBlock, numeric_stamps
from forewarn.data.cells import NoTable
from forewarn.data.dates import is_clock, is_stamp
from forewarn.data.delimited import surplus_cells
from forewarn.data.headings import Heading, find_heading
from forewarn.data.numerals import is_number
from forewarn.data.roles import ROLE_SUFFIX, Columns, Group, Track

_LOOKED_AT = 12


@dataclass
class Layout:
    tracks: list[Track]
    heading: Heading
    sample: list[list[str]]
    width: int
    unused: list[str]
    """Headings of the columns that are left out."""


def find_layout(block: DataBlock, delimiter: str | None, time_given: bool) -> Layout:
    sample = block.sample()
    kinds = [_kind(cells) for cells in sample]
    anchor = block.anchor
    numbers = [c for c, kind in enumerate(kinds) if kind == "number" and c != anchor]
    others = numbers or [c for c, kind in enumerate(kinds) if kind != "empty" and c != anchor]
    above = _shifted_over_row_names(block, kinds)
    heading = find_heading(above, anchor or 0, others, block.width)
    names = heading.names
    for column, kind in enumerate(kinds):
        timely = column == anchor or (kind == "number" and names[column] in words.TIME)
        if (
            timely
            and anchor is not None
            and kind != "stamp"
            and any(numeric_stamps(sample[column]))
        ):
            kinds[column] = "count"
    table = Columns(names, kinds, sample, heading.row is not None)
    groups = [] if time_given or anchor is None else table.pairs()
    if groups:
        heading = _heading_of_pairs(above, groups, kinds)
        table.names = heading.names
    else:
        groups = [
            (
                anchor if time_given or anchor is None else table.main_time(anchor),
                range(block.width),
            )
        ]
    tracks = [track for time, columns in groups if (track := table.track(time, columns)).values]
    named = max((c + 1 for c, name in enumerate(table.names) if name), default=0)
    for column in (c for track in tracks for c in track.values if c >= named > 0):
        shifted = delimiter == "," or (delimiter and not all(sample[column]))
        if shifted and kinds[column] == "number":
            raise surplus_cells("A row", next(filter(is_number, sample[column])), delimiter)
    if not tracks:
        raise NoTable("There are stamps but no columns of readings beside them.")
    unused = [name for c, name in enumerate(table.names) if name and c not in table.used]
    width = max(named, *(c + 1 for c, kind in enumerate(kinds) if kind != "empty" or not c))
    return Layout(tracks, heading, sample, max(width, *(c + 1 for c in table.used)), unused)


def _kind(cells: list[str]) -> str:
    filled = [cell for cell in cells if cell]
    some = filled[:: len(filled) // _LOOKED_AT + 1]
    if not filled:
        return "empty"
    if 2 * sum(map(is_clock, some)) > len(some):
        return "clock"
    if 2 * sum(map(is_stamp, some)) >= len(some):
        return "stamp"
    return "number" if any(map(is_number, dict.fromkeys(filled))) else "text"


def _shifted_over_row_names(block: DataBlock, kinds: list[str]) -> list[list[str]]:
    """R and others write no heading at all over the first column, not even an empty one."""
    if block.first == 1 and kinds[-1] != "empty" and not (row := block.above[0])[-1]:
        shifted = ["", *row[:-1]]
        named = [column for column, cell in enumerate(shifted) if cell in words.TIME]
        if all(row[:-1]) and named == [block.anchor] != [0]:
            return [shifted]
    return block.above


def _heading_of_pairs(above: list[list[str]], groups: list[Group], kinds: list[str]) -> Heading:
    """A tag's name may stand over its stamps, over its values, or in both with a suffix."""
    rows, values = [list(row) for row in above], []
    roles = find_heading(above, groups[0][0] or 0, range(len(kinds)), len(kinds)).names
    for time, columns in groups:
        after = [c for c in columns if kinds[c] not in ("stamp", "count", "clock")]
        value = next(
            (c for c in after if kinds[c] == "number" and roles[c] not in words.TAG), after[0]
        )
        values.append(value)
        for row in rows:
            own, over_time = row[value], row[time or 0]
            stem = ROLE_SUFFIX.sub("", over_time)
            if over_time and stem == ROLE_SUFFIX.sub("", own):
                row[value] = stem
            elif over_time and over_time not in words.TIME and not is_stamp(over_time):
                if not own or own in words.VALUE:
                    row[value] = stem
                elif (
                    over_time in words.TAG
                    or over_time in words.UNIT
                    or over_time in words.DESCRIPTION
                ):
                    continue
                elif words.is_unit(own):
                    row[value] = f"{stem} [{own}]"
                elif is_number(own):
                    row[value] = ""
                row[time or 0] = ""
    heading = find_heading(rows, groups[0][0] or 0, values, len(kinds))
    for column in set(range(len(kinds))) - set(values):
        titles = (row[column] for row in reversed(rows) if row[column])
        heading.names[column] = heading.names[column] or next(titles, "")
    return heading
