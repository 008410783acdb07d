"""Whether a deviation is growing, and when it will reach a limit.

The history is fitted with many shapes: wear that began at some time and slows, keeps its pace or
speeds up; and steps and ramps that have ended. Their likelihoods weigh them (Bayesian model
averaging), so the interval widens where the history cannot tell the shapes apart.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from forewarn.arrays import Floats

FEWEST_POINTS = 12

_WEAR = np.array(
    [
        (0.5, 1e-6, 0.05),
        (0.7, 1e-6, 0.3),
        (0.85, 1e-6, 0.4),
        (1, 1e-6, 2.0),
        *((power, 1e-6, 0.7) for power in (1.5, 2)),
        *((1, growth, 1.0) for growth in (0.4, 0.8, 1.2, 1.6, 2, 2.5, 3, 3.6, 4.3, 5.2)),
    ]
)
"""Power p, growth k and prior weight of wear as exp(k x^p) - 1, where x runs from 0 to 1 now."""
_ONSETS = 24
_PLATEAU = 0.4
"""A ramp has ended once it has been level for this share of its age."""
_NOISES = list(product((0.0, 5.0), (0.03, 1.0, 5.0)))
"""Variances beside that of white noise: of noise that grows with the deviation, and of wander."""
_WANDER_TIME = 0.3
"""The wander's time constant, as a share of the history."""
_LOAD_DOUBT = 0.4
"""The standard deviation of the mean load in the days ahead, in standard units."""
_TREND_ODDS = 3.0
_PACE_DOUBT = 0.1
"""The standard deviation of the log of the time left, for changes of pace that are yet to come."""
_NODES = np.array([-1.61, -0.87, -0.41, 0.0, 0.41, 0.87, 1.61])
"""Equally likely values of a standard normal variable."""


@dataclass(frozen=True, slots=True)
class Trend:
    """Times are in steps of the history, counted from its last point."""

    level: float
    slope: float
    """The deviation now, and its change per step."""
    reached: tuple[float, float, float] | None
    """The 10th, 50th and 90th percentiles of the time to the limit, unless that is passed."""


@dataclass(frozen=True)
class _Shapes:
    curves: Floats
    """(shapes, points), from 0 up to 1 at the last point. Those of wear come first."""
    prior: Floats
    wear: Floats
    """For those: the age, the power and the growth."""


def forecast(
    history: Floats, limit: float | None = None, load: Floats | None = None
) -> Trend | None:
    """The trend of evenly spaced deviations, or None unless they are growing away from zero.

    NaN marks a gap. `limit` applies to either side. Most faults show more at some loads than at
    others: give a `load` per point, in standard units, and the forecast holds for a load of 0.
    """
    known = np.isfinite(history)
    if known.sum() < FEWEST_POINTS or not np.ptp(history[known]) > 0:
        return None
    shapes = _shapes(len(history))
    side = 1.0 if history[known][-3:].sum() > 0 else -1.0
    values, curves = side * history[known], shapes.curves[:, known]
    loads = np.zeros(len(values)) if load is None else load[known]
    moments = np.linspace(0, 1, len(history))[known]
    fits = np.array([_fit_shapes(curves, values, loads, moments, *noise) for noise in _NOISES])
    belief = shapes.prior * np.exp(fits[:, 0] - fits[:, 0].max())

    count = shapes.wear.shape[1]
    rising = belief[:, :count] * (fits[:, 2, :count] > 0)
    if not rising.sum() > _TREND_ODDS * (belief.sum() - rising.sum()):
        return None
    noise, shape = np.nonzero(rising > 1e-3 * rising.max())
    weights = rising[noise, shape] / rising[noise, shape].sum()
    _, levels, sizes, size_errors, strays = fits[noise, :, shape].T[:, :, None]
    ages, powers, growths = shapes.wear[:, shape, None]
    level = float(weights @ levels[:, 0])
    slope = float(weights @ (sizes * powers * growths / -np.expm1(-growths) / ages)[:, 0])
    if limit is None or level >= limit:
        return Trend(side * level, side * slope, None)

    distances = np.maximum(limit - levels, 0) / sizes
    errors = np.hypot(size_errors * distances, strays * np.sqrt(1 + distances)) / sizes
    needed = 1 + np.maximum(distances + errors * _NODES, 0)
    left = ages * ((np.log1p(needed * np.expm1(growths)) / growths) ** (1 / powers) - 1)
    early, middle, late = np.quantile(
        np.multiply.outer(left, np.exp(_PACE_DOUBT * _NODES)).ravel(),
        [0.1, 0.5, 0.9],
        weights=weights.repeat(len(_NODES) ** 2),
        method="inverted_cdf",
    )
    return Trend(side * level, side * slope, (float(early), float(middle), float(late)))


