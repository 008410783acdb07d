"""Scores rows as they arrive."""

import os
from collections import deque
from pathlib import Path
from typing import Self

import polars as pl

from forewarn.api.intake import Intake, narrowed
from forewarn.api.tables import Tables
from forewarn.arrays import Memory
from forewarn.data.options import ReadOptions
from forewarn.detection.events import Event, Update
from forewarn.errors import ModelFileError
from forewarn.files import replacing
from forewarn.monitor.learned import Learned
from forewarn.monitor.migration import open_events_in, places_before
from forewarn.monitor.scoring import Scorer
from forewarn.monitor.storage import format_of, pack, read_packed, unpack

_UNREAD_UPDATES = 10_000


class Stream:
    """Gives the same verdicts as `Monitor.score`, however the rows are split between pushes."""

    def __init__(self, scorer: Scorer, options: ReadOptions, intake: Memory | None = None) -> None:
        self._scorer = scorer
        self._learned: Learned = scorer.learned
        self._intake = Intake(scorer.learned, options)
        self._taken = intake or self._intake.start()
        self._tables = Tables(self._learned.targets, self._learned.origin.zone)
        self._updates: deque[Update] = deque(maxlen=_UNREAD_UPDATES)

    @classmethod
    def resume(cls, learned: Learned, options: ReadOptions, path: Path) -> Self:
        """Carry on from what `save` wrote."""
        packed = read_packed(path)
        saved, is_old = unpack(packed, str(path)), format_of(packed) == 1
        own = learned.origin.format_1.get("fingerprint") if is_old else learned.fingerprint
        if not own or saved.get("monitor") != own:
            raise ModelFileError(f"{path} is no stream of this monitor. Start a new stream.")
        if not is_old:
            return cls(Scorer(learned, saved["memory"]), options, saved["intake"])
        scorer = Scorer(learned)
        scorer.adopt(open_events_in(saved["memory"], learned), saved["memory"]["last"])
        return cls(scorer, options, narrowed(saved["intake"], places_before(learned)))

    def push(self, rows: object) -> pl.DataFrame:
        """The samples of a frame of new rows. Stamps must increase.

        With the option `every`, the samples are those of the intervals that these rows complete.
        """
        taken, ready = self._intake.step(self._taken, rows)
        if not len(ready):
            self._taken = taken
            return self._tables.no_samples()
        scored, updates = self._scorer.step(ready)
        self._taken = taken  # Only now, so that a refusal leaves the stream as it was.
        self._updates.extend(updates)
        return self._tables.samples(scored)

    def updates(self) -> list[Update]:
        """The events that opened, worsened or cleared since the last call."""
        return [self._updates.popleft() for _ in range(len(self._updates))]

    @property
    def open_events(self) -> list[Event]:
        """The most severe first."""
        return self._scorer.open_events

    @property
    def open_event(self) -> Event | None:
        """The most severe of `open_events`."""
        return next(iter(self.open_events), None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what the stream remembers; `monitor.stream(resume=path)` carries on from it."""
        saved = {
            "monitor": self._learned.fingerprint,
            "memory": self._scorer.memory,
            "intake": self._taken,
        }
        with replacing(path) as scratch:
            scratch.write_bytes(pack(saved))
