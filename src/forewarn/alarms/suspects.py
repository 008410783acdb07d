"""Finds stretches of a healthy span that stand far apart from the rest of it."""

import numpy as np

from forewarn.alarms.limits import Trace
from forewarn.arrays import Flags
from forewarn.data.spans import Span
from forewarn.signals.hampel import MAD_TO_SIGMA

_APART = 8
"""Robust standard deviations, for one statistic. Among many, some stray further by chance."""
_EDGE = 0.4
"""A stretch reaches as far as its distance stays above this share of the threshold."""
_MOST = 0.2
"""More than this share of the span is not a few bad stretches but how the machine behaves."""
_MARGIN = 4


def suspect_spans(trace: Trace) -> list[Span]:
    """Where a statistic is many robust standard deviations from its median, the worst first."""
    level = trace.level[:, 1:3]
    distance = np.abs(level - np.nanmedian(level, axis=2, keepdims=True))
    spread = MAD_TO_SIGMA * np.nanmedian(distance, axis=2, keepdims=True)
    # A quantised tag is mostly at one value, and a young average is noisier than a filled one.
    spread = np.maximum(spread, 0.5 * np.nanquantile(distance, 1 - _MOST, axis=2, keepdims=True))
    distance = np.sqrt(np.maximum(distance**2 - trace.doubt[:, 1:3] ** 2, 0))
    weight = trace.weight[:, 1:3]
    filled = np.minimum(weight / np.nanmedian(weight, axis=2, keepdims=True), 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        apart = np.nan_to_num(distance * np.sqrt(filled) / (_APART * len(level) ** 0.25 * spread)).max(axis=1)
    stretches = [
        (line[first:stop].max(), first, stop)
        for line in apart[apart.max(axis=1) > 1]
        for first, stop in _runs(line > _EDGE)
    ]
    suspect = np.zeros(len(trace.time), bool)
    for peak, first, stop in sorted(stretches, reverse=True):
        part = slice(max(first - _MARGIN, 0), stop + 1)
        if peak > 1 and suspect.sum() + (~suspect[part]).sum() <= _MOST * len(suspect):
            suspect[part] = True
    return [Span(int(trace.time[a]), int(trace.time[b - 1])) for a, b in _runs(suspect)]


def _runs(flags: Flags) -> list[list[int]]:
    runs: list[list[int]] = (
        np.flatnonzero(np.diff(flags, prepend=0, append=0)).reshape(-1, 2).tolist()
    )
    return runs
