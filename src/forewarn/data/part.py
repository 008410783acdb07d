"""Some tags at shared stamps: a wide table, one tag of a long one, or a whole recording."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Flags, Stamps
from forewarn.data.rows import Rows
from forewarn.data.store import Store, block_rows


@dataclass
class Part:
    columns: dict[str, int]
    """Each tag's column in the stores."""
    stamps: Stamps
    values: Store
    held: Store | None = None
    """1 where a value was carried forward."""

    @classmethod
    def of(cls, tags: Sequence[str], chunks: Iterable[Rows]) -> "Part":
        """Collect chunks of rows."""
        stamps, values, held = [np.empty(0, np.int64)], Store(len(tags)), None
        for rows in chunks:
            if held is None and rows.held is not None and rows.held.any():
                held = Store(len(tags))
                for earlier in stamps:
                    held.append(np.zeros((len(tags), len(earlier))))
            if held is not None:
                flags = np.zeros(rows.values.shape) if rows.held is None else rows.held
                held.append(flags.astype(float))
            stamps.append(rows.time)
            values.append(rows.values)
        return cls(dict(zip(tags, range(len(tags)), strict=True)), np.hstack(stamps), values, held)

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def __len__(self) -> int:
        return len(self.stamps)

    def rows(self, tags: Sequence[str], start: int, stop: int) -> Rows:
        """Rows `start` to `stop`, as new arrays. A tag that is not here is all NaN."""
        columns = [self.columns.get(tag) for tag in tags]
        held = None if self.held is None else self.held.read(columns, start, stop) == 1
        return Rows(self.stamps[start:stop].copy(), self.values.read(columns, start, stop), held)

    def chunks(self) -> Iterator[tuple[slice, Rows]]:
        """All tags, a bounded number of rows at a time, each with the place of its rows."""
        size = block_rows(len(self.columns))
        for start in range(0, len(self), size):
            yield slice(start, start + size), self.rows(self.tags, start, start + size)

    def where(self, keep: Flags) -> "Part":
        """The rows for which `keep` is true."""
        if keep.all():
            return self
        return Part.of(self.tags, (rows.where(keep[place]) for place, rows in self.chunks()))
