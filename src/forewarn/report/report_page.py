"""report.html: the verdict, the events, the plots, then how far to trust them."""

from forewarn.detection.events import Event
from forewarn.detection.states import STATES
from forewarn.report import monitor_words, quality_words
from forewarn.report.figures import Figure, Json
from forewarn.report.pages import render
from forewarn.report.quality import summarise
from forewarn.report.summary import Summary
from forewarn.report.traces import MOST_TARGETS, Traces
from forewarn.report.wording import share, tag_label

_CARDS, _MOST_CARDS = 3, 10
"""Events shown in full: usually, and at most where more are open."""
_MOST_ROWS = 200


def report_page(summary: Summary, traces: Traces) -> str:
    learned, recording = summary.learned, summary.recording
    figure = traces.figure(summary)
    ranked = summary.words.ranked(summary.events)
    listed = sorted(ranked[:_MOST_ROWS], key=lambda event: event.start)
    still_open = sum(event.end is None for event in ranked)
    cards = ranked[: min(max(still_open, _CARDS), _MOST_CARDS)]
    known = {*learned.tags, *learned.origin.set_aside}
    quality = summarise(recording, [tag for tag in recording.tags if tag in known], learned.cleaner)
    return render(
        "report.html",
        summary=summary,
        origin=learned.origin,
        cards=[_shown(event, summary, figure) for event in cards],
        listed=[_shown(event, summary, figure) for event in listed],
        figure=figure.json(),
        resolution=figure.resolution and summary.clock.length(figure.resolution + recording.step),
        unplotted=max(len(learned.targets) - MOST_TARGETS, 0),
        new=[(tag_label(learned, tag), *told) for tag, *told in summary.doubter.new_conditions()],
        dead=[(tag_label(learned, tag), how) for tag, how in summary.doubter.dead_tags()],
        last_day=traces.last_day(),
        states=_state_rows(summary),
        monitor_words=monitor_words,
        quality_words=quality_words,
        quality=quality,
    )


def _shown(event: Event, summary: Summary, figure: Figure) -> Json:
    words, clock, recording = summary.words, summary.clock, summary.recording
    duration = words.duration(event)
    margin = max(duration // 2, 30 * clock.step)
    zoom = [
        max(event.start - margin, recording.start),
        min(event.start + duration + margin, recording.end),
    ]
    return {"event": event, "zoom": figure.x(zoom)}


def _state_rows(summary: Summary) -> list[tuple[str, str, str]]:
    coverage = summary.coverage
    counts = [*zip(STATES, coverage.states.tolist(), strict=True), ("absent", coverage.absent_rows)]
    return [
        (state, summary.clock.length(count * summary.clock.step), share(count, coverage.due_rows))
        for state, count in counts
        if count
    ]
