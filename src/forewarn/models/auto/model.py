"""Ridge regression of each target on the other tags."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from forewarn.arrays import Flags, Floats, Integers, Memory, Saved, Stamps, kernel, thinned
from forewarn.data.rows import Rows
from forewarn.models.auto import learning, ridge
from forewarn.models.auto.terms import Design, Terms
from forewarn.models.base import Model, Prediction, Statistic, Training

_BLIND = 0.5
"""A target has no verdict once its dead inputs take this share of its variance with them."""
_LASTING = 5 / 3
"""What a dead input took away is an error on every row, so it gets five sigma for three."""
_CACHED_VALUES = 2_000_000
_ALL_ROWS = -1
"""In place of a fold's number: the fit that leaves none out."""


class _Regression(NamedTuple):
    """Every view's model for one set of live tags, in standard units."""

    weights: Floats
    """(views, terms)."""
    lagged: Floats
    """(lags, views): the usual size of each lag's part in the prediction."""
    lost: Floats
    """Per view: the variance added by doing without the dead tags; NaN if that is too much."""


@dataclass
class Auto(Model):
    terms: Terms
    watched: Integers
    """Per view: which target it predicts. Each target's main view comes first."""
    targets: Integers
    """Per view: that target's position among the tags."""
    inputs: Flags
    grams: Floats
    penalties: Floats
    choice: Integers
    weights: Floats
    """(views, terms), with every tag alive."""

    def __post_init__(self) -> None:
        self.statistics = tuple(Statistic("residual", at) for at in self.watched.tolist())
        self._target_count = int(self.watched.max()) + 1
        self._moments = self.grams.sum(axis=0) / self.grams[:, 0, 0].sum()
        self._inverses: dict[tuple[int, int], Floats] = {}
        self._reduced: dict[tuple[int, bytes], _Regression] = {}
        if not self.weights.size:
            self.weights = self._solve(self.inputs, _ALL_ROWS)
        self._whole = self._regression(self.weights, self.weights, self.inputs)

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
        views = watched, np.array(training.targets)[watched], inputs
        model = cls(terms, *views, grams, validation.penalties[used], choice, np.empty(0))
        model.misfits = validation.misfits(examples)
        return model

    def start(self) -> Memory:
        return self.terms.start()

    def step(self, memory: Memory, rows: Rows) -> Prediction:
        return self._predict(memory, rows, [(_ALL_ROWS, 0, len(rows))])

    def replay(self, training: Training) -> Iterator[tuple[Stamps, Prediction]]:
        """Each healthy row, predicted by the fit that left out its fold."""
        memory, done = self.start(), 0
        for rows in training.chunks():
            folds = learning.folds(done, len(rows), training.rows)
            done += len(rows)
            yield rows.time, self._predict(memory, rows, folds)
        self._inverses.clear()
        self._reduced.clear()

    def saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        parts: Saved = {"terms": Terms(**saved["terms"])}
        return cls(**(saved | parts))

    def _predict(
        self, memory: Memory, rows: Rows, folds: Iterable[tuple[int, int, int]]
    ) -> Prediction:
        """`folds` gives ranges of rows, each with the fold to do without."""
        terms = self.terms
        out = np.empty((3, len(self.targets), len(rows)))
        scaling = self.targets, terms.mean, terms.scale
        for fold, start, stop in folds:
            for first, last in learning.tiles(start, stop, terms):
                design = terms.step(memory, rows, first, last)
                for begin, end, (weights, lagged, lost) in self._stretches(design, fold):
                    fitted = ridge.predict(weights, design.terms, begin, end)
                    unknown = design.cold, begin, lagged, lost
                    _in_units(fitted, *unknown, rows.values, first + begin, *scaling, out)
        return Prediction(out[0, : self._target_count], out[1], out[2])

    def _stretches(self, design: Design, fold: int) -> Iterator[tuple[int, int, _Regression]]:
        """Runs of rows with the same dead tags, each with the regression that does without them."""
        dead, rows = design.dead, design.dead.shape[1]
        if not design.any_dead and fold == _ALL_ROWS:
            yield 0, rows, self._whole
            return
        changes = (np.flatnonzero((dead[:, 1:] != dead[:, :-1]).any(axis=0)) + 1).tolist()
        for begin, end in zip([0, *changes], [*changes, rows], strict=True):
            yield begin, end, self._without(dead[:, begin], fold)

    def _without(self, dead: Flags, fold: int) -> _Regression:
        key = fold, dead.tobytes()
        if key not in self._reduced:
            inputs = self.inputs & ~dead
            weights = self._solve(inputs, fold) if inputs.any() else self.weights
            whole = self._without(np.zeros_like(dead), fold).weights if dead.any() else weights
            if len(self._reduced) * self.weights.size > _CACHED_VALUES:
                self._reduced.clear()
            self._reduced[key] = self._regression(weights, whole, inputs)
        return self._reduced[key]

    def _solve(self, inputs: Flags, fold: int) -> Floats:
        wanted, barred = self.terms.of_values(self.targets), self.terms.barred(inputs)
        weights = np.empty(barred.shape)
        for kind, penalty in enumerate(self.penalties):
            if (kind, fold) not in self._inverses:
                gram = self.grams.sum(axis=0) - (fold != _ALL_ROWS) * self.grams[fold]
                self._inverses[kind, fold] = ridge.precision(gram, penalty)
            group, inverse = self.choice == kind, self._inverses[kind, fold]
            weights[group] = ridge.coefficients(inverse, wanted[group], barred[group])
        return weights

    def _regression(self, weights: Floats, whole: Floats, inputs: Flags) -> _Regression:
        """`whole` holds the weights with every tag alive."""

        def variance(part: Floats, terms: slice) -> Floats:
            spread: Floats = ((part @ self._moments[terms, terms]) * part).sum(axis=1)
            return np.maximum(spread, 0)

        lags = [slice(2 + lag, None, self.terms.per_tag) for lag in range(len(self.terms.lags))]
        lagged = np.sqrt([variance(weights[:, lag], lag) for lag in lags]).reshape(-1, len(weights))
        lost = (
            np.zeros(len(weights)) if weights is whole else variance(weights - whole, slice(None))
        )
        lost = np.where((lost > _BLIND) | ~inputs.any(axis=1), np.nan, _LASTING**2 * lost)
        return _Regression(weights, lagged, lost)


