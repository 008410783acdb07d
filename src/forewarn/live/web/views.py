"""How the plant stands, in the shapes that the API returns and the console shows."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, timedelta
from typing import Any, Literal

from pydantic import BaseModel, Field

from forewarn.data.clock import EPOCH
from forewarn.data.durations import describe_duration
from forewarn.detection.events import SEVERITIES
from forewarn.detection.states import STATES
from forewarn.live import event_log
from forewarn.live.assets import LiveAsset, Unwatched
from forewarn.live.event_log import Logged
from forewarn.live.history import Records
from forewarn.live.readings import now
from forewarn.live.service import Service
from forewarn.live.store import Row

_EVENT_STAMPS = ("start", "end", "limit_earliest", "limit_expected", "limit_latest")
_ORDER = ("alarm", "no_data", "unfamiliar", "normal", "off")
_DIAGNOSED = 8
_STALLED_SECONDS = 60


class EventView(BaseModel, extra="allow"):
    """Further fields hold the diagnosis, under the names that events.csv gives them."""

    id: str
    asset: str
    title: str
    finding: str = Field(description="Its mean and present size, or its dead tags and since when.")
    start: str
    end: str | None = Field(description="Null while the event is open.")
    tag: str
    deviation: float | None = Field(
        description="Actual minus expected, in the tag's unit: the mean."
    )
    present_deviation: float | None = Field(description="The same, on its latest rows in alarm.")
    dead_tags: list[str] = Field(description="The tags without a live reading, if it is of those.")
    kind: str
    cause: str
    severity: str
    acknowledged: bool
    shelved_until: str | None
    marked: str | None = Field(description="real, false or null.")


class AssetView(BaseModel):
    id: str
    name: str
    state: str = Field(default="no_data", description=f"One of {', '.join(STATES)}.")
    score: float | None = Field(default=None, description="Above 1: over the limit.")
    tag: str | None = Field(default=None, description="The leading tag.")
    time: str | None = Field(default=None, description="The stamp of the last verdict.")
    event: EventView | None = Field(default=None, description="The first of `events`.")
    events: list[EventView] = Field(
        default=[], description="The open events, the most severe first and shelved ones last."
    )
    blunt: dict[str, str] = Field(
        default={}, description="Per watched tag that cannot be watched usefully: why."
    )
    problem: str = Field(default="", description="Why there is no data, or why some was refused.")
    source: str = ""
    tags: list[str] = Field(default=[], description="The tags that it reads.")
    monitor: int | None = Field(default=None, description="The version in use.")
    rows: int = Field(default=0, description="Verdicts so far.")
    readings: dict[str, int] = Field(
        default={}, description="Accepted readings, and each rule's count."
    )


class Sample(BaseModel):
    time: str
    state: str
    score: float | None
    tag: str | None
    values: dict[str, float | None]
    expected: dict[str, float | None]


class AuditEntry(BaseModel):
    time: str
    asset: str
    event: str | None
    who: str
    action: str
    text: str


class SourceView(BaseModel):
    name: str
    kind: str
    connected: bool
    problem: str
    assets: int
    accepted: int = Field(description="Readings since the service started.")
    refused: int
    last_refusal: str


class Health(BaseModel):
    status: Literal["ok", "degraded", "failing"] = Field(
        description="degraded: an asset, source or channel is out. failing (503): nothing is kept."
    )


def iso(stamp: int | None, zoned: object = True) -> str | None:
    if stamp is None:
        return None
    moment = EPOCH + timedelta(microseconds=stamp)
    return (moment.replace(tzinfo=UTC) if zoned else moment).isoformat().replace("+00:00", "Z")


def event_view(service: Service, logged: Logged) -> EventView:
    asset = service.engine.assets.get(logged.asset)
    fields = {name: getattr(logged.event, name) for name in logged.event.__dataclass_fields__}
    fields |= {key: None for key, v in fields.items() if isinstance(v, float) and math.isnan(v)}
    fields |= {key: iso(fields[key], asset and asset.zone) for key in _EVENT_STAMPS}
    fields |= {
        "id": logged.id,
        "asset": logged.asset,
        "title": asset.words.title(logged.event, "Likely") if asset else logged.event.tag,
        "finding": asset.words.finding(logged.event) if asset else "",
        "acknowledged": logged.acknowledged,
        "shelved_until": iso(logged.shelved_until),
        "marked": logged.marked,
    }
    return EventView(**fields)


def current(service: Service, logged: Logged) -> Logged:
    """An open event with its diagnosis as of the last row, not the last checkpoint."""
    asset = service.engine.assets.get(logged.asset)
    followed = asset.watch.open_events if asset and logged.event.end is None else []
    event = next((each for each in followed if each.id == logged.event.id), None)
    return replace(logged, event=event) if event else logged


def open_events_of(service: Service, asset: LiveAsset) -> list[Logged]:
    """The most urgent first."""
    with service.store.reading() as db:
        logged = event_log.still_open(db, asset.id)
    return sorted((current(service, each) for each in logged), key=_precedence)


def _open_events(service: Service) -> dict[str, list[Logged]]:
    """Per asset, the most urgent first."""
    rows = service.store.rows("SELECT * FROM events WHERE end IS NULL")
    # A diagnosis takes a millisecond, so in a flood of events most stay as last saved.
    logged = list(map(Logged.of, rows))
    logged[:_DIAGNOSED] = (current(service, each) for each in logged[:_DIAGNOSED])
    by_asset = defaultdict(list)
    for each in sorted(logged, key=_precedence):
        by_asset[each.asset].append(each)
    return by_asset


def _precedence(logged: Logged) -> tuple[bool, int, int, str]:
    """A shelved event must not stand in for one that is not."""
    grade = SEVERITIES.index(logged.event.severity)
    return logged.shelved_until is not None, -grade, logged.event.start, logged.id


def urgent_events(assets: Sequence[AssetView]) -> list[tuple[AssetView, EventView]]:
    """The plant's open events that are not shelved: new ones first, then by severity."""
    found = [(asset, event) for asset in assets for event in asset.events]
    found.sort(key=lambda each: (each[1].acknowledged, -SEVERITIES.index(each[1].severity)))
    return [(asset, event) for asset, event in found if not event.shelved_until]


