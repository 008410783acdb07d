"""The one pass over the scored rows: it keeps what diagnosis and forecast need, and no more.

A sampled row becomes a vector: each tag's offset from its curve, the position along the curves,
then the gauges. An event is tallied on what it adds to its base, the vector before it began.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forewarn.arrays import Flags, Floats, Integers, Memory, Records, Stamps, inner_kernel, kernel
from forewarn.diagnosis import history
from forewarn.diagnosis.history import close_bin
from forewarn.diagnosis.relations import doubt, locate

FEWEST_ROWS = 3
"""For a diagnosis."""
_WILD = 5.0
"""In standard units. A reading further off must not haunt a later event."""
_MILD = 0.5
"""Below this share of the tolerable, all stretches count much alike."""
_GONE = 3.0
"""Times its noise: a residual within this is healthy."""
_CLEANER = 4.0
"""The weight of an event's rows before an older one grew, over those after."""
_STEADY_LOAD = 0.2
"""In standard units: a position that varies less tells little of a slope."""
_CALM_ROWS = 8
_EVERY_ROW = 256
"""An event's first rows are all sampled."""

PACE = np.dtype(
    [
        ("width", np.int64),  # of the history's narrowest bins, in microseconds
        ("stride", np.int64),  # one row in this many is sampled
        ("memory", np.int64),  # these are in rows: over which a size is averaged,
        ("onset", np.int64),  # that an alarm takes to be raised,
        ("blip", np.int64),  # that an event must last to be graded,
        ("settled", np.int64),  # over which a base is averaged,
        ("lag", np.int64),  # and the least by which a base precedes its event
    ]
)
_CLOCK = np.dtype([("wait", np.int64), ("bin", np.int64), ("over", np.int64), ("rows", np.int64)])
_ENTRY = np.dtype(
    [
        ("last", np.float64),
        ("earlier", np.float64),
        ("quick", np.float64),  # the mean over the rows that raise an alarm
        ("calm", np.float64),  # and over a few before those
        ("recalled", np.float64),  # the quick mean a few on-delays ago, and before that
        ("older", np.float64),
        ("lately", np.float64),  # a fading sum and its weight
        ("lately_weight", np.float64),
        ("settled", np.float64),  # the mean since an event last opened or closed
        ("settled_rows", np.float64),
        ("covariance", np.float64),  # with the position, over the same rows
        ("kept", np.float64, 2),  # the line through them, one lag and two lags ago
        ("base", np.float64, 2),
    ]
)
_TOTALS = np.dtype(
    [
        ("rows", np.int64),
        ("peak", np.float64),
        ("lead", np.int64),  # the target with the highest sum of scores
        ("weight", np.float64),
        ("squared_weight", np.float64),
        ("sustained", np.float64),  # the highest gauge's share of the tolerable
        ("graded", np.float64),  # the share at which it is next graded
    ]
)
_SUMS = np.dtype(
    [
        ("base", np.float64, 2),  # at position 0, and its slope
        ("level", np.float64, 2),  # what it added when a later event began
        ("onset", np.float64),
        ("recent", np.float64),  # a fading mean from zero, and the weight that it has reached
        ("recent_weight", np.float64),
        ("worst", np.float64),
        ("worst_weight", np.float64),
    ]
)
_TARGET = np.dtype(
    [("lead", np.float64), ("total", np.float64), ("size", np.float64), ("rows", np.float64)]
)


class Chunk(NamedTuple):
    time: Stamps
    score: Floats
    leading: NDArray[np.int32]
    newest: Flags
    """Whether the row counts towards the newest event."""
    cleaned: Floats
    expected: Floats


class Frame(NamedTuple):
    """How rows become vectors."""

    paces: Records
    lines: Integers
    """Each target's position among the tags."""
    shape: tuple[Floats, Floats, Floats, Floats, float, float, float]
    reach: float
    weights: Floats
    tolerable: Floats
    noise: Floats


