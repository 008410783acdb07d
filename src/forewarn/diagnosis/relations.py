"""How all the tags move together in health, whichever of them the model watches.

Each tag, in standard units, follows a curve along one axis of operation (in a power plant, the
load). What is left is Gaussian. A fault in one sensor then shifts the tags in one known direction.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import HOUR, Flags, Floats, kernel

_KNOTS = 9
_STIFFNESS = 3.0
"""The penalty on bends in a curve, in rows."""
_FOLDS = 4
_FEWEST_BLOCKS = 100
_LEAST_WANDER = 1e-3
"""No sensor holds its calibration better than this share of its tag's standard deviation."""


@dataclass(frozen=True)
class Relations:
    mean: Floats
    scale: Floats
    conditions: Flags
    """The tags that the plant imposes on the machine, as far as is known."""
    axis: Floats
    """Per tag: its part in the position along the axis."""
    curves: Floats
    """(tags, knots): the standardised tags at even steps of the position, from `low` to `high`."""
    low: float
    high: float
    block: int
    """The rows that are averaged to tell slow variation from fast."""
    slow: Floats
    fast: Floats
    """Covariances about the curves: of the blocks' means, with sensor wander; and within blocks."""

    @classmethod
    def fit(cls, sample: Floats, conditions: Flags, interval: int) -> Self:
        """`sample` is (tags, rows), in runs of neighbouring rows."""
        mean, scale = np.nanmean(sample, axis=1), np.nanstd(sample, axis=1)
        scale[~(scale > 0)] = 1.0
        known = ~np.isnan(sample)
        standard = np.where(known, (sample - mean[:, None]) / scale[:, None], 0.0)
        axis = _main_axis(standard, conditions if conditions.any() else ~conditions)
        position = axis @ standard / np.maximum(axis**2 @ known, 1e-9)
        low, high = np.quantile(position, [0.002, 0.998])
        high = max(high, low + 1e-6)
        basis = _hats((position - low) / (high - low) * (_KNOTS - 1))
        bends = np.diff(np.eye(_KNOTS), 2, axis=0)
        penalty = _STIFFNESS * bends.T @ bends + 1e-9 * np.eye(_KNOTS)
        curves = np.empty((len(sample), _KNOTS))
        whole = basis @ basis.T + penalty
        for tag, there in enumerate(known):
            lacking = basis[:, ~there]
            curves[tag] = np.linalg.solve(whole - lacking @ lacking.T, basis @ standard[tag])
        # A power of two keeps each block inside one run of the sample.
        block = 2 ** int(np.log2(np.clip(HOUR * 1.1 / interval, 1, len(position) / _FEWEST_BLOCKS)))
        slow, fast = _covariances((standard - curves @ basis) * known, known, block)
        return cls(
            mean, scale, conditions, axis, curves, float(low), float(high), block, slow, fast
        )

    @property
    def shape(self) -> tuple[Floats, Floats, Floats, Floats, float, float]:
        """As `locate` takes it."""
        return self.mean, self.scale, self.axis, self.curves, self.low, self.high

    def covariance(self, rows: float) -> Floats:
        """Of the mean offset from the curves over this many healthy rows."""
        share = max(1 - rows / self.block, 0.0) / np.sqrt(rows)
        # An error in the position moves every tag along its curve.
        slope = (self.curves[:, -1] - self.curves[:, 0]) / (self.high - self.low)
        covariance: Floats = self.slow + share * self.fast + np.outer(slope, slope)
        return covariance

    def readings(self, offsets: Floats, position: float) -> Floats:
        """The tags in their own units, at these offsets from the curves."""
        place = (position - self.low) / (self.high - self.low) * (_KNOTS - 1)
        readings: Floats = self.curves @ _hats(np.array([place]))[:, 0] + offsets
        return self.mean + self.scale * readings

    def offsets(self, values: Floats) -> Floats:
        """(tags, rows): how far readings lie from the curves, in standard units."""
        found = np.empty((values.shape[1], len(self.mean) + 1))
        _offsets_of_rows(np.ascontiguousarray(values), *self.shape, found)
        return found.T[:-1]

    def deviations(self, alive: Flags | None = None) -> Floats:
        """The matrix that turns offsets into actual minus expected, in each tag's unit.

        A tag is expected from the other conditions, or from all other tags if none is known.
        """
        given = self.conditions if self.conditions.any() else ~self.conditions
        given = given if alive is None else given & alive
        covariance = self.covariance(self.block)
        precision = np.linalg.inv(covariance[np.ix_(given, given)])
        matrix = np.eye(len(given))
        matrix[:, given] -= covariance[:, given] @ precision
        matrix[np.ix_(given, given)] = precision / np.diag(precision)[:, None]
        return self.scale[:, None] * matrix


