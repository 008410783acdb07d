"""The regression's terms: for each tag its value, its lag behind its own averages, its square."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import HOUR, Flags, Floats, Integers, Memory, Stamps, kernel
from forewarn.data.rows import Rows
from forewarn.models.base import Training

_MOST_TERMS = 700
_ROWS_PER_TERM = 4
_BRIEF = 2.5
"""Intervals for which the last reading stands in for a missing one."""


@dataclass(frozen=True, slots=True)
class Design:
    terms: Floats
    """(terms, rows). The first is 1, then come each tag's in turn; zero for a dead tag."""
    dead: Flags
    """(tags, rows)."""
    cold: Floats
    """(lags, rows): the share of each average that rests on no readings, as after a gap."""


@dataclass(frozen=True)
class Terms:
    mean: Floats
    scale: Floats
    lags: Floats
    """Time constants in microseconds."""
    curved: bool
    interval: int
    low: Floats
    high: Floats
    """The learned range in standard units. Beyond it, a square goes on as a straight line."""

    @classmethod
    def choose(cls, training: Training, low: Floats, high: Floats) -> Self:
        """As many terms as the rows support."""
        tags = len(training.tags)
        each = int(min(training.rows / _ROWS_PER_TERM, _MOST_TERMS) // tags)
        count = int(np.clip(each - 2, 1 if each > 1 else 0, 4))
        shortest = 1.5 * training.step
        longest = min(training.rows * training.step / 50, HOUR)
        count = min(count, 1 + int(np.log(max(longest / shortest, 1)) / np.log(3)))
        lags = np.geomspace(shortest, max(longest, shortest), count)
        return cls(training.mean, training.scale, lags, each > 2, training.step, low, high)

    @property
    def per_tag(self) -> int:
        return 1 + len(self.lags) + self.curved

    def start(self) -> Memory:
        tags, lags = len(self.mean), len(self.lags)
        return {
            "last": np.full(tags, np.nan),
            "seen": np.zeros(tags + 1, np.int64),
            "averages": np.zeros((tags, lags)),
            "cold": np.ones(lags),
        }

    def step(self, memory: Memory, rows: Rows) -> Design:
        scaling = self.mean, self.scale, self.low, self.high
        state = memory["last"], memory["seen"], memory["averages"], memory["cold"]
        return Design(
            *_build(rows.time, rows.values, *scaling, self.lags, self.curved, self.interval, *state)
        )


@kernel
def _build(
    time: Stamps,
    values: Floats,
    mean: Floats,
    scale: Floats,
    low: Floats,
    high: Floats,
    lags: Floats,
    curved: bool,
    interval: int,
    last: Floats,
    seen: Integers,
    averages: Floats,
    cold: Floats,
) -> tuple[Floats, Flags, Floats]:
    tags, rows = values.shape
    per_tag = 1 + len(lags) + curved
    terms = np.empty((1 + tags * per_tag, rows))
    terms[0] = 1.0
    dead = np.zeros((tags, rows), np.bool_)
    usual = np.exp(-interval / lags)
    colds = np.empty((len(lags), rows))
    for row in range(rows):
        unseen = abs(time[row] - seen[tags]) - interval
        for tag in range(tags):
            if not np.isnan(values[tag, row]):
                seen[tags] = time[row]
                break
        for lag in range(len(lags)):
            if unseen > interval // 2:
                cold[lag] = 1 - (1 - cold[lag]) * np.exp(-unseen / lags[lag])
            colds[lag, row] = cold[lag]
            cold[lag] = cold[lag] * usual[lag] if cold[lag] > 1e-6 else 0.0
    for tag in range(tags):
        first = 1 + tag * per_tag
        level, average, value, when = terms[first], averages[tag], last[tag], seen[tag]
        for row in range(rows):
            passed = time[row] - when
            if not np.isnan(values[tag, row]):
                fresh = np.isnan(value)
                value, when = (values[tag, row] - mean[tag]) / scale[tag], time[row]
                for lag in range(len(lags)):
                    keep = usual[lag] if passed == interval else np.exp(-abs(passed) / lags[lag])
                    average[lag] = value if fresh else value + keep * (average[lag] - value)
            elif np.isnan(value) or passed > _BRIEF * interval:
                dead[tag, row] = True
                terms[first : first + per_tag, row] = 0.0
                continue
            level[row] = value
            for lag in range(len(lags)):
                terms[first + 1 + lag, row] = average[lag] - value
        last[tag], seen[tag] = value, when
        if curved:
            square = terms[first + per_tag - 1]
            for row in range(rows):
                inside = min(max(level[row], low[tag]), high[tag])
                square[row] = inside * (2 * level[row] - inside)
    return terms, dead, colds
