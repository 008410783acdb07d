"""The JSON API. The console's buttons call it too."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, StringConstraints

from forewarn.data.durations import parse_duration
from forewarn.data.spans import Span, parse_spans
from forewarn.live import event_log, refit, versions
from forewarn.live.engine import Receipt
from forewarn.live.event_log import Action, Logged
from forewarn.live.payloads import EXAMPLE
from forewarn.live.readings import now
from forewarn.live.service import Service
from forewarn.live.web import views
from forewarn.live.web.plots import figure_of
from forewarn.live.web.views import AssetView, AuditEntry, EventView, Sample, SourceView

_MOST_VALUES = 2_000_000
_LARGEST_ID = 2**62


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
Limit = Annotated[int, Query(ge=1, le=1000, description="How many at most.")]
Offset = Annotated[int, Query(ge=0, le=_LARGEST_ID, description="How many to skip.")]
router = APIRouter(prefix="/api")


class Signed(BaseModel):
    who: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)] = (
        Field(description="The name for the audit trail.")
    )


class Deed(Signed):
    action: Action
    text: Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)] = Field(
        "", description="A comment or a reason."
    )
    duration: str = Field("8h", max_length=40, description="How long to shelve.")


class Choice(Signed):
    version: int = Field(ge=0, le=_LARGEST_ID, description="The refit's version.")


@router.post(
    "/readings",
    openapi_extra={
        "requestBody": {"content": {"application/json": {"example": [json.loads(EXAMPLE)]}}}
    },
)
async def post_readings(service: Served, request: Request, response: Response) -> Receipt:
    """One message or a list of them. The accepted readings are on disk when the answer comes.
    The status is 422 if all were refused, and 503 if the store took none: send those again."""
    receipt = await run_in_threadpool(service.post, await request.body())
    response.status_code = 422 if receipt.refused and not receipt.accepted else 200
    return receipt


@router.get("/assets")
def list_assets(service: Served) -> list[AssetView]:
    """Every asset, worst first."""
    return views.asset_views(service)


@router.get("/assets/{asset}")
def get_asset(service: Served, asset: str) -> AssetView:
    """One asset, by its id or its name."""
    if asset in service.engine.unwatched:
        return views.unwatched_view(service.engine.unwatched[asset])
    found = service.engine.asset(asset)
    return views.asset_view(service, found, views.open_events_of(service, found))


@router.get("/assets/{asset}/samples", response_model=list[Sample])
def list_samples(
    service: Served,
    asset: str,
    span: Annotated[str, Query(description="Such as 2025-07-01..2025-07-14.")] = "..",
    limit: Annotated[int, Query(ge=1, le=100_000, description="The last so many.")] = 1000,
) -> Any:
    """Rows with their readings and verdicts, in time order."""
    found = service.engine.asset(asset)
    start, end = parse_spans(span, found.zone)[0]
    with service.store.reading() as db:
        most = min(limit, _MOST_VALUES // len(found.tags))
        return views.samples(found, found.watch.history.read(db, start, end, most))


@router.get("/assets/{asset}/figure", include_in_schema=False)
def get_figure(
    service: Served, asset: str, last: str = "24h", tag: str = "", event: str = ""
) -> Response:
    found = service.engine.asset(asset)
    newest = found.watch.newest_row or 0
    span = Span(newest - parse_duration(last), newest)
    if event:
        with service.store.reading() as db:
            shown = event_log.find(db, event).event
        end = shown.end or newest
        margin = max(end - shown.start, 600 * found.watch.feed.step)
        span = Span(shown.start - margin, end + margin // 2)
    figure = figure_of(service.store, found, span, tag)
    return Response(json.dumps(figure, separators=(",", ":")), media_type="application/json")


@router.get("/assets/{asset}/monitor", response_class=Response)
def download_monitor(service: Served, asset: str) -> Response:
    """The monitor in use, as a file that forewarn score opens."""
    found = service.engine.asset(asset)
    headers = {"content-disposition": f'attachment; filename="{found.id}.fw"'}
    with service.store.reading() as db:
        packed = versions.packed(db, found.watch.version)
    return Response(packed, 200, headers, "application/octet-stream")


@router.post("/assets/{asset}/monitor/apply")
def apply_refit(service: Served, asset: str, choice: Choice) -> AssetView:
    """Put a previewed refit to use. The open events are closed."""
    refit.apply(service.engine, service.engine.asset(asset), choice.version, choice.who)
    return get_asset(service, asset)


@router.post("/assets/{asset}/monitor/roll-back")
def roll_back_refit(service: Served, asset: str, choice: Choice) -> AssetView:
    """Go back from the refit in use to the monitor before it."""
    refit.roll_back(service.engine, service.engine.asset(asset), choice.version, choice.who)
    return get_asset(service, asset)


@router.get("/events")
def list_events(
    service: Served,
    asset: str | None = None,
    open: Annotated[bool | None, Query(description="Only open, or only cleared.")] = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> list[EventView]:
    """Open events first, then the newest."""
    return [views.event_view(service, e) for e in events(service, asset, open, limit, offset)]


@router.get("/events/{event}")
def get_event(service: Served, event: str) -> EventView:
    with service.store.reading() as db:
        return views.event_view(service, views.current(service, event_log.find(db, event)))


@router.post("/events/{event}/actions")
def act_on_event(service: Served, event: str, deed: Deed) -> EventView:
    """Acknowledge, shelve, comment on or mark an event."""
    with service.store.writing() as db:
        event_log.act(db, now(), event, deed.action, deed.who, deed.text, deed.duration)
    return get_event(service, event)


@router.post("/events/{event}/refit")
def preview_refit(service: Served, event: str, signed: Signed) -> dict[str, Any]:
    """For an event marked false: what a refit with its span as healthy would change, and the
    version under which it can be applied."""
    return refit.preview(service.engine, event, signed.who)


@router.get("/audit")
def list_audit_trail(
    service: Served,
    asset: str | None = None,
    event: str | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> list[AuditEntry]:
    """What happened and who did what, newest first."""
    given = {"asset = ?": asset and service.engine.asset(asset).id, "event = ?": event}
    where, values = _where(given)
    query = f"SELECT * FROM audit WHERE {where} ORDER BY id DESC LIMIT ? OFFSET ?"
    return list(map(views.audit_entry, service.store.rows(query, (*values, limit, offset))))


@router.get("/sources")
def list_sources(service: Served) -> list[SourceView]:
    return views.source_views(service)


def events(
    service: Service, asset: str | None, is_open: bool | None, limit: int, offset: int = 0
) -> list[Logged]:
    given = {"asset = ?": asset and service.engine.asset(asset).id, "(end IS NULL) = ?": is_open}
    where, values = _where(given)
    query = f"SELECT * FROM events WHERE {where} ORDER BY end IS NOT NULL, start DESC, id"
    rows = service.store.rows(f"{query} LIMIT ? OFFSET ?", (*values, limit, offset))
    return list(map(Logged.of, rows))


def _where(conditions: Mapping[str, object]) -> tuple[str, list[object]]:
    given = {condition: value for condition, value in conditions.items() if value is not None}
    return " AND ".join(given) or "1", list(given.values())
