"""The operating conditions that the healthy rows covered."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import Flags, Floats, kernel
from forewarn.detection.states import NORMAL, UNFAMILIAR, Codes

_MARGIN = 0.15
"""Of a tag's learned range: how far beyond it conditions always count as familiar."""
_USUAL_ERRORS = 3


@dataclass(frozen=True)
class Familiarity:
    low: Floats
    high: Floats
    """Per tag: its range in the healthy rows."""
    margin: Floats
    """Per tag: how far beyond that range it must be to count as new."""

    @classmethod
    def fit(cls, sample: Floats, indifference: Floats) -> Self:
        """`indifference` is, per tag, the change that moves a prediction by its usual error."""
        low, high = np.nanquantile(sample, [0.001, 0.999], axis=1)
        return cls(low, high, np.maximum(_MARGIN * (high - low), _USUAL_ERRORS * indifference))

    def step(self, values: Floats, condition: Codes) -> Flags:
        """Mark `condition` where a tag is new, and return which are: (tags, rows)."""
        return _mark_new(values, self.low, self.high, self.margin, condition)


@kernel
def _mark_new(values: Floats, low: Floats, high: Floats, margin: Floats, condition: Codes) -> Flags:
    new = np.empty((len(low), len(condition)), np.bool_)
    for tag in range(len(low)):
        lowest, highest = low[tag] - margin[tag], high[tag] + margin[tag]
        line, outside = values[tag], new[tag]
        for row in range(len(condition)):
            outside[row] = (line[row] < lowest) | (line[row] > highest)
        for row in range(len(condition)):
            if outside[row] & (condition[row] == NORMAL):
                condition[row] = UNFAMILIAR
    return new