class Stream(NamedTuple):
    clocks: Records
    entries: Records
    pending: Floats
    bins: Floats
    numbers: Integers


class Tally(NamedTuple):
    """One event's sums."""

    totals: Records
    sums: Records
    targets: Records

    @classmethod
    def empty(cls, entries: int, targets: int) -> "Tally":
        return cls(np.zeros(1, _TOTALS), np.zeros(entries, _SUMS), np.zeros(targets, _TARGET))

    def worst_stretch(self) -> tuple[Floats, float]:
        """The mean vector, and how many rows it is worth."""
        totals = self.totals[0]
        rows = totals["weight"] ** 2 / totals["squared_weight"]
        return _mean(self.sums["worst"], self.sums["worst_weight"]), max(rows, 1.0)

    def present(self) -> Floats:
        """The vector on its latest rows in alarm."""
        return _mean(self.sums["recent"], self.sums["recent_weight"])


def start(tags: int, gauges: int) -> Memory:
    entries = np.zeros(tags + 1 + gauges, _ENTRY)
    entries["last"] = entries["earlier"] = np.nan
    return Stream(np.zeros(1, _CLOCK), entries, **history.start(1 + gauges))._asdict()


def lately(stream: Stream, tally: Tally, tags: int) -> tuple[Floats, float]:
    """Like `worst_stretch` for the latest rows, in alarm or not. A slow fault shows there first."""
    sums, weights = stream.entries["lately"], stream.entries["lately_weight"]
    mean = _mean(sums, weights)
    return mean - tally.sums["base"] @ [1, np.nan_to_num(mean[tags])], max(weights.max(), 1.0)


def begin(stream: Stream, frame: Frame, under: Tally | None, *, relative: bool) -> Tally:
    """The tally of an event that opens on the last row followed, over the one that was newest."""
    entries, tags, pace = stream.entries, len(frame.shape[0]), frame.paces[0]
    tally = Tally.empty(len(entries), len(frame.lines))
    if relative or under:
        tally.sums["base"] = entries["base"]
        tally.sums["base"][tags] = 0.0
    if under:
        under.sums["level"] = tally.sums["base"] - under.sums["base"]
    before = entries["older"] if relative else entries["calm"]
    tally.sums["onset"] = np.nan_to_num(entries["quick"] - before)
    rows = int(pace["onset"] if relative else max(stream.clocks["over"][0], 1))
    added = entries["quick"] - tally.sums["base"] @ [1, entries["quick"][tags]]
    tally.totals["rows"] = rows
    _absorb(tally, frame, added, rows)
    residuals, known = added[tags + 1 :][: len(frame.lines)], tally.targets
    known["total"], known["rows"] = np.nan_to_num(residuals), np.isfinite(residuals)
    known["size"] = np.abs(known["total"])
    entries["settled_rows"] = 0.0
    return tally


def end(stream: Stream, tally: Tally) -> None:
    """Take the newest event's level out of what the next one will be measured from."""
    entries = stream.entries
    entries["kept"] = entries["base"] = tally.sums["base"]
    entries["settled_rows"] = 0.0


def resize(stream: Stream, tally: Tally, later: list[Tally], factor: float, tags: int) -> None:
    """An older event has grown by this factor, or ended with 0. The later ones stand on it."""
    growth = (factor - 1) * tally.sums["level"]
    if factor > 1:
        # Errors in a small level would grow with it, so take what the newest seems to have gained.
        newest = later[-1]
        gained = newest.present() - newest.worst_stretch()[0]
        growth[:, 0] = np.where(np.isnan(gained), growth[:, 0], gained)
        growth[tags] = 0.0
        newest.sums["recent"] -= growth[:, 0] * newest.sums["recent_weight"]
        # Its earlier rows had less of the older fault mixed in, so they show its cause best.
        scale = min(_CLEANER, 1e100 / newest.totals["weight"][0])
        newest.sums["worst"] *= scale
        newest.sums["worst_weight"] *= scale
        newest.totals["weight"] *= scale
        newest.totals["squared_weight"] *= scale**2
    for each in later:
        each.sums["base"] += growth
    if factor:
        tally.sums["level"] += growth
        tally.sums["recent"] *= factor
        tally.totals["sustained"] *= factor
    stream.entries["settled_rows"] = 0.0


