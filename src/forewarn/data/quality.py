"""How complete and alive each tag of a recording is, summed up in one pass."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from forewarn.arrays import HOUR, Flags, Floats, Integers, Stamps
from forewarn.data.clock import show_time
from forewarn.data.recording import Recording
from forewarn.data.store import block_rows
from forewarn.progress import advance

GAP_STEPS = 1.5
"""Rows further apart than this many usual steps have a gap between them."""

FROZEN_ROWS = 30
FROZEN_TIME = HOUR
"""A value that repeats exactly for this many rows, and this long, is listed as frozen."""

_LISTED = 5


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
    frozen: Stretches = field(default_factory=Stretches)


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
            "tags": [
                asdict(tag) | {"gaps": tag.gaps.to_json(zone), "frozen": tag.frozen.to_json(zone)}
                for tag in self.tags
            ],
        }


def summarise(recording: Recording, tags: list[str] | None = None) -> Quality:
    """The quality of the given tags, or of all."""
    tags = list(recording.tags) if tags is None else tags
    stamps = recording.part.stamps
    tallies = [_Tally(recording, tag) for tag in tags]
    gaps = Stretches()
    done = 0
    for rows in recording.chunks(tags, min(block_rows(len(tags)), 2**16)):
        time = stamps[max(done - 1, 0) : done + len(rows)]
        before = np.flatnonzero(np.diff(time) > GAP_STEPS * recording.step)
        gaps.add(time[before], time[before + 1])
        for index, tally in enumerate(tallies):
            tally.add(done, rows.values[index], None if rows.held is None else rows.held[index])
        done += len(rows)
        advance("Checking the data", done / recording.rows)
    return Quality(recording, gaps, [tally.finish() for tally in tallies])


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
        self._low, self._high, self._sum, self._last = np.inf, -np.inf, 0.0, np.nan
        self._missing, self._repeats = _Runs(), _Runs()

    def add(self, offset: int, values: Floats, held: Flags | None) -> None:
        missing = np.isnan(values)
        present = values[~missing] if missing.any() else values
        self._quality.readings += len(present)
        self._low = min(self._low, present.min(initial=np.inf))
        self._high = max(self._high, present.max(initial=-np.inf))
        self._sum += present.sum()
        repeats = np.append(values[0] == self._last, values[1:] == values[:-1])
        if held is not None:
            self._quality.held += int(held.sum())
            repeats &= ~held
        self._last = values[-1]
        self._close_runs(offset, missing, repeats)

    def finish(self) -> TagQuality:
        quality, rows = self._quality, len(self._stamps)
        self._close_runs(rows, np.zeros(1, bool), np.zeros(1, bool))
        quality.missing = rows - quality.readings
        quality.missing_share = quality.missing / rows
        if quality.readings:
            quality.minimum, quality.maximum = float(self._low), float(self._high)
            quality.mean = float(self._sum / quality.readings)
        return quality

    def _close_runs(self, offset: int, missing: Flags, repeats: Flags) -> None:
        first, last = self._missing.closed_by(offset, missing)
        self._quality.gaps.add(self._stamps[first], self._stamps[last] + self._step)
        first, last = self._repeats.closed_by(offset, repeats)
        many = last - first + 2 >= FROZEN_ROWS
        starts, ends = self._stamps[first[many] - 1], self._stamps[last[many]]
        long = ends - starts >= FROZEN_TIME
        self._quality.frozen.add(starts[long], ends[long])
