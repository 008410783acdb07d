"""The page of `forewarn inspect`: every tag over time, to help choose a healthy span."""

import os

from forewarn import progress
from forewarn.data.store import block_rows
from forewarn.report import quality_words
from forewarn.report.envelope import Envelope, slots_within_budget
from forewarn.report.figures import Figure
from forewarn.report.pages import write_page
from forewarn.report.quality import Quality
from forewarn.report.wording import Clock

_MOST_PLOTS = 120


def write_inspection_page(quality: Quality, path: str | os.PathLike[str]) -> None:
    recording, clock = quality.recording, Clock.of(quality.recording)
    varying = [each for each in quality.tags if each.minimum != each.maximum]
    plotted = varying[:_MOST_PLOTS]
    count = max(len(plotted), 1)
    envelope, done = Envelope(recording.step, slots_within_budget(count, 3 * count)), 0
    for rows in recording.chunks([each.tag for each in plotted], block_rows(count)):
        envelope.add(rows.time, rows.values)
        done += len(rows)
        progress.advance("Plotting", done / recording.rows)
    figure = Figure(envelope.slots(), clock.zone, row_step=clock.row_step)
    for line, each in enumerate(plotted):
        title = f"{each.tag}: {each.description}" if each.description else each.tag
        figure.panel(title, each.unit, [figure.line(line, "Reading", "actual")], height=140)
    write_page(
        path,
        "inspection.html",
        quality=quality,
        quality_words=quality_words,
        figure=figure.json(),
        flat=len(quality.tags) - len(varying),
        unplotted=len(varying) - len(plotted),
    )
