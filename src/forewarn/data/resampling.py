"""Averages rows over intervals. A row at 10:10 holds the mean of (10:00, 10:10]."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Memory
from forewarn.data.rows import Rows


@dataclass(frozen=True, slots=True)
class Resampler:
    """Intervals end on multiples of `every` microseconds. One without rows gives no row."""

    tags: int
    every: int

    def start(self) -> Memory:
        """No interval is open. An open one is kept as its end and its sums per tag."""
        return {"end": np.empty(0, np.int64), "sums": np.empty((3, self.tags, 0))}

    def push(self, memory: Memory, rows: Rows) -> tuple[Memory, Rows]:
        """Take rows, and emit each interval whose end they reach."""
        if not len(rows):
            return memory, _means(self.start())
        ends = -(-rows.time // self.every) * self.every
        firsts = np.flatnonzero(np.diff(ends, prepend=ends[0] - 1))
        present = ~np.isnan(rows.values)
        fresh = present if rows.held is None else present & ~rows.held
        terms = (np.where(present, rows.values, 0), present, fresh)
        sums = np.stack([np.add.reduceat(term, firsts, axis=1, dtype=float) for term in terms])
        ends = ends[firsts]
        if len(memory["end"]) and memory["end"][0] == ends[0]:
            sums[:, :, :1] += memory["sums"]
        else:
            ends = np.concatenate((memory["end"], ends))
            sums = np.concatenate((memory["sums"], sums), axis=2)
        done = len(ends) - int(rows.time[-1] < ends[-1])
        still_open = {"end": ends[done:].copy(), "sums": sums[:, :, done:].copy()}
        return still_open, _means({"end": ends[:done], "sums": sums[:, :, :done]})

    def finish(self, memory: Memory) -> Rows:
        """The interval that is still open when the data ends, if any."""
        return _means(memory)

    def over(self, chunks: Iterable[Rows]) -> Iterator[Rows]:
        """All the intervals of data that has an end, in chunks that are never empty."""
        memory = self.start()
        for chunk in chunks:
            memory, rows = self.push(memory, chunk)
            if len(rows):
                yield rows
        if len(rows := self.finish(memory)):
            yield rows


def _means(intervals: Memory) -> Rows:
    total, present, fresh = intervals["sums"]
    means = np.divide(total, present, out=np.full(total.shape, np.nan), where=present > 0)
    held = (present > 0) & (fresh == 0)
    return Rows(intervals["end"], means, held if held.any() else None)
