"""The verdict on a recording in plain words: the same for the report, terminal and scripts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from forewarn.detection.events import Event
from forewarn.detection.states import NORMAL, UNFAMILIAR
from forewarn.diagnosis.wording import joined
from forewarn.report.coverage import Coverage
from forewarn.report.doubts import Doubt
from forewarn.report.event_words import EventWords
from forewarn.report.wording import Clock, counted, share

Status: TypeAlias = Literal["alarm", "cleared", "unchecked", "partial", "normal"]
STATUSES: tuple[Status, ...] = ("alarm", "cleared", "unchecked", "partial", "normal")
"""Worst first."""

_WHERE = {"after": " after the healthy span", "outside": " outside the healthy span", "apart": ""}
_LEAST_JUDGED = 0.02
"""Of the time: a freeze or a stop is recognised only after a few rows, which prove nothing."""
_MOST_NAMED = 10


@dataclass(frozen=True)
class Verdict:
    status: Status
    headline: str
    lines: tuple[str, ...]


def verdict(
    events: Sequence[Event], words: EventWords, coverage: Coverage, doubts: Sequence[Doubt]
) -> Verdict:
    caveats = [doubt.sentence for doubt in doubts]
    if not coverage.rows:
        caveats = [
            "All the data lies in the healthy span, and a monitor cannot check what it learned "
            "from. Give a healthy span that ends earlier, or score later data."
        ]
    inside = [event for event in events if words.in_healthy_span(event) and not event.dead_tags]
    if inside:
        caveats.append(
            f"{counted(len(inside), 'event')} {'lies' if len(inside) == 1 else 'lie'} inside the "
            "healthy span. If the machine was not healthy then, leave that time out (--exclude)."
        )
    if events:
        return _with_events(events, words, caveats)
    where = _WHERE[coverage.relation]
    if not coverage.rows:
        return Verdict("unchecked", "Nothing was checked", tuple(caveats))
    if doubts and coverage.states[[NORMAL, UNFAMILIAR]].sum() <= _LEAST_JUDGED * coverage.due_rows:
        return Verdict("unchecked", f"No verdict: {doubts[0].clause}{where}", tuple(caveats))
    checked = _checked(coverage, words.clock)
    if doubts:
        return Verdict("partial", f"Not fully checked: {doubts[0].clause}", (*caveats, checked))
    return Verdict("normal", f"No fault found{where}", (checked,))


def _with_events(events: Sequence[Event], words: EventWords, caveats: list[str]) -> Verdict:
    ranked = words.ranked(events)
    still_open = [event for event in ranked if event.end is None]
    worst, ended = ranked[0], ranked[len(still_open) :]
    lines, title = [words.reading(worst)], _graded(worst, words)
    if still_open:
        for event in still_open[1:_MOST_NAMED]:
            lines.append(f"Also open: {_graded(event, words)}. {words.reading(event)}")
        if rest := still_open[_MOST_NAMED:]:
            lines.append(f"Also open, on: {joined([event.tag for event in rest], _MOST_NAMED)}.")
        if ended:
            which = f"{len(ended):,} events have ended, the worst" if ended[1:] else "Ended"
            lines.append(f"{which}: {words.title(ended[0])}, {words.when(ended[0])}.")
        headline = f"Alarm since {words.clock.moment(worst.start)}: {title}"
        if more := len(still_open) - 1:
            headline += f", and {counted(more, 'more open event')}"
        return Verdict("alarm", headline, (*lines, *caveats))
    # With a caveat, nothing shows that the machine is sound again.
    count = counted(len(events), "event") + ("" if caveats else ", since cleared")
    if ended[1:]:
        last = max(event.end or 0 for event in ended)
        lines.append(f"The last event ended at {words.clock.moment(last)}.")
    headline = f"{count}{'. The worst' if ended[1:] else ''}: {title}"
    return Verdict("cleared", headline, (*lines, *caveats))


def _graded(event: Event, words: EventWords) -> str:
    return f"{words.title(event)} ({event.severity} severity)"


def _checked(coverage: Coverage, clock: Clock) -> str:
    assert coverage.first is not None
    normal = int(coverage.states[NORMAL])
    period = clock.span(coverage.first, coverage.last)
    if not normal:
        return f"No alarm was raised from {period}."
    whole = "time" if clock.timed else "rows"
    return (
        f"From {period} no alarm was raised, and the watched tags read as expected for "
        f"{clock.rows(normal)} ({share(normal, coverage.due_rows)} of the {whole})."
    )
