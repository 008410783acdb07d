"""Works out an asset's performance figures on some of the rows, since steam tables are slow."""

import numpy as np

from forewarn.arrays import Floats
from forewarn.monitor.indicators import Indicator, indicators
from forewarn.monitor.learned import Learned
from forewarn.monitor.scored import Scored


class IndicatorSampler:
    def __init__(self, learned: Learned, stride: int) -> None:
        self._learned, self._stride, self._done = learned, max(stride, 1), 0
        self.kinds: list[Indicator] = []
        """The labels and units of the lines that `sample` returned."""

    def sample(self, scored: Scored) -> Floats:
        """(actual and expected, indicators, rows); NaN but on every `stride`-th row."""
        rows = slice(-self._done % self._stride, None, self._stride)
        self._done += len(scored)
        self.kinds = indicators(self._learned, scored, rows)
        values = np.full((2, len(self.kinds), len(scored)), np.nan)
        for line, each in enumerate(self.kinds):
            values[:, line, rows] = each.actual, each.expected
        return values