def _fit_shapes(
    curves: Floats, values: Floats, loads: Floats, moments: Floats, growing: float, wandering: float
) -> Floats:
    """Generalised least squares of values = start + curve x (size + gain x load), for each curve.

    The rows of the result: the log likelihood, the level now, the size, its standard error, and
    how far wander and load may take the deviation off the curve.
    """
    count = len(values)
    smooth = np.convolve(np.pad(np.abs(values), 4, "edge"), np.ones(9), "valid")
    wander = wandering * np.exp(-np.abs(moments[:, None] - moments) / _WANDER_TIME)
    root = np.linalg.cholesky(wander + np.diag(1 + growing * (smooth / smooth.max()) ** 2))
    whitening = np.linalg.inv(root)
    ones = whitening.sum(axis=1)
    to_start = ones @ whitening / (ones @ ones)
    centring = whitening - np.outer(ones, to_start)
    plain, loaded, seen = curves @ centring.T, curves @ (centring * loads).T, centring @ values
    own, cross = (plain**2).sum(axis=1) + 1e-9, (plain * loaded).sum(axis=1)
    # The penalty keeps a load that itself trends from taking the trend.
    other = (loaded**2).sum(axis=1) + 0.02 * own
    precisions = own - cross**2 / other
    sizes = (plain @ seen - cross / other * (loaded @ seen)) / precisions
    gains = (loaded @ seen - cross * sizes) / other
    squares = np.maximum(seen @ seen - sizes * (plain @ seen) - gains * (loaded @ seen), 0)
    squares += 1e-10 * seen @ seen
    likelihood = -np.log(np.diag(root)).sum() - 0.5 * np.log(ones @ ones)
    likelihood -= 0.5 * ((count - 2) * np.log(squares) + np.log1p(precisions))
    # What the shape leaves unexplained holds the start, and where the wander now stands.
    to_offset = to_start + wander[-1] @ whitening.T @ centring
    offsets = (
        values @ to_offset - sizes * (curves @ to_offset) - gains * (curves @ (loads * to_offset))
    )
    variance = squares / count
    strays = np.sqrt(wandering * variance + (_LOAD_DOUBT * gains) ** 2)
    return np.array([likelihood, offsets + sizes, sizes, np.sqrt(variance / precisions), strays])


@lru_cache(maxsize=8)
def _shapes(points: int) -> _Shapes:
    ago = np.arange(points - 1.0, -1, -1)
    onsets = np.linspace(FEWEST_POINTS / 2, points, _ONSETS)
    ages, (powers, growths, weights) = np.tile(onsets, len(_WEAR)), _WEAR.repeat(_ONSETS, axis=0).T
    worn = np.maximum(1 - ago / ages[:, None], 0) ** powers[:, None]
    wear = np.expm1(growths[:, None] * worn) / np.expm1(growths[:, None])
    steps = np.clip(np.arange(0.5, points, 0.5)[:, None] - ago, 0, 1)
    began, level = (grid.ravel() for grid in np.meshgrid(onsets, np.linspace(_PLATEAU, 0.9, 4)))
    ramps = np.clip((began[:, None] - ago) / (began * (1 - level))[:, None], 0, 1)
    priors = (0.6, weights), (0.3, np.ones(len(steps))), (0.1, np.ones(len(ramps)))
    prior = np.concatenate([share * each / each.sum() for share, each in priors])
    return _Shapes(np.vstack([wear, steps, ramps]), prior, np.array([ages, powers, growths]))
