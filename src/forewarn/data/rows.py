"""The chunk of readings that every stage consumes."""

from dataclasses import dataclass

from forewarn.arrays import Flags, Floats, Stamps


@dataclass(frozen=True, slots=True)
class Rows:
    """Readings in strictly rising time. Stages never write into these arrays."""

    time: Stamps
    values: Floats
    """(tags, rows), C-contiguous; NaN where a reading is missing."""
    held: Flags | None = None
    """(tags, rows); true where a live source had nothing new, so the last value was carried."""

    def __len__(self) -> int:
        return len(self.time)

    def where(self, keep: Flags) -> "Rows":
        """The rows for which `keep` is true."""
        if keep.all():
            return self
        held = None if self.held is None else self.held.compress(keep, axis=1)
        return Rows(self.time[keep], self.values.compress(keep, axis=1), held)
