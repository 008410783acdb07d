"""Gathers evidence: averages of each statistic at several time scales, each against its limit."""

import numpy as np

from forewarn.arrays import Floats, Integers, Stamps, kernel

# What is summed at each scale.
WEIGHT, LEVEL, DOUBT, JITTER = range(4)
# What is set for each scale.
FULL, LIMIT, JUMP, USUAL_JITTER, JITTER_LIMIT = range(5)
_SEEN, _JUMPING = range(2)

DOUBTS = 3.0


@kernel
def gather(
    time: Stamps,
    statistics: Floats,
    doubts: Floats,
    scales: Floats,
    interval: int,
    on_delay: int,
    table: Floats,
    shown: Integers,
    one_sided: Floats,
    sums: Floats,
    clocks: Integers,
    trace: Floats,
    traced: Integers,
    z: float,
) -> tuple[Floats, Floats, Floats]:
    count, rows = statistics.shape
    scores = np.full((count, rows), np.nan)
    average = np.full((count, rows), np.nan)
    limit = np.full((count, rows), np.nan)
    usual = np.exp(-interval / scales)
    top = len(scales)
    for s in range(count):
        own, set_, clock = sums[s], table[s], clocks[s]
        next_trace = 0
        for row in range(rows):
            while next_trace < len(traced) and traced[next_trace] < row:
                next_trace += 1
            value = statistics[s, row]
            if np.isnan(value):
                continue
            if one_sided[s] == one_sided[s]:
                value -= one_sided[s]
            doubt = doubts[s, row] if len(doubts) else 0.0
            passed = abs(time[row] - clock[_SEEN]) if own[0, WEIGHT] else interval
            clock[_SEEN] = time[row]
            weight = min(passed / interval, 1.0)
            before = own[0, LEVEL]
            own[0, WEIGHT], own[0, LEVEL], own[0, DOUBT] = 1.0, value, doubt
            for k in range(1, top):
                keep = usual[k] if passed == interval else np.exp(-passed / scales[k])
                for what in range(4):
                    own[k, what] *= keep
            recent = own[1, LEVEL] / own[1, WEIGHT] if own[1, WEIGHT] > 0.1 else value
            away = value - recent
            jitter = min(abs(away), set_[0, JUMP])
            own[0, JITTER] = jitter
            counted = value
            if abs(away) > set_[0, JUMP] + z * doubt:
                side = 1 if away > 0 else -1
                clock[_JUMPING] = side * (max(side * clock[_JUMPING], 0) + min(passed, interval))
                counted = recent
                if abs(clock[_JUMPING]) > on_delay:
                    own[1:] = 0.0
                    clock[_JUMPING], counted, jitter = 0, value, 0.0
            else:
                clock[_JUMPING] = 0
            for k in range(1, top):
                own[k, WEIGHT] += weight
                own[k, LEVEL] += weight * counted
                own[k, DOUBT] += weight * doubt
                own[k, JITTER] += weight * jitter
            highest = 0.0
            for k in range(top):
                share = 1 / own[k, WEIGHT]
                level, doubt = own[k, LEVEL] * share, z * own[k, DOUBT] * share
                if 0 < k < top - 1:
                    slower = own[k + 1, LEVEL] / own[k + 1, WEIGHT]
                    if abs(slower) - abs(level) > set_[k, JUMP]:
                        for j in range(k + 1, top):
                            own[j] = own[k]
                below = k
                while below > 0 and own[k, WEIGHT] < set_[below, FULL]:
                    below -= 1
                bound, noisy = set_[below, LIMIT], set_[below, JITTER_LIMIT]
                if below < k:
                    part = max(own[k, WEIGHT] - set_[below, FULL], 0) / (set_[below + 1, FULL] - set_[below, FULL])
                    bound += part * (set_[below + 1, LIMIT] - bound)
                    noisy += part * (set_[below + 1, JITTER_LIMIT] - noisy)
                bound = np.sqrt(bound * bound + doubt * doubt)
                size = max(level, 0.0) if one_sided[s] == one_sided[s] else abs(level)
                excess = own[k, JITTER] * share - set_[k, USUAL_JITTER]
                highest = max(highest, size / bound, excess / (noisy * bound / set_[below, LIMIT]))
                if k == shown[s]:
                    average[s, row], limit[s, row] = level, bound
                if next_trace < len(traced) and traced[next_trace] == row:
                    trace[s, k, WEIGHT, next_trace] = own[k, WEIGHT]
                    for what in range(1, 4):
                        trace[s, k, what, next_trace] = own[k, what] * share
            scores[s, row] = highest
    return scores, average, limit
