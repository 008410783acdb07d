"""The conditions that the healthy rows covered, and how a row beyond them widens the interval."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import Flags, Floats, Integers, kernel, thinned
from forewarn.detection import settings
from forewarn.detection.rule import Interval
from forewarn.detection.states import NO_DATA, UNFAMILIAR, Codes
from forewarn.models.base import Prediction, Training

_MOST_AXES = 16
_WILD_LOAD = 5.0
"""A tag that would move the load further, in standard units, is faulty or dead."""
_RIDGE = 1e-3


@dataclass(frozen=True)
class Conditions:
    low: Floats
    high: Floats
    """Per tag: its range in the healthy rows."""
    slopes: Floats
    """(tags, statistics): the mean change in each prediction per unit of each tag."""
    distrust: Floats
    """Per statistic: the standard error beyond the range, as a share of the change predicted."""
    own: Integers
    """Per statistic: the tag that it is the residual of, or -1."""
    leverage_share: float
    load_steps: Floats
    """Per tag: one over its standard deviation if it follows the load, else 0."""
    load_terms: Floats
    """(2, tags): the healthy means, and the weights of their first principal component."""
    unwatched: Integers
    """The inputs that are no targets. An odd combination of targets is a fault, not a condition."""
    mean: Floats
    scale: Floats
    axes: Floats
    """(axes, unwatched): their principal components, the largest first."""
    weights: Floats
    """Of each squared component in the leverage, and last that of what the axes leave."""

    @classmethod
    def fit(
        cls,
        training: Training,
        sample: Floats,
        predicted: Floats,
        own: Integers,
        inputs: Flags,
        loads: Flags,
    ) -> Self:
        """`sample` holds healthy rows of the measured tags, and `predicted` each statistic's
        prediction on them. `inputs` is (statistics, tags): what each prediction rests on.
        `loads` marks the tags that follow the load."""
        tags = len(sample)
        mean, scale = training.mean[:tags], training.scale[:tags]
        low, high = np.nanquantile(thinned(training.sample.values[:tags]), settings.RANGE, axis=1)
        inside = np.clip(sample, low[:, None], high[:, None])
        standard = np.nan_to_num((inside - mean[:, None]) / scale[:, None])
        covariance = np.atleast_2d(np.cov(standard, bias=True))
        known = np.isfinite(predicted)
        centre = np.nansum(predicted, axis=1) / np.maximum(known.sum(axis=1), 1)
        pulls = standard @ np.where(known, predicted - centre[:, None], 0).T / standard.shape[1]
        slopes = _slopes(covariance, pulls, inputs) / scale[:, None]
        explained = np.isin(own, np.compress(training.explained, training.targets))
        physics = np.where(explained, settings.WITH_PHYSICS, 1.0)
        distrust, share = settings.EXTRAPOLATION * physics, settings.LEVERAGE * physics.min() ** 2
        unwatched = np.setdiff1d(np.flatnonzero(inputs.any(axis=0)), training.targets)
        components = _components(covariance[np.ix_(unwatched, unwatched)])
        standardising = mean[unwatched], scale[unwatched]
        among, load_terms = (
            unwatched if len(unwatched) else np.arange(tags),
            np.stack([mean, 0 * mean]),
        )
        variances, axes = np.linalg.eigh(covariance[np.ix_(among, among)])
        load_terms[1, among] = axes[:, -1] / scale[among] / np.sqrt(max(variances[-1], 1e-9))
        return cls(
            low,
            high,
            slopes,
            distrust,
            own,
            share,
            loads / scale,
            load_terms,
            unwatched,
            *standardising,
            *components,
        )

    def fits(self, tags: int, statistics: int) -> bool:
        """Whether the arrays have the sizes that the compiled loops trust."""
        return bool(
            self.low.shape == self.high.shape == self.load_steps.shape == (tags,)
            and self.load_terms.shape == (2, tags)
            and self.slopes.shape == (tags, statistics)
            and self.distrust.shape == self.own.shape == (statistics,)
            and self.mean.shape == self.scale.shape == self.unwatched.shape
            and self.axes.shape == (len(self.weights) - 1, len(self.unwatched))
            and np.isin(self.unwatched, range(tags)).all()
            and (self.own < tags).all()
        )

    def interval(self, values: Floats, errors: Floats | None, prediction: Prediction) -> Interval:
        """`values` begins with the measured tags, and `errors` holds their standard errors."""
        beyond = self.low, self.high, self.slopes, self.load_steps, self.distrust
        variance, excursion = _extrapolation(
            values, *beyond, settings.CANCELLING, settings.LONE_TAG
        )
        if prediction.variance is not None:
            variance += prediction.variance
        if errors is not None:
            gains = self.slopes**2 + (np.arange(len(errors))[:, None] == self.own)
            variance += gains.T @ errors**2
        components = self.unwatched, self.mean, self.scale, self.axes, self.weights
        shares = settings.LOAD_LEVERAGE, self.leverage_share
        return Interval(_leverage(values, *components, excursion, *shares), variance)

    def load(self, values: Floats) -> Floats:
        """Per row, in standard units: in a power plant the inputs mostly follow the load."""
        return _load(values, self.load_terms)

    def beyond(self, values: Floats) -> tuple[Flags, Codes]:
        """The readings that are well outside their healthy range, (tags, rows), and per row the
        state that a wide interval would give it."""
        return _beyond(values, self.low, self.high, settings.NEW_MARGIN)


def _slopes(covariance: Floats, pulls: Floats, inputs: Flags) -> Floats:
    """Least squares of each prediction on its inputs, whatever the model."""
    covariance = covariance + _RIDGE * np.eye(len(covariance))
    precision, slopes = np.linalg.inv(covariance), np.zeros(pulls.shape)
    on_all = precision @ pulls
    for at, used in enumerate(inputs):
        if 2 * used.sum() < len(used):
            slopes[used, at] = np.linalg.solve(covariance[np.ix_(used, used)], pulls[used, at])
        else:  # With few tags to do without, the block inverse is far less work.
            without = precision[:, ~used]
            slopes[:, at] = on_all[:, at] - without @ np.linalg.solve(
                without[~used], on_all[~used, at]
            )
    return slopes


def _components(covariance: Floats) -> tuple[Floats, Floats]:
    """Axes and weights of a regularised Mahalanobis distance, whose healthy mean square is 1."""
    variances, axes = (each[..., ::-1] for each in np.linalg.eigh(covariance))
    kept, rest = variances[:_MOST_AXES], variances[_MOST_AXES:]
    weights = 1 / (np.append(kept, rest.mean() if len(rest) else 0) + settings.LEVERAGE_FLOOR)
    weights /= max(weights @ np.append(kept, rest.sum()), 1e-9)
    return axes[:, :_MOST_AXES].T.copy(), weights


@kernel
def _beyond(values: Floats, low: Floats, high: Floats, share: float) -> tuple[Flags, Codes]:
    rows = values.shape[1]
    new, doubt = np.empty((len(low), rows), np.bool_), np.zeros(rows, np.int8)
    for tag in range(len(low)):
        margin, line, outside = share * (high[tag] - low[tag]), values[tag], new[tag]
        lowest, highest = low[tag] - margin, high[tag] + margin
        for row in range(rows):
            outside[row] = (line[row] < lowest) | (line[row] > highest)
            doubt[row] = max(doubt[row], UNFAMILIAR * outside[row], NO_DATA * np.isnan(line[row]))
    return new, doubt


@kernel
def _load(values: Floats, terms: Floats) -> Floats:
    load = np.zeros(values.shape[1])
    for tag in range(terms.shape[1]):
        line, centre, weight = values[tag], terms[0, tag], terms[1, tag]
        for row in range(len(load) if weight else 0):
            part = weight * (line[row] - centre)
            load[row] += part if abs(part) < _WILD_LOAD else 0.0
    return load


@kernel
def _extrapolation(
    values: Floats,
    low: Floats,
    high: Floats,
    slopes: Floats,
    load_steps: Floats,
    distrust: Floats,
    cancelling: float,
    alone: float,
) -> tuple[Floats, Floats]:
    """The variance that comes of inputs beyond their healthy range, (statistics, rows), and per
    row how far the load is beyond its own, in standard deviations."""
    (tags, count), rows = slopes.shape, values.shape[1]
    variance, outside = np.zeros((count, rows)), np.zeros(rows, np.bool_)
    for tag in range(tags):
        line, lowest, highest = values[tag], low[tag], high[tag]
        for row in range(rows):
            outside[row] |= (line[row] < lowest) | (line[row] > highest)
    net, gross, excursion = np.zeros(count), np.zeros(count), np.zeros(rows)
    loads = (load_steps > 0).sum()
    for row in range(rows):
        if not outside[row]:
            continue
        votes, total = 0.0, 0.0
        for tag in range(tags):
            value = values[tag, row]
            if value < low[tag] or value > high[tag]:
                beyond = value - (low[tag] if value < low[tag] else high[tag])
                votes += np.sign(beyond * load_steps[tag])
                total += beyond * load_steps[tag]
                for at in range(count):
                    net[at] += slopes[tag, at] * beyond
                    gross[at] += abs(slopes[tag, at] * beyond)
        # One tag beyond its range may be the fault. Most of the load tags are a new load.
        agreed = abs(votes) > max(loads / 2, 1)
        excursion[row], share = (total / loads, 1.0) if agreed else (0.0, alone)
        for at in range(count):
            error = share * distrust[at] * np.hypot(net[at], cancelling * gross[at])
            variance[at, row], net[at], gross[at] = error**2, 0.0, 0.0
    return variance, excursion


@kernel
def _leverage(
    values: Floats,
    unwatched: Integers,
    mean: Floats,
    scale: Floats,
    axes: Floats,
    weights: Floats,
    excursion: Floats,
    per_excursion: float,
    share: float,
) -> Floats:
    tags, rows = len(unwatched), values.shape[1]
    standard, missing = np.empty((tags, rows)), 0
    for tag in range(tags):
        line, out, centre, factor = values[unwatched[tag]], standard[tag], mean[tag], 1 / scale[tag]
        for row in range(rows):
            out[row] = (line[row] - centre) * factor
            missing += np.isnan(out[row])
    # A dead input is taken where the first component of the live ones puts it.
    for row in range(rows if missing else 0):
        along, length = 0.0, 1e-9
        for tag in range(tags):
            if not np.isnan(standard[tag, row]):
                along += axes[0, tag] * standard[tag, row]
                length += axes[0, tag] ** 2
        for tag in range(tags):
            if np.isnan(standard[tag, row]):
                standard[tag, row] = axes[0, tag] * along / length
    leverage, component, rest = np.zeros(rows), np.zeros(rows), weights[-1]
    for tag in range(tags):
        line = standard[tag]
        for row in range(rows):
            leverage[row] += rest * line[row] ** 2
    for axis in range(len(axes)):
        for tag in range(tags):
            line, part = standard[tag], axes[axis, tag]
            for row in range(rows):
                component[row] += part * line[row]
        weight = weights[axis] - rest
        for row in range(rows):
            leverage[row] += weight * component[row] ** 2
            component[row] = 0.0
    for row in range(rows):
        leverage[row] = 1 + share * max(leverage[row] - 1, per_excursion * excursion[row] ** 2)
    return leverage
