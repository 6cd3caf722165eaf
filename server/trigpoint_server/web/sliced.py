"""An answer of many megabytes."""

from fastapi import Response
from starlette.types import Receive, Scope, Send

_SLICE_BYTES = 2**19


class Sliced(Response):
    """Sent as fast as the client takes it. Given all at once, asyncio would copy it twice into its buffer."""

    media_type = "application/octet-stream"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        for start in range(0, len(self.body), _SLICE_BYTES):
            piece = bytes(self.body[start : start + _SLICE_BYTES])
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        await send({"type": "http.response.body"})
