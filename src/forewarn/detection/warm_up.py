"""After a stop the machine settles for hours. What is left of that widens the interval."""

import numpy as np

from forewarn.arrays import Floats, Memory, Records, Stamps, kernel
from forewarn.detection import settings
from forewarn.detection.operating_state import OFF, RUNNING, WARMING
from forewarn.detection.states import Codes

_STOP = np.dtype(
    [
        ("length", np.int64),  # so far, or of the last stop; 0 once it has faded
        ("stamp", np.int64),  # of the last row that was off or warming
        ("was_off", np.bool_),
    ]
)
_FADED = 10
"""Time constants after which nothing is left."""


def start(statistics: int) -> Memory:
    return {"stop": np.zeros(1, _STOP), "left": np.zeros(statistics)}


def step(memory: Memory, time: Stamps, operating: Codes, statistics: Floats) -> Floats | None:
    """(statistics, rows): the variance of the residual left at the restart, which fades over as
    long as the stop lasted. None where no stop is near."""
    stop = memory["stop"]
    if not (stop["length"][0] or operating.tobytes().count(OFF)):
        return None
    fading = settings.WARM_UP_MARGIN / settings.ERRORS, settings.LONGEST_SETTLING
    return _fade(time, operating, statistics, *fading, stop, memory["left"])


@kernel
def _fade(
    time: Stamps,
    operating: Codes,
    statistics: Floats,
    share: float,
    longest: int,
    stops: Records,
    left: Floats,
) -> Floats:
    stop, variance = stops[0], np.zeros(statistics.shape)
    for row in range(len(time)):
        passed = time[row] - stop.stamp
        if operating[row] == OFF or operating[row] == WARMING:
            stop.length = min(
                stop.length + passed if stop.was_off else max(stop.length, 1), longest
            )
            stop.stamp = time[row]
            for at in range(len(left)):
                size = abs(statistics[at, row])
                left[at] = size if size > 0 else 0.0
        elif passed > _FADED * stop.length:
            stop.length = 0
        else:
            keep = np.exp(-passed / stop.length)
            for at in range(len(left)):
                variance[at, row] = (share * keep * left[at]) ** 2
        stop.was_off = operating[row] != RUNNING and stop.length > 0
    return variance
