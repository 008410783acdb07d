"""The web application, and how each error becomes an answer."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

import forewarn
from forewarn.errors import ForewarnError
from forewarn.live.assets import NotFoundError
from forewarn.live.service import Service
from forewarn.live.store import StoreError
from forewarn.live.web import api, console, views
from forewarn.live.web.guard import Guard, refusal
from forewarn.live.web.metrics import Metrics

_STATUS = {NotFoundError: 404, StoreError: 503}


def make_app(service: Service) -> ASGIApp:
    # FastAPI's own docs pages load their scripts from the internet; the console has its own.
    app = FastAPI(title="forewarn", version=forewarn.__version__, docs_url=None, redoc_url=None)
    app.state.service = service
    app.include_router(api.router)
    app.include_router(console.router)

    @app.get("/health")
    async def check_health(response: Response) -> views.Health:
        """Needs no token."""
        health = views.health(service)
        response.status_code = 503 if health.status == "failing" else 200
        return health

    @app.get("/metrics", response_class=Response)
    def get_metrics() -> Response:
        """In Prometheus's text format."""
        return Response(Metrics(service).text(), media_type=CONTENT_TYPE_LATEST)

    def answer(request: Request, error: Exception) -> Response:
        status, detail = _STATUS.get(type(error), 422), str(error)  # type: ignore[arg-type]
        if isinstance(error, HTTPException):
            status, detail = error.status_code, f"{error.detail}."
        if isinstance(error, RequestValidationError):
            fault = error.errors()[0]
            detail = f"{fault['loc'][-1]}: {fault['msg']}."
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            return HTMLResponse(console.page(service, "problem", detail=detail), status)
        return refusal(status, detail)

    for kind in (ForewarnError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, answer)
    return Guard(app, service.settings.server)
