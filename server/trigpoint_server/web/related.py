"""Writing multipart/related bodies (RFC 2387)."""

import secrets
from collections.abc import Iterable, Iterator


class Related:
    def __init__(self, part_type: str) -> None:
        self._boundary = secrets.token_hex(24)
        self.media_type = f'multipart/related; type="{part_type}"; boundary={self._boundary}'

    def body(self, parts: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
        """Each part is its media type and its content."""
        for media_type, chunks in parts:
            yield f"--{self._boundary}\r\nContent-Type: {media_type}\r\n\r\n".encode()
            yield from filter(None, chunks)
            yield b"\r\n"
        yield f"--{self._boundary}--\r\n".encode()
