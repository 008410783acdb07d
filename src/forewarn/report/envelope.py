"""Shrinks any number of rows to a bounded number of time slots, keeping spikes and gaps."""

from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Flags, Floats, Integers, Stamps

_BRIDGED_STEPS = 3
"""A line is drawn across a lost row or two, or it would look dashed."""
_JOINS = (np.fmin, np.fmax, np.add, np.add)
"""How each tally of two slots combines: lowest, highest, sum and count."""


@dataclass(frozen=True)
class Slots:
    """The slots of time that hold a row. Values are (lines, slots), NaN where a line had none."""

    first: Stamps
    last: Stamps
    low: Floats
    high: Floats
    mean: Floats
    after_gap: Flags
    """Whether rows are missing between a slot and the one before."""


def slots_within_budget(kept: int, drawn: int) -> int:
    """A capacity for `kept` lines, of which a page shows `drawn` numbers per slot.

    It keeps the envelope near 100 MB and the page near 6 MB at most.
    """
    return max(min(3_000_000 // kept, 800_000 // drawn, 12_000), 300)


class Envelope:
    """The lowest, highest and mean value of each line per slot, gathered chunk by chunk.

    Slots start one row wide and double whenever more than `capacity` are in use, so short records
    stay exact, empty years cost nothing, and the result does not depend on the chunking.
    """

    def __init__(self, step: int, capacity: int = 4000) -> None:
        """`step` is the usual time between rows, in microseconds."""
        self._step, self._capacity = max(step, 1), capacity
        self._width = 1
        self._used = 0
        self._ends = np.empty((2, capacity), np.int64)
        self._tallies: Floats | None = None
        self._origin = 0

    def add(self, time: Stamps, *blocks: Floats | Flags) -> None:
        """Take in later rows. Each block is (lines, rows); their lines are numbered in order."""
        if not len(time):
            return
        if self._tallies is None:
            self._origin = int(time[0])
            self._tallies = np.empty((4, sum(map(len, blocks)), self._capacity))
        starts, resumed = self._make_room(time)
        first = self._used - resumed
        self._used = first + len(starts)
        edges = np.append(starts, len(time))
        self._ends[0, first + resumed : self._used] = time[starts[resumed:]]
        self._ends[1, first : self._used] = time[edges[1:] - 1]
        fresh = np.concatenate([_tally(block, edges) for block in blocks], axis=1)
        if resumed:
            for join, old, new in zip(_JOINS, self._tallies, fresh, strict=True):
                new[:, 0] = join(old[:, first], new[:, 0])
        self._tallies[:, :, first : self._used] = fresh

    def slots(self) -> Slots:
        first, last = self._ends[:, : self._used].copy()
        tallies = np.empty((4, 0, 0)) if self._tallies is None else self._tallies
        low, high, total, count = tallies[:, :, : self._used]
        after_gap = np.zeros(self._used, bool)
        after_gap[1:] = first[1:] - last[:-1] > max(_BRIDGED_STEPS * self._step, self._width / 2)
        mean = total / np.where(count > 0, count, np.nan)
        return Slots(first, last, low.copy(), high.copy(), mean, after_gap)

    def _make_room(self, time: Stamps) -> tuple[Integers, int]:
        """The row at which each slot starts, and 1 if the first continues the last one so far."""
        starts = None
        while True:
            starts = self._starts(time) if starts is None else starts[self._starts(time[starts])]
            before = self._slot_of(self._ends[0, : self._used])
            resumed = int(self._used > 0 and before[-1] == self._slot_of(time[:1])[0])
            if self._used - resumed + len(starts) <= self._capacity:
                return starts, resumed
            self._width *= 2
            self._merge(self._starts(self._ends[0, : self._used]))

    def _slot_of(self, time: Stamps) -> Integers:
        return (time - self._origin) >> (self._width.bit_length() - 1)

    def _starts(self, time: Stamps) -> Integers:
        slot = self._slot_of(time)
        return np.flatnonzero(np.append(len(slot) > 0, slot[1:] != slot[:-1]))

    def _merge(self, starts: Integers) -> None:
        assert self._tallies is not None
        if len(starts) == self._used:
            return
        joins = (*_JOINS, np.minimum, np.maximum)
        for join, part in zip(joins, (*self._tallies, *self._ends), strict=True):
            part[..., : len(starts)] = join.reduceat(part[..., : self._used], starts, axis=-1)
        self._used = len(starts)


def _tally(block: Floats | Flags, edges: Integers) -> Floats:
    """(tallies, lines, slots) of the finite values between the edges."""
    values, starts = np.asarray(block, np.float64), edges[:-1]
    tallies = np.empty((len(_JOINS), len(values), len(starts)))
    with np.errstate(invalid="ignore"):
        tallies[:3] = [join.reduceat(values, starts, axis=1) for join in _JOINS[:3]]
    tallies[3] = np.diff(edges)
    if len(holed := np.flatnonzero(~np.isfinite(tallies[2]).all(axis=1))):
        known = np.isfinite(values[holed])
        kept = np.where(known, values[holed], np.nan)
        parts = kept, kept, np.where(known, kept, 0.0), known.astype(np.float64)
        for tally, join, part in zip(tallies, _JOINS, parts, strict=True):
            tally[holed] = join.reduceat(part, starts, axis=1)
    return tallies
