"""Brings a store of schema 1 up to date. Its tables stay; its monitors and checkpoints change."""

import logging
from dataclasses import replace

import numpy as np

from forewarn import progress
from forewarn.detection.events import Event
from forewarn.errors import ForewarnError
from forewarn.live import event_log, history, versions
from forewarn.live.readings import now
from forewarn.live.store import SCHEMA_VERSION, Database, Store, schema_of
from forewarn.live.watch import Watch
from forewarn.monitor.learned import Learned
from forewarn.monitor.migration import open_events_in
from forewarn.monitor.model_file import from_bytes
from forewarn.monitor.scoring import Scorer
from forewarn.monitor.storage import pack, unpack

log = logging.getLogger("forewarn.live")


def migrate(store: Store) -> None:
    """One transaction: after a crash half-way, the store is as the older forewarn left it."""
    with store.writing() as db:
        if schema_of(db) == SCHEMA_VERSION:
            return
        log.info("The store comes from an older forewarn. Its monitors are fitted again, once.")
        _refit_monitors(db)
        for (asset,) in db.execute("SELECT asset FROM streams").fetchall():
            try:
                _carry_on(db, asset)
            except (ForewarnError, LookupError, TypeError, ValueError) as error:
                log.error("The saved stream of %r cannot be carried on: %s", asset, error)
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _refit_monitors(db: Database) -> None:
    """Each version's `origin` stays, since the plant file's monitor is still known by it."""
    stored = db.execute("SELECT fingerprint, max(id) FROM versions GROUP BY 1").fetchall()
    for done, (old, version) in enumerate(stored, 1):
        try:
            learned = from_bytes(versions.packed(db, version), f"Stored monitor {version}")
        except ForewarnError as error:
            log.error("%s", error)
        else:
            new = learned.fingerprint
            db.execute(
                "UPDATE monitors SET fingerprint = ?, packed = ? WHERE fingerprint = ?",
                (new, pack(learned.saved()), old),
            )
            db.execute("UPDATE versions SET fingerprint = ? WHERE fingerprint = ?", (new, old))
        progress.advance("Fitting the stored monitors again", done / len(stored))


def _carry_on(db: Database, asset: str) -> None:
    """Replace the asset's checkpoint by one that includes its journal and its open event."""
    stream = db.execute("SELECT * FROM streams WHERE asset = ?", (asset,)).fetchone()
    saved = unpack(stream["checkpoint"], f"The stream of {asset}")
    learned = versions.monitor(db, stream["version"])
    scorer, before = Scorer(learned), open_events_in(saved["scorer"], learned)
    scorer.adopt(before, saved["scorer"]["last"])
    watch = Watch.resume(db, stream, learned, saved | {"scorer": scorer.memory})
    # The shift was told what the older detector made of the journal's rows, so that stands.
    watch.adopt([_on_target(each.event, before, watch) for each in event_log.still_open(db, asset)])
    targets = tuple(learned.origin.format_1["targets"])
    if targets != learned.targets:
        history.narrow(db, asset, watch.feed.tags, targets, learned.targets)
    watch.checkpoint(db, now())


def _on_target(event: Event, before: list[Event], watch: Watch) -> Event:
    """A stored event may name a blamed input, but a scorer follows the target that leads it."""
    targets = watch.learned.targets
    if event.tag in targets:
        return event
    if same := next((each for each in before if each.id == event.id), None):
        return replace(same, severity=event.severity)
    # It opened after the checkpoint, so only the last rows tell which target leads, and which way.
    rows = watch.history.unsaved_records()
    last = rows[rows["leading"] >= 0][-1:]
    lead = int(last["leading"][0]) if len(last) else 0
    actual = last["values"][:, watch.feed.tags.index(targets[lead])]
    residual = float(np.nansum(actual - last["expected"][:, lead]))
    unit = watch.learned.origin.units.get(targets[lead], "")
    return replace(event, tag=targets[lead], deviation=residual, unit=unit)


def fitted_alike(refit: Learned, new: Learned) -> bool:
    """Whether `new` was fitted with the settings and on the data of a format 1 monitor."""
    ours, theirs = refit.examples, new.examples
    # The two detectors may have left out different rows and tags.
    _, our_rows, their_rows = np.intersect1d(ours.time, theirs.time, return_indices=True)
    return (
        _asked(refit) == _asked(new)
        and len(our_rows) > 0
        and all(
            np.array_equal(
                ours.values[refit.cleaner.reads.index(tag), our_rows],
                theirs.values[new.cleaner.reads.index(tag), their_rows],
                equal_nan=True,
            )
            for tag in set(refit.cleaner.reads) & set(new.cleaner.reads)
        )
        and {*refit.targets} - {*new.origin.set_aside} == {*new.targets} - {*refit.origin.set_aside}
    )


def _asked(learned: Learned) -> tuple[object, ...]:
    origin = learned.origin
    return (
        learned.method,
        learned.asset and learned.asset.saved(),
        {*learned.tags, *origin.set_aside},
        (origin.healthy, origin.excluded, origin.read_options),
        (origin.seed, origin.false_events_per_month),
    )
