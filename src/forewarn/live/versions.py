"""The monitors that an asset has had: the one from the plant file, and each refit."""

from forewarn.errors import ModelFileError
from forewarn.live.store import Database, Row
from forewarn.monitor.learned import Learned
from forewarn.monitor.model_file import from_bytes
from forewarn.monitor.storage import pack


def origin_of(learned: Learned) -> str:
    """What a plant file's monitor is known by. A format 1 file and its refit are the same one."""
    return str(learned.origin.format_1.get("fingerprint") or learned.fingerprint)


def add(db: Database, asset: str, learned: Learned, now: int) -> int:
    """Keep a monitor from the plant file, and return its version."""
    added = db.execute(
        "INSERT INTO versions (asset, fingerprint, origin, at) VALUES (?, ?, ?, ?)",
        (asset, _keep(db, learned), origin_of(learned), now),
    )
    return added.lastrowid or 0


def add_preview(
    db: Database, parent: Row, learned: Learned, event: str, preview: str, now: int
) -> int:
    """Keep a refit of `parent`. It replaces the asset's earlier preview."""
    asset = parent["asset"]
    db.execute("DELETE FROM versions WHERE asset = ? AND applied IS NULL", (asset,))
    added = db.execute(
        "INSERT INTO versions (asset, fingerprint, origin, parent, event, preview, at) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        (asset, _keep(db, learned), parent["origin"], parent["id"], event, preview, now),
    )
    return added.lastrowid or 0


def find(db: Database, version: int) -> Row:
    found: Row = db.execute("SELECT * FROM versions WHERE id = ?", (version,)).fetchone()
    return found


def packed(db: Database, version: int) -> bytes:
    query = "SELECT packed FROM versions JOIN monitors USING (fingerprint) WHERE id = ?"
    return bytes(db.execute(query, (version,)).fetchone()[0])


def monitor(db: Database, version: int) -> Learned:
    return from_bytes(packed(db, version), f"Stored monitor {version}")


def readable(db: Database, version: int) -> Learned | None:
    try:
        return monitor(db, version)
    except ModelFileError:
        return None


def _keep(db: Database, learned: Learned) -> str:
    fingerprint = learned.fingerprint
    if not db.execute("SELECT 1 FROM monitors WHERE fingerprint = ?", (fingerprint,)).fetchone():
        db.execute("INSERT INTO monitors VALUES (?, ?)", (fingerprint, pack(learned.saved())))
    return fingerprint
