"""The papers' rule: a row alarms when its residual exceeds 3 sigma of the training residuals."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from forewarn.arrays import Floats, Memory, Saved, Stamps
from forewarn.detection import settings
from forewarn.detection.rule import Assessment, Calibration, Interval, Reach, Rule

_SIGMAS = 3.0
_NINE_IN_TEN = 1.2816
"""Nine normal values in ten lie less than this many standard deviations below their mean."""


@dataclass
class SigmaRule(Rule):
    limits: Floats
    sigmas: Floats
    on_delay: int = 0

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
        return cls(np.minimum(limits, calibration.user_limits), sigmas)

    def fits(self, statistics: int) -> bool:
        return self.limits.shape == self.sigmas.shape == (statistics,) and not self.on_delay

    def start(self) -> Memory:
        return {}

    def step(
        self, memory: Memory, time: Stamps, statistics: Floats, interval: Interval
    ) -> Assessment:
        limit = np.repeat(self.limits[:, None], len(time), axis=1)
        # The papers' limit never widens. The width only tells where conditions are unfamiliar.
        width = np.sqrt(interval.leverage + settings.ERRORS**2 * interval.variance / limit**2)
        return Assessment(np.abs(statistics) / limit, statistics, limit, width)

    def reach(self, statistic: int) -> Reach:
        return Reach(float(self.limits[statistic] + _NINE_IN_TEN * self.sigmas[statistic]), 0)

    def narrowed(self, factors: Floats) -> Self:
        return replace(self, limits=self.limits * factors, sigmas=self.sigmas * factors)

    def saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        return cls(**saved)
