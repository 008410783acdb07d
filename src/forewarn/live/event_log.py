"""Events in the store: what happened to each, what people did about it, and who was told."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Literal, Self

from forewarn.arrays import DAY
from forewarn.data.clock import show_time
from forewarn.data.durations import describe_duration, parse_duration
from forewarn.detection.events import Event, Update
from forewarn.errors import OptionError
from forewarn.live.assets import LiveAsset, NotFoundError
from forewarn.live.outbox import Outbox
from forewarn.live.store import Database, Row

SERVICE = "forewarn"
"""Who the audit trail names for what no person did."""
LONGEST_SHELF = 30 * DAY

Action = Literal["acknowledge", "shelve", "unshelve", "comment", "mark_real", "mark_false"]
_DONE: dict[Action, tuple[str, dict[str, object]]] = {
    "acknowledge": ("acknowledged", {"acknowledged": True}),
    "shelve": ("shelved", {}),
    "unshelve": ("unshelved", {"shelved_until": None}),
    "comment": ("commented", {}),
    "mark_real": ("marked real", {"marked": "real", "acknowledged": True}),
    "mark_false": ("marked false", {"marked": "false", "acknowledged": True}),
}
_KINDS = {"opened": "warning", "worsened": "failure", "cleared": "success"}


@dataclass(frozen=True)
class Logged:
    """An event, and where it stands with the shift."""

    id: str
    asset: str
    event: Event
    acknowledged: bool
    shelved_until: int | None
    marked: str | None

    @classmethod
    def of(cls, row: Row) -> Self:
        details = json.loads(row["details"])
        event = Event(**details | {"dead_tags": tuple(details.get("dead_tags", ()))})
        handling = bool(row["acknowledged"]), row["shelved_until"], row["marked"]
        return cls(row["id"], row["asset"], event, *handling)


def find(db: Database, event_id: str) -> Logged:
    if row := db.execute("SELECT * FROM events WHERE id = ?", (event_id,)).fetchone():
        return Logged.of(row)
    raise NotFoundError(f"There is no event '{event_id}'.")


def still_open(db: Database, asset: str) -> list[Logged]:
    query = "SELECT * FROM events WHERE asset = ? AND end IS NULL ORDER BY start, id"
    return list(map(Logged.of, db.execute(query, (asset,)).fetchall()))


def audit(
    db: Database, now: int, asset: str, event: str | None, who: str, action: str, text: str = ""
) -> None:
    db.execute(
        "INSERT INTO audit (at, asset, event, who, action, text) VALUES (?, ?, ?, ?, ?, ?)",
        (now, asset, event, who, action, text),
    )


def act(
    db: Database, now: int, event_id: str, action: Action, who: str, text: str, duration: str
) -> None:
    """Do what an operator asks. `duration` is how long to shelve."""
    logged = find(db, event_id)
    done, changes = _DONE[action]
    if action == "comment" and not text:
        raise OptionError("The comment is empty. Write it first.")
    if action == "shelve":
        if logged.event.end is not None:
            raise OptionError("This event has cleared, so there is nothing to shelve.")
        if (length := parse_duration(duration)) > LONGEST_SHELF:
            raise OptionError(f"Shelve for {describe_duration(LONGEST_SHELF)} at most.")
        done, changes = f"shelved for {describe_duration(length)}", {"shelved_until": now + length}
    for column, value in changes.items():
        db.execute(f"UPDATE events SET {column} = ? WHERE id = ?", (value, event_id))
    audit(db, now, logged.asset, event_id, who, done, text)


def save(db: Database, now: int, asset: str, event: Event) -> str:
    """Keep the event as it stands, and return its id across the plant."""
    event_id = f"{asset}-{event.id}"
    db.execute(
        "INSERT INTO events (id, asset, start, end, at, details) VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET start = excluded.start, end = excluded.end, "
        "at = excluded.at, details = excluded.details",
        (event_id, asset, event.start, event.end, now, json.dumps(asdict(event))),
    )
    return event_id


def record(
    db: Database, now: int, outbox: Outbox, asset: LiveAsset, update: Update, reason: str = ""
) -> None:
    """Keep a change to an event, and notify it unless the event is shelved."""
    event, change = update.event, update.change
    event_id = save(db, now, asset.id, event)
    summary = reason or f"{event.severity.capitalize()}: {asset.words.title(event)}"
    db.execute(
        "INSERT INTO audit (at, asset, event, who, action, text, stamp) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        (now, asset.id, event_id, SERVICE, change, summary, update.time),
    )
    shelved = find(db, event_id).shelved_until is not None
    if change == "worsened":
        db.execute("UPDATE events SET acknowledged = 0 WHERE id = ?", (event_id,))
    if change == "cleared":
        db.execute("UPDATE events SET shelved_until = NULL WHERE id = ?", (event_id,))
    if not shelved:
        what = f"{change} at {show_time(update.time, asset.zone)}"
        kind = "info" if reason else _KINDS[change]
        _notify(db, outbox, asset, event_id, event, kind, what, reason)


def settle(db: Database, now: int, outbox: Outbox, asset: LiveAsset, reason: str) -> None:
    """Close each open event that the asset's stream no longer follows."""
    followed = {event.id for event in asset.watch.open_events}
    for logged in still_open(db, asset.id):
        if logged.event.id not in followed:
            end = max(asset.watch.newest_row or 0, logged.event.start)
            update = Update("cleared", end, replace(logged.event, end=end))
            record(db, now, outbox, asset, update, reason)


def unshelve(db: Database, now: int, outbox: Outbox, asset: LiveAsset, logged: Logged) -> None:
    """Bring back an event whose time on the shelf is over."""
    db.execute(
        "UPDATE events SET shelved_until = NULL, acknowledged = 0 WHERE id = ?", (logged.id,)
    )
    audit(db, now, asset.id, logged.id, SERVICE, "back from the shelf")
    _notify(db, outbox, asset, logged.id, logged.event, "warning", "still open after shelving")


def _notify(
    db: Database,
    outbox: Outbox,
    asset: LiveAsset,
    event_id: str,
    event: Event,
    kind: str,
    what: str,
    reason: str = "",
) -> None:
    told = [f"{label}: {text}" for label, text in asset.words.findings(event)]
    lines = (
        reason,
        asset.words.finding(event),
        *(told if event.end is None else ()),
        f"Event {event_id}",
        f"{outbox.link}/events/{event_id}",
    )
    title = f"{asset.name}: event {what} ({event.severity} severity)"
    outbox.add(db, event_id, kind, title, "\n".join(filter(None, lines)))
