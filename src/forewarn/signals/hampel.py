"""The trailing Hampel filter: a reading far from the median of its window becomes that median."""

import numpy as np
from numpy.typing import ArrayLike

from forewarn.arrays import Floats, Integers, kernel
from forewarn.errors import OptionError

MAD_TO_SIGMA = 1.4826
"""1 / the normal distribution's 75% quantile."""

_BLOCK = 64
_FEWEST = 5
"""A window with fewer readings says too little about the spread to reject anything."""


def hampel(values: ArrayLike, window: int = 21, threshold: float = 3.0) -> Floats:
    """Replace each outlier by the median of the `window` readings that end with it.

    An outlier lies more than `threshold` x 1.4826 x the window's median absolute deviation (MAD)
    from that median. Where the MAD is zero, as on a flat or quantised signal, the smallest lasting
    change seen so far stands in for it. NaN stays NaN. A table is filtered column by column.
    """
    if not isinstance(window, int | np.integer) or window < 1:
        raise OptionError(f"The window must be a whole number of 1 or more, not {window!r}.")
    if not threshold >= 0:
        raise OptionError(f"The threshold must be zero or more, not {threshold!r}.")
    try:
        table = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise OptionError(f"hampel takes numbers only: {error}.") from error
    if table.ndim not in (1, 2):
        raise OptionError("hampel takes a series, or a table with a column per series.")
    lines = np.require(np.atleast_2d(table.T), requirements=["C", "W"])
    count, length = lines.shape
    window = min(int(window), max(length, _FEWEST))
    oldest = np.maximum(np.arange(1 - window, length + 1 - window), 0)
    cleaned = despike(lines, oldest, window, float(threshold), np.zeros(count), np.zeros(count))
    return cleaned.T.reshape(table.shape)


@kernel
def despike(
    lines: Floats,
    oldest: Integers,
    window: int,
    threshold: float,
    floor: Floats,
    resolution: Floats,
) -> Floats:
    """Filter the last len(oldest) columns; `oldest` gives where each one's window begins.

    A reading within its line's `floor` of the median is kept. `resolution` is updated in place.
    """
    lead = lines.shape[1] - len(oldest)
    cleaned = np.empty((lines.shape[0], len(oldest)))
    ordered = np.empty(window + 1)
    fewest, half = min(window, _FEWEST), max(window // 2, 1)
    for tag in range(lines.shape[0]):
        line, out, least, quantum = lines[tag], cleaned[tag], floor[tag], resolution[tag]
        for row in range(len(oldest)):
            out[row] = line[row + lead]
        size = first = stop = 0  # `ordered` holds the readings of line[first:stop]
        for block in range(0, len(oldest), _BLOCK):
            end = min(block + _BLOCK, len(oldest))
            if least and _is_calm(line[max(lead + block - half, 0) : lead + end], least / half):
                continue
            for row in range(block, end):
                now = row + lead
                value = line[now]
                if not least and now >= 2 and value == line[now - 1]:
                    change = abs(value - line[now - 2])
                    if change > 0 and (quantum == 0 or change < quantum):
                        quantum = change
                if np.isnan(value):
                    continue
                if oldest[row] >= stop:
                    size, first, stop = 0, oldest[row], oldest[row]
                while first < oldest[row]:
                    size = _remove(ordered, size, line[first])
                    first += 1
                while stop <= now:
                    size = _insert(ordered, size, line[stop])
                    stop += 1
                median = 0.5 * (ordered[(size - 1) // 2] + ordered[size // 2])
                distance = abs(value - median)
                if size >= fewest and distance > least:
                    spread = MAD_TO_SIGMA * _mad(ordered, size, median)
                    if distance > threshold * (spread if spread > 0 else quantum):
                        out[row] = median
        resolution[tag] = quantum
    return cleaned


@kernel
def _is_calm(line: Floats, step: float) -> bool:
    """Small moves over half a window keep its median near, so there is no need to sort."""
    small = 0
    for row in range(len(line) - 1):
        small += abs(line[row + 1] - line[row]) < step
    return small == len(line) - 1


@kernel
def _insert(ordered: Floats, size: int, value: float) -> int:
    if np.isnan(value):
        return size
    below = -np.inf
    ordered[size] = np.inf
    for place in range(size + 1):
        here = ordered[place]
        ordered[place] = max(below, min(here, value))
        below = here
    return size + 1


@kernel
def _remove(ordered: Floats, size: int, value: float) -> int:
    if np.isnan(value):
        return size
    for place in range(size - 1):
        ordered[place] = ordered[place] if ordered[place] < value else ordered[place + 1]
    return size - 1


@kernel
def _mad(ordered: Floats, size: int, median: float) -> float:
    # The k readings nearest the median are neighbours, so the k-th distance is the best run's.
    lower = upper = np.inf
    short, long = (size - 1) // 2, size // 2
    for start in range(size - short):
        lower = min(lower, max(median - ordered[start], ordered[start + short] - median))
    if short == long:
        return lower
    for start in range(size - long):
        upper = min(upper, max(median - ordered[start], ordered[start + long] - median))
    return 0.5 * (lower + upper)
