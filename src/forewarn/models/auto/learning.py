"""One pass for the Gram matrices of four folds; all choices are then made by cross-validation."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from forewarn.arrays import MONTH, Flags, Floats, Integers
from forewarn.data.rows import Rows
from forewarn.errors import DataError
from forewarn.models.auto import ridge
from forewarn.models.auto.terms import Terms
from forewarn.models.base import Training
from forewarn.signals.correlation import effective_size

FOLDS = 4

_DRIFTING, _HORIZON = 4.5, 2 * MONTH
"""An input is penalised if it is worth fewer independent values than this, per e-fold by which
the horizon outlasts the healthy span."""
_CURVATURE = np.array([10.0, 30.0])
"""The penalties on the square and the cube, beside that on the value."""
_TWIN = 0.9
"""The least correlation with the target of an input that may follow its faults."""
_CLEARLY = 1.02
_ALLOWANCES = (1.5, 3.0)
"""How many times the main view's error each further view may have."""
_STRENGTHS = np.geomspace(10, 1e-6, 8)
_MILD = -3
"""The candidate with every kind of term, at strength 1e-4."""
_MOST_ROWS = 50_000
"""Neighbouring rows repeat each other, so beyond this many only every n-th enters the sums."""
_EXAMPLES = 8192
_MOST_TARGETS_WITH_VIEWS = 8
_MOST_DROPPED = 4


