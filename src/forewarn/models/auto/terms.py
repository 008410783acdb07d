"""The regression's terms: for each tag its value, its lags behind its averages, its powers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from forewarn.arrays import HOUR, Flags, Floats, Integers, Memory, Stamps, kernel, thinned
from forewarn.data.rows import Rows
from forewarn.models.base import Training

_MOST_TERMS = 700
_MOST_LAGS = 4
_ROWS_PER_TERM = 4
_BRIEF = 2.5
"""Intervals for which the last reading stands in for a missing one."""
_LEAP = 3.0
"""Times the largest healthy move: a leap, if it is also a quarter of the range."""
_WILDEST = 1e3
"""Standard deviations at which a reading is cut off, so that sums of squares keep their digits."""


class Design(NamedTuple):
    terms: Floats
    """(terms, rows). The first is 1, then come each tag's in turn."""
    dead: Flags
    """(tags, rows)."""
    cold: Floats
    """(lags, rows): the share of each average that rests on no readings, as after a gap."""
    any_dead: bool


@dataclass(frozen=True)
class Terms:
    mean: Floats
    scale: Floats
    low: Floats
    high: Floats
    """The learned range in standard units. Beyond it the powers stay level: a fitted curve seldom
    holds there."""
    leaps: Floats
    """Per tag: a change from row to row beyond any in health, in standard units."""
    lags: Floats
    """Time constants in microseconds."""
    powers: int
    """How many of the square and the cube there are."""
    interval: int

    @classmethod
    def choose(cls, training: Training, sample: Floats) -> Self:
        """As many terms as the rows support. `sample` is in standard units."""
        each = int(min(training.rows / _ROWS_PER_TERM, _MOST_TERMS) // len(training.tags))
        # Thermal lags run from seconds to an hour; faster than a few rows none can be told apart.
        shortest = 1.5 * training.step
        longest = max(min(training.rows * training.step / 50, HOUR), shortest)
        fitting = 1 + int(np.log(longest / shortest) / np.log(3))
        count = min(max(each - 2, int(each > 1)), fitting, _MOST_LAGS)
        low, high = np.nanquantile(sample, [0.002, 0.998], axis=1)
        lags = np.geomspace(shortest, longest, count)
        neighbours = np.diff(training.sample.time) < 2 * training.step
        moves = thinned(np.diff(training.sample.values).compress(neighbours, axis=1))
        largest = np.quantile(np.nan_to_num(np.abs(moves)), 0.9995, axis=1) / training.scale
        leaps = np.maximum(_LEAP * largest, (high - low) / 4)
        powers = min(max(each - 1 - count, 0), 2)
        return cls(training.mean, training.scale, low, high, leaps, lags, powers, training.step)

    @cached_property
    def per_tag(self) -> int:
        return 1 + len(self.lags) + self.powers

    @cached_property
    def count(self) -> int:
        return 1 + self.per_tag * len(self.mean)

    def of_values(self, tags: Integers) -> Integers:
        """The terms that are these tags' own values."""
        return 1 + tags * self.per_tag

    def barred(self, inputs: Flags) -> Flags:
        """Per row of `inputs`: the terms of the tags that are not inputs."""
        return np.pad(np.repeat(~inputs, self.per_tag, axis=1), ((0, 0), (1, 0)))

    def start(self) -> Memory:
        tags, lags = len(self.mean), len(self.lags)
        return {
            "last": np.full(tags, np.nan),
            "seen": np.zeros(tags + 1, np.int64),
            "behind": np.zeros((tags, _MOST_LAGS)),
            "cold": np.ones(lags),
        }

    def step(self, memory: Memory, rows: Rows, first: int, stop: int) -> Design:
        """The terms of rows `first` to `stop`."""
        scaling = self.mean, self.scale, self.low, self.high, self.leaps
        state = memory["last"], memory["seen"], memory["behind"], memory["cold"]
        shape = self.lags, self.powers, self.interval
        return Design(*_build(rows.time, rows.values, first, stop, *scaling, *shape, *state))


@kernel
def _build(
    time: Stamps,
    values: Floats,
    first: int,
    stop: int,
    mean: Floats,
    scale: Floats,
    low: Floats,
    high: Floats,
    leaps: Floats,
    lags: Floats,
    powers: int,
    interval: int,
    last: Floats,
    seen: Integers,
    behind: Floats,
    cold: Floats,
) -> tuple[Floats, Flags, Floats, bool]:
    time = time[first:stop]
    tags, rows, per_tag = len(values), len(time), 1 + len(lags) + powers
    keep, colds, intervals = _fading(time, values, first, lags, interval, seen[tags:], cold)
    terms = np.empty((1 + tags * per_tag, rows))
    dead, any_dead = np.zeros((tags, rows), np.bool_), False
    spare, fall = np.empty(rows), np.empty(rows)
    keep_a, keep_b, keep_c, keep_d = keep[0], keep[1], keep[2], keep[3]
    for row in range(rows):
        terms[0, row] = 1.0
    for tag in range(tags):
        top, line = 1 + tag * per_tag, values[tag, first:stop]
        level, centre, factor, missing = terms[top], mean[tag], 1 / scale[tag], 0
        for row in range(rows):
            value = (line[row] - centre) * factor
            missing += np.isnan(value)
            level[row] = -_WILDEST if value < -_WILDEST else _WILDEST if value > _WILDEST else value
        before = last[tag]
        for row in range(0 if missing else rows - 1, rows):
            if not np.isnan(level[row]):
                last[tag], seen[tag] = level[row], time[row]
            elif not np.isnan(last[tag]) and time[row] - seen[tag] <= _BRIEF * interval:
                level[row] = last[tag]
            else:
                last[tag], level[row], dead[tag, row], any_dead = np.nan, 0.0, True, True

        fall[0] = before - level[0]
        earlier, later, falls = level[:-1], level[1:], fall[1:]
        for row in range(rows - 1):
            falls[row] = earlier[row] - later[row]
        # A leap is the sensor's doing, and must not linger in the other tags' predictions.
        leap = leaps[tag]
        for row in range(rows):
            fall[row] = fall[row] if abs(fall[row]) <= leap * intervals[row] else 0.0
        for row in range(rows if missing else 0):
            if dead[tag, row] or (row and dead[tag, row - 1]):
                fall[row] = 0.0

        # Each term is an average less the value. Four separate ones stay in registers, where a
        # loop over lags would not.
        a, b, c, d = behind[tag, 0], behind[tag, 1], behind[tag, 2], behind[tag, 3]
        lag_a = terms[top + 1] if len(lags) > 0 else spare
        lag_b = terms[top + 2] if len(lags) > 1 else spare
        lag_c = terms[top + 3] if len(lags) > 2 else spare
        lag_d = terms[top + 4] if len(lags) > 3 else spare
        for row in range(rows):
            step = fall[row]
            lag_a[row] = a = keep_a[row] * (a + step)
            lag_b[row] = b = keep_b[row] * (b + step)
            lag_c[row] = c = keep_c[row] * (c + step)
            lag_d[row] = d = keep_d[row] * (d + step)
        # Decayed to nothing, they would become subnormal numbers, which are slow.
        for lag, kept in enumerate((a, b, c, d)):
            behind[tag, lag] = kept if abs(kept) > 1e-100 else 0.0

        lowest, highest = low[tag], high[tag]
        for power in range(powers):
            curve = terms[top + 1 + len(lags) + power]
            for row in range(rows):
                inside = min(max(level[row], lowest), highest)
                curve[row] = inside * inside * (inside if power else 1.0)
    return terms, dead, colds, any_dead


@kernel
def _fading(
    time: Stamps,
    values: Floats,
    first: int,
    lags: Floats,
    interval: int,
    seen: Integers,
    cold: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Per lag and row: the share of an average that is kept, and the share that is unfounded.
    Per row: the intervals since the last, and at least 1."""
    passed, before, irregular = np.empty(len(time), np.int64), seen[0], 0
    for row in range(len(time)):
        passed[row] = abs(time[row] - before)
        irregular += passed[row] != interval
        tag = 0
        while tag < len(values) and np.isnan(values[tag, first + row]):
            tag += 1
        before = time[row] if tag < len(values) else before
    seen[0] = before
    keep, colds = np.zeros((_MOST_LAGS, len(time))), np.zeros((len(lags), len(time)))
    for lag in range(len(lags)):
        usual, unfounded, line = np.exp(-interval / lags[lag]), cold[lag], keep[lag]
        for row in range(len(time)):
            line[row] = usual
        for row in range(len(time) if irregular or unfounded else 0):
            if passed[row] != interval:
                line[row] = np.exp(-passed[row] / lags[lag])
            if 2 * passed[row] > 3 * interval:
                unfounded = 1 - (1 - unfounded) * line[row] / usual
            colds[lag, row] = unfounded
            unfounded = unfounded * usual if unfounded > 1e-6 else 0.0
        cold[lag] = unfounded
    return keep, colds, np.maximum(passed / interval, 1.0)
