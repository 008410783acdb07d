"""Control limits for a rate of false events, from a model's errors on rows it has not seen."""

from typing import NamedTuple

import numpy as np

from forewarn.arrays import MONTH, Floats, kernel, thinned
from forewarn.detection import settings
from forewarn.detection.rule import Calibration
from forewarn.threads import ahead

_TRACED_ROWS = 4096
_ABSURD = 5.0
"""Times the bound on wild rows: a row beyond it is left out altogether."""
_TINY = 1e-100


class Spreads(NamedTuple):
    """Robust measures of each statistic on the healthy rows."""

    centre: Floats
    averages: Floats
    """(statistics, scales): the RMS of each EWMA."""
    peaks: Floats
    """(statistics, scales): the size that each EWMA reaches in several separate stretches."""
    differences: Floats
    """(statistics, scales): the RMS of each EWMA less the next faster one."""
    moving_range: Floats
    range_peak: Floats
    """The mean size of the change from row to row, and the peak of its EWMA that recurs."""
    variance: Floats
    """The median of what the model adds."""


def measure(calibration: Calibration, scales: Floats) -> Spreads:
    """`scales` holds the EWMAs' time constants in rows. The first is the row itself, and the last
    is that of the moving range."""
    count, stride = len(calibration.statistics), -(-calibration.rows // _TRACED_ROWS)
    one_sided = np.array([not each.two_sided for each in calibration.statistics])
    gains = np.append(1.0, -np.expm1(-1 / scales[1:]))
    averages, done, traces, variances = np.zeros((count, 2, len(scales))), 0, [], []
    peaks = np.zeros((count, settings.STRETCHES, len(scales)))
    stretch = -(-calibration.rows // settings.STRETCHES)
    centre = None
    for _, prediction in ahead(calibration.replay()):
        values = prediction.statistics
        if centre is None:
            centre = np.where(one_sided, _quantile(thinned(values, _TRACED_ROWS), 0.5), 0.0)
        # A few wild rows must not set a limit, so they are cut off before they are averaged.
        sizes = np.abs(thinned(values, _TRACED_ROWS) - centre[:, None])
        bounds = settings.WILD * _quantile(sizes, settings.USUAL)
        traces.append(_trace(values, centre, bounds, gains, averages, peaks, done, stride, stretch))
        first, done = -done % stride, done + values.shape[1]
        if prediction.variance is not None:
            variances.append(prediction.variance[:, first::stride].copy())  # frees the chunk
    assert centre is not None
    trace = np.concatenate(traces, axis=2)
    recurring = np.sort(peaks, axis=1)[:, -settings.RECURRING]
    levels, ranges = trace[:, :-1], trace[:, -1]
    return Spreads(
        centre,
        _rms(levels),
        recurring[:, :-1],
        _rms(np.diff(levels, axis=1, prepend=0)),
        np.nansum(ranges, axis=1) / np.maximum(np.isfinite(ranges).sum(axis=1), 1),
        recurring[:, -1],
        _quantile(np.hstack(variances), 0.5) if variances else np.zeros(count),
    )


def sigmas(calibration: Calibration) -> float:
    """The limit in standard deviations. A normal tail falls as exp(-z^2 / 2)."""
    times_rarer = settings.USUAL_RATE / calibration.false_events_per_month
    times_rarer *= _targets(calibration) ** settings.SHARING
    return float(np.sqrt(max(settings.SIGMAS**2 + 2 * np.log(times_rarer), 1.0)))


def unseen_time(calibration: Calibration) -> float:
    """The e-folds of time between the healthy span and the wait for a false event."""
    wait = MONTH / calibration.false_events_per_month
    return float(np.log1p(wait / (calibration.rows * calibration.interval)))


def control_limits(calibration: Calibration, spreads: Spreads) -> Floats:
    """(statistics, scales).

    Sensors and surroundings wander about as much in each e-fold of time, so a short span shows
    only part of it.
    """
    steady, slow = spreads.averages[:, -2:].T
    unexplained = settings.UNEXPLAINED * (slow / calibration.ranges) ** 2
    wander = (settings.WANDER * unseen_time(calibration) + unexplained) * steady
    tails = np.geomspace(settings.HEAVY_TAILS, 1, spreads.averages.shape[1])
    limits: Floats = sigmas(calibration) * np.hypot(tails * spreads.averages, wander[:, None])
    # Single rows are left to the on-delay, and a faster average never has the tighter limit.
    limits[:, 1:] = np.maximum(limits, _peak_margin(calibration) * spreads.peaks)[:, 1:]
    return np.maximum.accumulate(limits[:, ::-1], axis=1)[:, ::-1] + _TINY


def noise_limits(calibration: Calibration, spreads: Spreads, slowest: Floats) -> Floats:
    """Per statistic: by how much the EWMA of its moving range may exceed the healthy mean.

    It must at least double, and be no trifle beside the limit on the `slowest` EWMA.
    """
    recurring = _peak_margin(calibration) * (spreads.range_peak - spreads.moving_range)
    return np.asarray(np.max([spreads.moving_range, slowest, recurring], axis=0))


def _peak_margin(calibration: Calibration) -> float:
    """Peaks have an exponential tail, so the margin on them grows with the square of z."""
    return settings.PEAK_MARGIN * (sigmas(calibration) / settings.SIGMAS) ** 2


def _targets(calibration: Calibration) -> int:
    return len({each.target for each in calibration.statistics})


def _quantile(values: Floats, share: float) -> Floats:
    """Along the last axis, without NaN; 0 where all are."""
    ordered, known = np.sort(values, axis=-1), np.isfinite(values).sum(axis=-1, keepdims=True)
    place = (share * np.maximum(known - 1, 0)).astype(np.int64)
    return np.nan_to_num(np.take_along_axis(ordered, place, axis=-1)[..., 0])


def _rms(values: Floats) -> Floats:
    """Winsorised, along the last axis."""
    sizes = np.abs(values)
    sizes = np.minimum(sizes, _quantile(sizes, settings.WINSORISED)[..., None])
    root: Floats = np.sqrt(np.nansum(sizes**2, -1) / np.maximum(np.isfinite(sizes).sum(-1), 1))
    return root


@kernel
def _trace(
    values: Floats,
    centre: Floats,
    bounds: Floats,
    gains: Floats,
    averages: Floats,
    peaks: Floats,
    done: int,
    stride: int,
    stretch: int,
) -> Floats:
    """(statistics, scales + 1, traced rows): the EWMAs and the moving range on every n-th row.

    These take the values cut off at `bounds`. `peaks` takes those of whole values, per stretch.
    """
    (count, rows), first, scales = values.shape, -done % stride, len(gains) - 1
    trace = np.full((count, scales + 1, (rows - first + stride - 1) // stride), np.nan)
    for at in range(count):
        tamed, whole, due, place = averages[at, 0], averages[at, 1], first, -1
        for row in range(rows):
            traced = row == due
            due, place = due + stride * traced, place + traced
            value = values[at, row] - centre[at]
            if not abs(value) <= _ABSURD * bounds[at]:
                continue
            cut = min(max(value, -bounds[at]), bounds[at])
            part = min((done + row) // stretch, peaks.shape[1] - 1)
            if traced:
                trace[at, scales, place] = abs(cut - tamed[0])
            whole[scales] += gains[scales] * (abs(value - whole[0]) - whole[scales])
            peaks[at, part, scales] = max(peaks[at, part, scales], whole[scales])
            for scale in range(scales):
                tamed[scale] += gains[scale] * (cut - tamed[scale])
                whole[scale] += gains[scale] * (value - whole[scale])
                peaks[at, part, scale] = max(peaks[at, part, scale], abs(whole[scale]))
            for scale in range(scales if traced else 0):
                trace[at, scale, place] = tamed[scale]
    return trace
