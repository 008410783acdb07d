"""The rows that a monitor learns from: where they are, and whether there are enough."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from forewarn.arrays import Flags, Stamps
from forewarn.data.clock import show_time
from forewarn.data.durations import describe_duration
from forewarn.data.recording import Recording
from forewarn.data.rows import Rows
from forewarn.data.spans import EARLIEST, LATEST, Span, Spans, merged, parse_spans, within
from forewarn.errors import DataError
from forewarn.monitor.cleaning import Cleaner
from forewarn.monitor.sampling import chunk_rows

FEWEST_ROWS = 100


@dataclass(frozen=True)
class HealthyRows:
    recording: Recording
    spans: Sequence[Span]
    excluded: Sequence[Span]

    @classmethod
    def of(cls, recording: Recording, healthy: Spans = None, exclude: Spans = None) -> Self:
        spans = parse_spans(healthy, recording.zone) or [Span(EARLIEST, LATEST)]
        return cls(recording, spans, parse_spans(exclude, recording.zone))

    @property
    def extent(self) -> str:
        recording = self.recording
        first, last = (show_time(at, recording.zone) for at in (recording.start, recording.end))
        return f"The data runs from {first} to {last}"

    def raw(self, tags: Sequence[str]) -> Iterator[Rows]:
        last = max(span.end for span in self.spans)
        for rows in self.recording.chunks(tags, chunk_rows(len(tags))):
            if rows.time[0] > last:
                return
            if len(rows := rows.where(self._holds(rows.time))):
                yield rows

    def cleaned(self, cleaner: Cleaner) -> Iterator[Rows]:
        """As the model sees them."""
        memory = cleaner.start()
        for raw in self.raw(cleaner.reads):
            if len(rows := usable_rows(cleaner.step(memory, raw).rows)):
                yield rows

    def without(self, spans: Sequence[Span]) -> "HealthyRows":
        return replace(self, excluded=[*self.excluded, *spans])

    def share_of(self, time: Stamps) -> float:
        return float(self._holds(time).mean())

    def cut(self, spans: Sequence[Span]) -> list[Span]:
        """What of these spans lies within the recording."""
        first, last = self.recording.start, self.recording.end
        cut = (Span(max(start, first), min(end, last)) for start, end in spans)
        return merged(span for span in cut if span.start <= span.end)

    def _holds(self, time: Stamps) -> Flags:
        return within(time, self.spans) & ~within(time, self.excluded)

    def require(self, rows: int, interval: int, why: str = "") -> None:
        """Refuse too few `rows`, saying how many are needed."""
        if rows >= FEWEST_ROWS:
            return
        needed = f"at least {FEWEST_ROWS} are needed"
        if self.recording.timed and interval:
            needed += (
                f" ({describe_duration(FEWEST_ROWS * interval)} at this rate), and a week or more "
                f"over the usual loads is best. {self.extent}"
            )
        raise DataError(
            f"Too little healthy data: {rows} rows{why}, where {needed}. "
            "Widen the healthy span or export more."
        )


def usable_rows(cleaned: Rows) -> Rows:
    """Without the rows on which the machine is off or every reading is dead."""
    if not np.isnan(cleaned.values[0]).any():
        return cleaned
    return cleaned.where(np.isfinite(cleaned.values).sum(axis=0) > 0)
