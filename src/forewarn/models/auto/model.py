"""Ridge regression of each target on the other tags, with a measure of its own doubt."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from forewarn.arrays import Flags, Floats, Integers, Memory, Saved, Stamps, thinned
from forewarn.data.rows import Rows
from forewarn.models.auto import learning, ridge
from forewarn.models.auto.doubt import conclude
from forewarn.models.auto.learning import FOLDS
from forewarn.models.auto.terms import Design, Terms
from forewarn.models.base import Model, Prediction, Statistic, Training

_WITH_PHYSICS = 0.4
"""The share of the doubt beyond the learned range that is left where physics gives an estimate."""
_BLIND = 0.5
"""A target has no verdict once its dead inputs take this share of its variance with them."""
_LASTING = 5 / 3
"""What a dead input took away is an error on every row, so it gets a limit's five sigma."""
_CACHED_VALUES = 2_000_000


class _Regression(NamedTuple):
    """Every target's model for one set of live tags, in standard units."""

    weights: Floats
    """(fits x targets, terms): first the fit to all rows, then those that leave out a fold."""
    slopes: Floats
    """(tags, targets): the slopes that may not hold beyond the learned range."""
    lagged: Floats
    """(lags, targets): the usual size of each lag's part in the prediction."""
    lost: Floats
    """Per target: the variance added by doing without the dead tags; NaN if that is too much."""


@dataclass
class Auto(Model):
    terms: Terms
    watched: Integers
    """Per view: which target it predicts. Each target's main view comes first."""
    targets: Integers
    """Per view: that target's position among the tags."""
    inputs: Flags
    explained: Flags
    grams: Floats
    penalties: Floats
    choice: Integers
    weights: Floats
    """(1 + folds, targets, terms), with every tag alive."""

    def __post_init__(self) -> None:
        self.statistics = tuple(Statistic("residual", at) for at in self.watched.tolist())
        self._target_count = int(self.watched.max()) + 1
        self._moments = self.grams.sum(axis=0) / self.grams[:, 0, 0].sum()
        self._inverses: dict[int, list[Floats]] = {}
        self._reduced: dict[bytes, _Regression] = {}
        if not self.weights.size:
            self.weights = self._solve(self.inputs)
            self._inverses.clear()
        self._whole = self._regression(self.weights, self.inputs)

    @classmethod
    def fit(cls, training: Training, settings: Mapping[str, Any]) -> Self:
        sample = thinned(training.sample.values, 4096)
        sample = (sample - training.mean[:, None]) / training.scale[:, None]
        terms = Terms.choose(training, sample)
        sample = np.clip(sample, terms.low[:, None], terms.high[:, None])
        grams, examples = learning.fold_grams(training, terms)
        validation = learning.Validation(training, sample, terms, grams)
        watched, inputs, choice = validation.views()
        used, choice = np.unique(choice, return_inverse=True)
        views = watched, np.array(training.targets)[watched], inputs, training.explained[watched]
        model = cls(terms, *views, grams, validation.penalties[used], choice, np.empty(0))
        model.misfits = validation.misfits(examples)
        return model

    def start(self) -> Memory:
        return self.terms.start()

    def step(self, memory: Memory, rows: Rows) -> Prediction:
        return self._predict(memory, rows, [(-1, 0, len(rows))])

    def replay(self, training: Training) -> Iterator[tuple[Stamps, Prediction]]:
        """Each healthy row, predicted by the fit that left out its fold."""
        memory, done = self.start(), 0
        for rows in training.chunks():
            folds = learning.folds(done, len(rows), training.rows)
            done += len(rows)
            yield rows.time, self._predict(memory, rows, folds)

    def indifference(self) -> Floats | None:
        wanted = self.terms.of_values(self.targets)
        errors = np.sqrt(ridge.squared_error(self._moments, wanted, self.weights[0]))
        slopes = np.abs(self.weights[0][:, 1 :: self.terms.per_tag]) + 1e-12
        found: Floats = (errors[:, None] / slopes).min(axis=0) * self.terms.scale
        return found

    def saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        parts: Saved = {"terms": Terms(**saved["terms"])}
        return cls(**(saved | parts))

    def _predict(
        self, memory: Memory, rows: Rows, folds: Iterable[tuple[int, int, int]]
    ) -> Prediction:
        """`folds` gives ranges of rows, each with the fold to do without: -1 for none."""
        terms = self.terms
        out = np.empty((3, len(self.targets), len(rows)))
        for fold, start, stop in folds:
            for first, last in learning.tiles(start, stop, terms):
                design = terms.step(memory, rows, first, last)
                for begin, end, (weights, slopes, lagged, lost) in self._stretches(design):
                    conclude(
                        ridge.predict(weights, design.terms, begin, end),
                        design.terms,
                        design.cold,
                        first,
                        begin,
                        1 + fold,
                        rows.values,
                        self.watched,
                        self.targets,
                        terms.mean,
                        terms.scale,
                        terms.low,
                        terms.high,
                        slopes,
                        lagged,
                        lost,
                        out,
                    )
        return Prediction(out[0, : self._target_count], out[1], out[2])

    def _stretches(self, design: Design) -> Iterator[tuple[int, int, _Regression]]:
        """Runs of rows with the same dead tags, each with the regression that does without them."""
        dead, rows = design.dead, design.dead.shape[1]
        if not design.any_dead:
            yield 0, rows, self._whole
            return
        changes = (np.flatnonzero((dead[:, 1:] != dead[:, :-1]).any(axis=0)) + 1).tolist()
        for begin, end in zip([0, *changes], [*changes, rows], strict=True):
            key = dead[:, begin].tobytes()
            if key not in self._reduced:
                if len(self._reduced) * self.weights.size > _CACHED_VALUES:
                    self._reduced.clear()
                inputs = self.inputs & ~dead[:, begin]
                weights = self._solve(inputs) if inputs.any() else self.weights
                self._reduced[key] = self._regression(weights, inputs)
            yield begin, end, self._reduced[key]

    def _solve(self, inputs: Flags) -> Floats:
        wanted = self.terms.of_values(self.targets)
        barred = self.terms.barred(inputs)
        weights = np.empty((1 + FOLDS, *barred.shape))
        for kind, penalty in enumerate(self.penalties):
            if kind not in self._inverses:
                total = self.grams.sum(axis=0)
                grams = [total, *(total - self.grams)]
                self._inverses[kind] = [ridge.precision(gram, penalty) for gram in grams]
            group = self.choice == kind
            for fit, inverse in enumerate(self._inverses[kind]):
                weights[fit, group] = ridge.coefficients(inverse, wanted[group], barred[group])
        return weights

    def _regression(self, weights: Floats, inputs: Flags) -> _Regression:
        def variance(part: Floats, terms: slice) -> Floats:
            spread: Floats = ((part @ self._moments[terms, terms]) * part).sum(axis=1)
            return np.maximum(spread, 0)

        per_tag, full = self.terms.per_tag, weights[0]
        lags = [slice(2 + lag, None, per_tag) for lag in range(len(self.terms.lags))]
        lagged = np.sqrt([variance(full[:, lag], lag) for lag in lags]).reshape(-1, len(full))
        lost = variance(full - self.weights[0], slice(None))
        lost = np.where((lost > _BLIND) | ~inputs.any(axis=1), np.nan, _LASTING**2 * lost)
        slopes = (
            full[:, 1::per_tag] * np.where(self.explained, _WITH_PHYSICS, 1.0)[:, None]
        ).T.copy()
        return _Regression(weights.reshape(-1, self.terms.count), slopes, lagged, lost)
