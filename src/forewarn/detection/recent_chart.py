"""A second chart, of each residual against its own recent level.

It finds a step where the baseline's limits are wide, as in a new season.
It can raise an event, and never clears or widens the baseline's chart.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import Floats, Memory, Records, Stamps, kernel
from forewarn.detection import settings
from forewarn.detection.baseline_chart import SLOW, STEADY, BaselineChart

STEP = np.dtype(
    [
        ("row", np.int64),  # on which it was confirmed
        ("statistic", np.int64),
        ("size", np.float64),
        ("before", np.float64),  # the level that it left
        ("limit", np.float64),
    ]
)
_RULES = np.dtype(
    [
        ("interval", np.int64),
        ("scale", np.float64),  # these are in rows
        ("confirming", np.int64),
        ("settling", np.int64),
        ("level_memory", np.float64),
        ("spread_memory", np.float64),
        ("prior", np.float64),
        ("calm", np.float64),
        ("sigmas", np.float64),
        ("release", np.float64),
    ]
)
_LIMITS = np.dtype([("first", np.float64), ("least", np.float64), ("row", np.float64)])
"""The limit at the start, the least that it may become, and the baseline's on a single row."""
_CHART = np.dtype(
    [
        ("stamp", np.int64),
        ("level", np.float64),
        ("expected", np.float64),  # the mean prediction over the same rows
        ("variance", np.float64),  # of the predictions about that, and with the residual
        ("covariance", np.float64),
        ("width", np.float64),  # of the baseline's interval, while the level was learned
        ("rows", np.float64),  # that the level rests on
        ("error", np.float64),  # the EWMA of residual less level, over the width
        ("spread", np.float64),  # its mean size
        ("spread_rows", np.float64),
        ("calm", np.float64),  # rows in the last calm stretch, and since it
        ("restless", np.float64),
        ("over", np.int64),  # rows towards confirming a step, less those against
        ("count", np.int64),  # rows since it began, and the sum of their residuals
        ("total", np.float64),
        ("raised", np.bool_),
        ("last_step", np.float64),
    ]
)
_MEAN_SIZE = np.sqrt(2 / np.pi)
"""Of a normal variable, in standard deviations."""


