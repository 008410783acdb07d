"""Ridge regression of each target on the other tags, with a measure of its own doubt."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from forewarn.arrays import Flags, Floats, Integers, Memory, Saved, Stamps, kernel
from forewarn.data.rows import Rows
from forewarn.models.auto import ridge
from forewarn.models.auto.terms import Design, Terms
from forewarn.models.base import Model, Prediction, Statistic, Training
from forewarn.signals.correlation import effective_size

FOLDS = 4
STRENGTHS = np.geomspace(10, 1e-6, 8)
DRIFT = 20.0
REACH = 0.1
TOLERANCE = 1.02


@dataclass
class Auto(Model):
    terms: Terms
    targets: Integers
    inputs: Flags
    grams: Floats
    penalties: Floats
    choice: Integers
    weights: Floats

    def __post_init__(self) -> None:
        self.statistics = tuple(Statistic("residual", at) for at in range(len(self.targets)))
        self._reduced: dict[bytes, Any] = {}
        self._inverses: dict[int, Any] = {}

    @classmethod
    def fit(cls, training: Training, settings: Mapping[str, Any]) -> Self:
        stride = max(training.rows // 8192, 1)
        sample = np.concatenate([r.values[:, ::stride] for r in training.chunks()], axis=1)
        sample = (sample - training.mean[:, None]) / training.scale[:, None]
        low, high = np.nanquantile(sample, [0.002, 0.998], axis=1)
        terms = Terms.choose(training, low, high)
        size = 1 + terms.per_tag * len(low)
        grams = np.zeros((FOLDS, size, size))
        memory, done = terms.start(), 0
        stride = max(training.rows // 200_000, 1)
        for rows in training.chunks():
            design = terms.step(memory, rows)
            fold = np.arange(done, done + len(rows))[::stride] * FOLDS // training.rows
            done += len(rows)
            whole = ~design.dead[:, ::stride].any(axis=0)
            for k in np.unique(fold):
                part = design.terms[:, ::stride][:, whole & (fold == k)]
                grams[k] += part @ part.T
        slow = 1 + (DRIFT / effective_size(sample)) ** 3
        penalties = []
        for lagged, curved in ((0, 0), (1, 0), (0, 1), (1, 1)):
            if (lagged and not len(terms.lags)) or (curved and not terms.curved):
                continue
            block = np.repeat(slow[:, None], terms.per_tag, axis=1)
            for strength in STRENGTHS:
                p = block * strength
                if not lagged:
                    p[:, 1 : 1 + len(terms.lags)] = 1e6
                if terms.curved:
                    p[:, -1] = p[:, -1] * 10 if curved else 1e6
                penalties.append(np.concatenate(([1e-9], p.ravel())))
        targets = np.array(training.targets)
        wanted = 1 + targets * terms.per_tag
        barred = _barred(training.inputs, terms.per_tag)
        total = grams.sum(axis=0)
        best, choice = np.full(len(targets), np.inf), np.zeros(len(targets), np.int64)
        for index, penalty in enumerate(penalties):
            error = sum(
                ridge.squared_error(
                    g, wanted, ridge.coefficients(ridge.precision(total - g, penalty), wanted, barred)
                )
                for g in grams
            )
            better = error * TOLERANCE < best
            best[better], choice[better] = error[better], index
        used, choice = np.unique(choice, return_inverse=True)
        model = cls(terms, targets, training.inputs, grams, np.array(penalties)[used], choice, np.empty(0))
        model.weights = model._solve(training.inputs)
        return model

    def _solve(self, inputs: Flags) -> Floats:
        wanted = 1 + self.targets * self.terms.per_tag
        barred = _barred(inputs, self.terms.per_tag)
        total = self.grams.sum(axis=0)
        weights = np.empty((1 + FOLDS, *barred.shape))
        for index, penalty in enumerate(self.penalties):
            if index not in self._inverses:
                self._inverses[index] = [ridge.precision(total - g, penalty) for g in (0, *self.grams)]
            group = self.choice == index
            for fit, inverse in enumerate(self._inverses[index]):
                weights[fit, group] = ridge.coefficients(inverse, wanted[group], barred[group])
        return weights

    def _parts(self, dead: Flags) -> Any:
        key = dead.tobytes()
        if key not in self._reduced:
            weights = self._solve(self.inputs & ~dead) if dead.any() else self.weights
            total = self.grams.sum(axis=0)
            total = total / total[0, 0]
            change = weights[1:] - self.weights[1:]
            lost = np.einsum("kti,kij,ktj->t", change, self.grams, change, optimize=True) / self.grams[:, 0, 0].sum()
            per = self.terms.per_tag
            lagged = np.empty((len(self.targets), len(self.terms.lags)))
            for lag in range(len(self.terms.lags)):
                at = slice(2 + lag, None, per)
                w = weights[0][:, at]
                lagged[:, lag] = np.sqrt(np.maximum(((w @ total[at, at]) * w).sum(axis=1), 0))
            self._reduced[key] = (weights.reshape(-1, weights.shape[2]), np.maximum(lost, 0), lagged, np.abs(weights[0][:, 1::per]))
        return self._reduced[key]

    def start(self) -> Memory:
        return self.terms.start()

    def step(self, memory: Memory, rows: Rows) -> Prediction:
        design = self.terms.step(memory, rows)
        fits, doubt = self._predict(design)
        return self._prediction(rows, fits[0], doubt, design)

    def _predict(self, design: Design) -> tuple[Floats, Floats]:
        n = design.terms.shape[1]
        fits, doubt = np.empty((1 + FOLDS, len(self.targets), n)), np.empty((len(self.targets), n))
        if design.dead.any():
            patterns, which = np.unique(design.dead, axis=1, return_inverse=True)
            groups = [(p, np.flatnonzero(which == i)) for i, p in enumerate(patterns.T)]
        else:
            groups = [(design.dead[:, 0], slice(None))]
        for pattern, at in groups:
            weights, lost, lagged, slopes = self._parts(pattern)
            terms = design.terms[:, at]
            f = (weights @ terms).reshape(1 + FOLDS, len(self.targets), -1)
            level = terms[1 :: self.terms.per_tag]
            beyond = level - np.clip(level, self.terms.low[:, None], self.terms.high[:, None])
            fits[:, :, at] = f
            doubt[:, at] = np.sqrt(
                (FOLDS - 1) * f[1:].var(axis=0) + lost[:, None] + (lagged @ design.cold[:, at]) ** 2 + (REACH * slopes @ np.abs(beyond)) ** 2
            )
            blind = ~(self.inputs & ~pattern).any(axis=1)
            for t in np.flatnonzero(blind):
                fits[:, t, at] = np.nan
        return fits, doubt

    def _prediction(self, rows: Rows, fit: Floats, doubt: Floats, design: Design) -> Prediction:
        scale = self.terms.scale[self.targets, None]
        expected = fit * scale + self.terms.mean[self.targets, None]
        return Prediction(expected, rows.values[self.targets] - expected, doubt * scale)

    def replay(self, training: Training) -> Iterator[tuple[Stamps, Prediction]]:
        memory, done = self.start(), 0
        for rows in training.chunks():
            design = self.terms.step(memory, rows)
            fits, doubt = self._predict(design)
            fold = np.arange(done, done + len(rows)) * FOLDS // training.rows
            done += len(rows)
            held_out = np.take_along_axis(fits, 1 + fold[None, None], axis=0)[0]
            yield rows.time, self._prediction(rows, held_out, doubt, design)

    def saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        return cls(**(saved | {"terms": Terms(**saved["terms"])}))


def _barred(inputs: Flags, per_tag: int) -> Flags:
    return np.pad(np.repeat(~inputs, per_tag, axis=1), ((0, 0), (1, 0)))
