"""Gathers evidence: fading averages of each statistic at several time scales, against limits.

Scale 0 is the row itself. An average is a weighted sum over its weight, so after a start or a gap
it rests on few rows, and is held to the limit of the faster scale that has as many.
"""

import numpy as np

from forewarn.arrays import Floats, Integers, Memory, Stamps, kernel

SUMS = 5
WEIGHT, LEVEL, DOUBT, JITTER_WEIGHT, JITTER = range(SUMS)
"""The sums kept per scale. Jitter is the distance from the last few rows' average."""

FULL, LIMIT, JUMP, USUAL_JITTER, JITTER_LIMIT = range(5)
"""The settings per scale: the weight of a filled average, its limit, how far it may part from the
next slower one without that being a change, the healthy jitter, and the limit on more."""

_DOUBTS = 3.0
"""The model's standard errors that a limit makes room for."""
_JITTER_CAP = 0.5
"""Of a jump: the most that one row adds to the jitter, so that a few wild rows count little."""
_FAST_SCALES = 3
_BATCH = 16
"""The slower scales hardly move from row to row, so they take in this many rows at a time."""

_SEEN, _JUMPING, _BATCHED, _BATCH_START = range(4)
_SCORE, _AVERAGE, _BOUND = range(SUMS, SUMS + 3)


def start(statistics: int, scales: int) -> Memory:
    return {
        "sums": np.zeros((statistics, SUMS, scales)),
        "batches": np.zeros((statistics, SUMS + 3)),
        "clocks": np.zeros((statistics, 4), np.int64),
    }


