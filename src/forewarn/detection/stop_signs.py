"""Which tags can tell that a machine stops, and by what levels and trends."""

import numpy as np

from forewarn.arrays import Flags, Floats, Records, thinned
from forewarn.detection import settings

SIGNS = np.dtype(
    [
        ("stop", np.float64),  # below this it speaks for a stop; 0 if it cannot tell
        ("load", np.int64),  # whether it rises and falls in proportion to the load
        ("edge", np.float64),  # below this a steady fall may be a run-down
        ("low", np.float64),  # below this it has clearly left its healthy range
        ("cold", np.float64),
        ("steady", np.float64, len(settings.TREND_LOOKS)),  # the least change of a run-down
        ("sinking", np.float64, len(settings.TREND_LOOKS)),  # and one that is clear of the noise
        ("fast", np.float64, len(settings.TREND_LOOKS)),  # a change too fast for health
        ("follows", np.float64, len(settings.TREND_LOOKS)),  # its change per change of the load
        ("astray", np.float64, len(settings.TREND_LOOKS)),  # further from that is out of step
    ]
)


def quorum(tags: int) -> int:
    """How many tags at zero make a stop."""
    return max(2, int(np.ceil(settings.STOP_QUORUM * tags)))


def many(tags: int) -> int:
    """How many tags on the move are the machine. One or two are a fault."""
    return max(3, quorum(tags))


def seems_off(sample: Floats) -> Flags:
    """A first guess at the stops in healthy rows, so that the stages can learn from the rest."""
    levels = np.array([_stop_level(line) for line in thinned(sample)])
    down = np.abs(sample) < levels[:, None]
    while True:
        off: Flags = down.sum(axis=0) >= quorum(len(sample))
        # A machine stops now and then. Tags that rest at zero, or flick to it, are something else.
        seldom = np.diff(off).sum() <= settings.MOST_SWITCHING * len(off)
        plausible = seldom and 1 - off.mean() >= settings.LEAST_RUNNING
        alone = (down[:, ~off] if plausible else down).mean(axis=1)
        if alone.max() <= settings.IDLE_SHARE:
            return off if plausible else np.zeros_like(off)
        down[alone.argmax()] = False


def learn_signs(live: Floats, look_rows: int, period: int) -> Records:
    """A record per tag. `live` is NaN where a reading is dead or the machine is off."""
    signs, (swings, far) = np.zeros(len(live), SIGNS), np.zeros((2, len(live)))
    signs["steady"] = signs["sinking"] = signs["fast"] = signs["astray"] = np.inf
    fine = max(settings.TREND_LOOKS) * period <= settings.FINE_TRENDS
    slowest = settings.SLOWEST_FINE_RUN_DOWN if fine else settings.SLOWEST_RUN_DOWN
    for tag, (line, sign) in enumerate(zip(live, signs, strict=True)):
        known = thinned(line[np.isfinite(line)])
        stop = _stop_level(known)
        if not stop or (known < stop).mean() > settings.IDLE_SHARE:
            continue
        edge, low, high = np.quantile(known, [settings.RANGE[0], 1 - settings.RARE, settings.RARE])
        sign["stop"], sign["low"] = stop, settings.LOW_LOAD * low
        sign["edge"] = edge if fine else sign["low"]
        sign["cold"], far[tag] = (
            settings.COLD_LEVEL * low,
            low - settings.COLD_RANGES * (high - low),
        )
        swings[tag] = 1 - low / high
        for place, looks in enumerate(settings.TREND_LOOKS):
            rows = looks * look_rows
            changes = thinned(np.abs(line[rows:] - line[:-rows]))
            if len(changes := changes[np.isfinite(changes)]):
                steady = slowest * looks * period * high
                fast = settings.FAST_MARGIN * np.quantile(changes, settings.FAST)
                sign["steady"][place], sign["fast"][place] = steady, max(steady, fast)
                noise = settings.SINKING * np.quantile(changes, settings.CALM) if fine else 0.0
                sign["sinking"][place] = max(steady, noise)
    signs["load"] = _load_tags(thinned(live, 4096), swings)
    if signs["load"].sum() < 2:
        signs["cold"] = np.maximum(signs["cold"], far)
    elif fine:
        _learn_steps(live, look_rows, signs)
    return signs


def _learn_steps(live: Floats, look_rows: int, signs: Records) -> None:
    """How each tag keeps step with the load, which is the mean of the load tags."""
    loads = signs["load"] > 0
    for place, looks in enumerate(settings.TREND_LOOKS):
        rows = looks * look_rows
        changes = thinned(live[:, rows:]) - thinned(live[:, :-rows])
        load = (changes[loads] / signs["stop"][loads, None]).mean(axis=0)
        for change, sign in zip(changes, signs, strict=True):
            known = np.isfinite(change + load)
            if sign["stop"] and load[known].any():
                own, led = change[known], load[known]
                sign["follows"][place] = follows = own @ led / (led @ led)
                astray = np.quantile(np.abs(own - follows * led), settings.FAST)
                sign["astray"][place] = max(settings.FAST_MARGIN * astray, sign["steady"][place])


def _stop_level(line: Floats) -> float:
    """0 for a tag that is constant, or does not keep to the positive side."""
    line = line[np.isfinite(line)]
    if not len(line) or np.ptp(line) == 0:
        return 0.0
    low, high = np.quantile(line, [0.01, 0.95])
    level = float(settings.STOP_LEVEL * high)
    return level if level > max(-low, 0) else 0.0


def _load_tags(sample: Floats, swings: Floats) -> Flags:
    """Those that move as one with the leading tag, and by a like share of their level."""
    known = np.isfinite(sample) & (swings > 0)[:, None]
    sample = np.where(known, sample, 0.0)
    centred = known * (sample - (sample.sum(axis=1) / np.maximum(known.sum(axis=1), 1))[:, None])
    squares = centred**2 @ known.T
    follows = centred @ centred.T > settings.LOAD_CORRELATION * np.sqrt(squares * squares.T)
    # A valve and its flow move as one too, but the machine does not follow them.
    weights = swings * follows.sum(axis=1) * (follows.sum(axis=1) >= many(len(swings)))
    leader = weights.argmax()
    alike: Flags = (swings >= settings.LOAD_SWING * swings[leader]) & (weights[leader] > 0)
    alike &= follows[leader]
    return alike
