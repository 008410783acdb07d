"""The report's plots: gathered chunk by chunk, and drawn for the tags that matter most."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from forewarn.arrays import DAY
from forewarn.data.recording import Recording
from forewarn.data.spans import Span
from forewarn.detection.states import ALARM, NO_DATA, OFF, UNFAMILIAR
from forewarn.diagnosis.wording import amount
from forewarn.monitor.indicators import Indicator
from forewarn.monitor.learned import Learned
from forewarn.monitor.scored import Scored
from forewarn.report.envelope import Envelope, Slots, slots_within_budget
from forewarn.report.figures import Band, Figure, Role
from forewarn.report.indicator_sampler import IndicatorSampler
from forewarn.report.summary import Summary
from forewarn.report.wording import alike, tag_label

MOST_TARGETS = 12
_MOST_INPUTS = 4
_SHADED: dict[Band, int] = {
    "alarm": ALARM,
    "unfamiliar": UNFAMILIAR,
    "off": OFF,
    "no_data": NO_DATA,
}


class LastDay(NamedTuple):
    """The last day on which there are performance figures."""

    span: Span
    rows: list[tuple[str, ...]]
    """Per figure: label, unit, the means of actual, expected and their difference, and limit."""
    unfamiliar_share: float


class Traces:
    def __init__(self, learned: Learned, recording: Recording) -> None:
        self._learned = learned
        targets, statistics = len(learned.targets), learned.charted
        sizes = {
            "state": len(_SHADED),
            "score": 1,
            "reading": len(learned.tags),
            "expected": targets,
            "residual": targets,
            "average": statistics,
            "limit": statistics,
        }
        count = len(learned.asset.indicators) if learned.asset else 0
        self._line = dict(zip([*sizes, "indicator"], accumulate([0, *sizes.values()]), strict=True))
        drawn = 11 * min(targets, MOST_TARGETS) + 3 * _MOST_INPUTS + 2 * count + 3
        capacity = slots_within_budget(sum(sizes.values()) + 2 * count, drawn)
        self._envelope = Envelope(recording.step, capacity)
        self._indicators = IndicatorSampler(learned, recording.rows // (2 * capacity))
        self._peaks = np.zeros(statistics)

    def add(self, scored: Scored) -> None:
        assessment = scored.assessment
        self._envelope.add(
            scored.time,
            scored.state == np.array(list(_SHADED.values()), np.int8)[:, None],
            scored.score[None],
            scored.readings,
            scored.expected,
            scored.actual - scored.expected,
            assessment.average,
            assessment.limit,
            *self._indicators.sample(scored),
        )
        self._peaks = np.fmax(self._peaks, np.fmax.reduce(assessment.scores, axis=1))

    def figure(self, summary: Summary) -> Figure:
        learned, clock = self._learned, summary.clock
        figure = Figure(self._slots, clock.zone, row_step=clock.row_step)
        if summary.coverage.healthy:
            figure.shade("healthy", _without(summary.coverage.healthy, learned.origin.excluded))
            figure.shade("suspect", learned.origin.suspect)
        figure.shade_states({band: self._line["state"] + at for at, band in enumerate(_SHADED)})
        targets = self._targets(summary)
        self._draw_target(figure, targets[0])
        score = figure.line(self._line["score"], "Score", "score")
        title = "Score: above 1 is over the limit"
        group = "All watched tags" if len(learned.targets) > 1 else None
        figure.panel(title, "", [score], level=1, log=True, height=150, group=group)
        for tag in targets[1:]:
            self._draw_target(figure, tag)
        for number, (each, actual, expected) in enumerate(self._indicator_lines()):
            lines = [
                figure.line(actual, "Actual", "actual", spread=False),
                figure.line(expected, "Expected", "expected", spread=False),
            ]
            group = None if number else "Performance figures"
            figure.panel(each.label, each.unit, lines, group=group, height=150)
        for tag in self._inputs(summary):
            reading = figure.line(self._reading(tag), "Actual", "actual")
            unit = learned.origin.units.get(tag, "")
            figure.panel("Reading", unit, [reading], group=tag_label(learned, tag), height=150)
        return figure

    def last_day(self) -> LastDay | None:
        slots, lines = self._slots, list(self._indicator_lines())
        known = [np.isfinite(slots.mean[a] - slots.mean[e]) for _, a, e in lines]
        if not lines:
            return None
        some = np.any(known, axis=0)
        recent = some & (slots.last > slots.last[some][-1] - DAY)
        rows: list[tuple[str, ...]] = []
        for (each, *pair), there in zip(lines, known, strict=True):
            if (chosen := recent & there).any():
                actual, expected = slots.mean[pair][:, chosen].mean(axis=1)
                limit = "" if each.limit is None else amount(each.limit)
                means = alike(actual, expected)
                rows.append((each.label, each.unit, *means, limit))
        unfamiliar = slots.mean[self._line["state"] + list(_SHADED).index("unfamiliar"), recent]
        span = Span(int(slots.first[recent][0]), int(slots.last[recent][-1]))
        return LastDay(span, rows, float(unfamiliar.mean()))

    @cached_property
    def _slots(self) -> Slots:
        return self._envelope.slots()

    def _indicator_lines(self) -> Iterator[tuple[Indicator, int, int]]:
        """Each indicator that depends on a watched tag, with its actual and its expected line."""
        kinds, mean = self._indicators.kinds, self._slots.mean
        for actual, each in enumerate(kinds, self._line["indicator"]):
            if (np.abs(mean[actual] - mean[actual + len(kinds)]) > 0).any():
                yield each, actual, actual + len(kinds)

    def _targets(self, summary: Summary) -> list[str]:
        """Those with events, then those that came nearest to their limits."""
        learned = self._learned
        peaks = {tag: self._peaks[index] for tag, index in learned.residual_statistics.items()}
        ranked = [event.tag for event in summary.words.ranked(summary.events)]
        ranked += sorted(learned.targets, key=lambda tag: -peaks.get(tag, 0))
        return [tag for tag in dict.fromkeys(ranked) if tag in learned.targets][:MOST_TARGETS]

    def _inputs(self, summary: Summary) -> list[str]:
        """The unwatched tags that were blamed, new or dead, and the load."""
        learned = self._learned
        events = summary.words.ranked(summary.events)
        tags = [tag for event in events for tag in event.dead_tags or [event.tag]]
        tags += [row[0] for row in summary.doubter.new_conditions()[:2]]
        if learned.asset and (load := learned.asset.roles.get("load")):
            tags.append(load.tag)
        tags += [tag for tag, _ in summary.doubter.dead_tags() if tag in summary.recording.tags]
        unwatched = set(learned.tags) - set(learned.targets)
        return [tag for tag in dict.fromkeys(tags) if tag in unwatched][:_MOST_INPUTS]

    def _reading(self, tag: str) -> int:
        return self._line["reading"] + self._learned.tags.index(tag)

    def _draw_target(self, figure: Figure, tag: str) -> None:
        learned, line = self._learned, self._line
        target, unit = learned.targets.index(tag), learned.origin.units.get(tag, "")
        lines = [
            figure.line(self._reading(tag), "Actual", "actual"),
            figure.line(line["expected"] + target, "Expected", "expected", spread=False),
        ]
        figure.panel("Actual and expected", unit, lines, group=tag_label(learned, tag))
        statistic = learned.residual_statistics.get(tag)
        role: Role = "actual" if statistic is None else "residual"
        lines = [figure.line(line["residual"] + target, "Each row", role)]
        if statistic is not None:
            lines += [
                figure.line(line["average"] + statistic, "Average", "average"),
                figure.line(line["limit"] + statistic, "Limit", "limit", spread=False, mirror=True),
            ]
        figure.panel("Residual: actual minus expected", unit, lines)


def _without(spans: Sequence[Span], holes: Sequence[Span]) -> Sequence[Span]:
    for hole in holes:
        before = [Span(start, min(end, hole.start)) for start, end in spans if start < hole.start]
        spans = before + [Span(max(start, hole.end), end) for start, end in spans if end > hole.end]
    return spans
