"""The filter stage: trailing windows that carry over from chunk to chunk."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import Floats, Integers, Memory, Stamps, kernel, thinned
from forewarn.data.rows import Rows
from forewarn.signals.hampel import despike

WINDOWS = {"spike": 3, "hampel": 21, "moving-average": 20, "none": 1}
"""Each filter's window in rows. `spike` is a short Hampel filter that spares ordinary moves."""

_THRESHOLD = 3.0


@dataclass(frozen=True)
class Filter:
    name: str
    interval: int
    floor: Floats
    """Per tag: a reading this near its median is never an outlier."""

    @classmethod
    def fit(cls, name: str, sample: Floats, interval: int) -> Self:
        floor = np.zeros(len(sample))
        if name == "spike":
            for tag, line in enumerate(sample):
                moves = thinned(np.abs(np.diff(line[~np.isnan(line)])))
                if moves.any():
                    floor[tag] = 3 * max(np.quantile(moves, 0.97), np.median(moves[moves > 0]))
        return cls(name, interval, floor)

    def start(self) -> Memory:
        tags, earlier = len(self.floor), WINDOWS[self.name] - 1
        return {
            "time": np.zeros(earlier, np.int64),
            "values": np.full((tags, earlier), np.nan),
            "resolution": np.zeros(tags),
        }

    def step(self, memory: Memory, rows: Rows) -> Floats:
        if self.name == "none":
            return rows.values
        before = memory["time"], memory["values"]
        lines, oldest = _windows(*before, rows.time, rows.values, self.interval)
        if self.name == "moving-average":
            return _moving_average(lines, oldest)
        window = WINDOWS[self.name]
        cleaned = despike(lines, oldest, window, _THRESHOLD, self.floor, memory["resolution"])
        if self.name == "spike":
            _restore_joint_moves(rows.values, cleaned)
        return cleaned


@kernel
def _windows(
    earlier_time: Stamps, earlier: Floats, time: Stamps, values: Floats, interval: int
) -> tuple[Floats, Integers]:
    """The earlier rows and the new ones as one table, and where each new row's window begins.

    Readings from before a gap drop out of the window. The earlier rows are moved on in place.
    """
    lead, (tags, rows) = len(earlier_time), values.shape
    lines, oldest = np.empty((tags, lead + rows)), np.empty(rows, np.int64)
    for tag in range(tags):
        line, new, tail = lines[tag], values[tag], lines[tag, lead:]
        for row in range(lead):
            line[row] = earlier[tag, row]
        for row in range(rows):
            tail[row] = new[row]
        for row in range(lead):
            earlier[tag, row] = line[rows + row]
    reach, first = (lead + 1.5) * interval, 0
    for row in range(rows):
        first = max(first, row)
        while time[row] - (earlier_time[first] if first < lead else time[first - lead]) > reach:
            first += 1
        oldest[row] = first
    for row in range(lead):
        earlier_time[row] = (
            earlier_time[rows + row] if rows + row < lead else time[rows + row - lead]
        )
    return lines, oldest


@kernel
def _restore_joint_moves(readings: Floats, cleaned: Floats) -> None:
    """Several tags that leap on one row are a real move of the machine, not spikes."""
    tags, rows = readings.shape
    leaps = np.zeros(rows, np.int32)
    for tag in range(tags):
        for row in range(rows):
            leaps[row] += abs(readings[tag, row] - cleaned[tag, row]) > 0
    for row in range(rows):
        if leaps[row] >= max(2, tags // 20):
            for tag in range(tags):
                cleaned[tag, row] = readings[tag, row]


@kernel
def _moving_average(lines: Floats, oldest: Integers) -> Floats:
    lead = lines.shape[1] - len(oldest)
    averages = np.full((lines.shape[0], len(oldest)), np.nan)
    for tag in range(lines.shape[0]):
        for row in range(len(oldest)):
            if not np.isnan(lines[tag, row + lead]):
                averages[tag, row] = np.nanmean(lines[tag, oldest[row] : row + lead + 1])
    return averages
