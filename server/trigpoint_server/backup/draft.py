"""A backup file while it is being written. It holds patient data, so no draft may be left behind."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from trigpoint_ml.errors import InputError
from trigpoint_server.core.disk import sync
from trigpoint_server.core.store import StoreUnavailableError
from trigpoint_server.core.transient_errors import DISK_FULL

_SUFFIX = ".unfinished-backup"


class BackupDraft:
    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path, self.file = path, file

    def publish(self, target: Path) -> None:
        """Replaces the target atomically and durably."""
        self.file.flush()
        os.fsync(self.file.fileno())
        self._path.replace(target)
        sync(target.parent)


@contextmanager
def open_draft(target: Path, home: Path) -> Iterator[BackupDraft]:
    """Opens a hidden file beside the target, and removes it unless it is published.

    A killed process cannot remove its draft. So a link in the data folder leads the next backup to it, and a
    lock distinguishes it from the draft of a backup that is still running.
    """
    folder = target.parent.absolute()
    for earlier in (*home.glob(f".*{_SUFFIX}"), *folder.glob(f".*{_SUFFIX}")):
        _remove_if_abandoned(earlier)
    path = folder / f".{secrets.token_hex(8)}{_SUFFIX}"
    link = home / path.name
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            _try_lock(file)
            # A backup must work when the data folder's disk is full.
            with suppress(OSError):
                link.symlink_to(path)
            yield BackupDraft(path, file)
    except OSError as error:
        if error.errno in DISK_FULL and not isinstance(error, StoreUnavailableError):
            raise InputError(f"{target}: its disk is full, so no backup was made") from None
        raise
    finally:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            link.unlink()


def _remove_if_abandoned(entry: Path) -> None:
    """The entry is a draft or a link to one. If this user cannot remove it, it is left to its owner."""
    draft = entry.resolve()
    with suppress(OSError):
        if draft.name == entry.name and draft.exists():
            with draft.open("r+b") as file:
                if not _try_lock(file):
                    return
                draft.unlink()
        # A disk that is not mounted now may come back.
        if draft.parent.exists():
            entry.unlink(missing_ok=True)


def _try_lock(file: IO[bytes]) -> bool:
    """Returns False if another process holds the lock, and True on a network share that has no locks."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True