@dataclass(frozen=True)
class RecentChart:
    rules: Records
    limits: Records

    @classmethod
    def beside(cls, baseline: BaselineChart, sigmas: float, ranges: Floats) -> Self:
        """`sigmas` is the baseline's limit in standard deviations, and `ranges` its targets'."""
        interval, scale = int(baseline.rules["interval"][0]), baseline.rules["scales"][0, STEADY]

        def rows(duration: float, fewest: float) -> float:
            return max(duration / interval, fewest)

        rules = (
            interval,
            scale,
            max(settings.CONFIRMING * scale, 2 * baseline.on_delay // interval),
            rows(*settings.SETTLING),
            max(rows(*settings.LEVEL_MEMORY), settings.CALM_SCALES * scale),
            rows(*settings.SPREAD_MEMORY),
            rows(*settings.FIRST_SPREAD),
            settings.CALM_SCALES * scale,
            sigmas * settings.STEP_MARGIN / _MEAN_SIZE,
            settings.STEP_RELEASE,
        )
        limits, healthy = np.zeros(len(baseline.limits), _LIMITS), baseline.limits["limits"]
        limits["first"], limits["row"] = healthy[:, STEADY] * settings.STEP_MARGIN, healthy[:, 0]
        limits["least"] = np.minimum(
            settings.LEAST_STEP * healthy[:, SLOW], settings.LEAST_STEP_OF_RANGE * ranges
        )
        return cls(np.array([rules], _RULES), limits)

    def fits(self, statistics: int) -> bool:
        """Whether the arrays have the sizes that the compiled loop trusts."""
        found = self.rules.dtype, self.rules.shape, self.limits.dtype, self.limits.shape
        return bool(found == (_RULES, (1,), _LIMITS, (statistics,)))

    def start(self) -> Memory:
        charts = np.zeros(len(self.limits), _CHART)
        charts["spread"] = self.limits["first"] / self.rules["sigmas"]
        charts["spread_rows"], charts["width"] = self.rules["prior"], 1.0
        return {"charts": charts}

    def step(
        self, memory: Memory, time: Stamps, statistics: Floats, readings: Floats, width: Floats
    ) -> Records:
        """The steps confirmed in these rows, in time order. Each array is (statistics, rows)."""
        # A step takes at least two rows to confirm.
        steps = np.empty(len(statistics) * (len(time) // 2 + 1), STEP)
        count = _follow(
            time, statistics, readings, width, self.rules, self.limits, memory["charts"], steps
        )
        steps = steps[:count]
        return steps[np.argsort(steps["row"], kind="stable")] if count > 1 else steps


@kernel
def _follow(
    time: Stamps,
    statistics: Floats,
    readings: Floats,
    widths: Floats,
    all_rules: Records,
    all_limits: Records,
    charts: Records,
    steps: Records,
) -> int:
    rules, found = all_rules[0], 0
    gain = -np.expm1(-1 / rules.scale)
    for at in range(len(charts)):
        chart, own = charts[at], all_limits[at]
        for row in range(len(time)):
            value = statistics[at, row]
            if np.isnan(value + widths[at, row]):
                continue
            # The baseline's slopes may be wrong here, so the level follows its prediction.
            off = readings[at, row] - value - chart.expected
            trend = off * chart.covariance / (chart.variance + own.least**2)
            value -= trend
            if abs(time[row] - chart.stamp) > rules.interval * 3 // 2:
                absent = abs(time[row] - chart.stamp) / rules.interval - 1
                chart.error *= np.exp(-absent / rules.scale)
                chart.rows *= np.exp(-absent / rules.level_memory)
            chart.stamp = time[row]
            width = max(widths[at, row], chart.width)
            limit = max(rules.sigmas * chart.spread, own.least / width)
            if chart.rows < rules.calm:  # too few for a level to compare with
                chart.error, chart.over, chart.raised = 0.0, 0, False
                _learn(chart, rules, value + trend, off, widths[at, row])
                continue
            most = max(own.row, 3 * limit) * width
            error = min(max(value - chart.level, -most), most)
            chart.error += gain * (error / width - chart.error)
            size = abs(chart.error)
            if size < rules.release * limit:
                chart.calm = 1 + chart.calm * (chart.restless < rules.scale)
                chart.restless, chart.over, chart.raised = 0.0, 0, False
            else:
                chart.restless += 1
            if not chart.raised:
                holds = (
                    size > limit and error * np.sign(chart.error) > rules.release * limit * width
                )
                chart.over = max(chart.over + (1 if holds else -1), 0)
                if not chart.over:
                    chart.count, chart.total = 0, 0.0
                    _learn(chart, rules, chart.level + error + trend, off, widths[at, row])
                    chart.spread_rows = min(chart.spread_rows + 1, rules.spread_memory)
                    chart.spread += (min(size, limit) - chart.spread) / chart.spread_rows
                    continue
            chart.count += 1
            chart.total += value
            if not chart.raised and chart.over >= rules.confirming:
                chart.raised = True
                size = chart.total / chart.count - chart.level
                # A change that crept up is the baseline's to judge.
                abrupt = chart.calm >= rules.calm > 2 * (chart.restless - chart.count)
                if abrupt and not _undoes(size, chart):
                    step, found = steps[found], found + 1
                    step.row, step.statistic, step.size = row, at, size
                    step.before, step.limit = chart.level, limit * width
            elif chart.count >= rules.settling:
                _accept(chart, rules)
            elif abs(value - chart.level) < rules.release * limit * width:
                chart.error *= 1 - gain  # a blip that has ended fades twice as fast
    return found


@kernel
def _learn(chart: Records, rules: Records, value: float, off: float, width: float) -> None:
    chart.rows = min(chart.rows + 1, rules.level_memory)
    share = 1 / chart.rows
    slow = (1 - share) / chart.spread_rows
    chart.variance += slow * (off**2 - chart.variance)
    chart.covariance += slow * (off * (value - chart.level) - chart.covariance)
    chart.expected += share * off
    chart.level += share * (value - chart.level)
    chart.width += share * (width - chart.width)


@kernel
def _undoes(size: float, chart: Records) -> bool:
    """Whether a step takes back the last one that stayed."""
    back = abs(size + chart.last_step) < abs(chart.last_step) / 2
    return bool(back and abs(chart.level + size) < abs(chart.level))


@kernel
def _accept(chart: Records, rules: Records) -> None:
    """A step that has stayed becomes the level from which the next is measured."""
    size = chart.total / chart.count - chart.level
    chart.last_step = 0.0 if _undoes(size, chart) else size
    chart.level, chart.rows = chart.level + size, max(chart.count, rules.calm)
    chart.error, chart.calm, chart.restless, chart.over, chart.raised = 0.0, 0.0, 0.0, 0, False
    chart.count, chart.total = 0, 0.0