def _main_axis(standard: Floats, among: Flags) -> Floats:
    """The first principal component of the tags `among`, scaled to a position of unit variance."""
    variances, vectors = np.linalg.eigh(standard[among] @ standard[among].T / standard.shape[1])
    axis = np.zeros(len(standard))
    axis[among] = vectors[:, -1] * np.sqrt(variances[-1])
    return axis


def _hats(place: Floats) -> Floats:
    """(knots, rows): the weights of linear interpolation, which goes on straight past the ends."""
    left = np.clip(place, 0, _KNOTS - 2).astype(np.int64)
    hats, rows = np.zeros((_KNOTS, len(place))), np.arange(len(place))
    hats[left, rows], hats[left + 1, rows] = left + 1 - place, place - left
    return hats


def _covariances(offsets: Floats, known: Flags, block: int) -> tuple[Floats, Floats]:
    tags, count = len(offsets), offsets.shape[1] // block
    blocks = offsets[:, : count * block].reshape(tags, count, block)
    there = known[:, : count * block].reshape(blocks.shape)
    means = blocks.sum(axis=2) / np.maximum(there.sum(axis=2), 1)
    within = ((blocks - means[:, :, None]) * there).reshape(tags, -1)
    whole = (there.mean(axis=2) > 0.5).all(axis=0)
    if whole.mean() > 0.3:
        means = means[:, whole]
    ridge = 0.2 * (tags / means.shape[1]) ** 2 * (means**2).mean(axis=1) + _LEAST_WANDER**2

    def spread(part: Floats) -> Floats:
        return np.asarray(part @ part.T / part.shape[1] + np.diag(ridge))

    # Sensors wander further than a short healthy span shows. Each is allowed as much again as the
    # other tags fail to predict of it in a stretch that they were not fitted to.
    wander = np.zeros(tags)
    for fold in np.array_split(np.arange(means.shape[1]), _FOLDS):
        precision = np.linalg.inv(spread(np.delete(means, fold, axis=1)))
        errors = precision @ means[:, fold] / np.diag(precision)[:, None]
        wander += (errors**2).sum(axis=1) / means.shape[1]
    return spread(means) + np.diag(0.5 * wander), within @ within.T / within.shape[1]


@kernel
def locate(
    values: Floats,
    row: int,
    mean: Floats,
    scale: Floats,
    axis: Floats,
    curves: Floats,
    low: float,
    high: float,
    found: Floats,
) -> None:
    """Write one row's offsets from the curves into `found`, and its position after them."""
    tags = len(mean)
    total, weight = 0.0, 1e-9
    for tag in range(tags):
        found[tag] = (values[tag, row] - mean[tag]) / scale[tag]
        if np.isfinite(found[tag]):
            total += axis[tag] * found[tag]
            weight += axis[tag] ** 2
    found[tags] = total / weight
    place = (found[tags] - low) / (high - low) * (_KNOTS - 1)
    left = int(min(max(place, 0.0), _KNOTS - 2))
    for tag in range(tags):
        rise = curves[tag, left + 1] - curves[tag, left]
        found[tag] -= curves[tag, left] + (place - left) * rise


@kernel
def _offsets_of_rows(
    values: Floats,
    mean: Floats,
    scale: Floats,
    axis: Floats,
    curves: Floats,
    low: float,
    high: float,
    found: Floats,
) -> None:
    for row in range(len(found)):
        locate(values, row, mean, scale, axis, curves, low, high, found[row])
