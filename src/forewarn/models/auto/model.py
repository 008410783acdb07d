"""Ridge regression of each target on the other tags, with a measure of its own doubt."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from forewarn.arrays import Flags, Floats, Integers, Memory, Saved, Stamps, kernel
from forewarn.data.rows import Rows
from forewarn.models.auto import learning, ridge
from forewarn.models.auto.learning import FOLDS
from forewarn.models.auto.terms import Design, Terms
from forewarn.models.base import Model, Prediction, Statistic, Training

_NET, _GROSS = 0.21, 0.05
"""Standard error beyond the learned range, as shares of the change that is predicted there: of
its sum over the inputs, and of the sum of its sizes, since inputs that cancel may cease to."""
_WITH_PHYSICS = 0.25
"""The share of that error which is left where physics gives a first estimate."""
_JACKKNIFE = 1.3**2 * (FOLDS - 1) / FOLDS
"""The jackknife's factor, and a margin because four folds estimate a spread poorly."""
_BLIND = 0.5
"""A target has no verdict once its dead inputs take this share of its variance with them."""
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
        sample = training.sample.values[:, :: -(-len(training.sample) // 4096)]
        sample = (sample - training.mean[:, None]) / training.scale[:, None]
        terms = Terms.choose(training, sample)
        sample = np.clip(sample, terms.low[:, None], terms.high[:, None])
        grams = learning.fold_grams(training, terms)
        validation = learning.Validation(training, sample, terms, grams)
        watched, inputs = validation.views()
        used, choice = np.unique(validation.best_penalties(watched, inputs), return_inverse=True)
        views = watched, np.array(training.targets)[watched], inputs, training.explained[watched]
        return cls(terms, *views, grams, validation.penalties[used], choice, np.empty(0))

    def start(self) -> Memory:
        return self.terms.start()

    def step(self, memory: Memory, rows: Rows) -> Prediction:
        return self._predict(memory, rows, np.zeros(len(rows), np.int64))

    def replay(self, training: Training) -> Iterator[tuple[Stamps, Prediction]]:
        """Each healthy row, predicted by the fit that left out its fold."""
        memory, done = self.start(), 0
        for rows in training.chunks():
            fits = 1 + learning.fold_of(done, done + len(rows), training.rows)
            done += len(rows)
            yield rows.time, self._predict(memory, rows, fits)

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
        return cls(**(saved | {"terms": Terms(**saved["terms"])}))

    def _predict(self, memory: Memory, rows: Rows, fits: Integers) -> Prediction:
        terms = self.terms
        out = np.empty((3, len(self.targets), len(rows)))
        for first, stop in learning.tiles(len(rows), terms):
            design = terms.step(memory, rows, first, stop)
            for begin, end, (weights, *doubts) in self._stretches(design):
                _conclude(
                    weights @ design.terms[:, begin:end],
                    design.terms,
                    design.cold,
                    (first, begin),
                    rows.values,
                    fits,
                    self.watched,
                    self.targets,
                    (terms.mean, terms.scale, terms.low, terms.high),
                    *doubts,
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
        lost[(lost > _BLIND) | ~inputs.any(axis=1)] = np.nan
        slopes = (full[:, 1::per_tag] * np.where(self.explained, _WITH_PHYSICS, 1.0)[:, None]).T.copy()
        return _Regression(weights.reshape(-1, self.terms.count), slopes, lagged, lost)


@kernel
def _conclude(
    fitted: Floats,
    terms: Floats,
    cold: Floats,
    offsets: tuple[int, int],
    values: Floats,
    fits: Integers,
    watched: Integers,
    targets: Integers,
    scaling: tuple[Floats, Floats, Floats, Floats],
    slopes: Floats,
    lagged: Floats,
    lost: Floats,
    out: Floats,
) -> None:
    """Write the expected value, residual and doubt of each target into `out`.

    The doubt adds, as variances: the jackknife spread of the folds' predictions, what dead inputs
    took away, the lags that are unknown after a gap, and the reach beyond the learned range.
    """
    (tile, begin), (mean, scale, low, high) = offsets, scaling
    count, rows, first = len(targets), fitted.shape[1], tile + begin
    per_tag = (len(terms) - 1) // len(mean)
    gross, net = np.zeros((2, count, rows))
    for tag in range(len(mean)):
        level, lowest, highest = terms[1 + tag * per_tag, begin : begin + rows], low[tag], high[tag]
        for row in range(rows):
            if level[row] < lowest or level[row] > highest:
                beyond = level[row] - min(max(level[row], lowest), highest)
                for at in range(count):
                    net[at, row] += slopes[tag, at] * beyond
                    gross[at, row] += abs(slopes[tag, at] * beyond)
    for at, target in enumerate(targets):
        for row in range(rows):
            middle = spread = unfounded = 0.0
            for fold in range(1, 1 + FOLDS):
                middle += fitted[fold * count + at, row] / FOLDS
            for fold in range(1, 1 + FOLDS):
                spread += (fitted[fold * count + at, row] - middle) ** 2
            for lag in range(len(lagged)):
                unfounded += lagged[lag, at] * cold[lag, begin + row]
            variance = _JACKKNIFE * spread + lost[at] + unfounded**2
            # A further view may lack the very inputs that show the conditions to be new.
            variance += max(
                (_GROSS * gross[at, row]) ** 2 + (_NET * net[at, row]) ** 2,
                (_GROSS * gross[watched[at], row]) ** 2 + (_NET * net[watched[at], row]) ** 2,
            )
            expected = fitted[fits[first + row] * count + at, row] * scale[target] + mean[target]
            expected = np.nan if np.isnan(lost[at]) else expected
            out[0, at, first + row] = expected
            out[1, at, first + row] = values[target, first + row] - expected
            out[2, at, first + row] = np.sqrt(variance) * scale[target]
