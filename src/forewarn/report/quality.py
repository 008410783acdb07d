"""How complete and alive each tag of a recording is."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from forewarn.arrays import Flags, Floats, Integers, Stamps
from forewarn.data.clock import GAP_STEPS, show_time
from forewarn.data.recording import Recording
from forewarn.data.store import block_rows
from forewarn.detection.sensor_health import INTERPOLATED, MISSING, STUCK, ZEROED, Codes
from forewarn.monitor.cleaning import Cleaner, Screen
from forewarn.monitor.sampling import sample_rows
from forewarn.progress import advance

_DEAD = {"frozen": STUCK, "zeroed": ZEROED, "interpolated": INTERPOLATED}
_LISTED = 5
_CHUNK_ROWS = 2**16


@dataclass
class Stretches:
    """How many stretches there are of some kind, and the longest few as (start, end) stamps."""

    count: int = 0
    duration: int = 0
    """Of all together, in microseconds."""
    longest: list[tuple[int, int]] = field(default_factory=list)

    def add(self, starts: Stamps, ends: Stamps) -> None:
        if not len(starts):
            return
        self.count += len(starts)
        self.duration += int((ends - starts).sum())
        best = np.argsort(starts - ends, kind="stable")[:_LISTED]
        found = self.longest + list(zip(starts[best].tolist(), ends[best].tolist(), strict=True))
        self.longest = sorted(found, key=lambda span: (span[0] - span[1], span))[:_LISTED]

    def to_json(self, zone: str | None) -> dict[str, Any]:
        longest = [
            {"start": show_time(start, zone), "end": show_time(end, zone)}
            for start, end in self.longest
        ]
        return {"count": self.count, "seconds": self.duration / 1e6, "longest": longest}


@dataclass
class TagQuality:
    tag: str
    unit: str
    description: str
    words: dict[str, int]
    """Words found in place of numbers, commonest first."""
    sentinels: dict[str, int]
    """Numbers that stand for "no reading", such as -9999."""
    marked_bad: int
    """Numbers that a quality code ruled out."""
    readings: int = 0
    missing: int = 0
    missing_share: float = 0.0
    held: int = 0
    """Rows to which a reading recorded on change was carried."""
    minimum: float | None = None
    mean: float | None = None
    maximum: float | None = None
    gaps: Stretches = field(default_factory=Stretches)
    """Runs of rows in which this tag is missing."""
    dead: dict[str, Stretches] = field(default_factory=lambda: {key: Stretches() for key in _DEAD})
    """Runs in which it is frozen, zeroed or interpolated, each from where it truly began."""

    def to_json(self, zone: str | None) -> dict[str, Any]:
        plain = {key: value for key, value in asdict(self).items() if key != "dead"}
        stretches = {"gaps": self.gaps, **self.dead}
        return plain | {key: each.to_json(zone) for key, each in stretches.items()}


@dataclass
class Quality:
    recording: Recording
    gaps: Stretches
    """Stretches without any row."""
    tags: list[TagQuality]

    def to_json(self) -> dict[str, Any]:
        """The whole summary in JSON values, with stamps on the plant's clock."""
        recording, zone = self.recording, self.recording.zone
        return {
            "name": recording.name,
            "rows": recording.rows,
            "start": show_time(recording.start, zone),
            "end": show_time(recording.end, zone),
            "step_seconds": recording.step / 1e6,
            "zone": zone,
            "notes": recording.notes,
            "gaps": self.gaps.to_json(zone),
            "tags": [tag.to_json(zone) for tag in self.tags],
        }


def summarise(
    recording: Recording, tags: list[str] | None = None, cleaner: Cleaner | None = None
) -> Quality:
    """The quality of the given tags, or of all.

    A monitor's `cleaner` says which of its tags are dead. Others are held to their own habits in
    the recording.
    """
    tags = list(recording.tags) if tags is None else tags
    tallies = {tag: _Tally(recording, tag) for tag in tags}
    known = cleaner.reads if cleaner else ()
    if cleaner:
        _tally(recording, known, cleaner.screen, tallies)
    if others := {tag: tally for tag, tally in tallies.items() if tag not in known}:
        sample, _ = sample_rows(recording.chunks(tags, block_rows(len(tags))), len(tags))
        _tally(recording, tags, Screen.fit(sample, max(recording.step, 1)), others)
    return Quality(recording, _gaps(recording), [tally.finish() for tally in tallies.values()])


