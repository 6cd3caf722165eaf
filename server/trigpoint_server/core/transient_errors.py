"""Telling a transient error, such as a full disk, from an error in the work itself."""

import errno
import sqlite3

from sqlalchemy import exc

from trigpoint_server.core.store import StoreUnavailableError

TRANSIENT_ERRORS = (
    exc.OperationalError,
    exc.InterfaceError,
    exc.TimeoutError,
    sqlite3.OperationalError,
    OSError,
)
"""The types of error that may be transient. `transient_cause` decides."""

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_FULL_DATABASE = ("SQLITE_FULL", "53100")
# The drivers call these operational too, though they would only happen again.
_BAD_STATEMENT = ("SQLITE_ERROR", "54")


def transient_cause(error: BaseException) -> str | None:
    """Says what is down, in words that are safe to show anyone. Returns None for a permanent error."""
    if isinstance(error, OSError):
        if error.errno in DISK_FULL:
            return "the disk is full"
        if error.errno == errno.EROFS:
            return "the disk is read-only"
        return "the store cannot be used" if isinstance(error, StoreUnavailableError) else None
    if not isinstance(error, TRANSIENT_ERRORS):
        return None
    driver = getattr(error, "orig", error)
    code = getattr(driver, "sqlite_errorname", None) or getattr(driver, "sqlstate", None)
    if code in _FULL_DATABASE:
        return "the database's disk is full"
    return None if code and code.startswith(_BAD_STATEMENT) else "the database does not answer"
