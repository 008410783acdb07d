"""A model may predict a target in several ways. The view that sees a fault best speaks for it."""

from collections.abc import Sequence

import numpy as np

from forewarn.arrays import Floats, Integers, kernel
from forewarn.detection.base import Assessment
from forewarn.models.base import Prediction, Statistic


class Views:
    def __init__(self, statistics: Sequence[Statistic], release: float) -> None:
        first: dict[tuple[str, int | None], int] = {}
        for index, statistic in enumerate(statistics):
            first.setdefault((statistic.name, statistic.target), index)
        self.statistics = tuple(statistics[: len(first)])
        """One per name and target. Further views follow these in the model's output."""
        further = statistics[len(first) :]
        pairs = [(first[each.name, each.target], each.target) for each in further]
        self._further = np.array(pairs, np.int64)
        self._release = release

    def merge(self, prediction: Prediction, assessment: Assessment) -> Floats:
        """The scores of `statistics`. Their lines, and the expected values, are set to match."""
        if not len(self._further):
            return assessment.scores
        arrays = assessment.scores, assessment.average, assessment.limit
        _merge(self._further, self._release, prediction.expected, prediction.statistics, *arrays)
        return assessment.scores[: len(self.statistics)]


@kernel
def _merge(
    further: Integers,
    release: float,
    expected: Floats,
    residuals: Floats,
    scores: Floats,
    average: Floats,
    limit: Floats,
) -> None:
    for offset in range(len(further)):
        view = len(scores) - len(further) + offset
        main, target = further[offset, 0], further[offset, 1]
        for row in range(scores.shape[1]):
            if scores[view, row] > release and scores[view, row] > scores[main, row]:
                expected[target, row] += residuals[main, row] - residuals[view, row]
                residuals[main, row], scores[main, row] = residuals[view, row], scores[view, row]
                average[main, row], limit[main, row] = average[view, row], limit[view, row]