@kernel
def gather(
    time: Stamps,
    statistics: Floats,
    doubts: Floats,
    scales: Floats,
    on_delay: int,
    settings: Floats,
    shown: Integers,
    centres: Floats,
    sums: Floats,
    batches: Floats,
    clocks: Integers,
    traced: Integers,
    trace: Floats,
) -> tuple[Floats, Floats, Floats]:
    """The scores, and the average and limit at each statistic's `shown` scale.

    `settings` and `sums` are (statistics, kinds, scales). `batches` holds the sums that wait for
    the slower scales, then those scales' last score, average and limit. `centres` is NaN for a
    two-sided statistic. The sums after each row in `traced` are copied to `trace`.
    """
    count, rows = statistics.shape
    scores, average, limit = (
        np.empty((count, rows)),
        np.empty((count, rows)),
        np.empty((count, rows)),
    )
    interval, top = int(scales[0]), len(scales)
    usual = np.empty(top)
    for scale in range(top):
        usual[scale] = np.exp(-interval * (1 if scale < _FAST_SCALES else _BATCH) / scales[scale])
    for index in range(count):
        own, fixed, batch, clock = sums[index], settings[index], batches[index], clocks[index]
        two_sided, next_trace = np.isnan(centres[index]), 0
        for row in range(rows):
            value = statistics[index, row] - (0.0 if two_sided else centres[index])
            if np.isnan(value):
                scores[index, row] = average[index, row] = limit[index, row] = np.nan
                continue
            doubt = _DOUBTS * doubts[index, row] if len(doubts) else 0.0
            passed = abs(time[row] - clock[_SEEN]) if own[WEIGHT, 0] else interval
            follows = own[WEIGHT, 0] > 0 and passed < 3 * scales[1]
            clock[_SEEN] = time[row]

            # A jump is left out until it has lasted, so a spike leaves no trace. One that lasts
            # is a new level, of which the old averages say nothing.
            recent = own[LEVEL, 1] / own[WEIGHT, 1] if follows else value
            away = abs(value - recent)
            counted, jitter, restart = value, min(away, _JITTER_CAP * fixed[JUMP, 0]), False
            if away > fixed[JUMP, 0] + doubt:
                side = 1 if value > recent else -1
                lasted = max(side * clock[_JUMPING], 0) + min(passed, interval)
                restart = lasted > on_delay
                clock[_JUMPING] = 0 if restart else side * lasted
                counted, jitter = (value, 0.0) if restart else (recent, jitter)
            else:
                clock[_JUMPING] = 0
            weight = 1.0 if passed >= interval else passed / interval
            # Jitter on a row in doubt may be the model's own.
            sure = weight if doubt < fixed[LIMIT, 0] else 1e-9
            added = (weight, weight * counted, weight * doubt, sure, sure * jitter)

            own[WEIGHT, 0], own[LEVEL, 0], own[DOUBT, 0] = 1.0, value, doubt
            own[JITTER_WEIGHT, 0], own[JITTER, 0] = 1.0, jitter
            shown_level, shown_bound = value, fixed[LIMIT, 0] ** 2 + doubt**2
            size = value if two_sided else max(value, 0.0)
            highest = quick = size**2 / shown_bound  # squared, as are the bounds
            filled, total, doubted, faster, faster_excess = 1.0, value, doubt, value, 0.0
            ended, regular = False, passed == interval
            for scale in range(1, top):
                if scale == _FAST_SCALES:
                    quick, urgent = highest, restart or ended or not follows
                    for kind in range(SUMS):
                        batch[kind] = added[kind] + (0.0 if urgent else batch[kind])
                    clock[_BATCHED] += 1
                    if clock[_BATCHED] < _BATCH and not urgent:
                        break
                    added = (batch[0], batch[1], batch[2], batch[3], batch[4])
                    passed, highest = abs(time[row] - clock[_BATCH_START]), 0.0
                    clock[_BATCHED], clock[_BATCH_START] = 0, time[row]
                    regular = passed == _BATCH * interval
                    for kind in range(SUMS):
                        batch[kind] = 0.0
                keep = usual[scale] if regular else np.exp(-passed / scales[scale])
                heard = keep * own[JITTER_WEIGHT, scale] + added[JITTER_WEIGHT]
                noise = keep * own[JITTER, scale] + added[JITTER]
                keep = 0.0 if restart else keep
                new_filled = keep * own[WEIGHT, scale] + added[WEIGHT]
                new_total = keep * own[LEVEL, scale] + added[LEVEL]
                # Once a fault has ended, the slower averages start again from the faster one.
                apart = abs(new_total) > new_filled * (abs(faster) + fixed[JUMP, scale - 1])
                ended = ended or (apart and scale > 1)
                if not ended:
                    filled, total = new_filled, new_total
                    doubted = keep * own[DOUBT, scale] + added[DOUBT]
                own[WEIGHT, scale], own[LEVEL, scale], own[DOUBT, scale] = filled, total, doubted
                own[JITTER_WEIGHT, scale], own[JITTER, scale] = heard, noise

                plain = fixed[LIMIT, scale]
                if filled < fixed[FULL, scale]:
                    plain = _young_limit(fixed, scale, filled)
                share = 1 / filled
                level, bound = total * share, plain**2 + (doubted * share) ** 2
                size = abs(level) if two_sided else max(level, 0.0)
                excess = noise / heard - fixed[USUAL_JITTER, scale]
                if scale > 1 and heard >= 0.6 * fixed[FULL, scale]:
                    # It must still be there at the faster scale. Doubt widens both limits alike.
                    present = min(excess, 2 * faster_excess)
                    size = max(size, present * plain / fixed[JITTER_LIMIT, scale])
                highest = max(highest, size**2 / bound)
                faster, faster_excess = (
                    level,
                    min(excess, 2 * faster_excess) if scale > 2 else excess,
                )
                if scale == shown[index]:
                    shown_level, shown_bound = level, bound
            if top > _FAST_SCALES:
                if not clock[_BATCHED]:
                    batch[_SCORE], batch[_AVERAGE], batch[_BOUND] = (
                        highest,
                        shown_level,
                        shown_bound,
                    )
                highest = max(quick, batch[_SCORE])
                if shown[index] >= _FAST_SCALES:
                    shown_level, shown_bound = batch[_AVERAGE], batch[_BOUND]
            scores[index, row], average[index, row] = np.sqrt(highest), shown_level
            limit[index, row] = np.sqrt(shown_bound)
            while next_trace < len(traced) and traced[next_trace] <= row:
                if traced[next_trace] == row:
                    for kind in range(SUMS):
                        for scale in range(top):
                            trace[kind, index, scale, next_trace] = own[kind, scale]
                next_trace += 1
    return scores, average, limit


@kernel
def _young_limit(settings: Floats, scale: int, weight: float) -> float:
    """The limit on an average that is not yet filled, between those of the scales around it."""
    while scale > 1 and weight < settings[FULL, scale - 1]:
        scale -= 1
    less, more = settings[FULL, scale - 1], settings[FULL, scale]
    part = max(weight - less, 0.0) / (more - less)
    return float((1 - part) * settings[LIMIT, scale - 1] + part * settings[LIMIT, scale])
