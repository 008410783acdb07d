"""The rows that a monitor learns from: where they are, and whether there are enough."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from forewarn.data.clock import show_time
from forewarn.data.durations import describe_duration
from forewarn.data.recording import Recording
from forewarn.data.rows import Rows
from forewarn.data.spans import Span, within
from forewarn.errors import DataError
from forewarn.monitor.cleaning import Cleaner
from forewarn.monitor.sampling import chunk_rows

FEWEST_ROWS = 100


@dataclass(frozen=True)
class HealthyRows:
    recording: Recording
    spans: Sequence[Span]
    excluded: Sequence[Span]

    def raw(self, tags: Sequence[str]) -> Iterator[Rows]:
        last = max(span.end for span in self.spans)
        for rows in self.recording.chunks(tags, chunk_rows(len(tags))):
            if rows.time[0] > last:
                return
            keep = within(rows.time, self.spans) & ~within(rows.time, self.excluded)
            if keep.any():
                yield rows.where(keep)

    def cleaned(self, cleaner: Cleaner) -> Iterator[Rows]:
        """As the model sees them, without the rows on which the machine is off or all is dead."""
        memory = cleaner.start()
        for raw in self.raw(cleaner.reads):
            rows, _ = cleaner.step(memory, raw)
            keep = ~np.isnan(rows.values[0])
            if not keep.all():
                keep = ~np.isnan(rows.values).all(axis=0)
            if keep.any():
                yield rows.where(keep)

    def require(self, rows: int, interval: int, why: str = "") -> None:
        """Refuse too few `rows`, saying how many are needed."""
        if rows >= FEWEST_ROWS:
            return
        recording, zone = self.recording, self.recording.zone
        needed = f"at least {FEWEST_ROWS} are needed"
        if recording.timed and interval:
            needed += (
                f" ({describe_duration(FEWEST_ROWS * interval)} at this rate), and a week or more "
                f"over the usual loads is best. The data runs from "
                f"{show_time(recording.start, zone)} to {show_time(recording.end, zone)}"
            )
        raise DataError(
            f"Too little healthy data: {rows} rows{why}, where {needed}. "
            "Widen the healthy span or export more."
        )
