"""Files by checksum, in a folder or in an S3 bucket. None is ever changed."""

import errno
import hashlib
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import fsspec
from fsspec.implementations.local import LocalFileSystem

from trigpoint_server.disk import replace_durably, sync

CHECKSUM = re.compile(r"[0-9a-f]{64}")
# s3fs would hold ten parts of 50 MB at once, and remember listings that other machines make stale.
_S3 = {"max_concurrency": 1, "use_listings_cache": False, "skip_instance_cache": True}
_PART_BYTES = 8 * 2**20


class StoreUnavailableError(OSError):
    """No fault of the file's: the same call may work later."""


class Store:
    def __init__(self, url: str, scratch: Path | None = None) -> None:
        """Copies of remote files go under `scratch`."""
        self._files, self._root = fsspec.url_to_fs(url, **_S3 if url.startswith("s3://") else {})
        self._scratch = scratch
        self._synced_folders: set[Path] = set()
        self.drafts = Path(self._root, "drafts") if isinstance(self._files, LocalFileSystem) else None
        """Of a store that is a folder: where files are written before they get their names."""

    def put(self, source: Path) -> str:
        """The file's SHA-256. Once this returns, the file survives a power cut."""
        checksum = checksum_of(source)
        with _reaching_the_store():
            if self.drafts:
                self._copy_durably(source, self.drafts, Path(self._location(checksum)))
            else:
                self._files.put_file(str(source), self._location(checksum), chunksize=_PART_BYTES)
        return checksum

    @contextmanager
    def local_path(self, checksum: str) -> Iterator[Path]:
        location = self._location(checksum)
        if self.drafts:
            yield Path(location)
            return
        with TemporaryDirectory(dir=self._scratch) as folder:
            copy = Path(folder, checksum)
            # As in a folder, a file that is gone is a path that does not open.
            with _reaching_the_store(), suppress(FileNotFoundError):
                self._files.get_file(location, str(copy))
            yield copy

    def delete(self, checksum: str) -> None:
        """For good, and whether or not it is there. Rows of any project may share the file."""
        location = self._location(checksum)
        with _reaching_the_store(), suppress(FileNotFoundError):
            self._files.rm_file(location)
            if self.drafts:
                sync(Path(location).parent)

    def checksums(self) -> Iterator[str]:
        """Of every file, in order."""
        for folder in (name for name in self._list(self._root) if len(name) == 2):
            yield from filter(CHECKSUM.fullmatch, self._list(f"{self._root}/{folder}"))

    def _list(self, folder: str) -> list[str]:
        with _reaching_the_store(), suppress(FileNotFoundError):
            return sorted(path.rpartition("/")[2] for path in self._files.ls(folder, detail=False))
        return []

    def _location(self, checksum: str) -> str:
        # A restored row could name any path.
        if not CHECKSUM.fullmatch(checksum):
            raise ValueError("a stored file's name is no checksum")
        return f"{self._root}/{checksum[:2]}/{checksum}"

    def _copy_durably(self, source: Path, drafts: Path, target: Path) -> None:
        if target.parent not in self._synced_folders:
            for folder in (drafts, target.parent):
                folder.mkdir(parents=True, exist_ok=True)
            sync(drafts.parent)
            self._synced_folders.add(target.parent)
        with replace_durably(drafts / secrets.token_hex(8), target) as draft:
            shutil.copyfile(source, draft)


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _reaching_the_store() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # botocore and aiohttp have errors of their own.
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        number = getattr(error, "errno", None) or errno.EIO
        raise StoreUnavailableError(number, f"the store cannot be used: {cause}") from error
