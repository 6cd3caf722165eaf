"""SQLite connections whose checkpoints never overlap a write.

Before 3.51.3, a commit that restarts the write-ahead log just as another connection begins a checkpoint
can lose later commits or corrupt the file (test/walrestart.test in SQLite's source shows how). Debian 12
has 3.40. So SQLite's own checkpoints are off, and ours hold the write lock, without which nobody can restart
the log. Never run `PRAGMA wal_checkpoint` elsewhere: every mode goes on when it cannot get that lock.
"""

import sqlite3
import time
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import Any

BUSY_TIMEOUT_SECONDS = 30
LOG_LIMIT_BYTES = 4 * 2**20
# The log's own header and one frame's.
_HEADER_BYTES = 32 + 24
_ATTEMPTS, _PAUSE_SECONDS = 20, 0.05


class SqliteConnection(sqlite3.Connection):
    """The driver begins a transaction at the first write, so reads see what PostgreSQL's default shows."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for pragma in (
            f"busy_timeout = {BUSY_TIMEOUT_SECONDS * 1000}",
            "wal_autocheckpoint = 0",
            # A log that restarts is cut to this size, so a longer one is due for a checkpoint.
            f"journal_size_limit = {LOG_LIMIT_BYTES}",
            "journal_mode = WAL",
            "synchronous = FULL",
            "foreign_keys = ON",
            "secure_delete = ON",
        ):
            self.execute(f"PRAGMA {pragma}")
        _, _, self._file = self.execute("PRAGMA database_list").fetchone()

    def commit(self) -> None:
        has_written = self.in_transaction
        super().commit()
        if has_written and self._log_bytes() > LOG_LIMIT_BYTES:
            # The commit stands even if the lock is taken or the disk is full. The next one tries again.
            with suppress(sqlite3.OperationalError):
                self._checkpoint()

    def empty_log(self) -> bool:
        """Returns whether the log now holds no earlier write. It gives up after about a second."""
        for _ in range(_ATTEMPTS):
            try:
                if self._checkpoint() and self._restart_log():
                    return True
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise
            time.sleep(_PAUSE_SECONDS)
        return False

    def _checkpoint(self) -> bool:
        """Returns whether the whole log is now in the database's file. It waits for nobody."""
        with self._side_connection() as lock, self._side_connection() as copier:
            lock.execute("BEGIN IMMEDIATE")
            is_busy, frames, copied = copier.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return not is_busy and copied == frames

    def _restart_log(self) -> bool:
        """The first write after a complete checkpoint restarts the log, unless somebody is reading it."""
        with self._side_connection() as writer:
            writer.execute("PRAGMA journal_size_limit = 0")
            (page_bytes,) = writer.execute("PRAGMA page_size").fetchone()
            # This rewrites the first page, which holds no row of ours.
            writer.execute("PRAGMA user_version = 0")
            return bool(self._log_bytes() <= _HEADER_BYTES + page_bytes)

    def _side_connection(self) -> AbstractContextManager[sqlite3.Connection]:
        connection = sqlite3.connect(self._file, timeout=0)
        connection.execute("PRAGMA wal_autocheckpoint = 0")
        return closing(connection)

    def _log_bytes(self) -> int:
        with suppress(FileNotFoundError):
            return Path(f"{self._file}-wal").stat().st_size
        return 0
