"""A response of many megabytes, which waits on disk so that a slow client holds no memory."""

import io
import weakref
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

_CHUNK_BYTES = 2**19


class Spool:
    """A temporary file. It has no name, so not even a crash leaves an image behind."""

    def __init__(self, folder: Path) -> None:
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115 (it outlives the request's function)
        self._close = weakref.finalize(self, self._file.close)

    def emptied(self) -> IO[bytes]:
        """Empties the file, and returns it for writing."""
        self._file.seek(0)
        self._file.truncate()
        return self._file

    @property
    def size(self) -> int:
        return self._file.seek(0, io.SEEK_END)

    def chunks(self) -> Iterator[bytes]:
        """Yields the content, and then closes the file."""
        self._file.seek(0)
        while chunk := self._file.read(_CHUNK_BYTES):
            yield chunk
        self._close()
