"""Multipart bodies, as DICOMweb sends and receives them."""

import secrets
from collections.abc import Iterable, Iterator

MAX_UPLOAD_BYTES = 16 * 2**30


class MultipartWriter:
    """Writes a multipart/related body (RFC 2387) as a stream."""

    def __init__(self, part_type: str) -> None:
        self._boundary = secrets.token_hex(24)
        self.media_type = f'multipart/related; type="{part_type}"; boundary={self._boundary}'

    def body(self, parts: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
        """Yields the body. Each part is a pair of its media type and its content."""
        for media_type, chunks in parts:
            yield f"--{self._boundary}\r\nContent-Type: {media_type}\r\n\r\n".encode()
            yield from filter(None, chunks)
            yield b"\r\n"
        yield f"--{self._boundary}--\r\n".encode()
