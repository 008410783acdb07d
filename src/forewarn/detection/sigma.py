"""The papers' rule: a row alarms when its residual exceeds 3 sigma of the training residuals."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from forewarn.arrays import Floats, Memory, Saved, Stamps
from forewarn.detection.base import Assessment, Calibration, Reach, Rule, Timing
from forewarn.models.base import Prediction

_SIGMAS = 3.0
_NINE_IN_TEN = 1.2816
"""Nine normal values in ten lie less than this many standard deviations below their mean."""


@dataclass
class SigmaRule(Rule):
    limits: Floats
    sigmas: Floats
    timing: Timing

    @classmethod
    def fit(cls, calibration: Calibration) -> Self:
        count, total, squares = np.zeros((3, len(calibration.statistics)))
        for _, prediction in calibration.replay():
            count += np.isfinite(prediction.statistics).sum(axis=1)
            total += np.nansum(prediction.statistics, axis=1)
            squares += np.nansum(prediction.statistics**2, axis=1)
        count = np.maximum(count, 1)
        means = total / count
        sigmas = np.sqrt(np.maximum(squares / count - means**2, np.finfo(float).tiny))
        limits = [
            statistic.limit or _SIGMAS * sigma + (0 if statistic.two_sided else mean)
            for statistic, mean, sigma in zip(calibration.statistics, means, sigmas, strict=True)
        ]
        rejoin = 10 * calibration.interval
        return cls(np.array(limits), sigmas, Timing(0, 1.0, rejoin, 30 * rejoin))

    def start(self) -> Memory:
        return {}

    def step(self, memory: Memory, time: Stamps, prediction: Prediction) -> Assessment:
        statistics = prediction.statistics
        limit = np.repeat(self.limits[:, None], len(time), axis=1)
        return Assessment(np.abs(statistics) / limit, statistics, limit)

    def reach(self, statistic: int) -> Reach:
        return Reach(float(self.limits[statistic] + _NINE_IN_TEN * self.sigmas[statistic]), 0)

    def saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        return cls(saved["limits"], saved["sigmas"], Timing(**saved["timing"]))
