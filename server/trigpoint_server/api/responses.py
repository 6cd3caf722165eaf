"""Responses that are files, and their descriptions for OpenAPI."""

from typing import Any

from fastapi.responses import StreamingResponse

from trigpoint_server.core.spool import Spool

OCTET_STREAM = "application/octet-stream"

Responses = dict[int | str, dict[str, Any]]


def stream_spool(spool: Spool, media_type: str, headers: dict[str, str] | None = None) -> StreamingResponse:
    headers = {"Content-Length": str(spool.size), **(headers or {})}
    return StreamingResponse(spool.chunks(), headers=headers, media_type=media_type)


def attachment_header(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}


def describe_file(*media_types: str) -> Responses:
    """Returns the `responses` of a route that answers with a file."""
    file = {"schema": {"type": "string", "format": "binary"}}
    return {200: {"description": "The file.", "content": dict.fromkeys(media_types, file)}}
