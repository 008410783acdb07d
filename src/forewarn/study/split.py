"""Which rows train a method, choose among its candidates, test it, and show a fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from forewarn.arrays import Flags, Stamps
from forewarn.data.spans import Span
from forewarn.errors import DataError, OptionError

SHARES = (60, 20, 20)
FEWEST_HEALTHY = 170
"""Enough for the usual shares to leave the hundred rows that a fit needs."""


@dataclass(frozen=True)
class Split:
    train: Sequence[Span]
    validation: Sequence[Span]
    test: Sequence[Span]
    """Healthy rows that no choice was made on."""
    faulty: Sequence[Span]

    @classmethod
    def in_time_order(
        cls, time: Stamps, healthy: Flags, faulty: Flags, shares: Sequence[float] = SHARES
    ) -> Self:
        """The earliest healthy rows train, the next validate and the latest test."""
        if len(shares) != 3 or not all(isinstance(s, Real) and 0 < s < np.inf for s in shares):
            raise OptionError(
                "Give the split as three shares above 0, for training, validation and test, "
                "such as 60,20,20."
            )
        rows = int(healthy.sum())
        if rows < FEWEST_HEALTHY:
            raise DataError(
                f"A comparison needs {FEWEST_HEALTHY} healthy rows to train, validate and test on, "
                f"and there are {rows}. Widen the healthy span or export more."
            )
        first, second = (np.cumsum(shares)[:2] / sum(shares) * rows).round()
        if not 0 < first < second < rows:
            raise OptionError("The split leaves one of its parts without rows. Even it out.")
        place = np.cumsum(healthy)
        parts = place <= first, (first < place) & (place <= second), second < place
        train, validation, test = (runs(time, healthy & part) for part in parts)
        return cls(train, validation, test, runs(time, faulty))


def runs(time: Stamps, chosen: Flags) -> list[Span]:
    """Each run of chosen rows."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False))
    return [Span(int(time[start]), int(time[end - 1])) for start, end in edges.reshape(-1, 2)]
