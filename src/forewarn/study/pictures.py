"""A method's residuals over time and as a histogram, from any number of rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from forewarn.arrays import Floats, Stamps
from forewarn.data.spans import within
from forewarn.detection.states import ALARM
from forewarn.diagnosis.wording import amount
from forewarn.monitor.learned import Learned
from forewarn.monitor.scored import Scored
from forewarn.report.envelope import Envelope
from forewarn.report.figures import Figure, Json
from forewarn.report.wording import tag_label
from forewarn.study.split import Split

SLOTS = 800
SAMPLED_VALUES = 30_000
MOST_PANELS = 3
BINS = 60


@dataclass(frozen=True)
class Picture:
    figure: Json
    histogram: Json | None
    limit: float
    """The usual limit on the statistic of the first tag shown."""
    time: Stamps
    residuals: Floats
    """That tag's, on an even sample of the rows."""


class Sketch:
    """Of many targets, it shows those that led the most alarms."""

    def __init__(self, learned: Learned, split: Split, rows: int) -> None:
        self._learned, self._split = learned, split
        self._envelope = Envelope(learned.origin.interval, SLOTS)
        self._leads = np.zeros(len(learned.targets), np.int64)
        self._stride = -(-rows // max(SAMPLED_VALUES // len(learned.targets), 2000))
        self._seen = 0
        self._sample: list[tuple[Stamps, Floats, Floats]] = []

    def add(self, scored: Scored) -> None:
        residuals, alarm, found = (
            scored.actual - scored.expected,
            scored.state == ALARM,
            scored.assessment,
        )
        blocks = scored.score[None], residuals, found.average, found.limit
        self._envelope.add(scored.time, *blocks)
        leading = scored.leading[alarm & (scored.leading >= 0)]
        self._leads += np.bincount(leading, minlength=len(self._leads))
        rows = np.arange(-self._seen % self._stride, len(scored), self._stride)
        self._seen += len(scored)
        self._sample.append((scored.time[rows], residuals[:, rows], found.limit[:, rows]))

    def picture(self) -> Picture:
        learned, split = self._learned, self._split
        shown = np.argsort(-self._leads, kind="stable")[:MOST_PANELS].tolist()
        tag = learned.targets[shown[0]]
        time, residuals, limits = (np.hstack(part) for part in zip(*self._sample, strict=True))
        statistic = learned.residual_statistics.get(tag)
        known = limits[statistic or 0][np.isfinite(limits[statistic or 0])]
        limit = float(np.median(known)) if len(known) else nan
        parts = {"healthy": split.test, "faulty": split.faulty}
        values = {name: residuals[shown[0], within(time, spans)] for name, spans in parts.items()}
        drawn = histogram(values, nan if statistic is None else limit)
        if drawn:
            drawn |= {"tag": tag_label(learned, tag), "unit": learned.origin.units.get(tag, "")}
        return Picture(self._figure(shown), drawn, limit, time, residuals[shown[0]])

    def _figure(self, shown: list[int]) -> Json:
        learned, origin = self._learned, self._learned.origin
        row_step = None if origin.timed else origin.interval
        figure = Figure(self._envelope.slots(), origin.zone, row_step=row_step)
        figure.shade("healthy", self._split.train)
        figure.shade("faulty", self._split.faulty)
        averages = 1 + len(learned.targets)
        limits = averages + learned.charted
        for target in shown:
            tag = learned.targets[target]
            lines = [figure.line(1 + target, "Residual", "residual")]
            if (at := learned.residual_statistics.get(tag)) is not None:
                lines += [
                    figure.line(averages + at, "As the rule sees it", "average", spread=False),
                    figure.line(limits + at, "Limit", "limit", spread=False, mirror=True),
                ]
            figure.panel(tag_label(learned, tag), origin.units.get(tag, ""), lines, height=150)
        if len(learned.targets) > len(shown) or not learned.residual_statistics:
            score = [figure.line(0, "Score", "score")]
            figure.panel(
                "Score: over 1 is over the limit", "", score, level=1, log=True, height=110
            )
        return figure.json()


def histogram(values: Mapping[str, Floats], limit: float) -> Json | None:
    """Bars for each named group, scaled to its own tallest. Positions are per cent of the width.

    The outermost bins also hold what lies beyond them, so that a spike does not squeeze the rest.
    """
    groups = {name: each[np.isfinite(each)] for name, each in values.items()}
    groups = {name: each for name, each in groups.items() if len(each)}
    if not groups:
        return None
    ends = np.array([np.quantile(each, [0.005, 0.995]) for each in groups.values()])
    low, high = np.nanmin([*ends[:, 0], -limit, 0]), np.nanmax([*ends[:, 1], limit, 0])
    margin = 0.08 * (high - low) or 1.0
    low, high = low - margin, high + margin
    bars: dict[str, Any] = {}
    for name, each in groups.items():
        counts, _ = np.histogram(each.clip(low, high), BINS, (low, high))
        bars[name] = (counts / counts.max()).round(3).tolist()

    def placed(*marks: float) -> list[tuple[float, str]]:
        known = [mark for mark in marks if np.isfinite(mark)]
        return [(round(100 * float((at - low) / (high - low)), 2), amount(at)) for at in known]

    return {"bars": bars, "ticks": placed(low, 0, high), "limits": placed(-limit, limit)}
