"""From a false event to a better monitor: preview the refit, apply it, roll it back."""

import json
import math
from typing import Any

import polars as pl

from forewarn.api.monitor import Monitor
from forewarn.data.clock import time_series
from forewarn.data.recording import Recording
from forewarn.data.spans import Span, merged, within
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
PREVIEWED, REFUSED = "previewed a refit", "was refused a refit"
"""In the audit trail."""
_BY_HAND = (
    "To change the monitor by hand, download it from the asset's page, run forewarn fit on an "
    "export, and name the new file in the plant file."
)


def preview(engine: Engine, event_id: str, who: str) -> dict[str, Any]:
    """Fit a monitor that takes the event's span as healthy, and compare it with the one in use."""
    with engine.store.reading() as db:
        logged = event_log.find(db, event_id)
    if logged.event.dead_tags:
        raise OptionError(
            "This event is about tags without a live reading, and a refit must not learn those as "
            "healthy. Mend the sensor or its link, or shelve the event."
        )
    if logged.marked != "false":
        raise OptionError("Mark the event as false first. A refit takes its span as healthy.")
    asset = engine.asset(logged.asset)
    version = asset.watch.version
    try:
        new, changes = _refit(engine, asset, version, logged)
    except DataError as error:
        with engine.store.writing() as db:
            event_log.audit(db, now(), asset.id, event_id, who, REFUSED, str(error))
        raise
    with engine.store.writing() as db:
        parent, text = versions.find(db, version), json.dumps(changes)
        added = versions.add_preview(db, parent, new, event_id, text, now())
        event_log.audit(db, now(), asset.id, event_id, who, PREVIEWED)
    return {"version": added} | changes


def _refit(
    engine: Engine, asset: LiveAsset, version: int, logged: Logged
) -> tuple[Learned, dict[str, Any]]:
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
    others = _other_faults(engine, logged, end)
    faulty = merged(Span(each.event.start, each.event.end or end) for each in others)
    if not len(span := span[~within(span["time"].copy(), faulty)]):
        raise DataError(
            f"All of this event lies within others, such as {others[0].id}, which a refit would "
            "learn as healthy too. If they are false as well, mark them so first."
        )
    with engine.store.reading() as db:
        old = versions.monitor(db, version)
    try:
        new = Monitor(old).extend(_recording(asset, span)).learned
    except DataError as error:
        raise DataError(f"{error} {_BY_HAND}") from error
    if new.targets != old.targets:
        raise DataError("The refit would stop watching a tag. Fit a new monitor from an export.")
    changes = _changes(old, new) | _replayed(engine, asset, around, old, new, event)
    changes["span"] = asset.words.clock.span(*span["time"][[0, -1]].tolist())
    changes["left_out"] = [each.id for each in others]
    return new, changes


def _other_faults(engine: Engine, logged: Logged, end: int) -> list[Logged]:
    """The events that overlap this one and may be real. A dead tag is never learned anyway."""
    query = (
        "SELECT * FROM events WHERE asset = ? AND marked IS NOT 'false' AND start <= ? "
        "AND (end IS NULL OR end >= ?) ORDER BY start"
    )
    rows = engine.store.rows(query, (logged.asset, end, logged.event.start))
    return [each for each in map(Logged.of, rows) if not each.event.dead_tags]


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
            o.start <= (event.end or last) and event.start <= (o.end or last)
            for o in others
            if bool(o.dead_tags) == bool(event.dead_tags)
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
    return sorted([*events, *scorer.final_events], key=lambda event: event.start)


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