def _gaps(recording: Recording) -> Stretches:
    gaps = Stretches()
    for first in range(0, recording.rows, _CHUNK_ROWS):
        time = recording.part.stamps[first : first + _CHUNK_ROWS + 1]
        before = np.flatnonzero(np.diff(time) > GAP_STEPS * recording.step)
        gaps.add(time[before], time[before + 1])
    return gaps


def _tally(
    recording: Recording, tags: Sequence[str], screen: Screen, tallies: dict[str, "_Tally"]
) -> None:
    memory, done = screen.start(), 0
    for rows in recording.chunks(tags, min(block_rows(len(tags)), _CHUNK_ROWS)):
        faults, since, _ = screen.step(memory, rows)[2]
        for line, tag in enumerate(tags):
            if tally := tallies.get(tag):
                tally.add(done, rows.values[line], None if rows.held is None else rows.held[line])
                tally.add_faults(done, faults[line], rows.time if since is None else since[line])
        done += len(rows)
        advance("Checking the data", done / recording.rows)


class _Runs:
    """Finds runs of true flags across chunks, as first and last row numbers."""

    def __init__(self) -> None:
        self._open = np.empty(0, np.int64)

    def closed_by(self, offset: int, flags: Flags) -> tuple[Integers, Integers]:
        if not len(self._open) and not flags.any():
            return self._open, self._open
        turns = np.flatnonzero(np.diff(flags, prepend=np.bool_(len(self._open)))) + offset
        edges = np.concatenate((self._open, turns))
        paired = len(edges) // 2 * 2
        self._open = edges[paired:]
        return edges[:paired:2], edges[1:paired:2] - 1


class _Tally:
    def __init__(self, recording: Recording, tag: str) -> None:
        findings = recording.findings
        self._stamps = recording.part.stamps
        self._step = recording.step
        self._quality = TagQuality(
            tag,
            recording.units.get(tag, ""),
            recording.descriptions.get(tag, ""),
            words=dict(findings.words[tag].most_common()),
            sentinels=dict(findings.sentinels[tag].most_common()),
            marked_bad=findings.marked_bad[tag],
        )
        self._low, self._high, self._sum = np.inf, -np.inf, 0.0
        self._missing, self._dead = _Runs(), _Runs()
        self._fault, self._since = 0, 0
        """Of the last row so far."""
        self._dead_until = recording.start

    def add(self, offset: int, values: Floats, held: Flags | None) -> None:
        missing = np.isnan(values)
        present = values[~missing] if missing.any() else values
        self._quality.readings += len(present)
        self._low = min(self._low, present.min(initial=np.inf))
        self._high = max(self._high, present.max(initial=-np.inf))
        self._sum += present.sum()
        self._quality.held += 0 if held is None else int(held.sum())
        self._add_gaps(offset, missing)

    def add_faults(self, offset: int, faults: Codes, since: Stamps) -> None:
        """A run of dead readings is of the kind that it had at its end, when most was known."""
        _, last = self._dead.closed_by(offset, faults > MISSING)
        if len(last):
            kinds = np.append(self._fault, faults)[last - offset + 1]
            starts, ends = np.append(self._since, since)[last - offset + 1], self._stamps[last]
            starts = np.maximum(starts, np.append(self._dead_until, ends[:-1]))
            self._dead_until = int(ends[-1])
            for key, kind in _DEAD.items():
                self._quality.dead[key].add(starts[kinds == kind], ends[kinds == kind])
        self._fault, self._since = int(faults[-1]), int(since[-1])

    def finish(self) -> TagQuality:
        quality, rows = self._quality, len(self._stamps)
        self._add_gaps(rows, np.zeros(1, bool))
        self.add_faults(rows, np.zeros(1, np.int8), np.zeros(1, np.int64))
        quality.missing = rows - quality.readings
        quality.missing_share = quality.missing / rows
        if quality.readings:
            quality.minimum, quality.maximum = float(self._low), float(self._high)
            quality.mean = float(self._sum / quality.readings)
        return quality

    def _add_gaps(self, offset: int, missing: Flags) -> None:
        first, last = self._missing.closed_by(offset, missing)
        self._quality.gaps.add(self._stamps[first], self._stamps[last] + self._step)
