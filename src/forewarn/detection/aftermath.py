"""What follows a large fault fades by itself, and is no new fault."""

import numpy as np

from forewarn.arrays import Floats, Memory, Stamps, kernel
from forewarn.detection.base import Timing

_LOUD = 4.0
_ECHO = 3.0
"""Times a score during another tag's fault: the most that may linger once that fault has ended."""
_LOUDEST_ECHO = 10.0


def start(statistics: int) -> Memory:
    return {"echoes": np.zeros(statistics), "source": np.zeros(3)}


def allow_for_echoes(
    memory: Memory, time: Stamps, scores: Floats, top: Floats, timing: Timing
) -> None:
    """Lower `scores` as wider limits would. A faulty tag is an input of the others' models, and
    stays in their slow terms for a while after its own score has cleared."""
    if timing.on_delay and len(scores) > 1:
        fading = timing.longest_rejoin / 2  # as the slowest average does
        _fade(memory["echoes"], memory["source"], time, scores, top, fading)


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
