"""Finds stretches of a healthy span that stand far apart from the rest of it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forewarn.arrays import Flags
from forewarn.data.rows import Rows
from forewarn.data.spans import Span
from forewarn.detection.stop_signs import many
from forewarn.signals.hampel import MAD_TO_SIGMA

_APART = 8
"""Robust standard deviations, for one target. Among many, some stray further by chance."""
_EDGE = 0.4
"""A stretch reaches as far as its distance stays above this share of the threshold."""
_MOST = 0.2
"""More than this share of the span is not a few bad stretches but how the machine behaves."""
_WILD = 2.5
"""A single row is a stretch of its own at this many times the threshold."""
_MARGIN = 3


def suspect_spans(misfits: Rows, sample: Rows) -> list[Span]:
    """Where a target is far from what the others predict. `sample` holds the tags' readings."""
    values = misfits.values
    lasting = np.median(sliding_window_view(np.pad(values, ((0, 0), (2, 2))), 5, axis=1), axis=2)
    centre = np.median(lasting, axis=1, keepdims=True)
    # A quantised tag is mostly at one value, so the median distance alone can be zero.
    middle, most = np.quantile(np.abs(lasting - centre), [0.5, 1 - _MOST], axis=1, keepdims=True)
    spread = np.maximum(MAD_TO_SIGMA * middle, np.maximum(most / 2, 1e-9))
    distance = np.maximum(np.abs(lasting - centre), np.abs(values - centre) / _WILD)
    apart = distance / (_APART * len(values) ** 0.25 * spread)
    stretches = [
        (line[first:stop].max(), first, stop)
        for line in apart[apart.max(axis=1) > 1]
        for first, stop in runs_of(line > _EDGE)
    ]
    suspect = np.zeros(len(misfits), bool)
    for peak, first, stop in sorted(stretches, reverse=True):
        part = slice(max(first - _MARGIN, 0), stop + _MARGIN)
        if peak > 1 and suspect.sum() + (~suspect[part]).sum() <= _MOST * len(suspect):
            suspect[part] = True
    spans = [Span(int(misfits.time[a]), int(misfits.time[b - 1])) for a, b in runs_of(suspect)]
    return spans[:-1] if suspect[-1] and _has_moved(sample, spans[-1].start) else spans


def _has_moved(sample: Rows, since: int) -> bool:
    """Whether the span ends at another operating point, from which the watch will begin."""
    before, after = (sample.values[:, side] for side in (sample.time < since, sample.time >= since))
    low, high = np.fmin.reduce(before, axis=1), np.fmax.reduce(before, axis=1)
    outside = (after < low[:, None]) | (after > high[:, None])
    return bool((outside.mean(axis=1) > 0.5).sum() > many(len(before)))


def runs_of(flags: Flags) -> list[list[int]]:
    """The first row and the stop of each run of set flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=0, append=0))
    runs: list[list[int]] = edges.reshape(-1, 2).tolist()
    return runs
