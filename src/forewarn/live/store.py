"""The SQLite store: its schema, its one writer, and how long it keeps things."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias

from forewarn.errors import ForewarnError
from forewarn.live.settings import Storage

Database: TypeAlias = sqlite3.Connection
Row: TypeAlias = sqlite3.Row

SCHEMA_VERSION = 2
_APPLICATION = 0x4657524E  # "FWRN"
_SCHEMA = """
-- Accepted readings, until their asset's checkpoint includes them.
CREATE TABLE journal (seq INTEGER PRIMARY KEY AUTOINCREMENT, asset TEXT, at INT, readings BLOB);
CREATE TABLE streams (
    asset TEXT PRIMARY KEY, version INT, seq INT, silent INT DEFAULT 0, checkpoint BLOB);
-- Readings and verdicts in blocks. `outline` comes first, so that reading it skips `records`.
CREATE TABLE history (
    asset TEXT, layout TEXT, first INT, last INT, count INT, at INT, outline BLOB, records BLOB);
CREATE INDEX history_by_time ON history (asset, layout, last, first, count);
CREATE TABLE monitors (fingerprint TEXT PRIMARY KEY, packed BLOB);
-- `parent` is null for a monitor from the plant file. `applied` is null for a mere preview.
CREATE TABLE versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, asset TEXT, fingerprint TEXT, origin TEXT, parent INT,
    event TEXT, preview TEXT, at INT, applied INT);
CREATE INDEX versions_by_asset ON versions (asset);
CREATE TABLE events (
    id TEXT PRIMARY KEY, asset TEXT, start INT, end INT, at INT, details TEXT,
    acknowledged INT DEFAULT 0, shelved_until INT, marked TEXT);
CREATE INDEX events_by_asset ON events (asset, start);
CREATE INDEX events_by_age ON events (at);
CREATE INDEX events_open ON events (asset) WHERE end IS NULL;
CREATE INDEX events_shelved ON events (shelved_until) WHERE shelved_until IS NOT NULL;
-- `stamp` is the row on which an event changed, and null for what people did.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY, at INT, asset TEXT, event TEXT, who TEXT, action TEXT, text TEXT,
    stamp INT);
CREATE INDEX audit_by_event ON audit (event);
CREATE INDEX audit_by_asset ON audit (asset);
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, at INT, channel TEXT, subject TEXT, kind TEXT,
    title TEXT, body TEXT, attempts INT DEFAULT 0);
CREATE INDEX outbox_by_subject ON outbox (channel, subject);
CREATE TABLE exports (source TEXT, name TEXT, mark TEXT, PRIMARY KEY (source, name));
"""
_BLOCKS_AT_ONCE = 500


class StoreError(ForewarnError):
    """The store cannot be opened, or did not take a change."""


class Store:
    """A change is on disk when its `writing` block ends. Reading never waits for a writer."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / "store.sqlite"
        self.failure = ""
        """Why the last change was not taken, until one is."""
        self._lock = threading.Lock()
        self._readers: SimpleQueue[Database] = SimpleQueue()
        try:
            with ExitStack() as opened:
                folder.mkdir(parents=True, exist_ok=True)
                self._claim(opened)
                self._writer = _connect(self._path)
                opened.callback(self._writer.close)
                self._prepare()
                self._opened = opened.pop_all()
        except (OSError, sqlite3.Error) as error:
            raise StoreError(
                f"Cannot open the store in {folder}: {getattr(error, 'strerror', error)}. "
                "Restore it from a copy, or name another folder under [store]."
            ) from error

    def _claim(self, opened: ExitStack) -> None:
        # SQLite's own lock works alike on every system, and ends with the process that holds it.
        claim = _connect(self.folder / "store.lock", timeout=1)
        opened.callback(claim.close)
        try:
            claim.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise StoreError(
                f"Another forewarn is using the store in {self.folder}. "
                "Stop that one, or name another folder under [store]."
            ) from None

    def _prepare(self) -> None:
        db = self._writer
        application, version = _pragma(db, "application_id"), schema_of(db)
        empty = not db.execute("SELECT 1 FROM sqlite_master").fetchall()
        if not empty and application != _APPLICATION:
            raise sqlite3.DatabaseError("it belongs to another program")
        if version > SCHEMA_VERSION:
            raise StoreError(
                f"The store in {self.folder} comes from a newer forewarn (schema {version}; this "
                f"one reads {SCHEMA_VERSION}). Upgrade forewarn."
            )
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
            f"PRAGMA journal_size_limit = {2**26};"
        )
        if empty:
            db.executescript(
                f"BEGIN; {_SCHEMA} PRAGMA application_id = {_APPLICATION};"
                f"PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
            )

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """One transaction, and one at a time."""
        with self._lock:
            try:
                self._writer.execute("BEGIN IMMEDIATE")
                changes = self._writer.total_changes
                yield self._writer
                self._writer.execute("COMMIT")
                if self._writer.total_changes > changes:
                    self.failure = ""
            except sqlite3.Error as error:
                self.failure = f"The store takes no changes: {error}. Check its disk's free space."
                raise StoreError(self.failure) from error
            finally:
                with suppress(sqlite3.Error):
                    self._writer.rollback()

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """The store as it is at the first query."""
        try:
            db = self._readers.get_nowait()
        except Empty:
            db = _connect(self._path)
        try:
            db.execute("BEGIN")
            yield db
        finally:
            db.rollback()
            self._readers.put(db)

    def rows(self, query: str, values: Sequence[Any] = ()) -> list[Row]:
        with self.reading() as db:
            return db.execute(query, values).fetchall()

    def size(self) -> int:
        """Bytes in use. The file reuses what is freed, and does not shrink."""
        with self.reading() as db:
            return _size(db)

    def prune(self, storage: Storage, now: int) -> None:
        """Drop what is past its time, then the oldest readings while the store is too large."""
        oldest = "SELECT rowid FROM history ORDER BY rowid LIMIT ?"
        dropped = True
        while dropped:
            with self.writing() as db:
                too_large = _size(db) > storage.largest_gb * 1e9
                before = now + 1 if too_large else now - storage.keep_readings
                dropped = (
                    db.execute(
                        f"DELETE FROM history WHERE rowid IN ({oldest}) AND at < ?",
                        (_BLOCKS_AT_ONCE // 50 if too_large else _BLOCKS_AT_ONCE, before),
                    ).rowcount
                    > 0
                )
        with self.writing() as db:
            before = now - storage.keep_events
            db.execute("DELETE FROM events WHERE at < ? AND end IS NOT NULL", (before,))
            db.execute(
                "DELETE FROM audit WHERE at < ? AND NOT EXISTS "
                "(SELECT 1 FROM events WHERE events.id = audit.event)",
                (before,),
            )
            db.execute("DELETE FROM outbox WHERE at < ?", (now - storage.keep_readings,))
            db.execute(
                "DELETE FROM monitors WHERE fingerprint NOT IN (SELECT fingerprint FROM versions)"
            )

    def close(self) -> None:
        while not self._readers.empty():
            self._readers.get().close()
        with self._lock:
            self._opened.close()


def schema_of(db: Database) -> int:
    return _pragma(db, "user_version")


def _connect(path: Path, timeout: float = 5) -> Database:
    db = sqlite3.connect(path, timeout, isolation_level=None, check_same_thread=False)
    db.row_factory = sqlite3.Row
    return db


def _pragma(db: Database, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def _size(db: Database) -> int:
    return (_pragma(db, "page_count") - _pragma(db, "freelist_count")) * _pragma(db, "page_size")
