"""The one pass over the scored rows: it keeps what diagnosis and forecast need, and no more.

A sampled row becomes a vector: each tag's offset from its curve, the position along the curves,
then the gauges.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from forewarn.arrays import Flags, Floats, Integers, Memory, Stamps, kernel
from forewarn.detection.states import ALARM, Codes
from forewarn.diagnosis import history
from forewarn.diagnosis.gauges import GRADES
from forewarn.diagnosis.history import close_bin
from forewarn.diagnosis.relations import doubt, locate

CHANGES: tuple[Literal["opened", "worsened", "cleared"], ...] = ("opened", "worsened", "cleared")
_OPENED, _WORSENED, _CLEARED, _NO_CHANGE = range(4)

# The counters. The rows of an event include those over the limit just before it opened.
IS_OPEN, START, LAST_ALARM, ROWS, GRADE, NOW, _GATHERING, _BIN, _WAIT = range(9)
# The totals.
PEAK, _WEIGHT, _SQUARED_WEIGHT = range(3)
# The vectors: the last three, the means just before and after an event's onset, then sums, each
# followed by its weights.
_NEW, _BEFORE, _EARLIER, _CALM, _ONSET, _LATELY, _RECENT, _WORST = 0, 1, 2, 3, 4, 5, 7, 9
# Per target, over the rows in alarm.
LEAD, RESIDUAL, SIZE, COUNT = range(4)

FEWEST_ROWS = 3
"""For a diagnosis."""
_WILD = 5.0
"""In standard units. A reading further off must not haunt a later event."""
_MILD = 0.5
"""Below this share of the tolerable, all stretches count much alike."""
_CALM_ROWS = 8
_EVERY_ROW = 256
"""An event's first rows are all sampled."""


def start(tags: int, targets: int, gauges: int) -> Memory:
    """In the order in which `follow` takes the arrays."""
    return {
        "counters": np.zeros(9, np.int64),
        "totals": np.zeros(3),
        "vectors": np.zeros((11, tags + 1 + gauges)),
        "targets": np.zeros((4, targets)),
        **history.start(1 + gauges),
    }


def worst_stretch(memory: Memory) -> tuple[Floats, float]:
    """The event's mean vector, and how many rows it is worth."""
    totals = memory["totals"]
    return _mean(memory, _WORST), max(totals[_WEIGHT] ** 2 / totals[_SQUARED_WEIGHT], 1.0)


def lately(memory: Memory) -> tuple[Floats, float]:
    """The like for the latest rows, in alarm or not. A slow fault shows there before its alarm."""
    return _mean(memory, _LATELY), max(memory["vectors"][_LATELY + 1].max(), 1.0)


def onset(memory: Memory) -> Floats:
    """How far the vector stepped when the event began; 0 where that is unknown."""
    step = memory["vectors"][_ONSET] - memory["vectors"][_CALM]
    return np.where(np.isfinite(step), step, 0.0)


def _mean(memory: Memory, at: int) -> Floats:
    """NaN where half of the weight is missing."""
    sums, weights = memory["vectors"][at : at + 2]
    return np.asarray(sums / np.where(weights > 0.5 * weights.max(), weights, np.nan))


