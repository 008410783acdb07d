"""Decides when a row of a feed is complete.

Only the readings' own stamps count here, never the time of day. The same readings in the same
order therefore give the same rows, however often the service stopped in between.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forewarn.arrays import Memory, Stamps
from forewarn.data.alignment import Aligner
from forewarn.data.resampling import Resampler
from forewarn.data.rows import Rows
from forewarn.data.spans import EARLIEST
from forewarn.live.readings import READING, Readings

_CONVINCING_STAMPS = 3
"""A leap in time is believed after this many stamps from half the tags..."""
_OVERWHELMING_STAMPS = 30
"""...or after this many from any."""
_ABSURD = 1e30
"""Controllers mark a failed input with their largest number, such as 3.4e38."""
_NONE = np.empty(0, READING)

COUNTS = ("repeated", "late", "out_of_order", "future", "bad")


@dataclass(frozen=True)
class Feed:
    """Durations are in microseconds."""

    tags: tuple[str, ...]
    step: int
    lateness: int
    """How far the other tags may run ahead before a row stops waiting for a tag."""
    longest_gap: int
    averaged: bool
    """Whether a row is the mean of its interval, not the latest reading."""

    @cached_property
    def _aligner(self) -> Aligner:
        return Aligner(len(self.tags), self.step, self.longest_gap)

    @cached_property
    def _leap(self) -> int:
        return 10 * self.step + self.lateness

    def start(self, after: int | None = None) -> Memory:
        """The memory of a feed whose rows will all be stamped later than `after`."""
        return {
            "aligner": self._aligner.start() | {"emitted": after},
            "resampler": Resampler(len(self.tags), self.step).start(),
            "clock": after,
            "newest": np.full(len(self.tags), EARLIEST),
            "waiting": _NONE.view(np.uint8),
            "ahead": _NONE.view(np.uint8),
            **dict.fromkeys(COUNTS, 0),
        }

    def push(self, memory: Memory, readings: Readings) -> Rows | None:
        """The rows that these readings complete. An interval with no reading gets no row."""
        if (bad := ~(np.abs(readings["value"]) < _ABSURD)).any():
            readings = readings.copy()
            readings["value"][bad] = np.nan
            memory["bad"] += int(bad.sum())
        readings = self._believed(memory, readings)
        memory["newest"] = np.maximum(memory["newest"], self._newest(readings))
        until = max(int(memory["newest"].min()), memory["clock"] - self.lateness)
        waiting = _joined(memory, "waiting", readings)
        stamp = waiting["stamp"]
        row = stamp if self.averaged else -(-stamp // self.step) * self.step
        emitted = memory["aligner"]["emitted"]
        late = row <= (EARLIEST if emitted is None else emitted)
        grid = np.unique(row[(row <= until) & ~late])
        if not len(grid):
            # Of the late readings, only each tag's newest can still serve.
            newest = self._newest(waiting[late])
            useless = late & (stamp < newest[waiting["tag"]])
            memory["out_of_order"] += int(useless.sum())
            memory["waiting"] = waiting[~useless].view(np.uint8)
            return None
        memory["waiting"] = waiting[row > until].view(np.uint8)
        due = waiting[row <= until]
        memory["aligner"], rows = self._aligner.onto(
            memory["aligner"], due["tag"], due["stamp"], due["value"], grid
        )
        if self.averaged:
            resampler = Resampler(len(self.tags), self.step)
            memory["resampler"], rows = resampler.push(memory["resampler"], rows)
        return rows if len(rows) else None

    def counts(self, memory: Memory) -> dict[str, int]:
        """How many readings met each of the rules."""
        return {name: memory[name] + memory["aligner"].get(name, 0) for name in COUNTS}

    def _believed(self, memory: Memory, readings: Readings) -> Readings:
        """Move the feed's clock, and hold back what lies beyond a leap that nothing confirms."""
        stamp = readings["stamp"]
        before = int(stamp.min()) if memory["clock"] is None else memory["clock"]
        if (newest := int(stamp.max())) <= before + self._leap and not len(memory["ahead"]):
            memory["clock"] = max(before, newest)
            return readings
        if ((stamp > before) & (stamp <= before + self._leap)).any():
            # The feed has carried on from where it was, so what lay ahead had a wrong clock.
            ahead = memory["ahead"].view(READING)
            wrong = ahead["stamp"] > before + 2 * self._leap
            memory["future"] += int(wrong.sum())
            memory["ahead"] = ahead[~wrong].view(np.uint8)
        readings = _joined(memory, "ahead", readings)
        memory["clock"] = self._reach(before, readings, memory["newest"])
        beyond = readings["stamp"] > memory["clock"]
        memory["ahead"] = readings[beyond].view(np.uint8)
        return readings.compress(~beyond)

    def _reach(self, clock: int, readings: Readings, newest: Stamps) -> int:
        """The latest stamp that is not beyond an unconfirmed leap."""
        stamps = np.append(clock, np.unique(readings["stamp"][readings["stamp"] > clock]))
        latest = self._newest(readings)
        in_use = (np.maximum(latest, newest) > EARLIEST).sum()
        for last in np.flatnonzero(np.diff(stamps) > self._leap)[-_OVERWHELMING_STAMPS:]:
            half = 2 * (latest > stamps[last]).sum() >= in_use
            if len(stamps) - 1 - last < (_CONVINCING_STAMPS if half else _OVERWHELMING_STAMPS):
                return int(stamps[last])
        return int(stamps[-1])

    def _newest(self, readings: Readings) -> Stamps:
        newest = np.full(len(self.tags), EARLIEST)
        np.maximum.at(newest, readings["tag"], readings["stamp"])
        return newest


def _joined(memory: Memory, key: str, readings: Readings) -> Readings:
    """Kept readings, then new ones. A repeat replaces the kept one, so a stuck feed adds none."""
    kept = memory[key].view(READING)
    if not len(kept) or not len(readings):
        return kept if len(kept) else readings
    both = np.concatenate((kept, readings))
    open_to_repeat = np.flatnonzero(both["stamp"] >= readings["stamp"].min())
    part = both[open_to_repeat]
    order = np.lexsort((part["stamp"], part["tag"]))
    same = (np.diff(part["stamp"][order]) == 0) & (np.diff(part["tag"][order]) == 0)
    memory["repeated"] += int(same.sum())
    return np.delete(both, open_to_repeat[order[:-1][same]])
