"""Headers that keep patient data out of caches, and other sites' code out of our pages."""

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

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
