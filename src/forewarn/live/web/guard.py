"""What every request must pass: Host, rate, Origin, token and size."""

import hashlib
import hmac
import ipaddress
import socket
import time
from collections import OrderedDict
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from forewarn.live.payloads import LARGEST_PAYLOAD
from forewarn.live.settings import Server, is_loopback

COOKIE = "forewarn"
SESSION_SECONDS = 30 * 86400
LARGEST_OTHER_BODY = 2**16

_OPEN_PATHS = ("/health", "/login", "/static/console.css")
_CLIENTS_TRACKED = 10_000
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def refusal(status: int, detail: str, **headers: str) -> Response:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return JSONResponse({"detail": detail}, status, named)


def same_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def session(token: str, expiry: int) -> str:
    """A cookie's value. It proves knowledge of the token, and does not reveal it."""
    return f"{expiry}.{hmac.new(token.encode(), b'%d' % expiry, hashlib.sha256).hexdigest()}"


class Guard:
    def __init__(self, app: ASGIApp, server: Server) -> None:
        self._app, self._server = app, server
        self._token = server.token_env.value if server.token_env else None
        self._public = urlsplit((server.url or "").lower())
        self._names = {server.host.lower(), self._public.hostname}
        if self._token:
            self._names.add(socket.gethostname().lower())
        self._allowances: OrderedDict[str, tuple[float, float]] = OrderedDict()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        request = Request(scope, receive)
        largest = LARGEST_PAYLOAD if scope["path"] == "/api/readings" else LARGEST_OTHER_BODY
        too_large = refusal(413, f"This request may have {largest:,} bytes. Send it in parts.")
        if response := self._refusal(request):
            return await response(scope, receive, send_with_headers)
        if int(request.headers.get("content-length", 0)) > largest:
            return await too_large(scope, receive, send_with_headers)
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            if len(body) > largest:
                return await too_large(scope, receive, send_with_headers)
            more = message.get("more_body", False)
        whole: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def receive_again() -> Message:
            return whole.pop() if whole else await receive()

        return await self._app(scope, receive_again, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_ours(host):
            return refusal(400, "This Host is not known here. Set url under [server] to it.")
        if not self._within_rate(request.client.host if request.client else ""):
            rate = self._server.requests_per_second
            detail = f"A client may send {rate:,} requests a second. Send readings in batches."
            return refusal(429, detail, retry_after="1")
        own = (f"http://{host}", f"https://{host}", self._public.geturl().rstrip("/") or None)
        if origin is not None and origin.lower() not in own:
            return refusal(403, "A page of another site may not call this service.")
        path = request.scope["path"]
        if path in _OPEN_PATHS or self._is_signed_in(request):
            return None
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            wanted = path if path.replace("/", "").replace("-", "").isalnum() else "/"
            return RedirectResponse(f"/login?next={wanted}", 303)
        detail = "Send the token in the header Authorization: Bearer TOKEN."
        return refusal(401, detail, www_authenticate="Bearer")

    def _is_ours(self, host: str) -> bool:
        """A page on another site can point its own name at us, but cannot forge this header."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            if "@" not in host and (is_loopback(name) or name in self._names):
                return True
            return bool(self._token and ipaddress.ip_address(name))
        return False

    def _within_rate(self, client: str) -> bool:
        """Each client earns requests at the set rate, and can save up two seconds' worth."""
        rate, moment = self._server.requests_per_second, time.monotonic()
        saved, since = self._allowances.pop(client, (2 * rate, moment))
        saved = min(saved + (moment - since) * rate, 2 * rate)
        self._allowances[client] = saved - (saved >= 1), moment
        if len(self._allowances) > _CLIENTS_TRACKED:
            self._allowances.popitem(last=False)
        return saved >= 1

    def _is_signed_in(self, request: Request) -> bool:
        if self._token is None:
            return True
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return same_secret(given.strip(), self._token)
        cookie = request.cookies.get(COOKIE, "")
        with suppress(ValueError):
            expiry = int(cookie.partition(".")[0])
            return expiry > time.time() and same_secret(cookie, session(self._token, expiry))
        return False
