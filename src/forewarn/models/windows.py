"""The recent past of each row, and a bounded sample of it to train on."""

import numpy as np

from forewarn.arrays import Floats, Integers, Memory, Stamps
from forewarn.models.base import Training

MOST_EXAMPLES = 65_536
MOST_CELLS = 8_000_000
"""Readings in a training sample: 64 MB."""
WILDEST = 1e6
"""Standard deviations at which a reading is clipped, so that no arithmetic overflows."""


def standardised(values: Floats, mean: Floats, scale: Floats) -> Floats:
    """Readings (tags, rows) as (rows, tags), in standard deviations from the healthy mean."""
    reach = WILDEST * scale
    found: Floats = np.subtract(values.T, mean, order="C").clip(-reach, reach) / scale
    return found


def no_past(tags: int) -> Memory:
    return {"time": np.empty(0, np.int64), "values": np.empty((0, tags))}


def with_past(memory: Memory, time: Stamps, values: Floats, span: int) -> tuple[Stamps, Floats]:
    """The remembered rows followed by the new ones. The last `span` of them is remembered."""
    time = np.concatenate([memory["time"], time])
    values = np.concatenate([memory["values"], values])
    recent = np.searchsorted(time, time[-1] - span, side="right") if len(time) else 0
    memory["time"], memory["values"] = time[recent:].copy(), values[recent:].copy()
    return time, values


def windows(time: Stamps, values: Floats, ends: Integers, length: int, step: int) -> Floats:
    """(ends, length, tags): the readings at `length` instants `step` apart, up to each end row.

    An instant takes a row within half a step of it. A reading that is missing there, as before
    a stream's start or in a gap, repeats the window's next one. The last step is never filled.
    """
    if length == 1:
        return values[ends, None]
    latest = time[ends, None] - step * np.arange(length - 1, -1, -1) + step // 2
    rows = np.searchsorted(time, latest, side="right") - 1
    rows[:, -1] = ends
    found = values[rows]
    found[(rows < 0) | (time[rows] < latest - step)] = np.nan
    if (missing := np.isnan(found)).any():
        for slot in range(length - 2, -1, -1):
            np.copyto(found[:, slot], found[:, slot + 1], where=missing[:, slot])
    return found


def sample(training: Training, length: int) -> Floats:
    """Standardised windows from all over the healthy rows, in time order; any may hold NaN."""
    tags = len(training.tags)
    most = min(MOST_EXAMPLES, max(MOST_CELLS // (length * tags), 1))
    # One from each stride of rows, at random, so that no cycle of the plant is locked on to.
    stride = -(-training.rows // most)
    offsets = np.random.default_rng(training.seed).integers(stride, size=most)
    memory, seen, found = no_past(tags), 0, []
    for rows in training.chunks():
        standard = standardised(rows.values, training.mean, training.scale)
        time, values = with_past(memory, rows.time, standard, length * training.step)
        strides = np.arange(seen // stride, (seen + len(rows)) // stride + 1)
        picks = strides * stride + offsets[strides % most]
        here = picks[(picks >= seen) & (picks < seen + len(rows))]
        seen += len(rows)
        found.append(windows(time, values, here + len(time) - seen, length, training.step))
    return np.concatenate(found)
