"""Tags on one time axis, with their units, descriptions and notes on what the reader did."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from forewarn.data.clock import show_time, time_series, usual_step
from forewarn.data.findings import Findings
from forewarn.data.headings import split_heading
from forewarn.data.part import Part
from forewarn.data.rows import Rows


class Recording:
    """What `forewarn.read` returns. Stamps rise strictly, and there is at least one row."""

    def __init__(
        self, part: Part, findings: Findings, *, name: str, zone: str | None, timed: bool = True
    ) -> None:
        self.part = part
        self.findings = findings
        self.name = name
        self.zone = zone
        """The plant's zone, in which case stamps are UTC; None if they are naive."""
        self.timed = timed
        """False if the data had no stamps, so that evenly spaced ones were made up."""
        self.tags = part.tags
        self.units = _of_tags(findings.units, part)
        self.descriptions = _of_tags(findings.descriptions, part)
        self.notes = findings.notes()
        self.rows = len(part)
        self.start, self.end = int(part.stamps[0]), int(part.stamps[-1])
        self.step = usual_step(part.stamps)
        """The usual time between rows in microseconds; 0 for a single row."""

    @classmethod
    def from_frame(
        cls,
        frame: object,
        *,
        units: Mapping[str, str] | None = None,
        descriptions: Mapping[str, str] | None = None,
        name: str = "data",
    ) -> "Recording":
        """A recording of a polars or pandas frame, with what a frame cannot carry."""
        from forewarn.data.reading import as_recording

        recording = as_recording(frame)
        recording.units.update(units or {})
        recording.descriptions.update(descriptions or {})
        recording.name = name
        return recording

    def __len__(self) -> int:
        return self.rows

    def __repr__(self) -> str:
        span = f"{show_time(self.start, self.zone)} to {show_time(self.end, self.zone)}"
        return f"<Recording {self.name!r}: {len(self.tags)} tags, {self.rows:,} rows, {span}>"

    @property
    def frame(self) -> pl.DataFrame:
        """`time`, then a float column per tag, in time order. A missing reading is null."""
        stored = self.part.values.columns()
        stored = [c.fill_nan(None) if c.is_nan().any() else c for c in stored]
        columns = [stored[column].alias(tag) for tag, column in self.part.columns.items()]
        return pl.DataFrame([time_series(self.part.stamps, self.zone), *columns])

    def chunks(self, tags: Sequence[str], size: int) -> Iterator[Rows]:
        """The rows, at most `size` at a time. A tag that the recording lacks is all NaN."""
        for start in range(0, self.rows, size):
            yield self.part.rows(tags, start, start + size)

    def tag_named(self, name: str) -> str:
        """The tag that a user means who types a file's heading whole, with its unit or server.

        Any other name comes back as it is.
        """
        bare = split_heading(name)[0]
        return bare if name not in self.part.columns and bare in self.part.columns else name


def _of_tags(texts: Mapping[str, str], part: Part) -> dict[str, str]:
    return {tag: text for tag, text in texts.items() if text and tag in part.columns}
