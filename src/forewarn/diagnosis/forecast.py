"""Whether a deviation is growing, and when it will reach a limit.

The history is fitted with many shapes: wear that began at some time and slows, keeps its pace or
speeds up; and steps and ramps that have ended. Their likelihoods weigh them (Bayesian model
averaging), so the interval widens where the history cannot tell the shapes apart.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from forewarn.arrays import Floats

FEWEST_POINTS = 12

_ONSETS = 32
_GROWTHS = np.array([-1.5, -0.7, -0.3, 0, 0.3, 0.6, 0.9, 1.2, 1.6, 2, 2.5, 3, 3.5, 4.2, 5, 6.5])
"""The log of the ratio between the pace now and the pace at the onset."""
_GROWTH_PRIOR = np.select([_GROWTHS < 0, _GROWTHS == 0], [0.4, 4.0], 1.0)
_TREND_ODDS = 10.0
_PACE_DOUBT = 0.12
"""The standard deviation of the log of the time left, for changes of pace that are yet to come."""
_NODES = np.array([-1.47, -0.79, -0.37, 0.0, 0.37, 0.79, 1.47])
"""Equally likely values of a standard normal variable."""


@dataclass(frozen=True, slots=True)
class Trend:
    """Times are in steps of the history, counted from its last point."""

    level: float
    slope: float
    """The deviation now, and its change per step."""
    reached: tuple[float, float, float] | None
    """The 10th, 50th and 90th percentiles of the time to the limit; infinite for never."""


@dataclass(frozen=True)
class _Shapes:
    curves: Floats
    """(shapes, points), from 0 up to 1 at the last point. The growing ones come first."""
    prior: Floats
    ages: Floats
    growths: Floats
    """Of the growing ones."""


def forecast(
    history: Floats, limit: float | None = None, load: Floats | None = None
) -> Trend | None:
    """The trend of evenly spaced deviations, or None unless they are growing away from zero.

    NaN marks a gap. `limit` applies to either side. Most faults show more at some loads than at
    others: give a `load` per point, in standard units, and the forecast holds for its mean.
    """
    known = np.isfinite(history)
    if known.sum() < FEWEST_POINTS:
        return None
    shapes = _shapes(len(history))
    side = np.sign(history[known][-3:].sum())
    values, curves = side * history[known], shapes.curves[:, known]
    loads = np.zeros(len(values)) if load is None else load[known] - load[known].mean()
    starts, sizes, precisions, errors = _fit_shapes(curves, values, loads)
    squares = (errors**2).sum(axis=1) + 1e-12 * values @ values + 1e-100
    best = errors[squares.argmin()]
    likeness = np.clip(best[1:] @ best[:-1] / squares.min(), 0, 0.95)
    points = max(len(values) * (1 - likeness) / (1 + likeness), 5.0)
    belief = shapes.prior * (squares / squares.min()) ** (-(points - 2) / 2)

    growing = len(shapes.ages)
    rising = belief[:growing] * (sizes[:growing] > 0)
    if not rising.sum() > _TREND_ODDS * (belief.sum() - rising.sum()):
        return None
    kept = np.flatnonzero(rising > 1e-4 * rising.max())
    weights, ages, growths = (
        rising[kept] / rising[kept].sum(),
        shapes.ages[kept],
        shapes.growths[kept],
    )
    level = float(weights @ (starts + sizes)[kept])
    slope = float(weights @ (sizes[kept] * growths / -np.expm1(-growths) / ages))
    if limit is None or level >= limit:
        return Trend(side * level, side * slope, None)

    # The fitted line turns about the mean of the points as its size varies.
    spread = np.sqrt(squares[kept] / precisions[kept] / points)
    varied = np.maximum(sizes[kept, None] + spread[:, None] * _NODES, 1e-100)
    centres = curves[kept].mean(axis=1)[:, None]
    needed = centres + (limit - starts[kept, None] - sizes[kept, None] * centres) / varied
    with np.errstate(divide="ignore"):
        spans = np.log(np.maximum(1 + needed * np.expm1(growths)[:, None], 0)) / growths[:, None]
    left = (ages[:, None] * np.maximum(spans - 1, 0))[:, :, None] * np.exp(_PACE_DOUBT * _NODES)
    early, middle, late = np.quantile(
        left.ravel(),
        [0.1, 0.5, 0.9],
        weights=weights.repeat(len(_NODES) ** 2),
        method="inverted_cdf",
    )
    return Trend(side * level, side * slope, (float(early), float(middle), float(late)))


def _fit_shapes(
    curves: Floats, values: Floats, loads: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Least squares of values = start + curve x (size + gain x load), for each curve.

    Gives the starts, the sizes, each size's precision per unit of variance, and the errors.
    """
    plain, loaded = curves, curves * loads
    plain_mean, loaded_mean = plain.mean(axis=1), loaded.mean(axis=1)
    plain, loaded = plain - plain_mean[:, None], loaded - loaded_mean[:, None]
    centred = values - values.mean()
    own, cross = (plain**2).sum(axis=1) + 1e-9, (plain * loaded).sum(axis=1)
    # The penalty keeps a load that itself trends from taking the trend.
    other = (loaded**2).sum(axis=1) + 0.02 * own
    precisions = own - cross**2 / other
    sizes = (plain @ centred - cross / other * (loaded @ centred)) / precisions
    gains = (loaded @ centred - cross * sizes) / other
    errors = centred - sizes[:, None] * plain - gains[:, None] * loaded
    return values.mean() - sizes * plain_mean - gains * loaded_mean, sizes, precisions, errors


@lru_cache(maxsize=8)
def _shapes(points: int) -> _Shapes:
    ago = np.arange(points - 1.0, -1, -1)
    onsets = np.linspace(FEWEST_POINTS / 2, points, _ONSETS)
    # A straight line is the limit of no growth.
    ages, growths = (grid.ravel() for grid in np.meshgrid(onsets, _GROWTHS + 1e-6))
    worn = np.maximum(1 - ago / ages[:, None], 0)
    growing = np.expm1(growths[:, None] * worn) / np.expm1(growths[:, None])
    steps = np.clip(np.arange(0.5, points, 0.5)[:, None] - ago, 0, 1)
    began, ended = (grid.ravel() for grid in np.meshgrid(onsets, onsets[::2]))
    began, ended = began[began > ended], ended[began > ended]
    ramps = np.clip((began[:, None] - ago) / (began - ended)[:, None], 0, 1)
    priors = _GROWTH_PRIOR.repeat(_ONSETS), np.ones(len(steps)), np.ones(len(ramps))
    shares = (0.5, 0.35, 0.15)
    prior = np.concatenate([share * p / p.sum() for share, p in zip(shares, priors, strict=True)])
    return _Shapes(np.vstack([growing, steps, ramps]), prior, ages, growths)
