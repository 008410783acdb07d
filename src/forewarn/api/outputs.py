"""Writes a back-test's files in one pass, holding only a chunk of rows at a time."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from forewarn.api.parquet_sink import parquet_sink
from forewarn.api.places import protect
from forewarn.api.review import review
from forewarn.api.spreadsheets import Hourly, write_events_csv, write_workbook
from forewarn.api.tables import Tables
from forewarn.data.recording import Recording
from forewarn.files import replacing
from forewarn.monitor.learned import Learned
from forewarn.report.pages import save_page
from forewarn.report.report_page import report_page
from forewarn.report.summary import Summary
from forewarn.report.traces import Traces
from forewarn.report.wording import Clock


def output_paths(folder: str | os.PathLike[str], *, xlsx: bool = False) -> list[Path]:
    names = ["report.html", "samples.parquet", "events.csv"] + ["report.xlsx"] * xlsx
    return [Path(folder) / name for name in names]


def write_outputs(
    learned: Learned,
    recording: Recording,
    folder: str | os.PathLike[str],
    *,
    xlsx: bool = False,
    inputs: Iterable[str | os.PathLike[str] | None] = (),
) -> Summary:
    """Write `output_paths`. No file is replaced until all are whole, and `inputs` never are."""
    paths = output_paths(folder, xlsx=xlsx)
    protect(inputs, paths)
    tables, traces = Tables(learned.targets, recording.zone), Traces(learned, recording)
    hourly = Hourly(learned, Clock.of(recording))
    takers = [traces.add, hourly.add] if xlsx else [traces.add]
    with ExitStack() as stack:
        # They move into place last first, so one that Excel holds open stops the others.
        page, samples, events, *workbook = (stack.enter_context(replacing(path)) for path in paths)
        with parquet_sink(samples, tables.no_samples().schema) as append:
            summary = review(learned, recording, lambda each: append(tables.samples(each)), *takers)
        save_page(report_page(summary, traces), page)
        write_events_csv(summary, events)
        if xlsx:
            write_workbook(summary, hourly, workbook[0])
    return summary
