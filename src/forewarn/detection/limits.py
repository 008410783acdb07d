"""Limits for a chosen rate of false events, from a model's errors on rows it has not seen.

docs/auto.md explains each part.
"""

from dataclasses import dataclass

import numpy as np

from forewarn.arrays import Floats
from forewarn.detection.averaging import FULL, JITTER_LIMIT, JUMP, LIMIT, USUAL_JITTER
from forewarn.signals.correlation import effective_size

_WANDER = 0.85
"""Unseen wander per e-fold of time, in RMS values of the 16-row average."""
_JUMP = 6
_BLOCKS = 64
_TINY = 1e-100


@dataclass(frozen=True)
class Trace:
    """The averages on evenly spread healthy rows: (statistics, scales, rows), NaN if unknown."""

    weight: Floats
    level: Floats
    doubt: Floats
    jitter: Floats


def set_limits(trace: Trace, events: float, swings: float) -> Floats:
    """The settings for `gather`.

    `events` false ones may occur in a span as long as the trace's, in which even the slowest
    average turns `swings` times.
    """
    count, scales, _ = trace.level.shape
    settings = np.full((count, 5, scales), np.inf)
    full = 0.9 * np.nanmedian(trace.weight, axis=2)
    settings[:, FULL] = np.maximum.accumulate(np.maximum(full, 1), axis=1) + 1e-6 * np.arange(
        scales
    )
    unfilled = trace.weight < 0.5 * full[:, :, None]
    level, jitter = (np.where(unfilled, np.nan, each) for each in (trace.level, trace.jitter))
    each = events / (2 * count)  # shared between every statistic's level and its jitter

    # Slow wander has about equal power in each octave of time, so the octaves between the healthy
    # span and the time from one false event to the next hold some that the span could not show.
    unseen = _WANDER * np.log1p(1 / events) * rms(level[:, 2:3])
    student = np.minimum.accumulate(_student_limit(level, each, swings), axis=1)
    limit = np.maximum(student, unseen)
    # Single rows are left to the on-delay, and a faster average never has the tighter limit.
    limit[:, 1:] = np.maximum(limit, _seen_limit(np.abs(level), each))[:, 1:]
    settings[:, LIMIT] = limit = np.maximum.accumulate(limit[:, ::-1], axis=1)[:, ::-1] + _TINY

    settings[:, USUAL_JITTER] = usual = np.nanmean(jitter, axis=2)
    excess = jitter - usual[:, :, None]
    # Less than twice the usual jitter, or a trifle beside the level's limit, is no fault.
    bounds = _student_limit(excess, each, swings), _seen_limit(excess, each), usual, limit / 10
    settings[:, JITTER_LIMIT] = np.max(bounds, axis=0)

    settings[:, JUMP, :-1] = _JUMP * rms(np.diff(level, axis=1))
    settings[:, JUMP, 0] = _JUMP * rms(jitter[:, 0])
    return settings


def rms(series: Floats) -> Floats:
    root: Floats = np.sqrt(np.nansum(series**2, -1) / np.maximum(np.isfinite(series).sum(-1), 1))
    return root


def _student_limit(series: Floats, events: float, swings: float) -> Floats:
    """The level that a series as long as this one passes `events` times, by Student's t."""
    from scipy.special import stdtrit

    size = effective_size(series)
    chance = np.minimum(events / np.maximum(size, swings), 0.3)
    # A slow average has few independent values, but the rows beneath it tell of its spread too.
    freedom = np.maximum(np.maximum(size, size[:, :1]) - 3, 2)
    limit: Floats = -stdtrit(freedom, chance / 2) * rms(series)
    return limit


def _seen_limit(series: Floats, events: float) -> Floats:
    """A margin above the healthy rows' own peaks, for tails heavier than Student's."""
    starts = np.arange(_BLOCKS) * series.shape[-1] // _BLOCKS
    peaks = np.sort(np.nan_to_num(np.fmax.reduceat(series, starts, axis=-1)), axis=-1)
    margin = min(1 + 0.12 * np.log1p(1 / events), 1.5)
    limit: Floats = margin * peaks[..., -1 - min(int(events), _BLOCKS - 1)]
    return limit
