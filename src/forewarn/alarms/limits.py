"""Limits for a chosen rate of false events, from a model's errors on rows it has not seen."""

from dataclasses import dataclass

import numpy as np

from forewarn.alarms.averaging import FULL, JITTER_LIMIT, JUMP, LIMIT, USUAL_JITTER
from forewarn.arrays import Floats, Stamps
from forewarn.signals.correlation import effective_size

P = dict(
    z=3.0,
    release=0.7,
    jump=5.0,
    jit=0.75,
    span=12,
    dof=2.0,
    a=0.75,
    sub=3,
    floor=0.175,
    cap=0.6,
    bad=8., be=.25, fs=0, cap2=2., jl=0.0,
    tests=2,
)
_TINY = 1e-100


@dataclass(frozen=True)
class Trace:
    """The averages on evenly spread healthy rows: (statistics, scales, rows), NaN if unknown."""

    time: Stamps
    weight: Floats
    level: Floats
    doubt: Floats
    jitter: Floats


def set_limits(trace: Trace, expected_events: float) -> Floats:
    """The settings for `gather`. `expected_events` may occur in a span as long as the trace's."""
    count, scales, _ = trace.level.shape
    settings = np.full((count, 5, scales), np.inf)
    full = 0.9 * np.nanmedian(trace.weight, axis=2)
    settings[:, FULL] = np.maximum(full, 1 + 1e-6 * np.arange(scales))
    unfilled = trace.weight < 0.5 * full[:, :, None]
    level, jitter = (np.where(unfilled, np.nan, each) for each in (trace.level, trace.jitter))

    # Slow wander has about equal power in each octave of time, so the octaves between the healthy
    # span and the time from one false event to the next hold some that the span could not show.
    unseen = P["floor"] * np.log1p(1 / expected_events) * rms(level[:, P["fs"], None])
    chance = expected_events / (P["tests"] * count)
    limit = np.minimum.accumulate(_student_limit(level, chance), axis=1)
    settings[:, LIMIT] = np.maximum(limit, unseen) + _TINY

    settings[:, USUAL_JITTER] = usual = np.nanmean(jitter, axis=2)
    more = _student_limit(jitter - usual[:, :, None], chance)
    settings[:, JITTER_LIMIT] = np.maximum(np.maximum(more, P["jit"] * usual), P["jl"] * settings[:, LIMIT]) + _TINY

    settings[:, JUMP, :-1] = P["jump"] * rms(np.diff(level, axis=1))
    settings[:, JUMP, 0] = P["jump"] * rms(jitter[:, 0])
    return settings


def rms(series: Floats) -> Floats:
    root: Floats = np.sqrt(np.nansum(series**2, -1) / np.maximum(np.isfinite(series).sum(-1), 1))
    return root


def _student_limit(series: Floats, expected: float) -> Floats:
    """The level that a series as long as this one passes `expected` times, by Student's t."""
    from scipy.special import stdtrit

    size = effective_size(series)
    chance = np.minimum(expected / size, 0.3)
    # A slow average has few independent values, but the rows beneath it tell of its spread too.
    informed = np.maximum(size, size[:, :1] ** P["a"] * size ** (1 - P["a"]))
    limit: Floats = -stdtrit(np.maximum(informed - P["sub"], P["dof"]), chance / 2) * rms(series)
    return limit
