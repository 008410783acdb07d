"""Tells from headings and a sample which columns are stamps, tags, values, quality and so on."""

import re
from dataclasses import dataclass, field

from forewarn.arrays import HOUR, MINUTE, SECOND
from forewarn.data import vocabulary as words
from forewarn.data.codes import clarity
from forewarn.data.dates import has_clock, has_zone
from forewarn.data.offsets import offset_text
from forewarn.errors import DataError

_NOT_THE_TAG = (words.UNIT, words.ASSET, words.DESCRIPTION, words.CONDITION)
_OF_TIME = re.compile(r"(?i)utc|gmt|tz|time|zeit|时|min|hour")
Group = tuple[int | None, range]
ROLE_SUFFIX = re.compile(r"(?i)[\s_.:-]+(time ?stamp|date ?time|time|zeit|value ?y?|wert)$")


@dataclass
class Track:
    time: int | None
    numeric: bool = False
    """Whether the stamps are numbers."""
    clock: int | None = None
    """The time of day, where it has a column of its own."""
    offset: int | None = None
    """The stamps' offset from UTC, where it has a column of its own."""
    date_parts: list[int] = field(default_factory=list)
    """Year, month and day."""
    time_parts: dict[int, int] = field(default_factory=dict)
    """Columns of hours, minutes and so on, each with its microseconds."""
    values: list[int] = field(default_factory=list)
    quality: dict[int, int] = field(default_factory=dict)
    """The quality column of each value column that has one."""
    tag: int | None = None
    units: dict[int, int] = field(default_factory=dict)
    """The unit column of each value column that has one."""
    description: int | None = None
    labels: list[int] = field(default_factory=list)
    """Columns that may say which asset a row is of."""


