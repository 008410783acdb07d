"""From scores to the five states, with on-delay and hysteresis, and to open and closed events."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from forewarn.arrays import DAY, Flags, Floats, Integers, Memory, Stamps, kernel
from forewarn.detection.base import Timing

STATES = ("normal", "alarm", "unfamiliar", "off", "no_data")
NORMAL, ALARM, UNFAMILIAR, OFF, NO_DATA = range(5)
IN_TRANSIT, UNSURE = 5, 6
"""Conditions, not states, in which no new alarm is raised. The machine runs down or up: that is
`unfamiliar`. It still settles, or a reading may have frozen: `unfamiliar` if over the limit."""

Codes = NDArray[np.int8]

_HOVERING = 0.3
"""Of an event's highest score: above this, it waits `_PATIENCE` times as long to close."""
_PATIENCE = 30
_MARGINAL = 2.0
"""An event with no higher score may show only at some loads, and so come back..."""
_RECURRENCE = 2 * DAY
"""...within this time. Once it has, it waits twice as long as it was away before it closes."""

_LAST, _OVER, _ALARMED, _OPEN, _AGE, _QUIET, _LARGEST_SHARE, _SINCE, _AWAITED = range(9)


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
    return {
        "counters": np.zeros(9, np.int64),
        "peaks": np.zeros(statistics + 1),
        "shares": np.zeros(statistics, np.int64),
    }


def judge(
    memory: Memory, time: Stamps, scores: Floats, condition: Codes, timing: Timing, interval: int
) -> Verdicts:
    """`condition` is each row's state if no alarm is raised and no score is missing."""
    delays = timing.on_delay, timing.rejoin, timing.longest_rejoin, interval
    state = memory["counters"], memory["peaks"], memory["shares"]
    return Verdicts(*_judge(*state, time, scores, condition, timing.release, delays))


def has_lapsed(memory: Memory, timing: Timing) -> bool:
    """Whether the open event's alarm is long gone, and it only waits in case that comes back."""
    counters = memory["counters"]
    return bool(counters[_QUIET] > timing.rejoin or counters[_SINCE] > timing.longest_rejoin)


@kernel
def _judge(
    counters: Integers,
    peaks: Floats,
    shares: Integers,
    time: Stamps,
    scores: Floats,
    condition: Codes,
    release: float,
    delays: tuple[int, int, int, int],
) -> tuple[Codes, Floats, NDArray[np.int32], Flags]:
    """`peaks` is each statistic's highest score while it is over its limit, else zero, and
    last the open event's. `shares` counts the event's rows in which a statistic was over: with a
    third of the largest count, the event is its own."""
    on_delay, rejoin, longest_rejoin, interval = delays
    rows = len(time)
    state, highest = np.empty(rows, np.int8), np.empty(rows)
    leader, is_open = np.empty(rows, np.int32), np.empty(rows, np.bool_)
    for row in range(rows):
        # A gap counts as one row: time without data is evidence neither for nor against a fault.
        passed = min(abs(time[row] - counters[_LAST]), interval + interval // 2)
        counters[_LAST] = time[row]
        verdict, top, leading = condition[row], np.nan, -1
        in_transit, unsure = verdict == IN_TRANSIT, verdict == UNSURE
        verdict = UNFAMILIAR if in_transit else NORMAL if unsure else verdict
        if not on_delay:  # the papers' rule judges each row by itself
            in_transit = unsure = False
        over, own_over, own_top = False, False, -1.0
        for statistic in range(len(scores)):
            score = scores[statistic, row]
            if np.isnan(score):
                verdict = OFF if verdict == OFF else NO_DATA
                continue
            if not score <= top:
                top, leading = score, statistic
            own = 3 * shares[statistic] >= counters[_LARGEST_SHARE]
            # Hysteresis holds a score that hovers at its limit, not one that has collapsed.
            peak = peaks[statistic] if counters[_ALARMED] else 0.0
            held = score > (min(max(release, peak / 4), 1.0) if peak else 1.0)
            peaks[statistic] = max(peak, score) if held else 0.0
            over, own_over = over | held, own_over | (own & held)
            own_top = max(own_top, score) if own else own_top

        unsure &= over and not counters[_ALARMED]
        # An event whose own tags have gone missing is neither confirmed nor cleared.
        if verdict == OFF or (in_transit and not counters[_ALARMED]):
            counters[_OVER] = 0
        elif unsure:  # the on-delay waits
            verdict = UNFAMILIAR if verdict == NORMAL else verdict
        elif over or own_top >= 0:
            counters[_OVER] = (counters[_OVER] + passed if counters[_OVER] else 1) * over
            lasted = counters[_OVER] + interval // 2 > on_delay
            fresh = not counters[_ALARMED]
            counters[_ALARMED] = over and (lasted or not fresh)
            counters[_AGE] += passed
            # A fault that only just reached its limit sinks below it and comes back.
            hovering = release < 1 and own_top > _HOVERING * peaks[-1]
            counters[_QUIET] += passed // _PATIENCE if hovering else passed
            ended = counters[_QUIET] > min(max(rejoin, counters[_AGE] // 10), longest_rejoin)
            counters[_SINCE] += passed
            marginal = release < 1 and 0 < peaks[-1] < _MARGINAL
            ended &= not marginal or counters[_SINCE] > counters[_AWAITED]
            if counters[_ALARMED]:
                verdict = ALARM
                # A new alarm on other tags is another event, which opens on the next row.
                ended = fresh and not own_over and on_delay > 0
            if ended and counters[_OPEN]:
                counters[_OPEN] = counters[_LARGEST_SHARE] = 0
                for statistic in range(len(scores)):
                    shares[statistic] = 0
            elif counters[_ALARMED]:
                if not counters[_OPEN]:
                    recurs = marginal and counters[_SINCE] < _RECURRENCE
                    counters[_AGE], counters[_AWAITED] = 0, 2 * counters[_SINCE] * recurs
                peaks[-1] = max(top, peaks[-1]) if counters[_OPEN] else top
                counters[_OPEN], counters[_QUIET], counters[_SINCE] = 1, 0, 0
                for statistic in range(len(scores)):
                    shares[statistic] += peaks[statistic] > 0
                    counters[_LARGEST_SHARE] = max(counters[_LARGEST_SHARE], shares[statistic])
        state[row], highest[row], leader[row] = verdict, top, leading
        is_open[row] = counters[_OPEN] > 0
    return state, highest, leader, is_open
