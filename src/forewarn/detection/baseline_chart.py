"""The default rule: EWMA charts of each residual over its prediction interval."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from forewarn.arrays import Floats, Memory, Records, Saved, Stamps, kernel
from forewarn.data.spans import EARLIEST
from forewarn.detection import limits, settings
from forewarn.detection.rule import Assessment, Calibration, Interval, Reach, Rule

SCALES = 4
"""The row itself, and three EWMAs."""
QUICK, STEADY, SLOW = 1, 2, 3

_RULES = np.dtype(
    [
        ("interval", np.int64),
        ("scales", np.float64, SCALES),  # time constants in rows
        ("noise_scale", np.float64),
        ("noise_clip", np.float64),
        ("errors", np.float64),
        ("clips", np.float64, SCALES),  # on one row's part in each, in limits
        ("unfamiliar", np.float64),
    ]
)
_LIMITS = np.dtype(
    [
        ("centre", np.float64),
        ("one_sided", np.bool_),
        ("limits", np.float64, SCALES),
        ("apart", np.float64, SCALES),  # how far an EWMA may exceed the next faster one
        ("moving_range", np.float64),
        ("noise", np.float64),  # the limit on its excess
        ("ceiling", np.float64),  # on any limit at familiar conditions
        ("shift", np.float64),
        ("delay", np.float64),
    ]
)
_CHART = np.dtype(
    [
        ("stamp", np.int64),
        ("value", np.float64),
        ("scores", np.float64, SCALES),  # signed EWMAs of the residual over its limit
        ("noise", np.float64),  # the like for the excess of the moving range
        ("average", np.float64),  # of the residual itself, for plots
    ]
)


@dataclass
class BaselineChart(Rule):
    on_delay: int
    rules: Records
    limits: Records

    @classmethod
    def fit(cls, calibration: Calibration) -> Self:
        interval = calibration.interval
        span = calibration.rows * interval
        slowest = min(span * settings.SLOWEST_SHARE, settings.SLOWEST) / interval
        fewest = np.clip(settings.SLOWEST_FLOOR / interval, *settings.SLOWEST_ROWS)
        scales = np.geomspace(1, max(slowest, fewest), SCALES)
        on_delay = min(span * settings.ON_DELAY_SHARE, settings.ON_DELAY)
        on_delay = int(max(on_delay, settings.ON_DELAY_ROWS * interval))
        noise_scale = max(scales[STEADY], settings.NOISE_ROWS)
        # A spike that is over within the on-delay takes no EWMA more than half way to its limit.
        on_delays = np.append(scales, noise_scale) * interval / on_delay
        *clips, noise_clip = np.maximum(on_delays / 2, settings.CLIP)
        shared = settings.ERRORS, clips, settings.UNFAMILIAR_WIDTH
        rules = np.array([(interval, scales, noise_scale, noise_clip, *shared)], _RULES)

        spreads = limits.measure(calibration, np.append(scales, noise_scale))
        own = np.zeros(len(calibration.statistics), _LIMITS)
        own["centre"], own["moving_range"] = spreads.centre, spreads.moving_range
        own["one_sided"] = [not each.two_sided for each in calibration.statistics]
        # A shorter span has seen less of the range.
        far = calibration.ranges * (1 + limits.unseen_time(calibration))
        own["limits"] = np.minimum(limits.control_limits(calibration, spreads), far[:, None])
        own["noise"] = limits.noise_limits(calibration, spreads, own["limits"][:, SLOW])
        own["apart"] = settings.APART * spreads.differences
        own["ceiling"] = np.minimum(far, calibration.user_limits)

        usual = np.sqrt(own["limits"] ** 2 + settings.ERRORS**2 * spreads.variance[:, None])
        usual = np.minimum(usual, own["ceiling"][:, None])
        shifts = usual + spreads.averages
        # A faster EWMA that is about as sensitive finds the shift sooner.
        best = (shifts <= 1.15 * shifts.min(axis=1, keepdims=True)).argmax(axis=1)
        at = np.arange(len(own)), best
        rise = -np.log(np.maximum(1 - usual[at] / shifts[at], 0.02))
        own["shift"] = shifts[at]
        own["delay"] = on_delay + (best > 0) * scales[best] * interval * rise
        return cls(on_delay, rules, own)

    def fits(self, statistics: int) -> bool:
        found = self.rules.dtype, self.rules.shape, self.limits.dtype, self.limits.shape
        return bool(found == (_RULES, (1,), _LIMITS, (statistics,)))

    def start(self) -> Memory:
        charts = np.zeros(len(self.limits), _CHART)
        charts["stamp"] = EARLIEST
        return {"charts": charts}

    def step(
        self, memory: Memory, time: Stamps, statistics: Floats, interval: Interval
    ) -> Assessment:
        out = _chart(time, statistics, *interval, self.rules, self.limits, memory["charts"])
        return Assessment(out[0], out[1], out[2], out[3])

    def reach(self, statistic: int) -> Reach:
        own = self.limits[statistic]
        return Reach(float(own["shift"]), int(own["delay"]))

    def narrowed(self, factors: Floats) -> Self:
        own = self.limits.copy()
        own["limits"] *= factors[:, None]
        own["shift"] *= factors
        return replace(self, limits=own)

    def saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        return cls(**saved)


@kernel
def _chart(
    time: Stamps,
    statistics: Floats,
    leverage: Floats,
    variance: Floats,
    all_rules: Records,
    all_limits: Records,
    charts: Records,
) -> Floats:
    rules, (count, rows) = all_rules[0], statistics.shape
    out, bounds = np.empty((4, count, rows)), np.empty((SCALES, rows))
    scores, averages, shown, widths = out[0], out[1], out[2], out[3]
    gains, noise_gain = np.empty(SCALES), -np.expm1(-1 / rules.noise_scale)
    for scale in range(SCALES):
        gains[scale] = -np.expm1(-1 / rules.scales[scale])
    for at in range(count):
        own, chart = all_limits[at], charts[at]
        _widen(own, rules, leverage, variance[at], bounds, widths[at])
        for row in range(rows):
            value = statistics[at, row] - own.centre
            if np.isnan(value + bounds[0, row]):
                scores[at, row] = averages[at, row] = shown[at, row] = np.nan
                continue
            absent = abs(time[row] - chart.stamp) - rules.interval
            if absent > rules.interval // 2:
                _fade(chart, rules, absent / rules.interval, value)
            widest = bounds[0, row]
            top = (max(value, 0.0) if own.one_sided else abs(value)) / widest
            faster, ended = abs(value), False
            for scale in range(1, SCALES):
                score, bound, clip = chart.scores[scale], bounds[scale, row], rules.clips[scale]
                score += gains[scale] * (min(max(value / bound, -clip), clip) - score)
                # Once a faster average shows that a fault has ended, the slower ones start afresh.
                ended |= abs(score) * bound > faster + own.apart[scale] * widths[at, row]
                chart.scores[scale] = score = 0.0 if ended else score
                top = max(top, score if own.one_sided else abs(score))
                faster = abs(score) * bound
            excess = abs(value - chart.value) * own.limits[0] / widest - own.moving_range
            chart.noise += noise_gain * (min(excess / own.noise, rules.noise_clip) - chart.noise)
            gain = 1.0 if ended else gains[STEADY]
            chart.average += gain * (value - chart.average)
            chart.stamp, chart.value = time[row], value
            scores[at, row] = max(top, chart.noise)
            averages[at, row], shown[at, row] = chart.average, bounds[STEADY, row]
    return out


@kernel
def _widen(
    own: Records, rules: Records, leverage: Floats, variance: Floats, bounds: Floats, widths: Floats
) -> None:
    """Write each row's limit at each scale into `bounds`, and its interval into `widths`."""
    errors, ceiling, unfamiliar = rules.errors**2, own.ceiling, rules.unfamiliar
    share = errors / own.limits[SLOW] ** 2
    for row in range(len(widths)):
        widths[row] = np.sqrt(leverage[row] + share * variance[row])
    for scale in range(SCALES):
        line, healthy = bounds[scale], own.limits[scale] ** 2
        for row in range(len(widths)):
            bound = np.sqrt(healthy * leverage[row] + errors * variance[row])
            line[row] = ceiling if (bound > ceiling) & (widths[row] < unfamiliar) else bound


@kernel
def _fade(chart: Records, rules: Records, rows: float, value: float) -> None:
    """Forget as much as would have been over a gap of so many rows."""
    for scale in range(1, SCALES):
        chart.scores[scale] *= np.exp(-rows / rules.scales[scale])
    chart.noise *= np.exp(-rows / rules.noise_scale)
    chart.average = value + (chart.average - value) * np.exp(-rows / rules.scales[STEADY])
    chart.value = value
