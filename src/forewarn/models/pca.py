"""Principal components: Hotelling's T-squared, the squared prediction error, and PCA-BP."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import chdtri

from forewarn.arrays import Floats, Integers, Memory, Saved
from forewarn.data.rows import Rows
from forewarn.models import windows
from forewarn.models.base import Model, Prediction, Statistic, Training
from forewarn.models.feedforward import Bp
from forewarn.models.layers import Weights
from forewarn.models.network import recoded
from forewarn.models.per_target import Lesson, PerTarget, complete_rows, usable
from forewarn.models.settings import check

LEAST_VARIANCE = 1e-12


def components(x: Floats, settings: Mapping[str, Any]) -> tuple[Floats, Floats, int]:
    """The variances (largest first) and axes of rows `x`, and how many the settings keep."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(x, rowvar=False)))
    variances, axes = np.maximum(variances[::-1], LEAST_VARIANCE), axes[:, ::-1]
    enough = np.searchsorted(np.cumsum(variances) / variances.sum(), settings["variance"]) + 1
    return variances, axes, int(min(settings["components"] or enough, len(variances)))


class Pca(Model):
    """One statistic of the whole machine. A tag is expected at its projection on the components."""

    defaults: ClassVar[Mapping[str, Any]] = {"variance": 0.85, "components": 0, "confidence": 0.99}
    name: ClassVar[str]

    def __init__(self, saved: Saved) -> None:
        self._saved = saved
        self._axes = saved["axes"][:, : saved["count"]]
        self._factor = self.factor(self._axes, saved["variances"][: saved["count"]])
        self._whitening = saved["axes"] / np.sqrt(saved["variances"])
        self.statistics = (Statistic(self.name, None, two_sided=False, limit=saved["limit"]),)

    @staticmethod
    @abstractmethod
    def limit(kept: Floats, dropped: Floats, confidence: float) -> float:
        """The limit, given the variances of the kept and the dropped components."""

    @staticmethod
    @abstractmethod
    def factor(axes: Floats, variances: Floats) -> Floats:
        """The matrix F for which a standardised row x has the statistic |x F|^2."""

    @classmethod
    def fit(cls, training: Training, settings: Mapping[str, Any]) -> Self:
        check(settings)
        sample = windows.sample(training, 1)[:, 0]
        present, targets = ~np.isnan(sample), list(training.targets)
        fullest = max(targets, key=lambda target: present[:, target].sum())
        inputs = np.asarray(training.inputs.any(axis=0))
        columns = targets + [tag for tag in usable(present, fullest, inputs) if tag not in targets]
        emptiest = min(targets, key=lambda target: present[:, target].sum())
        complete = complete_rows(present[:, columns], training.tags[emptiest])
        x = sample[:, columns][complete]
        variances, axes, count = components(x, settings)
        # With every component kept, nothing would be left to differ from what is expected.
        count = min(count, max(len(columns) - 1, 1))
        scale = training.scale[columns]
        return cls(
            {
                "columns": columns,
                "targets": len(targets),
                "mean": training.mean[columns] + scale * x.mean(axis=0),
                "scale": scale,
                "axes": axes.copy(),
                "variances": variances,
                "count": count,
                "limit": cls.limit(variances[:count], variances[count:], settings["confidence"]),
            }
        )

    def start(self) -> Memory:
        return {}

    def step(self, memory: Memory, rows: Rows) -> Prediction:
        mean, scale, axes = self._saved["mean"], self._saved["scale"], self._axes
        x = windows.standardised(rows.values[self._saved["columns"]], mean, scale)
        incomplete = self._fill(x)
        statistic = ((x @ self._factor) ** 2).sum(axis=1)
        expected = (x @ axes @ axes.T * scale + mean).T[: self._saved["targets"]].copy()
        # A fault often pins a valve, whose tag then counts as frozen. Such a row can still be
        # over the limit, but a guess never passes it as healthy.
        unknown = incomplete[statistic[incomplete] <= self._saved["limit"]]
        statistic[unknown] = expected[:, unknown] = np.nan
        return Prediction(expected, statistic[None])

    def _fill(self, x: Floats) -> Integers:
        """Give missing readings their likeliest healthy values, and return their rows."""
        missing = np.isnan(x)
        incomplete = np.flatnonzero(missing.any(axis=1))
        x[missing] = 0
        alike = defaultdict(list)
        for row in incomplete[~missing[incomplete].all(axis=1)]:
            alike[missing[row].tobytes()].append(row)
        for rows in alike.values():
            lacking = missing[rows[0]]
            undo = np.linalg.pinv(self._whitening[lacking])
            x[np.ix_(rows, lacking)] = -x[rows] @ self._whitening @ undo
        return incomplete

    def saved(self) -> Saved:
        return self._saved

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        return cls(saved)


class PcaT2(Pca):
    name = "T2"

    @staticmethod
    def limit(kept: Floats, dropped: Floats, confidence: float) -> float:
        """The chi-squared quantile, with a degree of freedom for each component."""
        return float(chdtri(len(kept), 1 - confidence))

    @staticmethod
    def factor(axes: Floats, variances: Floats) -> Floats:
        return axes / np.sqrt(variances)


class PcaSpe(Pca):
    name = "SPE"

    @staticmethod
    def limit(kept: Floats, dropped: Floats, confidence: float) -> float:
        """The scaled chi-squared with the same mean and variance (Box 1954)."""
        total = max(dropped.sum(), LEAST_VARIANCE)
        squares = max((dropped**2).sum(), LEAST_VARIANCE**2)
        return float(squares / total * chdtri(total**2 / squares, 1 - confidence))

    @staticmethod
    def factor(axes: Floats, variances: Floats) -> Floats:
        return np.eye(len(axes)) - axes @ axes.T


class PcaBp(PerTarget):
    """A BP network on the leading components of the inputs."""

    defaults: ClassVar[Mapping[str, Any]] = {"variance": 0.99, "components": 0, **Bp.defaults}

    @classmethod
    def learn(cls, lesson: Lesson) -> Weights:
        _, axes, count = components(lesson.taught.x[:, -1], lesson.settings)
        # Zeroed rather than cut off, so that every target's network has the same shape.
        axes = axes * (np.arange(len(axes)) < count)
        return {"axes": axes, "head": Bp.learn(recoded(lesson, lambda x: _scores(axes, x)))}

    @classmethod
    def predict(cls, weights: Weights, x: Floats) -> Floats:
        return Bp.predict(weights["head"], _scores(weights["axes"], x))


def _scores(axes: Floats, x: Floats) -> Floats:
    return (x[:, -1] @ axes)[:, None]
