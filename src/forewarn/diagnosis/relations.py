"""How all the tags move together in health, whichever of them the model watches.

Each tag, in standard units, follows a curve along one axis of operation (in a power plant, the
load). What is left is Gaussian. A fault in one sensor then shifts the tags in one known direction.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import HOUR, Flags, Floats, inner_kernel, kernel

_KNOTS = 9
_STIFFNESS = 3.0
"""The penalty on bends in a curve, in rows."""
_REACH = 0.3
"""The share of the learned range beyond it at which the error of the curves has doubled."""
_FOLDS = 4
_FEWEST_SPANS = 32
_MOST_SPANS = 4096
_WANDER = 0.5
_SWAY = 1.5
_FEW_ROWS = 8
_LONGEST_SPAN = 12 * HOUR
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
    covariances: Floats
    """(spans, tags, tags): of the offsets from the curves, averaged over 1, 4, 16... rows."""
    changes: Floats
    """(tags, tags): the covariance of the offsets' changes over a few rows."""
    sway: float
    """A tag whose offset pulls at the position harder than this is left out of it."""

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
        offsets = (standard - curves @ basis) * known
        longest = min(_LONGEST_SPAN / interval, len(position) / max(_FEWEST_SPANS, len(sample)))
        # Powers of four keep each span inside one run of the sample.
        spans = [span for span in (1, 4, 16, 64, 256, 1024) if span <= max(longest, 1)]
        covariances = np.array([_covariance(offsets, known, span) for span in spans])
        stride = -(-len(position) // _MOST_SPANS)
        moves = offsets[:, _FEW_ROWS::stride] - offsets[:, :-_FEW_ROWS:stride]
        changes = moves @ moves.T / moves.shape[1]
        changes += np.diag((len(moves) / moves.shape[1]) * np.diag(changes) + _LEAST_WANDER**2)
        pulls = np.abs(offsets[axis != 0] * axis[axis != 0, None]).max(axis=0)
        sway = _SWAY * float(np.quantile(pulls, 0.998)) if np.count_nonzero(axis) > 2 else 1e100
        ends = float(low), float(high)
        return cls(mean, scale, conditions, axis, curves, *ends, covariances, changes, sway)

    @property
    def shape(self) -> tuple[Floats, Floats, Floats, Floats, float, float, float]:
        """As `locate` takes it."""
        return self.mean, self.scale, self.axis, self.curves, self.low, self.high, self.sway

    @property
    def reach(self) -> float:
        """As `doubt` takes it. With no conditions known, a far position may be the fault itself."""
        return _REACH * (self.high - self.low) if self.conditions.any() else np.inf

    def span(self, rows: float) -> int:
        """Which of the covariances holds for a mean over this many rows."""
        return min(int(np.log(rows) / np.log(4) + 0.25), len(self.covariances) - 1)

    def covariance(self, span: int = -1) -> Floats:
        """With the error in the position, which moves every tag along its curve."""
        return self._anywhere(self.covariances[span])

    def steps(self, change: Floats, alive: Flags) -> Floats:
        """Per tag: its own step within a sudden change of the offsets, in standard errors."""
        precision = np.linalg.inv(self._anywhere(self.changes)[np.ix_(alive, alive)])
        found = np.zeros(len(alive))
        found[alive] = precision @ change[alive] / np.sqrt(np.diag(precision))
        return found

    def _anywhere(self, covariance: Floats) -> Floats:
        slope = (self.curves[:, -1] - self.curves[:, 0]) / (self.high - self.low)
        return np.asarray(covariance + np.outer(slope, slope))

    def readings(self, offsets: Floats, position: float) -> Floats:
        """The tags in their own units, at these offsets from the curves."""
        place = (position - self.low) / (self.high - self.low) * (_KNOTS - 1)
        readings: Floats = self.curves @ _hats(np.array([place]))[:, 0] + offsets
        return self.mean + self.scale * readings

    def expected(self, values: Floats) -> Floats:
        """(tags, rows): each response as the conditions foretell it; the conditions as they are."""
        found = np.empty((values.shape[1], len(self.mean) + 1))
        _offsets_of_rows(np.ascontiguousarray(values), *self.shape, found)
        offsets, given = found.T[:-1], self.conditions
        deviations = self.scale[:, None] * offsets + self.deviations()[:, given] @ offsets[given]
        return np.where(given[:, None], values, values - deviations)

    def deviations(self, alive: Flags | None = None, span: int = -1) -> Floats:
        """The matrix that turns offsets into actual minus expected, in each tag's unit.

        A tag is expected from the other conditions, or from all other tags if none is known.
        """
        given = self.conditions if self.conditions.any() else ~self.conditions
        given = given if alive is None else given & alive
        covariance = self.covariance(span)
        precision = np.linalg.inv(covariance[np.ix_(given, given)])
        matrix = np.eye(len(given))
        matrix[:, given] -= covariance[:, given] @ precision
        matrix[np.ix_(given, given)] = precision / np.diag(precision)[:, None]
        return self.scale[:, None] * matrix

    def scatter(self, alive: Flags | None = None, span: int = -1) -> Floats:
        """Per tag: the standard deviation of actual minus expected, in health."""
        matrix = self.deviations(alive, span)
        return np.asarray(np.sqrt(((matrix @ self.covariance(span)) * matrix).sum(axis=1)))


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


def _covariance(offsets: Floats, known: Flags, span: int) -> Floats:
    tags, count = len(offsets), offsets.shape[1] // span
    shape, stride = (tags, count, span), max(count // _MOST_SPANS, 1)
    there = known[:, : count * span].reshape(shape)[:, ::stride].sum(axis=2)
    means = offsets[:, : count * span].reshape(shape)[:, ::stride].sum(axis=2)
    means /= np.maximum(there, 1)
    whole = (there > span / 2).all(axis=0)
    if whole.mean() > 0.3:
        means = means[:, whole]
    count = means.shape[1]
    ridge = np.diag(0.2 * (tags / count) ** 2 * (means**2).mean(axis=1) + _LEAST_WANDER**2)
    products = means @ means.T
    # Sensors wander further than a short healthy span shows. Each is allowed a further part of
    # what the other tags fail to predict of it, in a stretch that they were not fitted to.
    unforeseen = np.zeros(tags)
    for fold in np.array_split(means, _FOLDS, axis=1):
        precision = np.linalg.inv((products - fold @ fold.T) / (count - fold.shape[1]) + ridge)
        unforeseen += ((precision @ fold) ** 2).sum(axis=1) / np.diag(precision) ** 2 / count
    return np.asarray(products / count + ridge + np.diag(_WANDER * unforeseen))


@kernel
def doubt(position: float, low: float, high: float, reach: float) -> float:
    """How many times looser the relations hold at a position beyond the learned ones."""
    return 1 + max(low - position, position - high, 0.0) / reach


@inner_kernel
def locate(
    values: Floats,
    row: int,
    mean: Floats,
    scale: Floats,
    axis: Floats,
    curves: Floats,
    low: float,
    high: float,
    sway: float,
    found: Floats,
) -> None:
    """Write one row's offsets from the curves into `found`, and its position after them."""
    tags, doubted = len(mean), -1
    # One reading that is far off would drag the position, and so put every other tag off its curve.
    for _ in range(2):
        total, weight = 0.0, 1e-9
        for tag in range(tags):
            found[tag] = (values[tag, row] - mean[tag]) / scale[tag]
            if np.isfinite(found[tag]) and tag != doubted:
                total += axis[tag] * found[tag]
                weight += axis[tag] ** 2
        found[tags] = total / weight
        place = (found[tags] - low) / (high - low) * (_KNOTS - 1)
        left, hardest = int(min(max(place, 0.0), _KNOTS - 2)), sway
        for tag in range(tags):
            rise = curves[tag, left + 1] - curves[tag, left]
            found[tag] -= curves[tag, left] + (place - left) * rise
            if abs(axis[tag] * found[tag]) > hardest:
                doubted, hardest = tag, abs(axis[tag] * found[tag])
        if doubted < 0:
            return


@kernel
def _offsets_of_rows(
    values: Floats,
    mean: Floats,
    scale: Floats,
    axis: Floats,
    curves: Floats,
    low: float,
    high: float,
    sway: float,
    found: Floats,
) -> None:
    for row in range(len(found)):
        locate(values, row, mean, scale, axis, curves, low, high, sway, found[row])
