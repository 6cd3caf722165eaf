"""What surrounds every request: its id, its line in the log, its metrics and the protective headers."""

import logging
import re
import time
from uuid import uuid4

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trigpoint_server.core.logs import request_id
from trigpoint_server.operations.request_counter import RequestCounter

log = logging.getLogger(__name__)


# JOINED: Each request gets an id, a line in the log and a place in the metrics.


_HEADER = "X-Request-ID"
# As proxies make them. Any other text could be a name.
_GIVEN_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")


class Observed:
    def __init__(self, app: ASGIApp, tally: RequestCounter) -> None:
        self.app, self.tally = app, tally

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        given = Headers(scope=scope).get(_HEADER, "")
        # Never reset: the request has a task of its own, in which the server goes on to log any error.
        request_id.set(own_id := given if _GIVEN_ID.fullmatch(given) else uuid4().hex)
        status, started = 500, time.perf_counter()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)[_HEADER] = own_id
            await send(message)

        try:
            await self.app(scope, receive, send_with_id)
        finally:
            seconds = time.perf_counter() - started
            # Its name, since paths and queries hold UIDs and patients' names.
            route = getattr(scope.get("route"), "name", "").lstrip("_") or "other"
            self.tally.count(route, status, seconds)
            fields = {"route": route, "status": status, "ms": round(seconds * 1000, 1)}
            log.info("request", extra={"fields": fields})


# JOINED: Headers that keep patient data out of caches, and other sites' code out of our pages.


_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob: data:",
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
)
_ALWAYS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_OVER_TLS = _ALWAYS | {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Strict-Transport-Security": "max-age=31536000",
}


class ProtectiveHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = _OVER_TLS if scope["scheme"] == "https" else _ALWAYS
                # An asset's name holds its hash.
                is_asset = scope["path"].startswith("/assets/") and message["status"] < 400
                caching = "max-age=31536000, immutable" if is_asset else "no-store"
                MutableHeaders(scope=message).update(headers | {"Cache-Control": caching})
            await send(message)

        await self.app(scope, receive, send_with_headers)