def _mean(sums: Floats, weights: Floats) -> Floats:
    """NaN where half of the weight is missing."""
    return np.asarray(sums / np.where(weights > 0.5 * weights.max(), weights, np.nan))


@kernel
def follow(
    chunk: Chunk, first: int, stop: int, last: int, frame: Frame, stream: Stream, tally: Tally
) -> int:
    """Take in rows `first` to `stop`, and those before `last` into the newest event's `tally`.

    That has no rows if none is open. Gives the row on which it is due to be graded, or else `stop`.
    """
    pace, clock, totals = frame.paces[0], stream.clocks[0], tally.totals[0]
    time, score, leading, newest, cleaned, expected = chunk
    lines, sums, targets, tags = frame.lines, tally.sums, tally.targets, len(frame.shape[0])
    vector = np.empty(len(sums))
    for row in range(first, stop):
        if np.isnan(score[row]):
            continue
        clock.over = (clock.over + 1) * (score[row] > 1 and not totals.rows)
        alarm, due = newest[row] and row < last and totals.rows > 0, clock.wait <= 0
        clock.wait = pace.stride - 1 if due else clock.wait - 1
        closely = (alarm and totals.rows < _EVERY_ROW) or 0 < clock.over < _EVERY_ROW
        if due or closely:
            _measure(cleaned, expected, row, frame, stream, vector, 1 if closely else pace.stride)
        if due:
            _remember(stream, pace, time[row], vector, tags, not (clock.over or totals.rows))
        if not alarm:
            continue
        lead, noise = totals.lead, frame.noise[totals.lead]
        own = sums[tags + 1 + lead]
        position = stream.entries[tags].last
        residual = (
            cleaned[lines[lead], row] - expected[lead, row] - own.base[0] - own.base[1] * position
        )
        if abs(residual) < _GONE * noise and abs(own.recent) > _GONE**2 * noise * own.recent_weight:
            continue  # the alarm lingers, but the deviation has gone
        totals.rows += 1
        totals.peak = max(totals.peak, score[row])
        targets[leading[row]].lead += score[row]
        totals.lead = leading[row] if targets[leading[row]].lead > targets[lead].lead else lead
        for at in range(len(lines)):
            base = sums[tags + 1 + at].base
            residual = cleaned[lines[at], row] - expected[at, row] - base[0] - base[1] * position
            if np.isfinite(residual):
                target = targets[at]
                target.total, target.size = target.total + residual, target.size + abs(residual)
                target.rows += 1
        if due or closely:
            for at in range(len(vector)):
                vector[at] -= sums[at].base[0] + sums[at].base[1] * position
            _absorb(tally, frame, vector, 1 if closely else pace.stride)
            if totals.rows >= pace.blip and totals.sustained >= totals.graded:
                return row
    return stop


@inner_kernel
def _measure(
    cleaned: Floats,
    expected: Floats,
    row: int,
    frame: Frame,
    stream: Stream,
    vector: Floats,
    rows: int,
) -> None:
    """Write the row's vector, which stands for so many rows."""
    mean, scale, axis, curves, low, high, sway = frame.shape
    locate(cleaned, row, mean, scale, axis, curves, low, high, sway, vector)
    weights, over = frame.weights, stream.clocks[0].over
    for at in range(len(frame.lines)):
        vector[len(mean) + 1 + at] = cleaned[frame.lines[at], row] - expected[at, row]
    for gauge in range(len(weights)):
        total = 0.0
        for at in range(weights.shape[1]):
            total += weights[gauge, at] * vector[at] if weights[gauge, at] else 0.0
        vector[weights.shape[1] + gauge] = total
    gain = min(max(2 * rows / frame.paces[0].onset, 1 / over if over else 0.0), 1.0)
    for at in range(len(vector)):
        entry, new = stream.entries[at], vector[at]
        last, earlier = (new, new) if over == 1 else (entry.last, entry.earlier)
        entry.earlier, entry.last = last, new
        if not np.isnan(new + last + earlier) and not 0 < over < FEWEST_ROWS:
            # The median of three drops a lone spike.
            vector[at] = new = max(min(new, last), min(max(new, last), earlier))
        entry.quick = new if np.isnan(entry.quick) else entry.quick + gain * (new - entry.quick)