def tiles(start: int, stop: int, terms: Terms) -> list[tuple[int, int]]:
    """Ranges of rows whose terms fit in the processor's cache."""
    size = max(80_000 // terms.count, 512) | 8
    return [(first, min(first + size, stop)) for first in range(start, stop, size)]


def folds(done: int, rows: int, total: int) -> Iterator[tuple[int, int, int]]:
    """Of `rows` healthy rows that follow `done` others: each fold's number, first row and stop."""
    edges = [min(max(fold * total // FOLDS - done, 0), rows) for fold in range(FOLDS)] + [rows]
    return ((fold, a, b) for fold, (a, b) in enumerate(pairwise(edges)) if a < b)


def fold_grams(training: Training, terms: Terms) -> tuple[Floats, Rows]:
    """The summed products of the terms, (folds, terms, terms), and the terms on some of the rows.

    Rows with a dead tag are left out.
    """
    grams = np.zeros((FOLDS, terms.count, terms.count))
    memory, done, stride = terms.start(), 0, -(-training.rows // _MOST_ROWS)
    thinning, examples, times = -(-training.rows // (stride * _EXAMPLES)), [], []
    for rows in training.chunks():
        for fold, *extent in folds(done, len(rows), training.rows):
            parts, stamps = [], []
            for first, stop in tiles(extent[0], extent[1], terms):
                design = terms.step(memory, rows, first, stop)
                chosen = np.arange(-(done + first) % stride, stop - first, stride)
                if design.any_dead:
                    chosen = chosen[~design.dead[:, chosen].any(axis=0)]
                parts.append(design.terms.take(chosen, axis=1))
                stamps.append(rows.time[first + chosen])
            picked = np.concatenate(parts, axis=1)
            grams[fold] += picked @ picked.T
            examples.append(picked[:, ::thinning].copy())
            times.append(np.concatenate(stamps)[::thinning])
        done += len(rows)
    if np.sort(grams[:, 0, 0])[:-1].sum() < 20:
        raise DataError(
            "The tags hardly ever have readings on the same healthy rows. "
            "Leave out the tag with the most gaps, or choose another healthy span."
        )
    return grams, Rows(np.concatenate(times), np.concatenate(examples, axis=1))


class Validation:
    """Tries penalties and sets of inputs on the held-out folds."""

    def __init__(self, training: Training, sample: Floats, terms: Terms, grams: Floats) -> None:
        self._training, self._terms, self._grams = training, terms, grams
        self.penalties = np.array(list(_candidates(training, sample, terms)))
        self._likeness = np.abs(grams.sum(axis=0)[1 :: terms.per_tag, 1 :: terms.per_tag])
        sizes = np.sqrt(self._likeness.diagonal() + 1e-12)
        self._likeness /= np.outer(sizes, sizes)

    def _best_penalties(self, watched: Integers, inputs: Flags, among: Iterable[int]) -> Integers:
        """Which penalty suits each view. A more flexible one must beat a plainer one clearly."""
        best, choice = np.full(len(watched), np.inf), np.zeros(len(watched), np.int64)
        for index in among:
            penalty = self.penalties[index]
            error = self._error(self._inverses(penalty), watched, inputs)
            margin = np.full(len(watched), _CLEARLY)
            if self._terms.powers and penalty[-1] < np.inf:
                # Physics already carries curvature, and a fitted one seldom holds out of range.
                plain = self.penalties[choice, -1] == np.inf
                margin[self._training.explained[watched] & plain] = 3
            better = error * margin < best
            best[better], choice[better] = error[better], index
        return choice

    def misfits(self, examples: Rows) -> Rows:
        """Each target less what the other tags predict, by a fit that bad rows cannot sway.

        Those are found in every tag's relation: a plain fit learns to ignore an input that is wild.
        """
        derived = self._training.derived
        tags = np.flatnonzero(~derived)
        wanted = self._terms.of_values(tags)
        barred = self._terms.barred(~derived & (tags[:, None] != np.arange(len(derived))))
        terms, trusted = examples.values, np.ones(len(examples), bool)
        for _ in range(3):
            # Each round learns without the rows that fit worst, so that they stand out in full.
            part = terms[:, trusted]
            inverse = ridge.precision(part @ part.T, self.penalties[_MILD])
            misfits = terms[wanted] - ridge.coefficients(inverse, wanted, barred) @ terms
            sizes = np.abs(misfits - np.median(misfits, axis=1, keepdims=True))
            worst = (sizes / (np.quantile(sizes, 0.68, axis=1, keepdims=True) + 1e-9)).max(axis=0)
            if (trusted == (trusted := worst <= max(5, np.quantile(worst, 0.85)))).all():
                break
        return Rows(examples.time, misfits[list(self._training.targets)])

    def views(self) -> tuple[Integers, Flags, Integers]:
        """Each view's target, inputs and penalty: one per target on all its inputs, then others.

        A tag that follows the target, such as the metal beside it, predicts it best and follows its
        faults too. Further views do without the inputs most like it, at some cost in accuracy.
        Where all tags are watched, the fault shows in their relations instead.
        """
        training = self._training
        count = len(training.targets)
        watched, inputs, kinds = list(range(count)), list(training.inputs), len(self.penalties)
        choices = list(self._best_penalties(np.arange(count), training.inputs, range(kinds)))
        if count < min((~training.derived).sum(), _MOST_TARGETS_WITH_VIEWS + 1):
            for target in np.flatnonzero(~training.explained).tolist():
                for further in self._without_twins(target, self.penalties[choices[target]]):
                    # It may need other kinds of term than the main view, at the same strength.
                    among = range(choices[target] % len(_STRENGTHS), kinds, len(_STRENGTHS))
                    choices += [*self._best_penalties(np.array([target]), further[None], among)]
                    watched.append(target)
                    inputs.append(further)
        return np.array(watched), np.array(inputs), np.array(choices)

    def _without_twins(self, target: int, penalty: Floats) -> list[Flags]:
        """For each allowance: the inputs left once every twin that it can spare is dropped."""
        inverses, watched = self._inverses(penalty), np.array([target])
        whole = self._training.inputs[target]
        least = self._error(inverses, watched, whole[None])
        likeness = np.where(whole, self._likeness[self._training.targets[target]], -1)
        twins = np.argsort(-likeness)[
            : min((likeness > _TWIN).sum(), whole.sum() - 1, _MOST_DROPPED)
        ]
        found = [whole]
        for allowance in _ALLOWANCES:
            inputs = whole.copy()
            for twin in twins:
                inputs[twin] = False
                inputs[twin] = (
                    self._error(inverses, watched, inputs[None]) > allowance**2 * least
                )[0]
            if not any((inputs == earlier).all() for earlier in found):
                found.append(inputs)
        return found[1:]

    def _inverses(self, penalty: Floats) -> list[Floats]:
        total = self._grams.sum(axis=0)
        return [ridge.precision(total - held_out, penalty) for held_out in self._grams]

    def _error(self, inverses: list[Floats], watched: Integers, inputs: Flags) -> Floats:
        """Per view: its squared error on the held-out folds."""
        terms = self._terms
        wanted = terms.of_values(np.array(self._training.targets)[watched])
        barred = terms.barred(inputs)
        error = np.zeros(len(watched))
        for inverse, held_out in zip(inverses, self._grams, strict=True):
            found = ridge.coefficients(inverse, wanted, barred)
            error += ridge.squared_error(held_out, wanted, found)
        return error


def _candidates(training: Training, sample: Floats, terms: Terms) -> Iterator[Floats]:
    """Penalties per term, from the plainest model to the most flexible."""
    # A tag that only drifts will match any other drift by chance.
    needed = _DRIFTING * np.log1p(_HORIZON / (training.rows * training.step))
    drifting = 1 + (needed / effective_size(sample)) ** 3
    for curved in range(1 + bool(terms.powers)):
        for lagged in range(1 + bool(len(terms.lags))):
            for strength in _STRENGTHS:
                penalty = np.repeat(strength * drifting[:, None], terms.per_tag, axis=1)
                # What physics can explain is left to physics, which holds outside the range too.
                penalty[training.derived, 0] *= 1e-4
                if not lagged:
                    penalty[:, 1 : 1 + len(terms.lags)] = np.inf
                powers = _CURVATURE[: terms.powers]
                penalty[:, 1 + len(terms.lags) :] *= powers if curved else np.inf
                yield np.concatenate(([1e-9], penalty.ravel()))
