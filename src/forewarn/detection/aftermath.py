"""What follows a stop or a large fault fades by itself, and is no new fault."""

import numpy as np

from forewarn.arrays import HOUR, Floats, Memory, Stamps, kernel
from forewarn.detection.base import Timing
from forewarn.detection.states import IN_TRANSIT, NORMAL, OFF, UNFAMILIAR, UNSURE, Codes

_STEADY = 0.1
"""What falls by less than this share from block to block has settled."""
_USUAL_BLOCK, _LONGEST_BLOCK = HOUR // 2, 2 * HOUR
_STOPPED, _CALM, _FILLED, _ALIKE, _SCORE, _SIZE, _EARLIER_SCORE, _EARLIER_SIZE = range(8)

_LOUD = 4.0
_ECHO = 3.0
"""Times a score during another tag's fault: the most that may linger once that fault has ended."""
_LOUDEST_ECHO = 10.0


def start(statistics: int) -> Memory:
    return {"settling": np.zeros(8), "echoes": np.zeros(statistics), "source": np.zeros(3)}


def allow_for_settling(
    memory: Memory, top: Floats, statistics: Floats, shifts: Floats, condition: Codes, interval: int
) -> None:
    """Mark the rows after a stop, until `top`, their highest score, is low or nothing falls.

    Widened limits narrow as the machine warms, so the `statistics` may fall while the score does
    not. They count in `shifts`, the smallest that the rule detects.
    """
    _settle(memory["settling"], top, statistics, shifts, condition, interval)


def allow_for_echoes(
    memory: Memory, time: Stamps, scores: Floats, top: Floats, timing: Timing
) -> None:
    """Lower `scores` as wider limits would. A faulty tag is an input of the others' models, and
    stays in their slow terms for a while after its own score has cleared."""
    if timing.on_delay and len(scores) > 1:
        fading = timing.longest_rejoin / 2  # as the slowest average does
        _fade(memory["echoes"], memory["source"], time, scores, top, fading)


@kernel
def _settle(
    settling: Floats,
    top: Floats,
    statistics: Floats,
    shifts: Floats,
    condition: Codes,
    interval: int,
) -> None:
    for row in range(len(top)):
        if condition[row] == OFF:
            settling[_CALM:] = 0.0
        if condition[row] == OFF or (settling[_STOPPED] and np.isnan(top[row])):
            settling[_STOPPED] += interval * (settling[_EARLIER_SCORE] == 0)
            continue
        if not settling[_STOPPED]:
            continue
        # A longer stop leaves the machine colder, and slower to settle.
        stopped = settling[_STOPPED]
        block = max(min(stopped / 8, _LONGEST_BLOCK), min(stopped, _USUAL_BLOCK), 6 * interval)
        calm = top[row] < 1 and condition[row] == NORMAL
        settling[_CALM] = settling[_CALM] + interval if calm else 0.0
        settling[_FILLED] += interval
        settling[_SCORE] += top[row]
        for statistic in range(len(shifts)):
            size = abs(statistics[statistic, row]) / shifts[statistic]
            settling[_SIZE] += size if size > 0 else 0.0
        if settling[_FILLED] >= block:
            alike = condition[row] != IN_TRANSIT
            for now, earlier in ((_SCORE, _EARLIER_SCORE), (_SIZE, _EARLIER_SIZE)):
                alike &= settling[now] > (1 - _STEADY) * settling[earlier] > 0
                settling[now], settling[earlier] = 0.0, settling[now]
            settling[_ALIKE] = settling[_ALIKE] + 1 if alike else 0.0
            settling[_FILLED] = 0.0
        if settling[_CALM] >= block or settling[_ALIKE] >= 2:
            settling[_STOPPED] = 0.0
        elif condition[row] == NORMAL:
            condition[row] = UNSURE
        elif condition[row] == UNFAMILIAR:
            condition[row] = IN_TRANSIT


@kernel
def _fade(
    echoes: Floats, source: Floats, time: Stamps, scores: Floats, top: Floats, fading: float
) -> None:
    """`source` holds the loudest statistic, its fading score, and the time of the last row."""
    for row in range(len(time)):
        if not (source[1] or top[row] > _LOUD):
            continue
        keep = np.exp(-abs(time[row] - source[2]) / fading) if source[1] else 0.0
        source[1], source[2] = keep * source[1], time[row]
        if top[row] > max(source[1], _LOUD):
            source[1] = top[row]
            for statistic in range(len(scores)):
                if scores[statistic, row] == top[row]:
                    source[0] = statistic
        loudest, lingers = int(source[0]), False
        loud = scores[loudest, row]
        sounding, second = loud > 1, 0.0
        for statistic in range(len(scores)):
            if statistic != loudest and scores[statistic, row] > second:
                second = scores[statistic, row]
        # Scores near the loudest one are the fault's own doing, and no echo.
        alone = loud > max(_ECHO * second, _LOUD)
        for statistic in range(len(scores)):
            echo, score = keep * echoes[statistic], scores[statistic, row]
            if statistic == loudest:
                echo = 0.0
            elif not sounding:
                scores[statistic, row] = score / max(echo, 1.0)
            else:
                echo = min(_ECHO * score, _LOUDEST_ECHO) if alone and score > 0 else 0.0
            echoes[statistic], lingers = echo, lingers or echo > 1
        if not (sounding or lingers):
            source[1] = 0.0
