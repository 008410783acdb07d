"""The default rule: evidence gathered over time, against limits set for a false-event rate."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from forewarn.arrays import HOUR, MINUTE, MONTH, Floats, Integers, Memory, Saved, Stamps
from forewarn.detection import averaging
from forewarn.detection.averaging import (
    DOUBT,
    FULL,
    JITTER,
    JITTER_WEIGHT,
    LEVEL,
    LIMIT,
    WEIGHT,
    gather,
)
from forewarn.detection.base import Assessment, Calibration, Reach, Rule, Timing
from forewarn.detection.limits import Trace, rms, set_limits
from forewarn.models.base import Prediction
from forewarn.threads import ahead

_SCALE_RATIO = 4
_RELEASE = 0.6
_SHORTFALL = 2
"""Simulated plants, whose sensors wander, give about twice the false events of the theory."""
_TRACED_VALUES = 200_000
_NO_DOUBT = np.empty((0, 0))
_NO_TRACE = np.empty(0, np.int64), np.empty((0, 0, 0, 0))


@dataclass
class EvidenceRule(Rule):
    scales: Floats
    """The averages' time constants in microseconds. The first is the interval between rows."""
    timing: Timing
    centres: Floats
    """Per statistic: its healthy mean if only a rise counts, else NaN."""
    settings: Floats
    shown: Integers
    """Per statistic: the fastest scale that is about as sensitive as any."""
    shifts: Floats
    delays: Floats

    @classmethod
    def fit(cls, calibration: Calibration) -> Self:
        interval, count = calibration.interval, len(calibration.statistics)
        span = calibration.rows * interval
        slowest = max(min(span / 12, 8 * HOUR) / interval, _SCALE_RATIO**2)
        scales = interval * float(_SCALE_RATIO) ** np.arange(
            np.emath.logn(_SCALE_RATIO, slowest) // 1 + 1
        )
        on_delay = int(max(min(span / 1000, 10 * MINUTE), 3 * interval))
        timing = Timing(on_delay, _RELEASE, 5 * on_delay, int(max(2 * scales[-1], 5 * on_delay)))
        unlimited = np.full((count, 5, len(scales)), 1e100)
        unlimited[:, FULL] = 0
        zeros = np.zeros(count)
        rule = cls(scales, timing, zeros + np.nan, unlimited, zeros.astype(np.int64), zeros, zeros)

        trace = rule._trace(calibration)
        for index, statistic in enumerate(calibration.statistics):
            if not statistic.two_sided:
                rule.centres[index] = np.nanmean(trace.level[index, 0])
                trace.level[index] -= rule.centres[index]
        events = calibration.false_events_per_month * span / MONTH / _SHORTFALL
        rule.settings = set_limits(trace, events, swings=_SCALE_RATIO * span / scales[-1])

        limits = np.hypot(rule.settings[:, LIMIT], np.nanmedian(trace.doubt, axis=2))
        shifts = limits + 2 * rms(trace.level)
        rule.shown = (shifts <= 1.15 * shifts.min(axis=1, keepdims=True)).argmax(axis=1)
        at = np.arange(count), rule.shown
        rule.shifts = shifts[at]
        rise = -np.log(np.maximum(1 - limits[at] / shifts[at], 0.02))
        rule.delays = on_delay + (rule.shown > 0) * scales[rule.shown] * rise
        return rule

    def _trace(self, calibration: Calibration) -> Trace:
        count = len(calibration.statistics)
        stride = -(-calibration.rows // int(np.clip(_TRACED_VALUES / count, 2048, 8192)))
        memory, done, parts = self.start(), 0, []
        for time, prediction in ahead(calibration.replay()):
            traced = np.arange(-done % stride, len(time), stride)
            done += len(time)
            parts.append(np.full((averaging.SUMS, count, len(self.scales), len(traced)), np.nan))
            self._gather(memory, time, prediction, traced, parts[-1])
        sums = np.concatenate(parts, axis=3)
        level, doubt = sums[LEVEL] / sums[WEIGHT], sums[DOUBT] / sums[WEIGHT]
        return Trace(sums[WEIGHT], level, doubt, sums[JITTER] / sums[JITTER_WEIGHT])

    def start(self) -> Memory:
        return averaging.start(len(self.settings), len(self.scales))

    def step(self, memory: Memory, time: Stamps, prediction: Prediction) -> Assessment:
        return self._gather(memory, time, prediction, *_NO_TRACE)

    def _gather(
        self, memory: Memory, time: Stamps, prediction: Prediction, traced: Integers, trace: Floats
    ) -> Assessment:
        found = gather(
            time,
            np.ascontiguousarray(prediction.statistics, np.float64),
            _NO_DOUBT if prediction.doubt is None else prediction.doubt,
            self.scales,
            self.timing.on_delay,
            self.settings,
            self.shown,
            self.centres,
            memory["sums"],
            memory["batches"],
            memory["clocks"],
            traced,
            trace,
        )
        return Assessment(*found)

    def reach(self, statistic: int) -> Reach:
        return Reach(float(self.shifts[statistic]), int(self.delays[statistic]))

    def saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        parts: Saved = {"timing": Timing(**saved["timing"])}
        return cls(**(saved | parts))