@dataclass
class Columns:
    names: list[str]
    kinds: list[str]
    sample: list[list[str]]
    headed: bool
    used: set[int] = field(default_factory=set)

    def _varies(self, column: int) -> bool:
        return len(set(self.sample[column]) - {""}) > 1

    def _times(self) -> list[int]:
        return [column for column, kind in enumerate(self.kinds) if kind in ("stamp", "count")]

    def main_time(self, anchor: int) -> int:
        """Of several columns of stamps, the first that varies, preferably one in text."""

        def fitness(column: int) -> tuple[bool, ...]:
            name, first = self.names[column], next(filter(None, self.sample[column]), "")
            named = not name or name in words.TIME
            return self._varies(column), named, self.kinds[column] == "stamp", ":" in first

        if self.kinds[anchor] not in ("stamp", "count"):
            return anchor
        return max(self._times(), key=fitness)

    def pairs(self) -> list[Group]:
        """Each column of stamps with the columns that go with it, if there are several such."""
        times = [
            c
            for c in self._times()
            if self._varies(c) or not all(self.sample[c]) or len(self.sample[c]) < 2
        ]
        lead = times[0] if times else 0
        before = [self.kinds[column] for column in range(lead)]
        tagged = lead == 1 and (self.names[0] in words.TAG or before == ["text"])
        value_first = before == ["number"] and times[-1] == len(self.kinds) - 1
        starts = [time - (tagged or value_first) for time in times]
        ends = [*starts[1:], len(self.kinds)]
        groups: list[Group] = [
            (time, range(start, end))
            for time, start, end in zip(times, starts, ends, strict=False)
            if any(self.kinds[c] in ("number", "text") for c in range(start, end))
        ]
        with_numbers = sum(any(self.kinds[c] == "number" for c in cs) for _, cs in groups)
        long = (
            sum(name in words.TAG for name in self.names) == 1
            and sum(n in words.VALUE for n in self.names) == 1
        )
        return groups if with_numbers > 1 and not long else []

    def track(self, time: int | None, columns: range) -> Track:
        track = Track(time, numeric=time is not None and self.kinds[time] == "count")
        free = [c for c in columns if c != time and (self.names[c] or self.kinds[c] != "empty")]
        self._take_offset(track, free)
        self._take_time_parts(track, free)
        free = [
            c
            for c in free
            if self.kinds[c] in ("number", "text", "empty") and not self._is_filler(c)
        ]
        if not self._take_long(track, free):
            self._take_wide(track, free)
        roles = (
            time,
            track.clock,
            track.offset,
            track.tag,
            *track.units.values(),
            track.description,
        )
        self.used |= {column for column in roles if column is not None}
        self.used |= {*track.date_parts, *track.time_parts, *track.values, *track.quality.values()}
        return track

    def _take(self, free: list[int], term: words.Term, *kinds: str) -> int | None:
        for column in free:
            if self.names[column] in term and (not kinds or self.kinds[column] in kinds):
                free.remove(column)
                return column
        return None

    def _take_offset(self, track: Track, free: list[int]) -> None:
        """Small numbers under a bare "Offset" or "Zone" may be a tag or name an asset."""
        for column in free if track.time is not None else ():
            name = self.names[column]
            cells = set(self.sample[column]) - {""} if name in words.OFFSET else set()
            if not cells or not all(map(offset_text, cells)):
                continue
            if not _OF_TIME.search(name) and any(
                re.fullmatch(r"-?[\d.,]+", cell) for cell in cells
            ):
                continue
            free.remove(column)
            headed_utc = re.search("(?i)utc|gmt", self.names[track.time or 0])
            zoned = any(map(has_zone, self.sample[track.time or 0][:20]))
            track.offset = None if track.numeric or headed_utc or zoned else column
            return

    def _take_time_parts(self, track: Track, free: list[int]) -> None:
        if track.time is None:
            return
        stamps = [cell for cell in self.sample[track.time] if cell]
        if self.names[track.time] in words.DATE_PARTS[0]:
            rest = [self._take(free, term) for term in words.DATE_PARTS[1:]]
            if None not in rest:
                track.date_parts = [c for c in (track.time, *rest) if c is not None]
        whole_days = all(map(str.isdigit, stamps)) and all(len(cell) <= 8 for cell in stamps)
        if whole_days or not (track.numeric or any(map(has_clock, stamps))):
            track.clock = next((c for c in free if self.kinds[c] == "clock"), None)
            if track.clock is not None:
                stamps = self.sample[track.clock]
            else:
                if self._take(list(free), words.TIME, "number") is not None:
                    raise DataError(
                        "Date and time of day are in two columns, and the time is a bare number. "
                        "Export it as hh:mm:ss."
                    )
                parts = (
                    (words.HOUR_PART, HOUR),
                    (words.MINUTE_PART, MINUTE),
                    (words.SECOND_PART, SECOND),
                )
                for term, length in parts:
                    if (column := self._take(free, term, "number")) is None:
                        break
                    track.time_parts[column] = length
        column = self._take(free, words.MILLISECOND_PART, "number")
        if column is not None and not any(re.search(r":\d\d[.,]\d*[1-9]", cell) for cell in stamps):
            track.time_parts[column] = 1000

    def _is_filler(self, column: int) -> bool:
        """Remarks, row numbers, and times that are not the stamps."""
        name, cells = self.names[column], [cell for cell in self.sample[column] if cell]
        if name in words.ROW_NUMBER and cells and all(map(str.isdigit, cells)):
            return (
                len(set(cells)) == len(cells)
                and (self.headed or column == 0)
                and (bool(name) or column == 0)
            )
        return name in words.REMARK or (name in words.TIME and len(name) > 2)

    def _take_long(self, track: Track, columns: list[int]) -> bool:
        free = list(columns)
        quality = [c for c in free if self._is_quality(c)]
        free = [column for column in free if column not in quality]
        value = self._take(free, words.VALUE, "number")
        value = self._take(free, words.VALUE) if value is None else value
        tag = self._take(free, words.TAG, "text", *(["number"] if value is not None else []))
        numbers = [c for c in free if self.kinds[c] == "number"]
        texts = [c for c in free if self.kinds[c] == "text" and self._is_label(c)]
        if value is None and (tag is not None or len(numbers) == 1):
            value = self._take(free, words.VALUE_OF_SORTS, "number")
        if value is not None and tag is None:
            tag = self._take(free, words.TAG_OF_SORTS, "text", "number")
        plain = [c for c in texts if not any(self.names[c] in t for t in _NOT_THE_TAG)]
        if tag is None and plain and len(numbers) <= (value is None or value in numbers):
            stamps = self.sample[track.time] if track.time is not None else []
            if (
                value is not None
                or not self.headed
                or len(set(stamps)) < len(stamps)
                or any(map(self._is_codes, plain))
            ):
                tag = max(plain, key=lambda column: len(set(self.sample[column])))
        if value is None and tag is not None and numbers and (len(numbers) == 1 or not self.headed):
            value = numbers[0]
            quality = quality or (
                [] if self.headed else [c for c in free if c > value and c != tag][:1]
            )
        if value is None or tag is None:
            return False
        track.tag, track.values = tag, [value]
        if (unit := self._take(free, words.UNIT)) is not None:
            track.units[value] = unit
        track.description = self._take(free, words.DESCRIPTION)
        if quality:
            best = max(quality, key=lambda c: clarity(self.names[c], self.sample[c][:50]))
            track.quality[value] = best
        track.labels = [
            c for c in free if c not in (tag, value, *quality) and self._may_name_asset(c)
        ]
        track.labels += track.units.values()
        return True

    def _is_quality(self, column: int) -> bool:
        if self.names[column] in words.QUALITY:
            return self.kinds[column] != "empty"
        texts = self.kinds[column] == "text" and not self._is_label(column)
        return (
            texts
            and self.names[column] not in words.VALUE
            and any(cell in words.GOOD for cell in set(self.sample[column]))
        )

    def _is_codes(self, column: int) -> bool:
        return all(re.search(r"[\d_.]", cell) for cell in self.sample[column] if cell)

    def _is_label(self, column: int) -> bool:
        """Text in nearly every row, which is not a verdict on quality."""
        cells = self.sample[column]
        named = [
            c
            for c in set(cells)
            if c and (len(c) == 1 or not (c in words.FAILURE or c in words.GOOD))
        ]
        return bool(named) and 10 * cells.count("") <= len(cells)

    def _may_name_asset(self, column: int) -> bool:
        cells = set(self.sample[column]) - {""}
        if self.names[column] in words.ASSET or self.names[column] in words.TAG_OF_SORTS:
            return bool(cells) and not any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in cells)
        return self.kinds[column] == "text" and self._is_label(column)

    def _take_wide(self, track: Track, free: list[int]) -> None:
        quality = self._qualities(free)
        track.labels = [c for c in free if c not in quality and self._may_name_asset(c)]
        for column in free:
            name = self.names[column]
            if (
                column in track.labels
                and name in words.UNIT
                and all(map(words.is_unit, filter(None, self.sample[column][:5])))
            ):
                track.units |= dict.fromkeys(track.values[-1:], column)
            elif column not in quality and not (
                column in track.labels and name in words.ASSET_NUMBER
            ):
                track.values.append(column)
        for column, owners in quality.items():
            track.quality |= dict.fromkeys(owners or track.values, column)

    def _qualities(self, free: list[int]) -> dict[int, list[int]]:
        """Quality columns, each with the value columns that it judges; none means the whole row."""
        stems = {words.folded(ROLE_SUFFIX.sub("", self.names[column])): column for column in free}
        found: dict[int, list[int]] = {}
        for before, column in zip([None, *free], free, strict=False):
            name = self.names[column]
            suffixed = words.QUALITY_SUFFIX.fullmatch(words.folded(name))
            unnamed = not name and any(cell in words.GOOD for cell in self.sample[column][:20])
            if suffixed and suffixed[1] in stems:
                found[column] = [stems[suffixed[1]]]
            elif (name in words.QUALITY or unnamed) and before is not None:
                found[column] = [before]
        alternating = 2 * len(found) >= len(free)
        found = {c: owner for c, owner in found.items() if self._holds_codes(c, alternating)}
        if len(found) == 1 and self.names[next(iter(found))] in words.QUALITY:
            return {column: [] for column in found}
        return found

    def _holds_codes(self, column: int, alternating: bool) -> bool:
        """Steam quality, a pump's status and a flow called Q are tags."""
        cells = set(self.sample[column]) - {""}
        if any(cell in words.GOOD for cell in cells) or (
            "192" in cells and len(cells) < 8 and len(self.names[column]) > 1
        ):
            return True
        if self.kinds[column] == "text":
            return all(cell in words.FAILURE for cell in cells)
        whole = all(re.fullmatch(r"-?\d+|0[xX]\w+", cell) for cell in cells) and len(cells) < 8
        spelt_out = re.search("qual|confidence|validity", words.folded(self.names[column]))
        return whole and (alternating or spelt_out is not None)
