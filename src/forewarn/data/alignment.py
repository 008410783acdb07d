"""Puts readings that arrive at their own times onto one time grid, for files and live feeds.

A row holds each tag's latest reading stamped at or before it, for at most the longest gap. A bad
reading is a NaN, so nothing is held across it. No row depends on a reading stamped after it.

Readings may arrive in any order until their row is emitted. The memory counts the exceptions:

- `repeated`: a tag and stamp seen before. The later arrival wins.
- `late`: stamped at or before a row already emitted. Emitted rows stand; it serves from the next.
- `out_of_order`: late, and older than the tag's reading in use. It is dropped.
"""

from dataclasses import dataclass

import numpy as np

from forewarn.arrays import HOUR, Floats, Integers, Memory, Stamps
from forewarn.data.rows import Rows

LONGEST_GAP = 8 * HOUR
"""Historians are commonly set to store an unchanged value once a shift."""

MOST_ROWS = 100_000
_NEVER = -(2**62)


@dataclass(frozen=True, slots=True)
class Aligner:
    """Tags are numbered from 0. Rows fall on multiples of `step` microseconds."""

    tags: int
    step: int
    longest_gap: int = LONGEST_GAP

    def start(self) -> Memory:
        """The memory of an aligner that has seen nothing."""
        return {
            # The reading in use for each tag, then those that wait for their row.
            "tag": np.arange(self.tags),
            "stamp": np.full(self.tags, _NEVER),
            "value": np.full(self.tags, np.nan),
            "emitted": None,
            "repeated": 0,
            "late": 0,
            "out_of_order": 0,
        }

    def push(
        self, memory: Memory, tag: Integers, stamp: Stamps, value: Floats, until: int
    ) -> tuple[Memory, Rows]:
        """Take readings, and emit the rows stamped up to `until` that are not yet emitted.

        The grid begins with the first reading, and goes on through silence. One call emits at
        most `MOST_ROWS`; the next call continues from there.
        """
        if memory["emitted"] is not None:
            first = (memory["emitted"] // self.step + 1) * self.step
        else:
            earliest = np.append(memory["stamp"][self.tags :], stamp).min(initial=until + 1)
            first = -(-int(earliest) // self.step) * self.step
        last = min(until, first + (MOST_ROWS - 1) * self.step)
        return self.onto(memory, tag, stamp, value, np.arange(first, last + 1, self.step))

    def onto(
        self, memory: Memory, tag: Integers, stamp: Stamps, value: Floats, grid: Stamps
    ) -> tuple[Memory, Rows]:
        """Take readings, and emit rows at the given rising stamps, which follow those emitted."""
        memory = dict(memory)
        in_use = memory["stamp"][: self.tags]
        if memory["emitted"] is not None and (late := stamp <= memory["emitted"]).any():
            stale = stamp < in_use[tag]
            memory["late"] += int((late & (stamp > in_use[tag])).sum())
            memory["out_of_order"] += int(stale.sum())
            tag, stamp, value = tag[~stale], stamp[~stale], value[~stale]
        tag = np.concatenate((memory["tag"], tag))
        stamp = np.concatenate((memory["stamp"], stamp))
        value = np.concatenate((memory["value"], np.where(np.isfinite(value), value, np.nan)))
        if not len(grid):
            memory.update(tag=tag, stamp=stamp, value=value)
            return memory, Rows(grid, np.empty((self.tags, 0)), np.empty((self.tags, 0), bool))

        order = np.lexsort((stamp, tag))
        tag, stamp, value = tag[order], stamp[order], value[order]
        repeated = (tag[1:] == tag[:-1]) & (stamp[1:] == stamp[:-1])
        if repeated.any():
            memory["repeated"] += int(repeated.sum())
            keep = np.append(~repeated, True)
            tag, stamp, value = tag[keep], stamp[keep], value[keep]

        # The spare last column collects the readings that still wait.
        latest = np.zeros((self.tags, len(grid) + 1), np.int64)
        np.maximum.at(latest, (tag, grid.searchsorted(stamp)), np.arange(len(tag)))
        latest = np.maximum.accumulate(latest[:, :-1], axis=1)
        taken_at, values = stamp[latest], value[latest]
        values[grid - taken_at > self.longest_gap] = np.nan
        held = taken_at == np.concatenate((in_use[:, None], taken_at[:, :-1]), axis=1)
        held &= ~np.isnan(values)

        keep = np.concatenate((latest[:, -1], (stamp > grid[-1]).nonzero()[0]))
        memory.update(tag=tag[keep], stamp=stamp[keep], value=value[keep], emitted=int(grid[-1]))
        return memory, Rows(grid, values, held)
