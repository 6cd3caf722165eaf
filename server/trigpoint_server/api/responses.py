"""Responses."""

from collections.abc import Mapping

from fastapi.responses import StreamingResponse

from trigpoint_server.core.spool import Spool


class Spooled(StreamingResponse):
    media_type = "application/octet-stream"

    def __init__(
        self, spool: Spool, status_code: int = 200, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(spool.chunks(), status_code, {"Content-Length": str(spool.size), **(headers or {})})