def asset_views(service: Service) -> list[AssetView]:
    """Worst first."""
    events, engine = _open_events(service), service.engine
    views = [asset_view(service, asset, events[asset.id]) for asset in engine.assets.values()]
    views += map(unwatched_view, engine.unwatched.values())
    return sorted(views, key=_urgency)


def asset_view(service: Service, asset: LiveAsset, events: Sequence[Logged]) -> AssetView:
    watch, moment = asset.watch, now()
    latest, state = watch.latest, asset.state(moment)
    current = latest if latest and state != "no_data" else None
    shown = [event_view(service, each) for each in events]
    return AssetView(
        id=asset.id,
        name=asset.name,
        state=state,
        score=current and current.score,
        tag=current and current.tag,
        time=iso(watch.newest_row, asset.zone),
        event=next(iter(shown), None),
        events=shown,
        blunt=watch.learned.origin.blunt,
        problem=asset.problem or (_why_no_data(asset, moment) if state == "no_data" else ""),
        source=asset.source_name,
        tags=list(asset.tags),
        monitor=watch.version,
        rows=watch.rows,
        readings=watch.counts,
    )


def unwatched_view(asset: Unwatched) -> AssetView:
    return AssetView(id=asset.id, name=asset.name, problem=f"Not watched. {asset.problem}")


def samples(asset: LiveAsset, records: Records) -> list[dict[str, Any]]:
    targets = asset.watch.learned.targets
    columns = ("time", "state", "score", "leading", "values", "expected")
    return [
        {
            "time": iso(stamp, asset.zone),
            "state": STATES[state],
            "score": score if math.isfinite(score) else None,
            "tag": targets[leading] if leading >= 0 else None,
            "values": _named(asset.tags, values),
            "expected": _named(targets, expected),
        }
        for stamp, state, score, leading, values, expected in zip(
            *(records[column].tolist() for column in columns), strict=True
        )
    ]


def audit_entry(row: Row) -> AuditEntry:
    fields = {key: row[key] for key in ("asset", "event", "who", "action", "text")}
    return AuditEntry(time=str(iso(row["at"])), **fields)


def source_views(service: Service) -> list[SourceView]:
    plain = ("name", "connected", "problem", "accepted", "refused", "last_refusal")
    return [
        SourceView(
            kind=each.table.kind,
            assets=len(each.assets),
            **{key: getattr(each, key) for key in plain},
        )
        for each in service.sources
    ]


def failure(service: Service) -> str:
    """Why the service cannot do its work at all, if so."""
    stalled = (
        "The engine is not responding."
        if time.monotonic() - service.ticked > _STALLED_SECONDS
        else ""
    )
    return service.engine.store.failure or service.trouble or stalled


def troubles(service: Service) -> list[str]:
    """What is wrong with the service itself, as against the plant."""
    found = [failure(service)]
    for source in service.sources:
        if source.problem or not source.connected:
            found.append(f"Source {source.name}: {source.problem or 'Connecting.'}")
    for sender in service.senders:
        if sender.failing:
            found.append(f"Notifications to {sender.name} are not getting through, and wait.")
    return list(filter(None, found))


def health(service: Service) -> Health:
    if failure(service):
        return Health(status="failing")
    engine = service.engine
    out = engine.unwatched or any(asset.silent for asset in engine.assets.values())
    return Health(status="degraded" if out or troubles(service) else "ok")


def _why_no_data(asset: LiveAsset, moment: int) -> str:
    watch = asset.watch
    if watch.heard is not None and moment - watch.heard > asset.silence:
        return f"No usable readings for {describe_duration(round(moment - watch.heard, -6))}."
    if watch.latest:
        return "A watched tag is missing, bad or frozen."
    return f"Waiting for readings from the source {asset.source_name}."


def _urgency(view: AssetView) -> tuple[int, int, float, str]:
    event, score = view.event, view.score or 0
    if event and not event.shelved_until:
        return -1, -SEVERITIES.index(event.severity), -score, view.name
    # Calm assets keep their places, so that the list does not shuffle under the reader.
    state = "unfamiliar" if event and view.state != "no_data" else view.state
    return _ORDER.index(state), 0, 0, view.name


def _named(names: tuple[str, ...], values: list[float]) -> dict[str, float | None]:
    return {name: v if math.isfinite(v) else None for name, v in zip(names, values, strict=True)}
