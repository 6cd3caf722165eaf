"""Writing files that survive a power cut, and removing the files that a killed process leaves."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

_STALE_AFTER_SECONDS = 24 * 3600
_PROBE_BYTES = 2**20


@contextmanager
def replace_durably(draft: Path, target: Path) -> Iterator[Path]:
    """Write to the draft in the block. The target is then replaced completely, or not at all."""
    try:
        yield draft
        sync(draft)
        draft.replace(target)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    sync(target.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def require_free_space(folder: Path) -> None:
    """Tests by writing, because a count of free bytes ignores quotas and read-only mounts."""
    try:
        with TemporaryFile(dir=folder) as probe:
            probe.write(bytes(_PROBE_BYTES))
    except OSError as error:
        error.filename = str(folder)
        raise


def remove_stale(folder: Path) -> None:
    """Removes everything in the folder that has not changed for a day."""
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            if time.time() - path.lstat().st_mtime < _STALE_AFTER_SECONDS:
                continue
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink()
