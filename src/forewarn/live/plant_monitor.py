"""The monitor that the plant file gives an asset, as the store knows it across an upgrade."""

from forewarn.api.monitor import Monitor
from forewarn.fleet.entry import Entry
from forewarn.fleet.rerun import refresh_monitor
from forewarn.live import versions
from forewarn.live.migration import fitted_alike
from forewarn.live.store import Store
from forewarn.monitor.learned import Learned
from forewarn.monitor.model_file import from_bytes
from forewarn.monitor.storage import fingerprint_of, format_of, read_packed, unpack


def plant_monitor(store: Store, entry: Entry) -> Monitor:
    """One that is fitted from data is kept beside the store, until something changes."""
    path, _ = refresh_monitor(entry, store.folder / "monitors" / entry.id)
    packed = read_packed(path)
    unpack(packed, str(path))  # A damaged file is refused, whatever the store holds.
    if format_of(packed) == 1 and (refit := _stored(store, fingerprint_of(packed))):
        return Monitor(refit)
    learned = from_bytes(packed, str(path))
    if not entry.monitor_file:
        _recognise(store, entry.id, learned)
    return Monitor(learned)


def _stored(store: Store, origin: str) -> Learned | None:
    """The refit of a format 1 file from an earlier start, which saves making it again."""
    with store.reading() as db:
        query = "SELECT id FROM versions WHERE origin = ? AND parent IS NULL"
        found = db.execute(query, (origin,)).fetchone()
        return versions.readable(db, found["id"]) if found else None


def _recognise(store: Store, asset: str, learned: Learned) -> None:
    """If an older forewarn fitted the asset's monitor from the same data, this is no new one."""
    query = (
        "SELECT root.id, root.origin FROM streams JOIN versions AS used ON used.id = version "
        "JOIN versions AS root ON root.origin = used.origin AND root.asset = used.asset "
        "WHERE streams.asset = ? AND root.parent IS NULL AND root.origin != ?"
    )
    with store.writing() as db:
        found = db.execute(query, (asset, learned.fingerprint)).fetchone()
        root = versions.readable(db, found["id"]) if found else None
        if (
            root
            and root.origin.format_1.get("fingerprint") == found["origin"]
            and fitted_alike(root, learned)
        ):
            db.execute(
                "UPDATE versions SET origin = ? WHERE asset = ? AND origin = ?",
                (learned.fingerprint, asset, found["origin"]),
            )
