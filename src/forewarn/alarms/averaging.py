"""Gathers evidence: fading averages of each statistic at several time scales, against limits.

Scale 0 is the row itself. An average is a weighted sum over its weight, so after a start or a gap
it rests on few rows, and is held to the limit of the faster scale that has as many.
"""

import numpy as np

from forewarn.arrays import Floats, Integers, Stamps, kernel

WEIGHT, LEVEL, DOUBT, JITTER_WEIGHT, JITTER = range(5)
"""The sums kept per scale. Jitter is the distance from the last few rows' average."""

FULL, LIMIT, JUMP, USUAL_JITTER, JITTER_LIMIT = range(5)
"""The settings per scale: the weight of a filled average, its limit, how far it may part from the
next slower one without that being a change, the healthy jitter, and the limit on more."""

FIRST_JITTER_SCALE = 2

_DOUBTS = 3.0
"""The model's standard errors that a limit makes room for."""
_JITTER_CAP = 0.55
"""Of a jump: the most that one row adds to the jitter, so that a few wild rows count little."""

_SEEN, _JUMPING = range(2)


@kernel
def gather(
    time: Stamps,
    statistics: Floats,
    doubts: Floats,
    scales: Floats,
    constants: tuple[int, int],
    settings: Floats,
    shown: Integers,
    centres: Floats,
    sums: Floats,
    clocks: Integers,
    traced: Integers,
    trace: Floats,
) -> tuple[Floats, Floats, Floats]:
    """The scores, and the average and limit at each statistic's `shown` scale.

    `settings` and `sums` are (statistics, kinds, scales). `centres` is NaN for a two-sided
    statistic. The sums after each row in `traced` are copied to `trace`.
    """
    interval, on_delay = constants
    count, rows = statistics.shape
    scores, average, limit = np.full((3, count, rows), np.nan)
    usual, top = np.exp(-interval / scales), len(scales)
    for index in range(count):
        own, fixed, clock = sums[index], settings[index], clocks[index]
        two_sided, next_trace = np.isnan(centres[index]), 0
        for row in range(rows):
            value = statistics[index, row] - (0.0 if two_sided else centres[index])
            if np.isnan(value):
                continue
            doubt = _DOUBTS * doubts[index, row] if len(doubts) else 0.0
            passed = abs(time[row] - clock[_SEEN]) if own[WEIGHT, 0] else interval
            clock[_SEEN] = time[row]
            weight = min(passed / interval, 1.0)

            # A jump is left out until it has lasted, so a spike leaves no trace. One that lasts
            # is a new level, of which the old averages say nothing.
            follows = own[WEIGHT, 0] > 0 and passed < 3 * scales[1]
            recent = own[LEVEL, 1] / own[WEIGHT, 1] if follows else value
            counted, jitter, restart = value, min(abs(value - recent), _JITTER_CAP * fixed[JUMP, 0]), False
            if abs(value - recent) > fixed[JUMP, 0] + doubt:
                side = 1 if value > recent else -1
                lasted = max(side * clock[_JUMPING], 0) + min(passed, interval)
                restart = lasted > on_delay
                clock[_JUMPING] = 0 if restart else side * lasted
                counted, jitter = (value, 0.0) if restart else (recent, jitter)
            else:
                clock[_JUMPING] = 0

            # Jitter on a row in doubt may be the model's own.
            sure = weight if doubt < fixed[LIMIT, 0] else 1e-9
            highest = faster = faster_excess = 0.0
            ended, filled, total, doubted = False, 1.0, value, doubt
            for scale in range(top):
                keep = usual[scale] if passed == interval else np.exp(-passed / scales[scale])
                if scale == 0:
                    heard, noise = 1.0, jitter
                else:
                    heard = keep * own[JITTER_WEIGHT, scale] + sure
                    noise = keep * own[JITTER, scale] + sure * jitter
                    keep = 0.0 if restart else keep
                    new_filled = keep * own[WEIGHT, scale] + weight
                    new_total = keep * own[LEVEL, scale] + weight * counted
                    # Once a fault has ended, the slower averages start again from the faster one.
                    apart = abs(new_total) - new_filled * (abs(faster) + fixed[JUMP, scale - 1])
                    ended = ended or (scale > 1 and apart > 0)
                    if not ended:
                        filled, total = new_filled, new_total
                        doubted = keep * own[DOUBT, scale] + weight * doubt
                own[WEIGHT, scale], own[LEVEL, scale], own[DOUBT, scale] = filled, total, doubted
                own[JITTER_WEIGHT, scale], own[JITTER, scale] = heard, noise

                like = scale
                while like and filled < fixed[FULL, like]:
                    like -= 1
                bound = fixed[LIMIT, like]
                if like < scale:
                    part = (filled - fixed[FULL, like]) / (fixed[FULL, like + 1] - fixed[FULL, like])
                    bound += max(part, 0.0) * (fixed[LIMIT, like + 1] - bound)
                share = 1 / filled
                level, bound = total * share, np.sqrt(bound**2 + (doubted * share) ** 2)
                size = abs(level) if two_sided else level
                excess = noise / heard - fixed[USUAL_JITTER, scale]
                if scale >= FIRST_JITTER_SCALE and heard >= 0.6 * fixed[FULL, scale]:
                    # In units of the level's limit, so that doubt widens both alike.
                    present = min(excess, 2 * faster_excess)
                    size = max(size, present * fixed[LIMIT, like] / fixed[JITTER_LIMIT, scale])
                highest = max(highest, size / bound)
                faster, faster_excess = level, excess
                if scale == shown[index]:
                    average[index, row], limit[index, row] = level, bound
            scores[index, row] = highest
            while next_trace < len(traced) and traced[next_trace] <= row:
                if traced[next_trace] == row:
                    for kind in range(5):
                        for scale in range(top):
                            trace[kind, index, scale, next_trace] = own[kind, scale]
                next_trace += 1
    return scores, average, limit
