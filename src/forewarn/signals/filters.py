"""The filter stage: trailing windows that carry over from chunk to chunk."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import Floats, Integers, Memory, Stamps, kernel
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
                moves = np.abs(np.diff(line[~np.isnan(line)]))
                if moves.any():
                    floor[tag] = 3 * max(np.quantile(moves, 0.97), np.median(moves[moves > 0]))
        return cls(name, interval, floor)

    def start(self) -> Memory:
        tags = len(self.floor)
        return {
            "time": np.empty(0, np.int64),
            "values": np.empty((tags, 0)),
            "resolution": np.zeros(tags),
        }

    def step(self, memory: Memory, rows: Rows) -> Floats:
        window = WINDOWS[self.name]
        if window == 1:
            return rows.values
        time = np.concatenate((memory["time"], rows.time))
        lines = np.concatenate((memory["values"], rows.values), axis=1)
        memory["time"], memory["values"] = time[1 - window :].copy(), lines[:, 1 - window :].copy()
        oldest = _window_starts(time, len(rows), window, self.interval)
        if self.name == "moving-average":
            return _moving_average(lines, oldest)
        cleaned = despike(lines, oldest, window, _THRESHOLD, self.floor, memory["resolution"])
        if self.name == "spike":
            _restore_joint_moves(rows.values, cleaned)
        return cleaned


@kernel
def _window_starts(time: Stamps, rows: int, window: int, interval: int) -> Integers:
    """Where each of the last `rows` windows begins. Readings from before a gap drop out."""
    oldest = np.empty(rows, np.int64)
    reach = (window + 0.5) * interval
    first = 0
    for row in range(rows):
        now = len(time) - rows + row
        while now - first >= window or time[now] - time[first] > reach:
            first += 1
        oldest[row] = first
    return oldest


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
