"""From a false event to a better monitor: preview the refit, apply it, roll it back."""

import json
import math
from typing import Any

import polars as pl

from forewarn.api.monitor import Monitor
from forewarn.data.clock import time_series
from forewarn.data.recording import Recording
from forewarn.detection.events import Event
from forewarn.errors import DataError, OptionError
from forewarn.live import event_log, versions
from forewarn.live.assets import LiveAsset, NotFoundError
from forewarn.live.engine import Engine
from forewarn.live.event_log import Logged
from forewarn.live.history import Records, as_read_by, rows_of
from forewarn.live.readings import now
from forewarn.monitor.learned import Learned
from forewarn.monitor.sampling import chunk_rows
from forewarn.monitor.scoring import Scorer

_MOST_VALUES = 3_000_000
_MOST_EVENTS = 50


def preview(engine: Engine, event_id: str, who: str) -> dict[str, Any]:
    """Fit a monitor that takes the event's span as healthy, and compare it with the one in use."""
    with engine.store.reading() as db:
        logged = event_log.find(db, event_id)
    if logged.marked != "false":
        raise OptionError("Mark the event as false first. A refit takes its span as healthy.")
    asset = engine.asset(logged.asset)
    watch, event = asset.watch, logged.event
    end = event.end or watch.newest_row or event.start
    most = _MOST_VALUES // len(asset.tags)
    with engine.store.reading() as db:
        span = watch.history.read(db, event.start, end, most)
    with engine.store.reading() as db:
        around = watch.history.read(db, 0, end + most // 3 * watch.feed.step, most)
    if not len(span):
        raise DataError(
            "The store no longer holds this event's readings. "
            "Export them from the historian, and use forewarn fit --extend."
        )
    with engine.store.reading() as db:
        old = versions.monitor(db, watch.version)
    new = Monitor(old).extend(_recording(asset, span)).learned
    if new.targets != old.targets:
        raise DataError("The refit would stop watching a tag. Fit a new monitor from an export.")
    changes = _changes(old, new) | _replayed(engine, asset, around, old, new, event)
    changes["span"] = asset.words.clock.span(*span["time"][[0, -1]].tolist())
    with engine.store.writing() as db:
        parent, text = versions.find(db, watch.version), json.dumps(changes)
        version = versions.add_preview(db, parent, new, event_id, text, now())
        event_log.audit(db, now(), asset.id, event_id, who, "previewed a refit")
    return {"version": version} | changes


def apply(engine: Engine, asset: LiveAsset, version: int, who: str) -> None:
    query = "SELECT parent FROM versions WHERE id = ? AND asset = ? AND parent IS NOT NULL"
    if not (found := engine.store.rows(query, (version, asset.id))):
        raise NotFoundError("This preview has been replaced by a later one. Preview it again.")
    engine.switch(asset, found[0]["parent"], version, who, "applied the refit")


def roll_back(engine: Engine, asset: LiveAsset, version: int, who: str) -> None:
    """Undo the refit that made `version`, which must be in use."""
    query = "SELECT parent FROM versions WHERE id = ? AND asset = ? AND parent IS NOT NULL"
    if not (found := engine.store.rows(query, (version, asset.id))):
        raise OptionError("This monitor is no refit, so there is nothing to roll back.")
    engine.switch(asset, version, found[0]["parent"], who, "rolled the refit back")


def _recording(asset: LiveAsset, records: Records) -> Recording:
    time = time_series(records["time"].copy(), asset.zone)
    if asset.zone and not asset.watch.learned.origin.zone:
        # The monitor keeps the plant's wall clock, as its exports did.
        time = time.dt.convert_time_zone(asset.zone).dt.replace_time_zone(None)
    columns = map(pl.Series, asset.tags, rows_of(records).values)
    frame = pl.DataFrame([time, *columns]).unique(time.name, keep="first", maintain_order=True)
    return Recording.from_frame(frame)


def _changes(old: Learned, new: Learned) -> dict[str, Any]:
    def shift(learned: Learned, tag: str) -> float | None:
        return _finite(learned.reach[tag].shift) if tag in learned.reach else None

    return {
        "targets": [
            {
                "tag": tag,
                "unit": old.origin.units.get(tag, ""),
                "absorbed": _finite(new.origin.absorbed.get(tag, math.nan)),
                "detects_before": shift(old, tag),
                "detects_after": shift(new, tag),
            }
            for tag in old.targets
        ]
    }


def _replayed(
    engine: Engine, asset: LiveAsset, records: Records, old: Learned, new: Learned, accepted: Event
) -> dict[str, Any]:
    """The events that each monitor finds in the stored rows, and the real ones that are lost."""
    first, last = records["time"][[0, -1]].tolist()
    before, after = (_events(learned, asset.tags, records) for learned in (old, new))

    def overlapped(event: Event, others: list[Event]) -> bool:
        return any(
            o.start <= (event.end or last) and event.start <= (o.end or last) for o in others
        )

    query = "SELECT * FROM events WHERE asset = ? AND marked = 'real' AND start BETWEEN ? AND ?"
    real = map(Logged.of, engine.store.rows(query, (asset.id, first, last)))
    return {
        "compared": asset.words.clock.span(first, last),
        "count_before": len(before),
        "count_after": len(after),
        "events_before": [asset.words.row(event) for event in before[-_MOST_EVENTS:]],
        "events_after": [asset.words.row(event) for event in after[-_MOST_EVENTS:]],
        "still_alarms": overlapped(accepted, after),
        "real_events_missed": [each.id for each in real if not overlapped(each.event, after)],
    }


def _events(learned: Learned, tags: tuple[str, ...], records: Records) -> list[Event]:
    scorer, size, events = Scorer(learned), chunk_rows(len(tags)), []
    for first in range(0, len(records), size):
        part = rows_of(records[first : first + size])
        _, updates = scorer.step(as_read_by(learned, tags, part))
        events += [update.event for update in updates if update.change == "cleared"]
    return [*events, *filter(None, [scorer.final_event])]


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
