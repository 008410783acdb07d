"""The report's plots: gathered chunk by chunk, and drawn for the tags that matter most."""

from collections.abc import Sequence

import numpy as np

from forewarn.alarms.states import ALARM, NO_DATA, OFF, UNFAMILIAR
from forewarn.data.recording import Recording
from forewarn.data.spans import Span
from forewarn.monitor.learned import Learned
from forewarn.monitor.scored import Scored
from forewarn.report.envelope import Envelope, slots_within_budget
from forewarn.report.figures import Band, Figure
from forewarn.report.summary import Summary
from forewarn.report.wording import tag_label

MOST_TARGETS = 12
_MOST_INPUTS = 4
_SHADED: dict[Band, int] = {
    "alarm": ALARM,
    "unfamiliar": UNFAMILIAR,
    "off": OFF,
    "no_data": NO_DATA,
}


class Traces:
    def __init__(self, learned: Learned, recording: Recording) -> None:
        self._learned = learned
        targets, statistics = len(learned.targets), len(learned.model.statistics)
        sizes = {
            "state": len(_SHADED),
            "score": 1,
            "reading": len(learned.tags),
            "expected": targets,
            "residual": targets,
            "average": statistics,
            "limit": statistics,
        }
        self._line = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
        drawn = 11 * min(targets, MOST_TARGETS) + 3 * _MOST_INPUTS + 3
        self._envelope = Envelope(recording.step, slots_within_budget(sum(sizes.values()), drawn))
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
        )
        self._peaks = np.fmax(self._peaks, np.fmax.reduce(assessment.scores, axis=1))

    def figure(self, summary: Summary) -> Figure:
        learned, clock = self._learned, summary.clock
        figure = Figure(self._envelope.slots(), clock.zone, row_step=clock.row_step)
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
        for tag in self._inputs(summary):
            reading = figure.line(self._reading(tag), "Actual", "actual")
            unit = learned.origin.units.get(tag, "")
            figure.panel("Reading", unit, [reading], group=tag_label(learned, tag), height=150)
        return figure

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
        tags = [event.tag for event in summary.words.ranked(summary.events)]
        tags += [row[0] for row in summary.doubter.new_conditions()[:2]]
        if learned.asset and (load := learned.asset.roles.get("load")):
            tags.append(load.tag)
        tags += [tag for tag, _ in summary.doubter.dead_tags() if tag in summary.recording.tags]
        unwatched = set(learned.tags) - set(learned.targets)
        return [tag for tag in dict.fromkeys(tags) if tag in unwatched][:_MOST_INPUTS]

    def _reading(self, tag: str) -> int:
        return int(self._line["reading"]) + self._learned.tags.index(tag)

    def _draw_target(self, figure: Figure, tag: str) -> None:
        learned, line = self._learned, self._line
        target, unit = learned.targets.index(tag), learned.origin.units.get(tag, "")
        lines = [
            figure.line(self._reading(tag), "Actual", "actual"),
            figure.line(line["expected"] + target, "Expected", "expected", spread=False),
        ]
        figure.panel("Actual and expected", unit, lines, group=tag_label(learned, tag))
        lines = [figure.line(line["residual"] + target, "Each row", "residual")]
        if (statistic := learned.residual_statistics.get(tag)) is not None:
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
