"""One pass for the Gram matrices of four folds, then each target's penalty by cross-validation."""

from collections.abc import Iterator

import numpy as np

from forewarn.arrays import Flags, Floats, Integers
from forewarn.errors import DataError
from forewarn.models.auto import ridge
from forewarn.models.auto.terms import Terms
from forewarn.models.base import Training
from forewarn.signals.correlation import effective_size

FOLDS = 4
DRIFT = 20.0
TOLERANCE = 1.02
PHYSICS = 1e-4

_STRENGTHS = np.geomspace(10, 1e-6, 8)
_SHUT_OUT = 1e6
_MOST_ROWS = 100_000
"""Neighbouring rows repeat each other, so beyond this many only every n-th enters the sums."""


def tiles(rows: int, terms: Terms) -> Iterator[tuple[int, int]]:
    """Ranges of rows whose terms fit in the processor's cache."""
    size = max(80_000 // terms.count, 512) | 8
    return ((first, min(first + size, rows)) for first in range(0, rows, size))


def fold_of(first: int, stop: int, total: int) -> Integers:
    """The fold of each of these healthy rows: four blocks in time."""
    return np.minimum(np.arange(first, stop) * FOLDS // total, FOLDS - 1)


def fold_grams(training: Training, terms: Terms) -> Floats:
    """(folds, terms, terms): the summed products of the terms, on rows with no dead tag."""
    grams = np.zeros((FOLDS, terms.count, terms.count))
    memory, done, stride = terms.start(), 0, -(-training.rows // _MOST_ROWS)
    for rows in training.chunks():
        parts, whole = [], []
        for first, stop in tiles(len(rows), terms):
            design, chosen = (
                terms.step(memory, rows, first, stop),
                slice(-(done + first) % stride, None, stride),
            )
            parts.append(design.terms[:, chosen].copy())
            whole.append(~design.dead[:, chosen].any(axis=0))
        folds = fold_of(done, done + len(rows), training.rows)[-done % stride :: stride]
        picked, usable = np.concatenate(parts, axis=1), np.concatenate(whole)
        for fold in np.unique(folds):
            part = picked.compress(usable & (folds == fold), axis=1)
            grams[fold] += part @ part.T
        done += len(rows)
    if np.sort(grams[:, 0, 0])[:-1].sum() < 20:
        raise DataError(
            "The tags hardly ever have readings on the same healthy rows. "
            "Leave out the tag with the most gaps, or choose another healthy span."
        )
    return grams


def choose_penalties(
    training: Training, sample: Floats, terms: Terms, grams: Floats
) -> tuple[Floats, Integers]:
    """The penalties in use, (kinds, terms), and which of them each target has.

    A more flexible model must beat a plainer one clearly on the held-out folds.
    """
    wanted, barred = (
        own_terms(np.array(training.targets), terms),
        barred_terms(training.inputs, terms),
    )
    penalties = np.array(list(_candidates(training, sample, terms)))
    total = grams.sum(axis=0)
    best, choice = np.full(len(wanted), np.inf), np.zeros(len(wanted), np.int64)
    for index, penalty in enumerate(penalties):
        error = np.zeros(len(wanted))
        for held_out in grams:
            found = ridge.coefficients(ridge.precision(total - held_out, penalty), wanted, barred)
            error += ridge.squared_error(held_out, wanted, found)
        better = error * TOLERANCE < best
        if terms.curved and penalty[-1] < _SHUT_OUT:
            # Physics already carries the curvature, and a fitted one seldom holds out of range.
            better &= ~training.explained | (3 * error < best)
        best[better], choice[better] = error[better], index
    used, choice = np.unique(choice, return_inverse=True)
    return penalties[used], choice


def own_terms(targets: Integers, terms: Terms) -> Integers:
    return 1 + targets * terms.per_tag


def barred_terms(inputs: Flags, terms: Terms) -> Flags:
    return np.pad(np.repeat(~inputs, terms.per_tag, axis=1), ((0, 0), (1, 0)))


def _candidates(training: Training, sample: Floats, terms: Terms) -> Iterator[Floats]:
    # A tag that only drifts will match any other drift by chance.
    drifting = 1 + (DRIFT / effective_size(sample)) ** 3
    for curved in range(1 + terms.curved):
        for lagged in range(1 + bool(len(terms.lags))):
            for strength in _STRENGTHS:
                penalty = np.repeat(strength * drifting[:, None], terms.per_tag, axis=1)
                # What physics can explain is left to physics, which holds outside the range too.
                penalty[training.derived, 0] *= PHYSICS
                if not lagged:
                    penalty[:, 1 : 1 + len(terms.lags)] = _SHUT_OUT
                if terms.curved:
                    penalty[:, -1] = 10 * penalty[:, -1] if curved else _SHUT_OUT
                yield np.concatenate(([1e-9], penalty.ravel()))
