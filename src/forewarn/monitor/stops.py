"""Recognises a stop, and the run-down and run-up around it, from the tags alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import MINUTE, Flags, Floats, Integers, Memory, Stamps, kernel, thinned
from forewarn.data.rows import Rows
from forewarn.data.spans import Span, merged
from forewarn.detection.states import IN_TRANSIT, OFF, Codes
from forewarn.monitor.suspects import runs_of

_COLLAPSED = 0.15
"""A flow, pressure or load below this share of its usual high level has collapsed."""
_QUORUM = 0.25
"""The share of such tags that collapse when the machine stops."""
_BRISK = 0.004
"""Of a tag's high level per minute: the slowest change that can be a run-down."""
_CALM_PERIODS = 3


def stop_levels(sample: Floats) -> tuple[Floats, int]:
    """Per tag the level below which it speaks for a stop, and how many tags it takes.

    Only tags that stay well above zero while running, and fall together, can tell: -inf for others.
    """
    levels = np.full(len(sample), -np.inf)
    for tag, line in enumerate(thinned(sample)):
        if len(line := line[~np.isnan(line)]):
            low, high = np.quantile(line, [0.01, 0.95])
            if high > 0 and low > -_COLLAPSED * high and np.ptp(line) > 0:
                levels[tag] = _COLLAPSED * high
    while True:
        able = np.isfinite(levels).sum()
        quorum = max(2, int(np.ceil(_QUORUM * max(able, 0.6 * len(levels)))))
        collapsed = np.abs(sample) < levels[:, None]
        running = collapsed.sum(axis=0) < quorum
        alone = (collapsed & running).sum(axis=1) / max(running.sum(), 1)
        # A machine stops now and then. Tags that rest at zero, or flick to it, are something else.
        if running.mean() < 0.2 or np.diff(running).mean() > 0.03:
            alone = collapsed.mean(axis=1)
        if alone.max() <= 0.02:
            return levels, quorum
        levels[alone.argmax()] = -np.inf


def stop_spans(raw: Rows, off: Flags) -> list[Span]:
    """Each stop, from where its run-down began to where its run-up ended."""
    if not off.any() or off.all():
        return []
    usual = np.nan_to_num(np.nanmedian(raw.values[:, ~off], axis=1, keepdims=True))
    shares = np.divide(raw.values, usual, out=np.full_like(raw.values, np.nan), where=usual > 0)
    level = np.nan_to_num(np.clip(shares, 0, 2), nan=1.0).mean(axis=0)
    spans = []
    for first, stop in runs_of(off):
        first -= _climb(level[:first][::-1])
        stop += _climb(level[stop:])
        spans.append(Span(int(raw.time[first]), int(raw.time[stop - 1])))
    return merged(spans)


def _climb(level: Floats) -> int:
    """For how many rows the level goes on rising, through noise."""
    top = 0
    while len(ahead := level[top + 1 : top + 1 + max(top // 8, 4)]) and ahead.max() > level[top]:
        top += 1 + int(ahead.argmax())
    return top


@dataclass(frozen=True)
class Transit:
    """Marks rows on which many tags sweep up or down, below their range or faster than ever."""

    period: int
    """The time between two looks, in microseconds."""
    brisk: Floats
    unusual: Floats
    """Per tag: the change in a period that counts below `low`, and anywhere."""
    low: Floats
    quorum: int

    @classmethod
    def fit(cls, live: Floats, interval: int) -> Self:
        rows = int(np.clip(MINUTE // interval, 1, live.shape[1] // 50))
        levels, quorum = stop_levels(live)
        quorum += len(live) > 4  # two noisy tags move together by chance
        brisk = np.abs(levels) / _COLLAPSED * _BRISK * rows * interval / MINUTE
        changes = np.nan_to_num(np.abs(live[:, rows:] - live[:, :-rows]))
        usual, largest = np.quantile(thinned(changes), [0.75, 0.995], axis=1)
        brisk = np.maximum(brisk, usual)
        low, high = np.nanquantile(thinned(live), [0.005, 0.995], axis=1)
        low -= (high - low) / 10
        return cls(rows * interval, brisk, np.maximum(brisk, 2 * largest), low, quorum)

    def start(self) -> Memory:
        return {"before": np.full(len(self.low), np.nan), "clock": np.zeros(2, np.int64)}

    def step(self, memory: Memory, time: Stamps, values: Floats, condition: Codes) -> None:
        limits = self.period, self.quorum, self.brisk, self.unusual, self.low
        _mark_transit(time, values, condition, *limits, memory["before"], memory["clock"])


@kernel
def _mark_transit(
    time: Stamps,
    values: Floats,
    condition: Codes,
    period: int,
    quorum: int,
    brisk: Floats,
    unusual: Floats,
    low: Floats,
    before: Floats,
    clock: Integers,
) -> None:
    """`clock` holds the time of the last look, and for how many more looks the mark stays."""
    for row in range(len(time)):
        passed = abs(time[row] - clock[0])
        if passed >= 0.9 * period:
            rising = falling = 0
            for tag in range(len(low)):
                value = values[tag, row]
                change = (value - before[tag]) * period / passed
                least = brisk[tag] if value < low[tag] else unusual[tag]
                rising += change > least
                falling += change < -least
                before[tag] = value
            swept = max(rising, falling) >= quorum
            clock[0], clock[1] = time[row], _CALM_PERIODS if swept else max(clock[1] - 1, 0)
        if clock[1] and condition[row] != OFF:
            condition[row] = IN_TRANSIT