@inner_kernel
def _remember(
    stream: Stream, pace: Records, stamp: int, vector: Floats, tags: int, calm: bool
) -> None:
    clock, pending = stream.clocks[0], stream.pending
    keep = max(1 - pace.stride / (2 * pace.memory), 0.5)
    clock.rows += pace.stride
    keeping, recalling = (
        clock.rows % pace.lag < pace.stride,
        clock.rows % (3 * pace.onset) < pace.stride,
    )
    place = stream.entries[tags]
    moved = vector[tags] - place.settled if place.settled_rows else 0.0
    usual, variance = place.settled, place.covariance + _STEADY_LOAD**2
    for at in range(len(vector)):
        entry, there = stream.entries[at], np.isfinite(vector[at])
        if keeping and entry.settled_rows:
            slope = entry.covariance / variance
            entry.base[0], entry.base[1] = entry.kept[0], entry.kept[1]
            entry.kept[0], entry.kept[1] = entry.settled - slope * usual, slope
        if there:
            entry.settled_rows = min(entry.settled_rows + pace.stride, pace.settled)
            share, off = pace.stride / entry.settled_rows, vector[at] - entry.settled
            entry.settled += share * off
            entry.covariance = (1 - share) * (entry.covariance + share * off * moved)
        if recalling:
            entry.older, entry.recalled = entry.recalled, entry.quick
        if at <= tags:
            offset = min(max(vector[at], -_WILD), _WILD) if there else 0.0
            entry.lately = keep * entry.lately + pace.stride * offset
            entry.lately_weight = keep * entry.lately_weight + pace.stride * there
            entry.calm += calm * there * (offset - entry.calm) / _CALM_ROWS
    if stamp // pace.width != clock.bin:
        if pending[1, 0]:
            close_bin(clock.bin, pending, stream.bins, stream.numbers)
        clock.bin = stamp // pace.width
    for series in range(pending.shape[1]):
        if abs(vector[tags + series]) < 1e30:
            pending[0, series] += vector[tags + series]
            pending[1, series] += 1


@inner_kernel
def _absorb(tally: Tally, frame: Frame, added: Floats, rows: int) -> None:
    """Add a vector, which stands for so many rows, to an event's sums."""
    gain, totals = min(rows / frame.paces[0].memory, 0.5), tally.totals[0]
    first_gauge, present = len(added) - len(frame.tolerable), 1e-6
    totals.sustained = 0.0
    for at in range(len(added)):
        sums = tally.sums[at]
        if np.isfinite(added[at]):
            sums.recent += gain * (added[at] - sums.recent)
            sums.recent_weight += gain * (1 - sums.recent_weight)
            if at >= first_gauge:
                share = abs(sums.recent) / frame.tolerable[at - first_gauge]
                totals.sustained = max(totals.sustained, share)
                present = max(present, share / sums.recent_weight)
    # The worst stretches count far more, as they show the cause most clearly.
    trust = doubt(added[len(frame.shape[0])], frame.shape[4], frame.shape[5], frame.reach) ** -8
    weight = (trust if trust > 1e-30 else 1e-30) * (_MILD + min(present, 1e6)) ** 4
    totals.weight += rows * weight
    totals.squared_weight += rows * weight**2
    for at in range(len(added)):
        if np.isfinite(added[at]):
            tally.sums[at].worst += rows * weight * added[at]
            tally.sums[at].worst_weight += rows * weight
