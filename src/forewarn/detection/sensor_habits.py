"""What each sensor does in health, and so how flat, straight or quiet it may be while alive."""

import numpy as np

from forewarn.arrays import Flags, Floats, Integers, Records, thinned
from forewarn.detection import settings

CHORDS = 9
"""Interpolation errors are tabled for segments of 1, 2, 4... rows."""

HABITS = np.dtype(
    [
        ("flat_rows", np.int64),  # repeats after which it is stuck
        ("rests", np.float64, 3),  # values at which it may stay for ever, or NaN
        ("limits", np.float64, 2),  # its healthy extremes, at which control may hold it
        ("quiet", np.float64, len(settings.QUIET_ROWS)),  # a smaller range is stuck
        ("calm", np.float64),  # if the mean move is smaller than this as well
        ("zero", np.float64),  # the band around zero; 0 if it may read zero
        ("leap", np.float64),  # a larger move is not the machine's
        ("bend", np.float64),  # the largest second difference of a line
        ("line_rows", np.int64),  # straight rows after which it is interpolated
        ("odd_rows", np.int64),  # straight rows that were never seen in health
        ("chord_error", np.float64, CHORDS),  # what a line misses, by its length
    ]
)

_NEVER = 2**40
_MOST_DECIMALS = 6


def learn_habits(sample: Floats, interval: int) -> Records:
    """A record per tag. `sample` is (tags, rows), with NaN where the machine is off."""
    habits = np.zeros(len(sample), HABITS)
    sample = sample[:, ~_feed_freezes(sample)]
    for line, habit in zip(sample, habits, strict=True):
        habit["flat_rows"] = habit["line_rows"] = habit["odd_rows"] = _NEVER
        line = line[np.isfinite(line)]
        if len(line) > 2 and np.ptp(line) > 0:
            _learn(line, interval, habit)
    return habits


def _feed_freezes(sample: Floats) -> Flags:
    """The rows on which every tag repeats for long. However often, that is no sensor's habit."""
    moves = np.diff(sample, prepend=np.nan)
    still = ((moves == 0).sum(axis=0) > 2) & ~(np.abs(moves) > 0).any(axis=0)
    rare = int(np.quantile(_runs(still), settings.RARE, method="higher"))
    return _in_long_run(still, settings.DEAD_MARGIN * (rare + 1))


def _learn(line: Floats, interval: int, habit: Records) -> None:
    moves = np.abs(np.diff(line))
    calm = settings.CALM * min(settings.CALM_INTERVAL / interval, 1) ** 0.5
    habit["calm"] = np.quantile(thinned(moves[moves > 0]), calm)
    habit["leap"] = _leap(moves[moves > 0])
    zero = settings.ZERO_BAND * np.quantile(thinned(np.abs(line[line != 0])), 0.5)
    habit["zero"] = 0.0 if _is_habit(np.abs(line) < zero, moves) else zero
    for place, value in enumerate((line.min(), line.max(), 0.0)):
        there = line == value
        rests = (there[1:] & there[:-1]).mean() > 1 - settings.RARE
        habit["rests"][place] = value if rests and _is_habit(there, moves) else np.nan

    free = ~np.isin(line, habit["rests"])
    repeats = (moves == 0) & free[1:]
    flat_rows = max(settings.DEAD_MARGIN * _longest_usual(_runs(repeats)), settings.FEWEST_REPEATS)
    habit["flat_rows"] = flat_rows
    alive = np.append(True, ~_in_long_run(repeats, flat_rows)) & (np.abs(line) >= habit["zero"])
    if alive.sum() <= 2:
        return
    line, free = line[alive], free[alive]

    bends = np.abs(np.diff(line, 2))
    usual = np.median(thinned(bends[bends > 0])) if bends.any() else 0.0
    habit["bend"] = max(settings.LINE_TOLERANCE * usual, 1.5 * _rounding(thinned(line, 1024)))
    straight = (bends <= habit["bend"]) & free[2:]
    runs = _runs(straight)
    shortest = max(settings.SHORTEST_LINE // interval, settings.SHORTEST_LINE_ROWS, flat_rows)
    habit["odd_rows"] = _longest_usual(runs) + 1
    habit["line_rows"] = line_rows = max(settings.DEAD_MARGIN * _longest_usual(runs), shortest)
    line = line[np.append([True, True], ~_in_long_run(straight, line_rows))]

    habit["quiet"] = [_quiet_range(line, rows) for rows in settings.QUIET_ROWS]
    habit["limits"] = line.min(), line.max()
    # The model has met the noise, and any interpolation, of the healthy rows already.
    met = _chord_error(line, 2 * round(np.minimum(runs, line_rows).mean() + 1))
    errors = np.maximum.accumulate([_chord_error(line, 2**n) for n in range(CHORDS)])
    habit["chord_error"] = np.sqrt(np.maximum(errors**2 - met**2, 0))


def _is_habit(there: Flags, moves: Floats) -> bool:
    """Whether a tag comes to a level often, or comes or goes by an ordinary move."""
    crosses = there[1:] != there[:-1]
    if not 0 < crosses.sum() < 2 * settings.HABIT - 1:
        return bool(crosses.any())
    others = moves[~crosses & (moves > 0)]
    return not len(others) or bool(moves[crosses].min() < _leap(others))


def _leap(moves: Floats) -> float:
    return settings.LEAP * float(np.quantile(thinned(moves), settings.RARE))


def _runs(flags: Flags) -> Integers:
    """The number of true flags before each false one, and at the end."""
    return np.diff(np.flatnonzero(np.concatenate(([True], ~flags, [True])))) - 1


def _in_long_run(flags: Flags, rows: int) -> Flags:
    runs = _runs(flags)
    return np.repeat(runs >= rows, runs + 1)[:-1] & flags


def _longest_usual(runs: Integers) -> int:
    """The longest run, but for one or two that are far longer than any other."""
    if len(runs) < settings.DEAD_MARGIN * settings.HABIT:
        return _NEVER
    ordered = np.sort(runs)
    return int(min(ordered[-1], settings.DEAD_MARGIN * ordered[-settings.HABIT]))


def _rounding(line: Floats) -> float:
    """The last decimal place that the export keeps, or 0."""
    for decimals in range(_MOST_DECIMALS + 1):
        scaled = line * 10.0**decimals
        if (np.abs(scaled - scaled.round()) < 1e-3).all() and np.ptp(scaled) > 0.5:
            return 10.0**-decimals
    return 0.0


def _quiet_range(line: Floats, rows: int) -> float:
    """Far less than the least range over any stretch of `rows`, which is a power of two."""
    stretches = len(line) / rows
    if stretches < settings.HABIT:
        return 0.0
    low = high = line
    for doubling in range(rows.bit_length() - 1):
        by = 2**doubling
        low, high = np.minimum(low[by:], low[:-by]), np.maximum(high[by:], high[:-by])
    margin = settings.DEAD_MARGIN * max(settings.AMPLE_STRETCHES / stretches, 1) ** 0.5
    return float((high - low).min() / margin)


def _chord_error(line: Floats, rows: int) -> float:
    """The robust standard deviation of readings about the middle of a chord of `rows`."""
    if not 1 < rows < len(line):
        return 0.0
    first, middle, last = (
        thinned(line[at:][: len(line) - rows], 2048) for at in (0, rows // 2, rows)
    )
    return 1.4826 * float(np.median(np.abs(middle - (first + last) / 2)))
