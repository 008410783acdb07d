"""Joins parts on their stamps: in time order, a row per stamp, with memory bounded by a window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from forewarn.arrays import DAY, MINUTE, Floats, Stamps
from forewarn.data.clock import distinct_stamps, show_time
from forewarn.data.findings import Findings, listed
from forewarn.data.options import option_hint
from forewarn.data.part import Part
from forewarn.data.rows import Rows
from forewarn.data.store import block_rows
from forewarn.data.zones import refuse_clock_change
from forewarn.errors import DataError

_YEAR = 365 * DAY


def all_tags(parts: Sequence[Part]) -> list[str]:
    return list(dict.fromkeys(tag for part in parts for tag in part.columns))


def all_stamps(parts: Sequence[Part]) -> Stamps:
    """The distinct stamps of the parts, sorted."""
    return distinct_stamps(np.concatenate([part.stamps for part in parts]))


def without_placeholders(part: Part, findings: Findings) -> Part:
    """Drop the few stamps, such as 1970 and 9999, that stand for no time."""
    if part.stamps.min() >= 2 * _YEAR and part.stamps.max() < 200 * _YEAR:
        return part
    real = (part.stamps >= 2 * _YEAR) & (part.stamps < 200 * _YEAR)
    if 2 * real.sum() <= len(real) or np.median(part.stamps) < 15 * _YEAR:
        return part
    example = show_time(part.stamps[~real][0], None)
    findings.count("Rows whose stamp is a placeholder, left out", int((~real).sum()), example)
    return part.where(real)


def in_order(part: Part, findings: Findings, naive: bool, averaging: bool) -> Part:
    """Sort one part. Of readings with one stamp the last counts, or with `averaging` the mean."""
    stamps = part.stamps
    if (stamps[1:] > stamps[:-1]).all():
        return part
    if back := int(np.count_nonzero(stamps[1:] < stamps[:-1])):
        findings.count("Rows that were out of time order, now sorted", back)
    blocks = list(_sorted_blocks(part))
    merge = _Merge(part.tags, averaging)
    merged = Part.of(part.tags, merge.windows(blocks))
    conflicts = np.concatenate(merge.conflicts)
    if naive:
        refuse_clock_change(stamps, distinct_stamps(conflicts))
    if not averaging and len(conflicts) > max(len(part) // 5, 2):
        rounded = " The seconds may have been lost." if not (stamps % MINUTE).any() else ""
        raise DataError(
            f"{len(conflicts):,} rows repeat a stamp with different readings, such as "
            f"{show_time(conflicts[0], None)}.{rounded} If the table holds several assets, export "
            f"one; else average the rows with {option_hint('every', '1min')}."
        )
    merge.report(findings, len(part) - len(merged))
    return merged


def _sorted_blocks(part: Part) -> Iterator[Part]:
    for _, rows in part.chunks():
        order = np.argsort(rows.time, kind="stable")
        yield Part.of(part.tags, [Rows(rows.time[order], rows.values.take(order, axis=1))])


def merge(parts: Sequence[Part], findings: Findings) -> Part:
    """Join sorted parts. Of two readings for one tag and stamp, the later part's counts."""
    if len(parts) == 1:
        return parts[0]
    joining = _Merge(all_tags(parts), averaging=False)
    merged = Part.of(joining.tags, joining.windows(parts))
    conflicts = distinct_stamps(np.concatenate(joining.conflicts))
    if len(conflicts) > max(len(merged) // 2, 2):
        raise DataError(
            f"The files, sheets or tables disagree on {listed(joining.tags, 3)} at "
            f"{len(conflicts):,} of {len(merged):,} stamps, as if they were of different assets. "
            f"Give one asset's files, or {option_hint('sheet', 'NAME')}."
        )
    joining.report(findings, joining.repeats)
    return merged


@dataclass
class _Merge:
    tags: Sequence[str]
    averaging: bool
    repeats: int = 0
    conflicts: list[Stamps] = field(default_factory=lambda: [np.empty(0, np.int64)])
    """The stamp of each row that replaced a different reading."""

    def windows(self, parts: Sequence[Part]) -> Iterator[Rows]:
        stamps, size = all_stamps(parts), block_rows(len(self.tags))
        place = {tag: index for index, tag in enumerate(self.tags)}
        for start in range(0, len(stamps), size):
            time = stamps[start : start + size]
            values = np.full((len(self.tags), len(time)), np.nan)
            seen = np.zeros(values.shape, np.int32)
            for part in parts:
                low, high = part.stamps.searchsorted([time[0], time[-1] + 1]).tolist()
                if low < high:
                    rows = part.rows(part.tags, low, high)
                    self._lay(rows, [place[tag] for tag in part.tags], time, values, seen)
            yield Rows(time, values)

    def _lay(
        self, rows: Rows, tags: list[int], time: Stamps, values: Floats, seen: NDArray[np.int32]
    ) -> None:
        """Lay sorted rows over those already in the window. `seen` counts readings per cell."""
        at = time.searchsorted(rows.time)
        repeats, clashes = np.zeros((2, len(rows)), bool)
        distinct = bool((np.diff(at) > 0).all())
        for tag, new in zip(tags, rows.values, strict=True):
            if distinct and not seen[tag, at[0] : at[-1] + 1].any():
                values[tag, at], seen[tag, at] = new, ~np.isnan(new)
                continue
            these = np.flatnonzero(~np.isnan(new))
            cell, new = at[these], new[these]
            follows = np.diff(cell, prepend=-1) == 0
            old = np.where(follows, np.roll(new, 1), values[tag, cell])
            repeats[these] |= ~np.isnan(old)
            clashes[these] |= ~np.isnan(old) & (old != new)
            counts = np.bincount(cell, minlength=len(time))
            if self.averaging:
                total = np.nan_to_num(values[tag]) * seen[tag] + np.bincount(cell, new, len(time))
                new = total[cell] / (seen[tag] + counts)[cell]
            last = ~np.roll(follows, -1)
            values[tag, cell[last]] = new[last]
            seen[tag] += counts
        self.repeats += int(repeats.sum())
        self.conflicts.append(rows.time[clashes])

    def report(self, findings: Findings, repeats: int) -> None:
        conflicts = np.concatenate(self.conflicts)
        findings.count("Rows that repeat another, merged with it", repeats - len(conflicts))
        if len(conflicts):
            kept = "their mean is kept" if self.averaging else "the later is kept"
            what = f"Rows that repeat a stamp with different readings ({kept})"
            findings.count(what, len(conflicts), show_time(conflicts[0], None))
