"""The console's pages. static/console.js fetches each again to keep it current."""

import json
import re
import time
from collections import Counter
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from forewarn.arrays import SECOND
from forewarn.data.clock import show_time
from forewarn.data.durations import describe_duration
from forewarn.diagnosis.wording import amount, joined
from forewarn.live import event_log, versions
from forewarn.live.readings import now
from forewarn.live.refit import PREVIEWED, REFUSED
from forewarn.live.service import Service
from forewarn.live.web import api, guard, views
from forewarn.live.web.api import Offset, Served
from forewarn.report import monitor_words, pages
from forewarn.report.wording import counted, tag_label

_PAGE_ROWS = 100
_PERIODS = {"1h": "1 h", "8h": "8 h", "24h": "24 h", "7d": "7 days", "30d": "30 days"}

router = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)


def page(service: Service, template: str, /, **values: Any) -> str:
    zone = next((asset.zone for asset in service.engine.assets.values() if asset.zone), None)

    def time_of_day(moment: str) -> str:
        """On the plant's clock or, if its zone is unknown, on this computer's."""
        instant = datetime.fromisoformat(moment).replace(microsecond=0)
        if zone:
            return show_time(int(instant.timestamp()) * SECOND, zone)
        return f"{instant.astimezone():%Y-%m-%d %H:%M:%S}"

    shared = {
        "plant": service.name,
        "troubles": views.troubles(service),
        "live": service.engine.assets,
        "amount": amount,
        "counted": counted,
        "joined": joined,
        "tag_label": tag_label,
        "time_of_day": time_of_day,
    }
    return pages.render(f"{template}.html", "forewarn.live", **shared | values)


@router.get("/")
def overview(service: Served) -> str:
    assets = views.asset_views(service)
    counts = Counter(asset.state for asset in assets)
    urgent = views.urgent_events(assets)
    return page(service, "overview", assets=assets, counts=counts, urgent=urgent)


@router.get("/assets/{key}")
def asset_page(service: Served, key: str) -> str:
    asset = service.engine.asset(key)
    events = [views.current(service, each) for each in api.events(service, asset.id, None, 10)]
    still_open = views.open_events_of(service, asset)
    with service.store.reading() as db:
        version = versions.find(db, asset.watch.version)
    return page(
        service,
        "asset",
        asset=asset,
        view=views.asset_view(service, asset, still_open),
        still_open=still_open,
        events=events,
        monitor=version,
        monitor_words=monitor_words,
        audit=api.list_audit_trail(service, asset.id, limit=10),
        periods=_PERIODS,
        period="1h" if asset.watch.feed.step < 10 * SECOND else "7d",
    )


@router.get("/events")
def events_page(service: Served, offset: Offset = 0) -> str:
    events = api.events(service, None, None, _PAGE_ROWS, offset)
    return page(service, "events", events=events, older=_older(events, offset))


@router.get("/events/{key}")
def event_page(service: Served, key: str) -> str:
    with service.store.reading() as db:
        logged = views.current(service, event_log.find(db, key))
        query = "SELECT * FROM versions WHERE asset = ? AND event = ? ORDER BY id DESC"
        refit = db.execute(query, (logged.asset, key)).fetchone()
    audit = api.list_audit_trail(service, event=key, limit=1000)
    attempts = [each for each in audit if each.action in (PREVIEWED, REFUSED)]
    return page(
        service,
        "event",
        asset=service.engine.asset(logged.asset),
        logged=logged,
        view=views.event_view(service, logged),
        refit=refit,
        changes=refit and json.loads(refit["preview"]),
        audit=audit,
        refusal=next((each.text for each in attempts[:1] if each.action == REFUSED), ""),
    )


@router.get("/audit")
def audit_page(service: Served, offset: Offset = 0) -> str:
    audit = api.list_audit_trail(service, limit=_PAGE_ROWS, offset=offset)
    return page(service, "audit", audit=audit, older=_older(audit, offset))


@router.get("/service")
def service_page(service: Served) -> str:
    return page(
        service,
        "service",
        sources=views.source_views(service),
        senders=[(each, each.waiting(service.store)) for each in service.senders],
        storage=service.settings.storage,
        size=service.store.size(),
        length=describe_duration,
        uptime=(now() - service.engine.started) // SECOND * SECOND,
    )


@router.get("/docs")
def docs_page(service: Served, request: Request) -> str:
    return page(service, "docs", api=request.app.openapi())


@router.get("/login")
def login_page() -> str:
    return pages.render("login.html", "forewarn.live", wrong=False)


@router.post("/login")
async def log_in(service: Served, request: Request, next: str = "/") -> Response:
    server = service.settings.server
    given = parse_qs((await request.body()).decode("latin-1")).get("token", [""])[0].strip()
    if server.token_env and not guard.same_secret(given, server.token_env.value):
        return HTMLResponse(pages.render("login.html", "forewarn.live", wrong=True), 401)
    response = RedirectResponse(next if re.fullmatch(r"(/[\w-]+)+", next, re.ASCII) else "/", 303)
    if server.token_env:
        response.set_cookie(
            guard.COOKIE,
            guard.session(server.token_env.value, int(time.time()) + guard.SESSION_SECONDS),
            guard.SESSION_SECONDS,
            httponly=True,
            secure=bool(server.certificate) or (server.url or "").startswith("https"),
        )
    return response


@router.get("/static/console.css")
def style() -> Response:
    return Response(_joined(pages.stylesheet(), "console.css"), media_type="text/css")


@router.get("/static/console.js")
def script() -> Response:
    return Response(_joined(pages.plot_script(), "console.js"), media_type="text/javascript")


@cache
def _joined(shared: str, own: str) -> str:
    return f"{shared}\n{(files('forewarn.live') / 'static' / own).read_text('utf-8')}"


def _older(rows: list[Any], offset: int) -> int | None:
    return offset + _PAGE_ROWS if len(rows) == _PAGE_ROWS else None
