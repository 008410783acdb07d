"""One asset's stream. Its checkpoint and the journal's later entries make it again, exactly."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NamedTuple, Self

import numpy as np

from forewarn.arrays import MINUTE, Saved
from forewarn.data.rows import Rows
from forewarn.detection.events import Event, Update
from forewarn.detection.states import NO_DATA, STATES
from forewarn.errors import ModelFileError
from forewarn.live import versions
from forewarn.live.feed import Feed
from forewarn.live.history import OUTLINE_ROWS, History, as_read_by
from forewarn.live.readings import READING, Readings
from forewarn.live.store import Database, Row
from forewarn.monitor.learned import Learned
from forewarn.monitor.scoring import Scorer
from forewarn.monitor.storage import VERSION, format_of, pack, unpack

_UNSAVED_ENTRIES = 1000
_UNSAVED_TIME = 10 * MINUTE

log = logging.getLogger("forewarn.live")


class Verdict(NamedTuple):
    time: int
    state: str
    score: float | None
    tag: str | None


class Watch:
    def __init__(
        self, asset: str, version: int, learned: Learned, feed: Feed, after: int | None = None
    ) -> None:
        """A stream with no history, whose rows will be stamped later than `after`."""
        # The healthy rows are most of a monitor's size. A refit takes them from the store.
        learned = replace(learned, examples=Rows(np.empty(0, np.int64), np.empty((0, 0))))
        self.asset, self.version, self.learned, self.feed = asset, version, learned, feed
        self.history = History(asset, feed.tags, learned)
        self.latest: Verdict | None = None
        self.heard: int | None = None
        """The time of day at which the last row with usable data arrived."""
        self.newest_row = after
        self.readings = self.rows = 0
        self.first_unsaved: int | None = None
        """The first journal entry that the checkpoint lacks."""
        self._scorer, self._feed_memory = Scorer(learned), feed.start(after)
        self._seq = self._unsaved_entries = self._unsaved_since = 0
        self._events: dict[str, Event] = {}
        self._stale = True
        self._lock = threading.Lock()

    @classmethod
    def restore(cls, db: Database, asset: str) -> Self | None:
        """The stream as it was at the last commit, if the store has one."""
        stream = db.execute("SELECT * FROM streams WHERE asset = ?", (asset,)).fetchone()
        if stream is None:
            return None
        source = f"The stream of {asset}"
        saved = unpack(stream["checkpoint"], source)
        if format_of(stream["checkpoint"]) != VERSION:
            raise ModelFileError(f"{source} comes from an older forewarn.")
        return cls.resume(db, stream, versions.monitor(db, stream["version"]), saved)

    @classmethod
    def resume(cls, db: Database, stream: Row, learned: Learned, saved: Saved) -> Self:
        """From a row of `streams` and its checkpoint's content, through the journal's entries."""
        asset = stream["asset"]
        feed = Feed(**saved["feed"] | {"tags": tuple(saved["feed"]["tags"])})
        watch = cls(asset, stream["version"], learned, feed, saved["newest_row"])
        watch._scorer, watch._feed_memory = (
            Scorer(watch.learned, saved["scorer"]),
            saved["feed_memory"],
        )
        watch.latest = saved["latest"] and Verdict(*saved["latest"])
        watch.heard, watch.readings, watch.rows = saved["heard"], saved["readings"], saved["rows"]
        watch._seq = stream["seq"]
        later = "SELECT seq, at, readings FROM journal WHERE seq > ? AND asset = ? ORDER BY seq"
        for seq, at, readings in db.execute(later, (watch._seq, asset)):
            # Their updates were committed together with the entries, so they are not told again.
            watch.take(np.frombuffer(readings, READING), at)
            watch.entered(seq, at)
        return watch

    def successor(self, version: int, learned: Learned, feed: Feed) -> "Watch":
        """The stream that follows this one with other settings, and keeps what still applies."""
        watch = Watch(self.asset, version, learned, feed, self.newest_row)
        watch.heard, watch.readings, watch.rows = self.heard, self.readings, self.rows
        watch._seq = self._seq
        if replace(self.feed, lateness=feed.lateness, longest_gap=feed.longest_gap) == feed:
            watch._feed_memory = self._feed_memory
        if version == self.version:
            watch._scorer, watch.latest = Scorer(watch.learned, self._scorer.memory), self.latest
        return watch

    def afresh(self) -> "Watch":
        """The stream that follows this one when its memory cannot be trusted."""
        watch = self.successor(self.version, self.learned, self.feed)
        watch._scorer, watch._feed_memory = Scorer(self.learned), self.feed.start(self.newest_row)
        watch.latest = None
        return watch

    def adopt(self, events: Sequence[Event]) -> None:
        """Score on from here with no history but these open events."""
        self._scorer, self._stale = Scorer(self.learned), True
        self._scorer.adopt(events, self.newest_row)

    def take(self, readings: Readings, at: int) -> list[Update]:
        """Score the rows that these readings complete. `at` plays no part in any verdict."""
        with self._lock:
            self.readings += len(readings)
            rows = self.feed.push(self._feed_memory, readings)
            if rows is None:
                return []
            scored, updates = self._scorer.step(as_read_by(self.learned, self.feed.tags, rows))
            self._stale = True
            for update in updates:
                self._events[update.event.id] = update.event
                if update.change == "cleared":
                    del self._events[update.event.id]
        self.history.add(rows, scored)
        self.rows += len(rows)
        self.newest_row = int(rows.time[-1])
        score, leading = float(scored.score[-1]), scored.leading[-1]
        self.latest = Verdict(
            self.newest_row,
            STATES[scored.state[-1]],
            score if np.isfinite(score) else None,
            self.learned.targets[leading] if leading >= 0 else None,
        )
        if (scored.state != NO_DATA).any():
            self.heard = at
        return updates

    def entered(self, seq: int, at: int) -> None:
        """Note the journal entry that holds the readings last taken."""
        if self.first_unsaved is None:
            self.first_unsaved, self._unsaved_since = seq, at
        self._seq = seq
        self._unsaved_entries += 1

    def checkpoint_due(self, now: int) -> bool:
        return self.first_unsaved is not None and (
            self.history.unsaved >= OUTLINE_ROWS
            or self._unsaved_entries >= _UNSAVED_ENTRIES
            or abs(now - self._unsaved_since) >= _UNSAVED_TIME
        )

    def checkpoint(self, db: Database, now: int) -> None:
        self.history.save(db, now)
        saved = {
            "feed": asdict(self.feed),
            "feed_memory": self._feed_memory,
            "scorer": self._scorer.memory,
            **{key: getattr(self, key) for key in _PLAIN},
        }
        db.execute(
            "INSERT INTO streams (asset, version, seq, checkpoint) VALUES (?, ?, ?, ?) "
            "ON CONFLICT (asset) DO UPDATE SET version = excluded.version, seq = excluded.seq, "
            "checkpoint = excluded.checkpoint",
            (self.asset, self.version, self._seq, pack(saved)),
        )
        self.first_unsaved, self._unsaved_entries = None, 0

    @property
    def open_events(self) -> list[Event]:
        """Diagnosed once per row at most. If that fails, the events stay as last seen."""
        with self._lock:
            if self._stale:
                self._stale = False
                try:
                    self._events = {event.id: event for event in self._scorer.open_events}
                except Exception:
                    log.exception("Diagnosing %r failed.", self.asset)
            return list(self._events.values())

    @property
    def counts(self) -> dict[str, int]:
        return {"accepted": self.readings, **self.feed.counts(self._feed_memory)}


_PLAIN = ("latest", "heard", "newest_row", "readings", "rows")
