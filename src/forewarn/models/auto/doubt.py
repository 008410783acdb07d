"""From the fits' predictions to expected values, residuals and the model's doubt on each row."""

import numpy as np

from forewarn.arrays import Floats, Integers, kernel
from forewarn.models.auto.learning import FOLDS

_NET, _GROSS = 0.21, 0.05
"""Standard error beyond the learned range, as shares of the change that is predicted there: of
its sum over the inputs, and of the sum of its sizes, since inputs that cancel may cease to."""
_JACKKNIFE = 1.3**2 * (FOLDS - 1) / FOLDS
"""The jackknife's factor, and a margin because four folds estimate a spread poorly."""


@kernel
def conclude(
    fitted: Floats,
    terms: Floats,
    cold: Floats,
    tile: int,
    begin: int,
    fit: int,
    values: Floats,
    watched: Integers,
    targets: Integers,
    mean: Floats,
    scale: Floats,
    low: Floats,
    high: Floats,
    slopes: Floats,
    lagged: Floats,
    lost: Floats,
    out: Floats,
) -> None:
    """Write each view's expected value, residual and doubt into `out`, in engineering units.

    The rows start at `begin` in `terms` and `cold`, which start at `tile` in `values` and `out`.
    The doubt adds, as variances: the jackknife spread of the folds' predictions, what dead inputs
    took away, the lags that are unknown after a gap, and the reach beyond the learned range.
    """
    count, rows, first = len(targets), fitted.shape[1], tile + begin
    reach = _reach(terms, begin, rows, low, high, slopes)
    middle, unfounded = np.empty(rows), np.empty(rows)
    for view, target in enumerate(targets):
        expected = out[0, view, first : first + rows]
        residual = out[1, view, first : first + rows]
        doubt = out[2, view, first : first + rows]
        # A further view may lack the very inputs that show the conditions to be new.
        own, main, dropped = reach[view], reach[watched[view]], lost[view]
        for row in range(rows):
            middle[row] = unfounded[row] = 0.0
            doubt[row] = dropped + max(own[row], main[row])
        for fold in range(1, 1 + FOLDS):
            line = fitted[fold * count + view]
            for row in range(rows):
                middle[row] += line[row] * (1 / FOLDS)
        for fold in range(1, 1 + FOLDS):
            line = fitted[fold * count + view]
            for row in range(rows):
                doubt[row] += _JACKKNIFE * (line[row] - middle[row]) ** 2
        for lag in range(len(lagged)):
            size, line = lagged[lag, view], cold[lag, begin : begin + rows]
            for row in range(rows):
                unfounded[row] += size * line[row]
        line, actual = fitted[fit * count + view], values[target, first : first + rows]
        factor, offset = scale[target], np.nan if np.isnan(dropped) else mean[target]
        for row in range(rows):
            expected[row] = line[row] * factor + offset
        for row in range(rows):
            residual[row] = actual[row] - expected[row]
        for row in range(rows):
            doubt[row] = np.sqrt(doubt[row] + unfounded[row] ** 2) * factor


@kernel
def _reach(
    terms: Floats, begin: int, rows: int, low: Floats, high: Floats, slopes: Floats
) -> Floats:
    """(views, rows): the variance that comes of inputs beyond their learned range."""
    tags, views = slopes.shape
    per_tag = (len(terms) - 1) // tags
    net, gross = np.zeros((views, rows)), np.zeros((views, rows))
    for tag in range(tags):
        level, lowest, highest = terms[1 + tag * per_tag, begin : begin + rows], low[tag], high[tag]
        outside = 0
        for row in range(rows):
            outside += (level[row] < lowest) | (level[row] > highest)
        for row in range(rows if outside else 0):
            beyond = level[row] - min(max(level[row], lowest), highest)
            if beyond:
                for view in range(views):
                    net[view, row] += slopes[tag, view] * beyond
                    gross[view, row] += abs(slopes[tag, view] * beyond)
    for view in range(views):
        for row in range(rows):
            net[view, row] = (_NET * net[view, row]) ** 2 + (_GROSS * gross[view, row]) ** 2
    return net