@kernel
def follow(
    first: int,
    time: Stamps,
    state: Codes,
    score: Floats,
    leading: NDArray[np.int32],
    is_open: Flags,
    steady: Flags,
    cleaned: Floats,
    expected: Floats,
    lines: Integers,
    mean: Floats,
    scale: Floats,
    axis: Floats,
    curves: Floats,
    low: float,
    high: float,
    sway: float,
    reach: float,
    weights: Floats,
    tolerable: Floats,
    width: int,
    stride: int,
    memory: int,
    counters: Integers,
    totals: Floats,
    vectors: Floats,
    targets: Floats,
    pending: Floats,
    bins: Floats,
    numbers: Integers,
) -> tuple[int, int]:
    """Take in rows from `first` on, up to one that changes an event. Gives it and the change."""
    tags, new = len(mean), vectors[_NEW]
    counters[NOW] = time[-1]
    for row in range(first, len(time)):
        alarm = state[row] == ALARM
        faulty = alarm or (score[row] > 1 and steady[row] and not counters[IS_OPEN])
        if not counters[IS_OPEN] and not (faulty and counters[_GATHERING]):
            counters[ROWS] = 0
        counters[_GATHERING] = faulty
        due = counters[_WAIT] <= 0
        counters[_WAIT] = stride - 1 if due else counters[_WAIT] - 1
        sampled = faulty and (due or counters[ROWS] < _EVERY_ROW)
        if due or sampled:
            locate(cleaned, row, mean, scale, axis, curves, low, high, sway, new)
            for target in range(len(lines)):
                new[tags + 1 + target] = cleaned[lines[target], row] - expected[target, row]
            for gauge in range(len(weights)):
                total = 0.0
                for at in range(weights.shape[1]):
                    total += weights[gauge, at] * new[at] if weights[gauge, at] else 0.0
                new[weights.shape[1] + gauge] = total
        if due and steady[row] and not np.isnan(score[row]):
            keep = max(1 - stride / (2 * memory), 0.5)
            calm = 0.0 if faulty or counters[IS_OPEN] else 1 / _CALM_ROWS
            for at in range(tags + 1):
                there = np.isfinite(new[at])
                offset = min(max(new[at], -_WILD), _WILD) if there else 0.0
                vectors[_LATELY, at] = keep * vectors[_LATELY, at] + stride * offset
                vectors[_LATELY + 1, at] = keep * vectors[_LATELY + 1, at] + stride * there
                vectors[_CALM, at] += calm * there * (offset - vectors[_CALM, at])
            if time[row] // width != counters[_BIN]:
                if pending[1, 0]:
                    close_bin(counters[_BIN], pending, bins, numbers)
                counters[_BIN] = time[row] // width
            for series in range(pending.shape[1]):
                if abs(new[tags + series]) < 1e30:
                    pending[0, series] += new[tags + series]
                    pending[1, series] += 1
        if counters[IS_OPEN] and not is_open[row]:
            counters[IS_OPEN] = 0
            return row, _CLEARED
        if not faulty:
            continue
        # A run-down amid an event says nothing of its cause or size.
        if counters[IS_OPEN] and counters[ROWS] > FEWEST_ROWS and not steady[row]:
            counters[LAST_ALARM] = time[row]
            continue
        if not counters[ROWS]:
            totals[:], targets[:], vectors[_RECENT:] = 0.0, 0.0, 0.0
            vectors[_BEFORE], vectors[_EARLIER] = new, new
        counters[ROWS] += 1
        if counters[ROWS] == FEWEST_ROWS:  # until now, a spike could not be told from the fault
            totals[_WEIGHT:], vectors[_RECENT:] = 0.0, 0.0
        for at in range(tags if counters[ROWS] <= FEWEST_ROWS else 0):
            earlier = vectors[_ONSET, at] if counters[ROWS] > 1 else 0.0
            vectors[_ONSET, at] = earlier + (new[at] - earlier) / counters[ROWS]
        level = 0.0
        if sampled:
            rows = 1 if counters[ROWS] <= _EVERY_ROW else stride
            trust = doubt(new[tags], low, high, reach) ** -8
            level = _absorb(vectors, totals, tolerable, rows, memory, max(trust, 1e-30))
        if not alarm:
            continue
        counters[LAST_ALARM] = time[row]
        totals[PEAK] = max(totals[PEAK], score[row])
        targets[LEAD, leading[row]] += score[row]
        for target in range(len(lines)):
            residual = cleaned[lines[target], row] - expected[target, row]
            if np.isfinite(residual):
                targets[RESIDUAL, target] += residual
                targets[SIZE, target] += abs(residual)
                targets[COUNT, target] += 1
        grade = 0
        while grade < len(GRADES) and level >= GRADES[grade]:
            grade += 1
        if not counters[IS_OPEN]:
            counters[IS_OPEN], counters[START], counters[GRADE] = 1, time[row], grade
            counters[NOW] = time[row]
            return row, _OPENED
        if grade > counters[GRADE]:
            counters[GRADE], counters[NOW] = grade, time[row]
            return row, _WORSENED
    return len(time), _NO_CHANGE


@kernel
def _absorb(
    vectors: Floats, totals: Floats, tolerable: Floats, rows: int, memory: int, trust: float
) -> float:
    """Add the new vector to the event's sums. Gives the highest gauge's share of the tolerable."""
    keep = max(1 - rows / memory, 0.5)
    first_gauge, level = vectors.shape[1] - len(tolerable), 1e-6
    for at in range(vectors.shape[1]):
        new, before, earlier = vectors[_NEW, at], vectors[_BEFORE, at], vectors[_EARLIER, at]
        vectors[_EARLIER, at], vectors[_BEFORE, at] = before, new
        if not np.isnan(new + before + earlier):  # the median of three drops a lone spike
            new = max(min(new, before), min(max(new, before), earlier))
        vectors[_NEW, at] = new
        if at >= first_gauge and np.isfinite(new):
            vectors[_RECENT, at] = keep * vectors[_RECENT, at] + rows * new
            vectors[_RECENT + 1, at] = keep * vectors[_RECENT + 1, at] + rows
            recent = vectors[_RECENT, at] / vectors[_RECENT + 1, at]
            level = max(level, abs(recent) / tolerable[at - first_gauge])
    # The worst stretches count far more, so a new fault soon outweighs a long mild one.
    weight = trust * (_MILD + min(level, 1e6)) ** 4
    totals[_WEIGHT] += rows * weight
    totals[_SQUARED_WEIGHT] += rows * weight**2
    for at in range(vectors.shape[1]):
        if np.isfinite(vectors[_NEW, at]):
            vectors[_WORST, at] += rows * weight * vectors[_NEW, at]
            vectors[_WORST + 1, at] += rows * weight
    return level
