"""Scores readings as they are delivered. Readings and their consequences are one commit."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from prometheus_client import Histogram

from forewarn.data.clock import show_time
from forewarn.data.durations import describe_duration
from forewarn.errors import ForewarnError, OptionError, suggest
from forewarn.fleet.entry import Entry
from forewarn.live import event_log, versions
from forewarn.live.assets import ZONE_REMEDY, LiveAsset, NotFoundError, Unwatched, feed_for
from forewarn.live.event_log import SERVICE
from forewarn.live.outbox import Outbox
from forewarn.live.readings import Delivery, Readings, now
from forewarn.live.settings import Settings
from forewarn.live.store import Database, Store
from forewarn.live.watch import Watch
from forewarn.monitor.learned import Learned

_CHECKPOINTS_AT_ONCE = 50
"""Few enough for a delivery not to notice the wait."""
_MOST_UNSAVED_ROWS = 5000
_NAMES_IN_A_MESSAGE = 50

log = logging.getLogger("forewarn.live")


@dataclass
class Receipt:
    accepted: int = 0
    refused: int = 0
    verdicts: int = 0
    problems: list[str] = field(default_factory=list)

    def refuse(self, count: int, problem: str) -> None:
        self.refused += count
        if len(self.problems) < 10 and problem not in self.problems:
            self.problems.append(problem)


class Engine:
    """Any thread may call it. Changes take turns."""

    def __init__(self, store: Store, settings: Settings, outbox: Outbox) -> None:
        self.store, self.settings, self.outbox = store, settings, outbox
        self.assets: dict[str, LiveAsset] = {}
        self.unwatched: dict[str, Unwatched] = {}
        self.started = now()
        self.delay = Histogram(
            "forewarn_verdict_delay_seconds",
            "From a delivery of readings to the commit of their verdicts",
            registry=None,
        )
        self._lock = threading.Lock()
        self._changed: set[LiveAsset] = set()
        """Assets whose memory is ahead of the store. After a failed commit they are read again."""

    def add(self, entry: Entry, learned: Learned, reading: dict[str, object]) -> None:
        """Watch an asset. It carries on from the store unless the plant file has a new monitor."""
        name = self.settings.source_of[entry.id]
        source = self.settings.sources[name]
        feed = feed_for(learned, source, reading)
        zone = str(reading.get("timezone") or learned.origin.zone or "") or None
        if source.kind == "opcua" and not zone:
            raise OptionError(f"OPC UA stamps are UTC, and its data had no zone. {ZONE_REMEDY}")
        with self.store.writing() as db:
            before = self._recovered(db, entry.id)
            if before and versions.find(db, before.version)["origin"] == versions.origin_of(
                learned
            ):
                version, learned = before.version, before.learned
                # After an upgrade, a fit on the same data may set other tags aside.
                feed = replace(feed, tags=before.feed.tags)
            else:
                version = versions.add(db, entry.id, learned, now())
                db.execute("UPDATE versions SET applied = at WHERE id = ?", (version,))
                event_log.audit(db, now(), entry.id, None, SERVICE, "took the plant file's monitor")
            watch = (
                before.successor(version, learned, feed)
                if before
                else Watch(entry.id, version, learned, feed, _newest_saved(db, entry.id))
            )
            watch.checkpoint(db, now())
            silent = db.execute("SELECT silent FROM streams WHERE asset = ?", (entry.id,))
            asset = LiveAsset(
                entry.id, entry.name, name, source, reading, zone, watch, bool(silent.fetchone()[0])
            )
            event_log.settle(db, now(), self.outbox, asset, "Closed: the monitor was replaced.")
        self.assets[entry.id] = asset

    def leave_out(self, entry: Entry, problem: str) -> None:
        """Show an asset that cannot be watched, and notify that once, not at every start."""
        self.unwatched[entry.id] = Unwatched(entry.id, entry.name, problem)
        query = "SELECT action, text FROM audit WHERE asset = ? ORDER BY id DESC LIMIT 1"
        with self.store.writing() as db:
            if tuple(db.execute(query, (entry.id,)).fetchone() or ()) != ("not watched", problem):
                event_log.audit(db, now(), entry.id, None, SERVICE, "not watched", problem)
                self.outbox.add(db, "feeds", "failure", f"{entry.name}: not watched", problem)

    def begin(self) -> None:
        """Call once every asset is added."""
        with self.store.writing() as db:
            for (asset,) in db.execute("SELECT DISTINCT asset FROM journal").fetchall():
                if asset not in self.assets:
                    self._recovered(db, asset)
            db.execute("DELETE FROM journal")
        self.started = now()

    def asset(self, key: str) -> LiveAsset:
        """By id or by name."""
        for asset in (self.assets[key],) if key in self.assets else self.assets.values():
            if key in (asset.id, asset.name):
                return asset
        for other in self.unwatched.values():
            if key in (other.id, other.name):
                raise NotFoundError(f"{other.name} is not watched. {other.problem}")
        raise NotFoundError(f"There is no asset '{key[:100]}'. {suggest(key[:100], self.assets)}")

    def submit(self, deliveries: Iterable[Delivery], receipt: Receipt | None = None) -> Receipt:
        """Score and commit. On return, the accepted readings outlast any crash."""
        began, receipt = time.perf_counter(), receipt or Receipt()
        with self._changing() as db:
            at = now()
            for asset_id, readings in deliveries:
                self._take(db, at, self.assets[asset_id], readings, receipt)
            crowded = [a for a in self._changed if a.watch.history.unsaved >= _MOST_UNSAVED_ROWS]
        self._checkpoint(crowded)
        self.delay.observe(time.perf_counter() - began)
        return receipt

    def tick(self) -> None:
        """Do what the time of day calls for. None of it bears on a verdict."""
        at = now()
        self._tell_of_silence(at)
        for row in self.store.rows("SELECT id, asset FROM events WHERE shelved_until <= ?", (at,)):
            with self.store.writing() as db:
                logged = event_log.find(db, row["id"])
                if row["asset"] in self.assets and (logged.shelved_until or at + 1) <= at:
                    event_log.unshelve(db, at, self.outbox, self.assets[row["asset"]], logged)
        due = [asset for asset in self.assets.values() if asset.watch.checkpoint_due(at)]
        due.sort(key=lambda asset: asset.watch.first_unsaved or 0)
        self._checkpoint(due[:_CHECKPOINTS_AT_ONCE])

    def switch(self, asset: LiveAsset, expected: int, version: int, who: str, action: str) -> None:
        """Put another version of the monitor in place of the `expected` one."""
        with self._changing() as db:
            at, watch = now(), asset.watch
            if watch.version != expected:
                raise OptionError("The monitor has changed meanwhile. Look at the asset again.")
            self._changed.add(asset)
            self._save(db, at, asset)
            asset.watch = watch.successor(version, versions.monitor(db, version), watch.feed)
            asset.watch.checkpoint(db, at)
            db.execute("UPDATE versions SET applied = ? WHERE id = ?", (at, version))
            event = versions.find(db, max(version, expected))["event"]
            event_log.audit(db, at, asset.id, event, who, action)
            event_log.settle(db, at, self.outbox, asset, "Closed: the monitor was replaced.")

    def close(self) -> None:
        """Empty the journal, so that the next start has nothing to score again."""
        self._checkpoint([a for a in self.assets.values() if a.watch.first_unsaved is not None])

    @contextmanager
    def _changing(self) -> Iterator[Database]:
        with self._lock:
            self._undo()
            try:
                with self.store.writing() as db:
                    yield db
            except Exception:
                self._undo()
                raise
            for asset in self._changed:
                if asset.watch.first_unsaved is None:
                    asset.watch.history.forget()
            self._changed.clear()

    def _undo(self) -> None:
        for asset in list(self._changed):
            with self.store.reading() as db:
                asset.watch = Watch.restore(db, asset.id) or asset.watch
            self._changed.remove(asset)

    def _take(
        self, db: Database, at: int, asset: LiveAsset, readings: Readings, receipt: Receipt
    ) -> None:
        asset.problem = ""
        if (future := readings["stamp"] > asset.latest_possible(at)).any():
            stamp = show_time(int(readings["stamp"].max()), asset.zone)
            asset.problem = f"A reading is stamped {stamp}, in the future. Check its clock."
            receipt.refuse(int(future.sum()), f"{asset.name}: {asset.problem}")
            readings = readings[~future]
        if not len(readings):
            return
        self._changed.add(asset)
        watch = asset.watch
        rows = watch.rows
        try:
            updates = watch.take(readings, at)
        except Exception as error:
            log.exception("Scoring %r failed. Its stream starts afresh.", asset.name)
            known = isinstance(error, ForewarnError)
            asset.problem = str(error) if known else "Scoring failed: see the log."
            receipt.refuse(len(readings), f"{asset.name}: {asset.problem}")
            watch.history.save(db, at)
            asset.watch = watch.afresh()
            asset.watch.checkpoint(db, at)
            event_log.settle(db, at, self.outbox, asset, "Closed: scoring failed and began anew.")
            return
        entry = db.execute(
            "INSERT INTO journal (asset, at, readings) VALUES (?, ?, ?)",
            (asset.id, at, readings.tobytes()),
        )
        watch.entered(entry.lastrowid or 0, at)
        for update in updates:
            event_log.record(db, at, self.outbox, asset, update)
        receipt.accepted += len(readings)
        receipt.verdicts += watch.rows - rows

    def _checkpoint(self, assets: list[LiveAsset]) -> None:
        if not assets:
            return
        with self._changing() as db:
            self._changed.update(assets)
            for asset in assets:
                self._save(db, now(), asset)
            needed = (asset.watch.first_unsaved for asset in self.assets.values())
            db.execute(
                "DELETE FROM journal WHERE seq < ?", (min(filter(None, needed), default=2**62),)
            )

    def _save(self, db: Database, at: int, asset: LiveAsset) -> None:
        asset.watch.checkpoint(db, at)
        for event in asset.watch.open_events:
            event_log.save(db, at, asset.id, event)

    def _recovered(self, db: Database, asset: str) -> Watch | None:
        """The asset's stream with the journal worked in and saved, if it can be read."""
        try:
            watch = Watch.restore(db, asset)
        except (ForewarnError, LookupError, TypeError, ValueError) as error:
            log.error("The saved stream of %r is unusable, so it starts afresh: %s", asset, error)
            return None
        if watch and watch.first_unsaved is not None:
            watch.checkpoint(db, now())
            watch.history.forget()
        return watch

    def _tell_of_silence(self, at: int) -> None:
        """One message names all the assets that fell silent together, as when a link fails."""
        lost, back = [], []
        for asset in self.assets.values():
            heard = asset.watch.heard or 0
            if asset.silent and at - heard <= asset.silence:
                back.append(asset)
            elif not asset.silent and at - max(heard, self.started) > asset.silence:
                lost.append(asset)
        for assets, silent in ((lost, True), (back, False)):
            if not assets:
                continue
            what = "no data" if silent else "data is back"
            lines = [
                f"{asset.name} ({asset.id}): {what}"
                + (f" for {describe_duration(asset.silence)}" if silent else "")
                for asset in assets[:_NAMES_IN_A_MESSAGE]
            ]
            title = f"{assets[0].name if len(assets) == 1 else f'{len(assets)} assets'}: {what}"
            with self.store.writing() as db:
                for asset in assets:
                    db.execute("UPDATE streams SET silent = ? WHERE asset = ?", (silent, asset.id))
                    event_log.audit(db, at, asset.id, None, SERVICE, what)
                body = "\n".join((*lines, self.outbox.link))
                self.outbox.add(db, "feeds", "warning" if silent else "success", title, body)
            for asset in assets:
                asset.silent = silent


def _newest_saved(db: Database, asset: str) -> int | None:
    query = "SELECT max(last) FROM history WHERE asset = ?"
    newest: int | None = db.execute(query, (asset,)).fetchone()[0]
    return newest
