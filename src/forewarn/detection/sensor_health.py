"""The one owner of "dead": which readings are missing, stuck, zeroed or interpolated."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from forewarn.arrays import Flags, Floats, Memory, Records, Stamps, kernel
from forewarn.data.rows import Rows
from forewarn.data.spans import EARLIEST
from forewarn.detection import settings
from forewarn.detection.sensor_habits import HABITS, learn_habits

FAULTS = ("", "missing", "stuck", "zeroed", "interpolated")
ALIVE, MISSING, STUCK, ZEROED, INTERPOLATED = range(5)

Codes = NDArray[np.int8]

_RULES = np.dtype(
    [
        ("zero_wait", np.int64),
        ("noise_range", np.float64),
        ("nearby_corners", np.int64),
        ("compressed_for", np.int64),
        ("longest_segment", np.int64),
        ("longest_segment_means", np.float64),
        ("quiet_rows", np.int64, len(settings.QUIET_ROWS)),
    ]
)
_TRACK = np.dtype(
    [
        ("fault", np.int64),
        ("dead_since", np.int64),
        ("stamp", np.int64),  # of the last reading
        ("value", np.float64),
        ("move", np.float64),
        ("flat", np.int64),  # repeats so far
        ("flat_since", np.int64),
        ("straight", np.int64),  # rows on one line so far
        ("straight_since", np.int64),
        ("straight_from", np.float64),  # the reading at which the line began
        ("extremes", np.float64, 2),  # the furthest that it has gone without a leap
        ("odd", np.int64),  # whether either run is longer than any in health
        ("odd_runs", np.int64),  # how many such runs have ended
        ("corners", np.int64),  # since the last of them
        ("compressed_until", np.int64),
        ("segments", np.int64),  # since it became compressed
        ("segment", np.float64),  # their mean length in rows
        ("zero_since", np.int64),
        ("leapt", np.int64),  # whether it came to zero by a leap
        ("centre", np.float64),  # while stuck: where, and within what reach
        ("reach", np.float64),
        ("quiet_since", np.int64),
    ]
)
_STRETCH = np.dtype(
    [
        ("rows", np.int64),
        ("since", np.int64),
        ("low", np.float64),
        ("high", np.float64),
        ("path", np.float64),  # the sum of the moves' sizes
    ]
)
_NONE_HELD = np.zeros((0, 0), bool)


class Findings(NamedTuple):
    """Each array is (tags, rows)."""

    faults: Codes
    """Position in `FAULTS`."""
    dead_since: Stamps | None
    """Where a reading is dead, the stamp from which it has been. None if none is."""
    reading_errors: Floats | None
    """The standard error that interpolation adds to a live reading. None if it adds none."""


@dataclass(frozen=True)
class SensorHealth:
    """Looks at each tag alone, so it cannot know that a stop explains a flat or zero reading."""

    habits: Records
    rules: Records

    @classmethod
    def fit(cls, sample: Floats, interval: int) -> Self:
        """`sample` is (tags, rows) of healthy readings, with NaN where the machine is off."""
        rules = (
            max(settings.ZERO_WAIT, settings.ZERO_WAIT_ROWS * interval),
            settings.NOISE_RANGE,
            settings.NEARBY_CORNERS,
            max(settings.COMPRESSED_FOR, settings.COMPRESSED_FOR_ROWS * interval),
            settings.LONGEST_SEGMENT // interval,
            settings.LONGEST_SEGMENT_MEANS,
            settings.QUIET_ROWS,
        )
        return cls(learn_habits(sample, interval), np.array([rules], _RULES))

    def fits(self, tags: int) -> bool:
        """Whether the arrays have the sizes that the compiled loop trusts."""
        found = self.habits.dtype, self.habits.shape, self.rules.dtype, self.rules.shape
        return bool(found == (HABITS, (tags,), _RULES, (1,)))

    def start(self) -> Memory:
        tracks = np.zeros(len(self.habits), _TRACK)
        tracks["value"], tracks["compressed_until"] = np.nan, EARLIEST
        tracks["extremes"] = self.habits["limits"]
        stretches = np.zeros((len(tracks), len(settings.QUIET_ROWS)), _STRETCH)
        stretches["low"], stretches["high"] = np.inf, -np.inf
        return {"tracks": tracks, "stretches": stretches}

    def step(self, memory: Memory, rows: Rows) -> Findings:
        held = _NONE_HELD if rows.held is None else rows.held
        state = memory["tracks"], memory["stretches"]
        faults, since, errors, dead, coarse = _examine(
            rows.time, rows.values, held, self.habits, self.rules, *state
        )
        return Findings(faults, since if dead else None, errors if coarse else None)


@kernel
def _examine(
    time: Stamps,
    values: Floats,
    held: Flags,
    habits: Records,
    all_rules: Records,
    tracks: Records,
    stretches: Records,
) -> tuple[Codes, Stamps, Floats, bool, bool]:
    faults, since = np.zeros(values.shape, np.int8), np.zeros(values.shape, np.int64)
    errors, rules = np.zeros(values.shape), all_rules[0]
    dead = coarse = False
    for tag in range(len(values)):
        habit, track, stretch = habits[tag], tracks[tag], stretches[tag, 0]
        for row in range(len(time)):
            value, stamp, error = values[tag, row], time[row], 0.0
            if np.isnan(value):
                fault, start = MISSING, stamp
            elif len(held) and held[tag, row] and not np.isnan(track.value):
                # A carried value is no news, so the last verdict stands.
                fault, start = (ALIVE if track.fault == MISSING else track.fault), stamp
            else:
                length = track.straight + 1
                _follow(track, stretch, habit, stamp, value)
                if stretch.rows >= rules.quiet_rows[0]:
                    _close_stretches(stretches[tag], track, habit, rules)
                if not _is_suspect(track, habit, rules):
                    continue
                _note_compression(track, habit, rules, length)
                fault, start, error = _judge(track, habit, rules)
            if fault:
                if not track.fault:
                    track.dead_since = start
                faults[tag, row], since[tag, row], dead = fault, track.dead_since, True
            elif error:
                errors[tag, row], coarse = error, True
            track.fault = fault
    return faults, since, errors, dead, coarse


@kernel
def _follow(track: Records, stretch: Records, habit: Records, stamp: int, value: float) -> None:
    """Bring the runs up to date with a reading."""
    move = value - track.value
    if abs(value) < habit.zero and not abs(track.value) < habit.zero:
        track.zero_since, track.leapt = stamp, not abs(move) < habit.leap
    if track.reach and not abs(value - track.centre) < track.reach:
        track.reach = 0.0
    lowest, highest = track.extremes[0], track.extremes[1]
    leaves = not lowest <= value <= highest and lowest <= track.value <= highest
    if leaves and abs(move) < habit.leap:
        track.extremes[int(value > highest)] = value
    # Without branches: whether a noisy reading repeats or lies in line cannot be predicted.
    same, bent = move == 0, not abs(move - track.move) <= habit.bend
    track.flat = (track.flat + 1) * same
    track.flat_since += (stamp - track.flat_since) * (not same)
    track.straight = (track.straight + 1) * (not bent)
    track.straight_since += (track.stamp - track.straight_since) * bent
    track.straight_from = track.value if bent else track.straight_from
    track.corners += bent
    track.stamp, track.value, track.move = stamp, value, move
    if not stretch.rows:
        stretch.since = stamp
    else:
        stretch.path += abs(move)
    stretch.low, stretch.high = min(stretch.low, value), max(stretch.high, value)
    stretch.rows += 1


@kernel
def _close_stretches(stretches: Records, track: Records, habit: Records, rules: Records) -> None:
    """See whether each full stretch held nothing but a little noise, and add it to the next."""
    for level in range(len(stretches)):
        stretch = stretches[level]
        if stretch.rows < rules.quiet_rows[level]:
            return
        spanned = stretch.high - stretch.low
        move = stretch.path / stretch.rows
        noise = spanned < rules.noise_range * move and move < habit.calm
        if noise and spanned < habit.quiet[level] and not track.reach:
            centre = (stretch.high + stretch.low) / 2
            if not _at_limit(track, habit, centre, max(spanned, habit.bend)):
                track.centre, track.reach = centre, habit.quiet[level]
                track.quiet_since = stretch.since
        if level + 1 < len(stretches):
            longer = stretches[level + 1]
            longer.since = longer.since if longer.rows else stretch.since
            longer.low, longer.high = min(longer.low, stretch.low), max(longer.high, stretch.high)
            longer.rows += stretch.rows
            longer.path += stretch.path
        stretch.rows, stretch.path, stretch.low, stretch.high = 0, 0.0, np.inf, -np.inf


@kernel
def _at_limit(track: Records, habit: Records, value: float, noise: float) -> bool:
    """Whether an end stop or a controller may hold the tag here, since it has never gone beyond."""
    for side in range(2):
        if min(abs(value - habit.limits[side]), abs(value - track.extremes[side])) <= 2 * noise:
            return True
    return False


@kernel
def _is_suspect(track: Records, habit: Records, rules: Records) -> bool:
    """Whether `_judge` could find anything. Nearly every reading is spared it."""
    return bool(
        (track.fault | track.odd)
        | (abs(track.value) < habit.zero)
        | (track.reach > 0)
        | (track.flat >= habit.flat_rows)
        | (track.straight >= habit.odd_rows)
        | (track.stamp < track.compressed_until)
    )


@kernel
def _note_compression(track: Records, habit: Records, rules: Records, length: int) -> None:
    """An outage is one long segment amid raw readings. In compressed data they follow each other.

    `length` is that of the segment before the last reading.
    """
    compressed = track.stamp < track.compressed_until
    odd = track.flat >= habit.flat_rows or track.straight >= habit.odd_rows
    if compressed and not track.straight:
        track.segments += 1
        track.segment += (length - track.segment) / min(track.segments, rules.nearby_corners)
    if track.odd and not odd:
        if compressed or (track.odd_runs and track.corners < rules.nearby_corners):
            track.compressed_until = track.stamp + rules.compressed_for
        if not compressed:
            track.segments, track.segment = 1, length
        track.odd_runs, track.corners = track.odd_runs + 1, 0
    track.odd = odd


@kernel
def _judge(track: Records, habit: Records, rules: Records) -> tuple[int, int, float]:
    """The last reading's fault and since when, or else its standard error."""
    value, flat_rows, line_rows = track.value, habit.flat_rows, habit.line_rows
    if abs(value) < habit.zero:
        lasted = track.flat >= flat_rows or track.stamp - track.zero_since >= rules.zero_wait
        if track.leapt or lasted:
            return ZEROED, track.zero_since, 0.0
    if value == habit.rests[0] or value == habit.rests[1] or value == habit.rests[2]:
        return ALIVE, 0, 0.0
    if track.reach:
        return STUCK, track.quiet_since, 0.0
    compressed = track.stamp < track.compressed_until
    if compressed or track.corners < rules.nearby_corners:
        longest = max(rules.longest_segment, int(rules.longest_segment_means * track.segment))
        line_rows = max(line_rows, longest)
        if track.odd_runs:  # data that begins flat is more likely frozen than compressed
            flat_rows = max(flat_rows, longest)
    level = abs(value - track.straight_from) <= 2 * habit.bend
    resting = level and _at_limit(track, habit, value, habit.bend)
    if resting and not habit.limits[0] <= value <= habit.limits[1]:
        return ALIVE, 0, 0.0  # health did not show how still it is at this limit
    # A gentle line that is rounded repeats itself, but for a small part of its length.
    if track.straight >= max(line_rows, 2 * track.flat) and not resting:
        return INTERPOLATED, track.straight_since, 0.0
    if track.flat >= flat_rows:
        if not resting:  # a flicker of the last digit will not revive it
            track.centre, track.reach, track.quiet_since = value, habit.bend, track.flat_since
        return STUCK, track.flat_since, 0.0
    if not compressed and track.straight < habit.odd_rows:
        return ALIVE, 0, 0.0
    # A lone line is on average half done. Compression ends a segment before it errs much.
    length = track.segment if compressed else 2.0 * track.straight
    place = min(np.log2(max(length, 1.0)), len(habit.chord_error) - 1.001)
    below, above = habit.chord_error[int(place)], habit.chord_error[int(place) + 1]
    return ALIVE, 0, below + (above - below) * (place - int(place))
