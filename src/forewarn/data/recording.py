"""Tags on one time axis, with their units, descriptions and notes on what the reader did."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from forewarn.data.clock import TIME, usual_step
from forewarn.data.rows import Rows


class Recording:
    def __init__(
        self,
        table: pl.DataFrame,
        *,
        zone: str | None = None,
        timed: bool = True,
        name: str = "data",
        units: Mapping[str, str] | None = None,
        descriptions: Mapping[str, str] | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self._table = table
        self.tags: tuple[str, ...] = tuple(table.columns[1:])
        self.units = dict(units or {})
        self.descriptions = dict(descriptions or {})
        self.notes = list(notes)
        self.name = name
        self.zone = zone
        self.timed = timed
        self.rows = table.height
        stamps = table[TIME].to_physical().to_numpy()
        self.start, self.end = int(stamps[0]), int(stamps[-1])
        self.step = usual_step(stamps)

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

    @property
    def frame(self) -> pl.DataFrame:
        """`time`, then a float column per tag, in time order."""
        return self._table

    def chunks(self, tags: Sequence[str], size: int) -> Iterator[Rows]:
        """The rows, at most `size` at a time. A tag that the recording lacks is all NaN."""
        for offset in range(0, self.rows, size):
            part = self._table.slice(offset, size)
            values = np.empty((len(tags), part.height))
            for row, tag in zip(values, tags, strict=True):
                row[:] = part[tag].to_numpy() if tag in self.tags else np.nan
            yield Rows(part[TIME].to_physical().to_numpy(writable=True), values)
