"""Multipart bodies, streamed to disk so that their size costs no memory."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from trigpoint_server.core.errors import BadRequestError, ContentTooLargeError, UnsupportedMediaTypeError

MOST_PARTS = 20_000


@dataclass
class Part:
    path: Path
    filename: str | None = None


@asynccontextmanager
async def receive_parts(request: Request, media_type: str, under: Path) -> AsyncIterator[list[Part]]:
    """All parts, or a refusal: nothing is kept of a body that does not arrive whole."""
    found, options = parse_options_header(request.headers.get("content-type"))
    if found.strip() != media_type.encode():
        raise UnsupportedMediaTypeError(f"the body must be {media_type}")
    if not options.get(b"boundary"):
        raise BadRequestError("the Content-Type header names no boundary")

    with TemporaryDirectory(dir=under) as folder, ExitStack() as files:
        spool = _Spool(Path(folder), files)
        try:
            parser = spool.parser(options[b"boundary"])
            async for chunk in request.stream():
                await run_in_threadpool(parser.write, chunk)
        except FormParserError as error:
            raise BadRequestError(f"the multipart body is broken: {error}") from error
        except ClientDisconnect:
            spool.whole = False
        if not spool.whole:
            where = spool.parts[-1].filename or f"part {len(spool.parts)}" if spool.parts else "its start"
            raise BadRequestError(f"the upload was cut off in {where}, and nothing was stored; send it again")
        if not spool.parts:
            raise BadRequestError("the body holds no file")
        yield spool.parts


class _Spool:
    def __init__(self, folder: Path, files: ExitStack) -> None:
        self.parts: list[Part] = []
        self.whole = False
        self._folder, self._files = folder, files
        self._file: BinaryIO
        self._field, self._value = bytearray(), bytearray()

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin_part,
                "on_header_field": lambda data, start, end: self._field.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_part_data": self._write,
                "on_part_end": self._files.close,
                "on_end": self._end,
            },
        )

    def _begin_part(self) -> None:
        if len(self.parts) == MOST_PARTS:
            raise ContentTooLargeError(f"a request may hold {MOST_PARTS} files at most")
        self.parts.append(Part(self._folder / str(len(self.parts))))
        self._file = self._files.enter_context(self.parts[-1].path.open("wb"))

    def _end_header(self) -> None:
        if self._field.lower() == b"content-disposition":
            filename = parse_options_header(bytes(self._value))[1].get(b"filename", b"")
            self.parts[-1].filename = filename.decode(errors="replace") or None
        self._field.clear()
        self._value.clear()

    def _write(self, data: bytes, start: int, end: int) -> None:
        self._file.write(data[start:end])

    def _end(self) -> None:
        self.whole = True
