"""From scores to the five states, with on-delay and hysteresis, and to open and closed events."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from forewarn.alarms.base import Timing
from forewarn.arrays import Flags, Floats, Memory, Stamps, kernel

STATES = ("normal", "alarm", "unfamiliar", "off", "no_data")
NORMAL, ALARM, UNFAMILIAR, OFF, NO_DATA = range(5)

Codes = NDArray[np.int8]

_LAST, _OVER, _ALARMED, _CAUSE, _AGE, _QUIET, _OPEN = range(7)


@dataclass(frozen=True, slots=True)
class Verdicts:
    state: Codes
    """Position in `STATES`."""
    score: Floats
    """The highest score on the row; NaN where there is none."""
    leader: NDArray[np.int32]
    """The statistic with that score, or -1."""
    open: Flags
    """Whether an event is open after the row."""


def start(statistics: int) -> Memory:
    return {"counters": np.zeros(7, np.int64), "peaks": np.zeros(statistics)}


def judge(
    memory: Memory, time: Stamps, scores: Floats, condition: Codes, timing: Timing, interval: int
) -> Verdicts:
    """`condition` is each row's state if no alarm is raised and no score is missing."""
    delays = (timing.on_delay, timing.rejoin, timing.longest_rejoin, interval)
    state = memory["counters"], memory["peaks"]
    return Verdicts(*_judge(*state, time, scores, condition, timing.release, *delays))


@kernel
def _judge(
    counters: Stamps,
    peaks: Floats,
    time: Stamps,
    scores: Floats,
    condition: Codes,
    release: float,
    on_delay: int,
    rejoin: int,
    longest_rejoin: int,
    interval: int,
) -> tuple[Codes, Floats, NDArray[np.int32], Flags]:
    state = condition.copy()
    highest = np.full(len(time), np.nan)
    leader = np.full(len(time), -1, np.int32)
    is_open = np.empty(len(time), np.bool_)
    for row in range(len(time)):
        # A gap counts as one row: time without data is evidence neither for nor against a fault.
        passed = min(abs(time[row] - counters[_LAST]), interval + interval // 2)
        counters[_LAST] = time[row]
        over = False
        for statistic in range(len(scores)):
            score = scores[statistic, row]
            # Hysteresis holds a score that hovers at its limit, not one that has collapsed.
            peak = peaks[statistic] if counters[_ALARMED] else 0.0
            if score > (min(max(release, peak / 4), 1.0) if peak else 1.0):
                over, peaks[statistic] = True, max(peak, score)
            elif not np.isnan(score):
                peaks[statistic] = 0.0
            if np.isnan(score):
                state[row] = OFF if condition[row] == OFF else NO_DATA
            elif not score <= highest[row]:
                highest[row], leader[row] = score, statistic
        if state[row] == OFF:
            counters[_OVER] = 0
        elif leader[row] >= 0:
            # An alarm whose own tag has gone missing is neither confirmed nor cleared.
            blind = counters[_OPEN] and not over and np.isnan(scores[counters[_CAUSE], row])
            if not blind:
                counters[_OVER] = (counters[_OVER] + passed if counters[_OVER] else 1) * over
                lasted = counters[_OVER] + interval // 2 > on_delay
                counters[_ALARMED] = over and (lasted or counters[_ALARMED] > 0)
                counters[_AGE] += passed
                counters[_QUIET] += passed
            if counters[_ALARMED] and not blind:
                state[row] = ALARM
                counters[_AGE] *= counters[_OPEN]
                counters[_OPEN], counters[_QUIET], counters[_CAUSE] = 1, 0, leader[row]
            elif counters[_QUIET] > min(max(rejoin, counters[_AGE] // 4), longest_rejoin):
                counters[_OPEN] = 0
        is_open[row] = counters[_OPEN] > 0
    return state, highest, leader, is_open
