"""The verdicts on one recording."""

from collections.abc import Callable, Iterator
from functools import cached_property

import polars as pl

from forewarn.alarms.events import Event
from forewarn.api.event_table import event_table
from forewarn.api.tables import Tables
from forewarn.data.recording import Recording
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
        self._events: list[Event] = []
        self._samples: list[pl.DataFrame] = []
        scorer = Scorer(learned)
        for scored, updates in score_chunks(scorer, recording):
            self._events += [update.event for update in updates if update.change == "cleared"]
            if recording.rows <= _KEPT_ROWS:
                self._samples.append(self._tables.samples(scored))
        if event := scorer.open_event:
            self._events.append(event)

    @cached_property
    def events(self) -> pl.DataFrame:
        """A row per event: start, end (null while open), tag, deviation and the diagnosis."""
        return event_table(self._events, self.recording.zone)

    @cached_property
    def samples(self) -> pl.DataFrame:
        """time, state, score (above 1: over the limit) and the leading tag."""
        return pl.concat(self._samples) if self._samples else self._frame(self._tables.samples)

    @cached_property
    def expected(self) -> pl.DataFrame:
        """time and a column per watched tag, in engineering units."""
        return self._frame(lambda each: self._tables.per_target(each.time, each.expected))

    @cached_property
    def residuals(self) -> pl.DataFrame:
        """time and actual minus expected per watched tag."""
        per_target = self._tables.per_target
        return self._frame(lambda each: per_target(each.time, each.actual - each.expected))

    def chunks(self) -> Iterator[Scored]:
        """Score the recording again, a chunk at a time."""
        return (scored for scored, _ in score_chunks(Scorer(self.learned), self.recording))

    def _frame(self, part: Callable[[Scored], pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(map(part, self.chunks()))
