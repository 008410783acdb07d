"""The operating conditions that the healthy rows covered."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.alarms.states import NORMAL, UNFAMILIAR, Codes
from forewarn.arrays import Flags, Floats, kernel

_MARGIN = 0.25
"""Of a tag's learned range: how far beyond it conditions still count as familiar."""


@dataclass(frozen=True)
class Familiarity:
    low: Floats
    high: Floats
    """Per tag: its range in the healthy rows."""
    matters: Flags
    """Per tag: whether a prediction leans on it enough for new values to matter."""

    @classmethod
    def fit(cls, sample: Floats, matters: Flags) -> Self:
        low, high = np.nanquantile(sample, [0.001, 0.999], axis=1)
        return cls(low, high, matters)

    def step(self, values: Floats, condition: Codes) -> Flags:
        """Mark `condition` where a tag is new, and return which are: (tags, rows)."""
        return _mark_new(values, self.low, self.high, self.matters, condition)


@kernel
def _mark_new(values: Floats, low: Floats, high: Floats, matters: Flags, condition: Codes) -> Flags:
    new = np.zeros((len(low), len(condition)), np.bool_)
    for tag in range(len(low)):
        if matters[tag]:
            margin = _MARGIN * (high[tag] - low[tag])
            lowest, highest, line = low[tag] - margin, high[tag] + margin, values[tag]
            for row in range(len(condition)):
                new[tag, row] = (line[row] < lowest) | (line[row] > highest)
                unfamiliar = new[tag, row] & (condition[row] == NORMAL)
                condition[row] = UNFAMILIAR if unfamiliar else condition[row]
    return new
