"""Scores rows as they arrive."""

import os
from collections import deque

import numpy as np
import polars as pl

from forewarn.alarms.events import Event, Update
from forewarn.api.tables import Tables
from forewarn.data.frames import rows_of
from forewarn.data.rows import Rows
from forewarn.files import replacing
from forewarn.monitor.learned import Learned
from forewarn.monitor.scoring import Scorer, require_same_clock
from forewarn.monitor.storage import pack

_UNREAD_UPDATES = 10_000


class Stream:
    """Gives the same verdicts as `Monitor.score`, however the rows are split between pushes."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._learned: Learned = scorer.learned
        self._tables = Tables(self._learned.targets, self._learned.origin.zone)
        self._updates: deque[Update] = deque(maxlen=_UNREAD_UPDATES)

    def push(self, rows: object) -> pl.DataFrame:
        """The samples of a frame of new rows. Stamps must increase."""
        learned = self._learned
        time, values, zoned = rows_of(rows, learned.cleaner.reads)
        if not values.shape[1]:
            return self._tables.no_samples()
        if time is None:
            last, interval = self._scorer.memory["last"], learned.origin.interval
            time = np.arange(values.shape[1]) * interval + (0 if last is None else last + interval)
        else:
            require_same_clock(learned, zoned)
        scored, updates = self._scorer.step(Rows(time, values))
        self._updates.extend(updates)
        return self._tables.samples(scored)

    def updates(self) -> list[Update]:
        """The events that opened, worsened or cleared since the last call."""
        return [self._updates.popleft() for _ in range(len(self._updates))]

    @property
    def open_event(self) -> Event | None:
        return self._scorer.open_event

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what the stream remembers; `monitor.stream(resume=path)` carries on from it."""
        saved = {"monitor": self._learned.fingerprint, "memory": self._scorer.memory}
        with replacing(path) as scratch:
            scratch.write_bytes(pack(saved))
