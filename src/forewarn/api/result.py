"""The verdicts on one recording."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from forewarn.api.event_table import event_table
from forewarn.api.review import review
from forewarn.api.tables import Samples, Tables
from forewarn.data.recording import Recording
from forewarn.errors import OptionError
from forewarn.files import replacing
from forewarn.monitor.learned import Learned
from forewarn.monitor.scored import Scored
from forewarn.monitor.scoring import Scorer, score_chunks

_KEPT_ROWS = 10_000_000
"""The most samples that are kept from the first pass. More are scored again when asked for."""


class Result:
    """Events are found at once; the frames with a row per row are built when first used."""

    def __init__(self, learned: Learned, recording: Recording) -> None:
        self.learned, self.recording = learned, recording
        self._tables = Tables(learned.targets, recording.zone)
        self._kept: list[Samples] = []
        self.summary = review(learned, recording, self._keep)
        """The verdict: print it, or take `summary.to_json()`."""

    @cached_property
    def events(self) -> pl.DataFrame:
        """A row per event, by start: its end (null while open), tag, deviation and diagnosis."""
        return event_table(self.summary.events, self.recording.zone)

    @cached_property
    def samples(self) -> pl.DataFrame:
        """time, state, score (above 1: over the limit) and the leading tag."""
        if not self._kept:
            return self._frame(self._tables.samples)
        return self._tables.samples(Samples(*map(np.concatenate, zip(*self._kept, strict=True))))

    @cached_property
    def expected(self) -> pl.DataFrame:
        """time and a column per watched tag, in engineering units."""
        return self._frame(lambda each: self._tables.per_target(each.time, each.expected))

    @cached_property
    def residuals(self) -> pl.DataFrame:
        """time and actual minus expected per watched tag."""
        per_target = self._tables.per_target
        return self._frame(lambda each: per_target(each.time, each.actual - each.expected))

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the report: one HTML file that works offline."""
        from forewarn.report.pages import save_page
        from forewarn.report.report_page import report_page
        from forewarn.report.traces import Traces

        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise OptionError(f"Cannot write the report to {path}: end its name in .html.")
        traces = Traces(self.learned, self.recording)
        for scored in self.chunks():
            traces.add(scored)
        with replacing(path) as scratch:
            save_page(report_page(self.summary, traces), scratch)

    def __repr__(self) -> str:
        return f"<Result of {self.recording.rows:,} rows: {self.summary.verdict.headline}>"

    def chunks(self) -> Iterator[Scored]:
        """Score the recording again, a chunk at a time."""
        return (scored for scored, _ in score_chunks(Scorer(self.learned), self.recording))

    def _keep(self, scored: Scored) -> None:
        if self.recording.rows <= _KEPT_ROWS:
            self._kept.append(Samples(scored.time, scored.state, scored.score, scored.leading))

    def _frame(self, part: Callable[[Scored], pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(map(part, self.chunks()))
