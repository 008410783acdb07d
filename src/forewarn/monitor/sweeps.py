"""Tells a slow run-down from a fault, on the rows where a score is over its limit.

A fault moves one tag, or several by a step. A run-down keeps moving many: faster than they ever
moved, below their range, or out of step with each other.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import MINUTE, Flags, Floats, Integers, Memory, Stamps, kernel, thinned
from forewarn.data.rows import Rows
from forewarn.detection.states import IN_TRANSIT, OFF, Codes
from forewarn.monitor.stops import Transit, stop_levels

_WINDOWS = np.array([1, 2, 4, 8, 16])
_SLOWEST = 0.001
"""Of a tag's level per minute: a run-down that takes 16 hours."""
_RARE = 0.995
_MARGIN = 1.2
"""On a rare healthy change. It is small because many tags must pass it, and twice in a row."""
_MOST_CHANGES = 2048
_EVERY = 16
"""After this many rows over the limit, only one row in as many is looked at."""


@dataclass(frozen=True)
class Sweeps:
    windows: Integers
    """In rows. The longer ones see a sweep through noise."""
    brisk: Floats
    unusual: Floats
    """(windows, tags): the slowest change that can be a run-down, and one too fast for health."""
    precisions: Floats
    """(windows, tags, tags): the inverse covariance of the changes."""
    discords: Floats
    """Per window: the limit on `_discord`."""

    @classmethod
    def fit(cls, live: Floats, transit: Transit, interval: int) -> Self:
        windows = _WINDOWS * (transit.period // interval)
        windows = windows[windows <= max(live.shape[1] // 16, windows[0])]
        level = np.where(
            np.isfinite(stop_levels(live)[0]), np.nanmedian(thinned(live), axis=1), np.inf
        )
        brisk = np.outer(windows * (_SLOWEST * interval / MINUTE), np.abs(level))
        stride, found = -(-live.shape[1] // _MOST_CHANGES), []
        for rows in windows:
            changes = np.nan_to_num(live[:, rows::stride] - live[:, :-rows:stride])
            rare = np.quantile(np.abs(changes), _RARE, axis=1)
            scale = np.where(rare > 0, rare, np.nanstd(thinned(live), axis=1))[:, None]
            scale[~(scale > 0)] = 1.0
            tamed = np.clip(changes / scale, -1, 1)
            covariance = tamed @ tamed.T / tamed.shape[1] + 1e-6 * np.eye(len(live))
            precision = np.linalg.inv(covariance)
            pulls = precision @ tamed
            single = (pulls**2 / np.diag(precision)[:, None]).max(axis=0)
            discord = np.quantile((pulls * tamed).sum(axis=0) - single, _RARE)
            found.append((rare, precision / scale / scale.T, max(_MARGIN * discord, len(live))))
        rare, precisions, discords = map(np.array, zip(*found, strict=True))
        return cls(windows, brisk, np.maximum(brisk, _MARGIN * rare), precisions, discords)

    def start(self) -> Memory:
        rows = 2 * int(self.windows.max())
        return {
            "time": np.zeros(rows, np.int64),
            "values": np.full((self.brisk.shape[1], rows), np.nan),
            "clock": np.zeros(2, np.int64),
        }

    def step(
        self, memory: Memory, rows: Rows, over: Flags, condition: Codes, transit: Transit
    ) -> None:
        """Mark `condition`. `rows` are cleaned, and `over` is where a score is over its limit."""
        limits = self.windows, self.brisk, self.unusual, self.precisions, self.discords
        settings = transit.period // int(self.windows[0]), transit.quorum
        state = memory["time"], memory["values"], memory["clock"]
        _mark_sweeps(
            rows.time, rows.values, over, condition, settings, transit.low, *limits, *state
        )


@kernel
def _mark_sweeps(
    time: Stamps,
    values: Floats,
    over: Flags,
    condition: Codes,
    settings: tuple[int, int],
    low: Floats,
    windows: Integers,
    brisk: Floats,
    unusual: Floats,
    precisions: Floats,
    discords: Floats,
    old_time: Stamps,
    old: Floats,
    clock: Integers,
) -> None:
    """`old` holds the rows before these, so a negative row number is one of its own. `clock` counts
    the rows over the limit, and those for which the mark stays."""
    interval, quorum = settings
    change = np.empty(len(low))
    for row in range(len(time)):
        if not (over[row] or clock[0] or clock[1]):
            continue
        clock[0], clock[1] = (clock[0] + 1) * over[row], max(clock[1] - 1, 0)
        due = clock[0] > 0 and (clock[0] < _EVERY or clock[1] or clock[0] % _EVERY == 0)
        for look in range(len(windows) if due else 0):
            rows = windows[look]
            first = row - 2 * rows
            if time[row] - (time[first] if first >= 0 else old_time[first]) > 4 * rows * interval:
                break
            down = up = True
            for end in (row, row - rows):
                begin = end - rows
                sinking = lifting = falling = rising = dead = 0
                for tag in range(len(low)):
                    moved = values[tag, end] if end >= 0 else old[tag, end]
                    moved -= values[tag, begin] if begin >= 0 else old[tag, begin]
                    least = brisk[look, tag] if values[tag, row] < low[tag] else unusual[look, tag]
                    sinking += moved < -brisk[look, tag]
                    lifting += moved > brisk[look, tag]
                    falling += moved < -least
                    rising += moved > least
                    dead += np.isnan(moved)
                    change[tag] = 0.0 if np.isnan(moved) else moved
                up &= rising >= quorum
                if down and falling < quorum:
                    down = sinking >= max(quorum, 4 * lifting) and dead < 2
                    down = down and _discord(change, precisions[look]) > discords[look]
                if not (up or down):
                    break
            if up or down:
                clock[1] = max(clock[1], rows + 1)
        if clock[1] and condition[row] != OFF:
            condition[row] = IN_TRANSIT
    for place in range(len(old_time)):
        row = len(time) - len(old_time) + place
        old_time[place] = time[row] if row >= 0 else old_time[row]
        for tag in range(len(low)):
            old[tag, place] = values[tag, row] if row >= 0 else old[tag, row]


@kernel
def _discord(change: Floats, precision: Floats) -> float:
    """The squared Mahalanobis size of a change, less the most that one faulty tag explains."""
    whole = single = 0.0
    for tag in range(len(change)):
        pull = 0.0
        for other in range(len(change)):
            pull += precision[tag, other] * change[other]
        whole, single = whole + pull * change[tag], max(single, pull**2 / precision[tag, tag])
    return whole - single