@kernel
def _in_units(
    fitted: Floats,
    cold: Floats,
    begin: int,
    lagged: Floats,
    lost: Floats,
    values: Floats,
    first: int,
    targets: Integers,
    mean: Floats,
    scale: Floats,
    out: Floats,
) -> None:
    """Write each view's expected value, residual and variance into `out`, in engineering units.

    The rows start at `begin` in `cold`, and at `first` in `values` and `out`. The variance is that
    of the dead inputs, and of the lags that are unknown after a gap.
    """
    rows = fitted.shape[1]
    for view, target in enumerate(targets):
        expected = out[0, view, first : first + rows]
        residual = out[1, view, first : first + rows]
        variance = out[2, view, first : first + rows]
        line, actual, dropped = fitted[view], values[target, first : first + rows], lost[view]
        factor, offset = scale[target], np.nan if np.isnan(dropped) else mean[target]
        for row in range(rows):
            expected[row] = line[row] * factor + offset
            variance[row] = 0.0
        for row in range(rows):
            residual[row] = actual[row] - expected[row]
        for lag in range(len(lagged)):
            size, unknown = lagged[lag, view], cold[lag, begin : begin + rows]
            for row in range(rows):
                variance[row] += size * unknown[row]
        for row in range(rows):
            variance[row] = (dropped + variance[row] ** 2) * factor**2
