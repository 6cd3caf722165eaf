"""Files by checksum, in a folder or at any URL that fsspec knows. None is ever changed."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import fsspec
from fsspec.implementations.local import LocalFileSystem


class Store:
    def __init__(self, url: str) -> None:
        self._files, self._root = fsspec.url_to_fs(url)
        self._is_local = isinstance(self._files, LocalFileSystem)
        self._synced_folders: set[Path] = set()

    def put(self, source: Path) -> str:
        """The file's SHA-256. Once this returns, the file survives a power cut."""
        with source.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        location = self._location(checksum)
        if self._is_local:
            self._copy_durably(source, Path(location))
        else:
            self._files.put_file(str(source), location)
        return checksum

    @contextmanager
    def local_path(self, checksum: str) -> Iterator[Path]:
        if self._is_local:
            yield Path(self._location(checksum))
            return
        with TemporaryDirectory() as folder:
            copy = Path(folder, checksum)
            self._files.get_file(self._location(checksum), str(copy))
            yield copy

    def _location(self, checksum: str) -> str:
        return f"{self._root}/{checksum[:2]}/{checksum}"

    def _copy_durably(self, source: Path, target: Path) -> None:
        folder = target.parent
        if folder not in self._synced_folders:
            folder.mkdir(parents=True, exist_ok=True)
            _sync(folder.parent)
            self._synced_folders.add(folder)
        draft = folder / f".{secrets.token_hex(8)}"
        try:
            shutil.copyfile(source, draft)
            _sync(draft)
            draft.replace(target)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
        _sync(folder)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
