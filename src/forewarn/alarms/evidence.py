"""The default rule: evidence gathered over time, against limits set for a false-event rate."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from forewarn.alarms.averaging import *
from forewarn.alarms.base import Assessment, Calibration, Reach, Rule, Timing
from forewarn.arrays import HOUR, MINUTE, MONTH, Floats, Integers, Memory, Saved, Stamps
from forewarn.models.base import Prediction
from forewarn.signals.correlation import effective_size

P = dict(z=3.0, release=0.7, jump=6.0, jit=0.5, span=12, dof=2.0, pmin=1e-5, pmax=1e-2)
_NONE = np.empty((0, 0))
_NO_TRACE = np.empty((0, 0, 0, 0))
_NO_ROWS = np.empty(0, np.int64)


@dataclass
class EvidenceRule(Rule):
    scales: Floats
    interval: int
    table: Floats
    shown: Integers
    centres: Floats
    timing: Timing

    @classmethod
    def fit(cls, calibration: Calibration) -> Self:
        from scipy.special import stdtrit

        interval, count = calibration.interval, len(calibration.statistics)
        span = calibration.rows * interval
        longest = max(min(span / P["span"], max(8 * HOUR, 16 * interval)), 4 * interval)
        scales = interval * 4.0 ** np.arange(int(np.log(longest / interval) / np.log(4) + 1e-9) + 1)
        on_delay = int(max(min(span / 1000, 10 * MINUTE), 3 * interval))
        timing = Timing(on_delay, P["release"], 5 * on_delay, int(max(scales[-1] * 2, 5 * on_delay)))
        table = np.full((count, len(scales), 5), 1e100)
        table[:, :, FULL] = 0
        rule = cls(scales, interval, table, np.zeros(count, np.int64), np.full(count, np.nan), timing)
        stride = -(-calibration.rows // min(8192, max(2048, 200_000 // count)))
        memory, done, traces = rule.start(), 0, []
        for time, prediction in calibration.replay():
            traced = np.arange(-done % stride, len(time), stride)
            done += len(time)
            traces.append(np.full((count, len(scales), 4, len(traced)), np.nan))
            rule._gather(memory, time, prediction, traces[-1], traced)
        trace = np.concatenate(traces, axis=3)
        weight, level, jitter = trace[:, :, WEIGHT], trace[:, :, LEVEL], trace[:, :, JITTER]
        one_sided = np.array([not s.two_sided for s in calibration.statistics])
        rule.centres[one_sided] = np.nanmean(level[one_sided, 0], axis=1)
        level -= np.nan_to_num(rule.centres)[:, None, None]
        table[:, :, FULL] = 0.9 * np.nanmedian(weight, axis=2)
        table[:, 0, FULL] = 1
        early = weight < 0.5 * table[:, :, FULL, None]
        level[early] = jitter[early] = np.nan

        def limit(series: Floats, tests: int) -> Floats:
            size = effective_size(series)
            chance = calibration.false_events_per_month * span / size / MONTH / tests
            chance = np.clip(chance, P["pmin"] / count, P["pmax"] / count)
            t = -stdtrit(np.maximum(size - 1, P["dof"]), chance / 2)
            rule.debug.append((size, t))
            return t * np.sqrt(np.nanmean(series**2, axis=2))

        rule.debug = []
        table[:, :, LIMIT] = np.minimum.accumulate(limit(level, count * 2), axis=1) + 1e-100
        table[:, :, USUAL_JITTER] = usual = np.nanmean(jitter, axis=2)
        table[:, :, JITTER_LIMIT] = np.maximum(limit(jitter - usual[:, :, None], count * 2), P["jit"] * usual) + 1e-100
        table[:, :2, JITTER_LIMIT] = 1e3 * table[:, :2, JITTER_LIMIT]
        table[:, :-1, JUMP] = P["jump"] * np.sqrt(np.nanmean(np.diff(level, axis=1) ** 2, axis=2))
        table[:, 0, JUMP] = P["jump"] * np.sqrt(np.nanmean(jitter[:, 0] ** 2, axis=1))
        limits = table[:, :, LIMIT]
        rule.shown = (limits <= 1.2 * limits[:, -1:]).argmax(axis=1)
        return rule

    def start(self) -> Memory:
        count, scales, _ = self.table.shape
        return {"sums": np.zeros((count, scales, 4)), "clocks": np.zeros((count, 2), np.int64)}

    def step(self, memory: Memory, time: Stamps, prediction: Prediction) -> Assessment:
        return self._gather(memory, time, prediction, _NO_TRACE, _NO_ROWS)

    def _gather(self, memory, time, prediction, trace, traced):
        doubt = _NONE if prediction.doubt is None else prediction.doubt
        return Assessment(*gather(time, np.ascontiguousarray(prediction.statistics, float), doubt, self.scales, self.interval, self.timing.on_delay, self.table, self.shown, self.centres, memory["sums"], memory["clocks"], trace, traced, P["z"]))

    def reach(self, statistic: int) -> Reach:
        k = self.shown[statistic]
        return Reach(1.3 * float(self.table[statistic, k, LIMIT]), int(1.5 * self.scales[k]) + self.timing.on_delay)

    def saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        return cls(**(saved | {"timing": Timing(**saved["timing"])}))
