"""An asset's rows, each with its readings and its verdict, as the store keeps them."""

import hashlib
import json
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from forewarn.data.rows import Rows
from forewarn.detection.states import ALARM
from forewarn.live.store import Database
from forewarn.monitor.learned import Learned
from forewarn.monitor.scored import Scored

Records: TypeAlias = NDArray[np.void]

OUTLINE_ROWS = 60
"""An outline holds the worst row of every so many, for plots of long periods."""
_BLOCK_ROWS = 10 * OUTLINE_ROWS
_PER_TARGET = ("expected", "average", "limit")
_OVERLAPPING = "FROM history WHERE asset = ? AND layout = ? AND last >= ? AND first <= ?"


class History:
    """Rows wait in `recent` until a checkpoint saves them; the journal can make them again."""

    def __init__(self, asset: str, tags: tuple[str, ...], learned: Learned) -> None:
        targets = learned.targets
        self.layout, self._type = _layout(tags, targets), _record_type(tags, targets)
        self._asset = asset
        statistics = learned.residual_statistics
        self._statistics = np.array([statistics.get(target, -1) for target in targets])
        self.recent: list[bytes] = []
        self.unsaved = 0

    def add(self, rows: Rows, scored: Scored) -> None:
        records = np.empty(len(rows), self._type)
        records["time"], records["state"] = scored.time, scored.state
        records["leading"], records["score"] = scored.leading, scored.score
        records["values"] = rows.values.T
        records["held"] = False if rows.held is None else rows.held.T
        with np.errstate(over="ignore"):
            records["expected"] = scored.expected.T
            for name in ("average", "limit"):
                lines = getattr(scored.assessment, name)[self._statistics].T
                records[name] = np.where(self._statistics < 0, np.nan, lines)
        self.recent.append(records.tobytes())
        self.unsaved += len(rows)

    def save(self, db: Database, now: int) -> None:
        """Write the recent rows. The caller calls `forget` once that is committed."""
        records = self.unsaved_records()
        for offset in range(0, len(records), _BLOCK_ROWS):
            block = records[offset : offset + _BLOCK_ROWS]
            ends = int(block["time"][0]), int(block["time"][-1])
            blobs = _outline(block).tobytes(), block.tobytes()
            db.execute(
                "INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (self._asset, self.layout, *ends, len(block), now, *blobs),
            )

    def unsaved_records(self) -> Records:
        return self._records(self.recent)

    def forget(self) -> None:
        self.recent, self.unsaved = [], 0

    def count(self, db: Database, start: int, end: int) -> int:
        """About how many rows lie between two stamps."""
        asked = self._asset, self.layout, start, end
        saved = db.execute(f"SELECT total(count) {_OVERLAPPING}", asked).fetchone()[0]
        return int(saved) + self.unsaved

    def read(
        self, db: Database, start: int, end: int, most: int, *, outline: bool = False
    ) -> Records:
        """The last `most` rows between two stamps. `db` must not have been queried yet."""
        # Taken first: a row that is saved meanwhile is then seen twice, and never missed.
        recent = self._records(self.recent[:])
        column, size = "outline" if outline else "records", 0
        blobs: list[bytes] = []
        query = f"SELECT {column}, last {_OVERLAPPING} ORDER BY last DESC"
        for blob, last in db.execute(query, (self._asset, self.layout, start, end)):
            if not blobs:
                recent = recent[recent["time"] > last]
            blobs.append(blob)
            if (size := size + len(blob)) >= (most + _BLOCK_ROWS) * self._type.itemsize:
                break
        records = self._records([*blobs[::-1], (_outline(recent) if outline else recent).tobytes()])
        time = records["time"]
        return records[time.searchsorted(start) : time.searchsorted(end, "right")][-most:]

    def _records(self, blobs: list[bytes]) -> Records:
        return np.frombuffer(b"".join(blobs), self._type)


def rows_of(records: Records) -> Rows:
    """The rows as they were scored."""
    lines = (np.array(records[name].T, order="C") for name in ("time", "values", "held"))
    return Rows(*lines)


def as_read_by(learned: Learned, tags: tuple[str, ...], rows: Rows) -> Rows:
    """Rows of `tags` as a monitor takes them. A refit may have dropped or reordered some."""
    if learned.cleaner.reads == tags:
        return rows
    lines = [tags.index(tag) for tag in learned.cleaner.reads]
    return Rows(rows.time, rows.values[lines], None if rows.held is None else rows.held[lines])


def narrow(
    db: Database, asset: str, tags: tuple[str, ...], before: tuple[str, ...], now: tuple[str, ...]
) -> None:
    """Keep the stored rows readable for a monitor that watches only some of the earlier targets."""
    kept = [before.index(target) for target in now]
    # The last entry serves a row with no leading tag.
    leading = np.array([*(now.index(tag) if tag in now else -1 for tag in before), -1])

    def narrowed(blob: bytes) -> bytes:
        old = np.frombuffer(blob, _record_type(tags, before))
        new = np.empty(len(old), _record_type(tags, now))
        for name in new.dtype.names or ():
            new[name] = old[name][:, kept] if name in _PER_TARGET else old[name]
        new["leading"] = leading[old["leading"]]
        return new.tobytes()

    db.create_function("narrowed", 1, narrowed)
    db.execute(
        "UPDATE history SET layout = ?, outline = narrowed(outline), records = narrowed(records) "
        "WHERE asset = ? AND layout = ?",
        (_layout(tags, now), asset, _layout(tags, before)),
    )


def _layout(tags: tuple[str, ...], targets: tuple[str, ...]) -> str:
    return hashlib.sha256(json.dumps([tags, targets]).encode()).hexdigest()[:8]


def _record_type(tags: tuple[str, ...], targets: tuple[str, ...]) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("time", "<i8"),
            ("state", "i1"),
            ("leading", "<i4"),
            ("score", "<f8"),
            ("values", "<f8", (len(tags),)),
            ("held", "?", (len(tags),)),
            *((name, "<f4", (len(targets),)) for name in _PER_TARGET),
        ]
    )


def _outline(records: Records) -> Records:
    group = np.arange(len(records)) // OUTLINE_ROWS
    order = np.lexsort((-np.nan_to_num(records["score"]), records["state"] != ALARM, group))
    return records[order[::OUTLINE_ROWS]]
