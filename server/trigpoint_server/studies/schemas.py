from typing import Literal

from trigpoint_server.web.schemas import Answer


class UploadedFile(Answer):
    name: str
    result: Literal["stored", "already_stored", "refused"]
    case_ids: list[int] = []  # noqa: RUF012 (pydantic copies defaults)
    reason: str | None = None
    """Why it was refused, or why it was stored and made no case."""


class UploadOut(Answer):
    items: list[UploadedFile]
