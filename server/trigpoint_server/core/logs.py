"""Logging as one JSON object a line, on standard error, without patient data.

Patient data gets into logs through values: an error's message quotes a row, or a library's message quotes a
URL. So only an error's type and place are logged, and only the fixed words and numbers of a library's
message.
"""

import json
import logging
import os
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

log = logging.getLogger(__name__)

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
job_id: ContextVar[int | None] = ContextVar("job_id", default=None)

_WITHHELD = "[withheld]"
_UID = re.compile(r"\d+(\.\d+){4,}")
_MAX_CAUSES = 5


def log_as_json(level: str) -> None:
    """Sets up logging for the whole process, including its warnings and uncaught errors."""
    number = logging.getLevelNamesMapping()[level.upper()]
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=max(logging.WARNING, number), force=True)
    for package in ("trigpoint", "trigpoint_server", "trigpoint_worker"):
        logging.getLogger(package).setLevel(number)
    warnings.showwarning = _log_warning
    sys.excepthook = lambda _, error, __: log.critical("The process failed.", exc_info=error)
    threading.excepthook = lambda failure: log.error("A thread failed.", exc_info=failure.exc_value)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": _UID.sub(_WITHHELD, _safe_message(record)).strip(),
            "request_id": request_id.get(),
            "job_id": job_id.get(),
            **getattr(record, "fields", {}),
            "errors": list(_describe_errors(error)) or None,
        }
        return json.dumps({name: value for name, value in line.items() if value is not None})


def _safe_message(record: logging.LogRecord) -> str:
    if record.name.startswith("trigpoint"):
        return record.getMessage()
    if not isinstance(record.msg, str):
        return type(record.msg).__name__
    # asyncio formats whole objects into the lines after the first.
    template = record.msg.strip().partition("\n")[0]
    values = record.args if isinstance(record.args, tuple) else ()
    try:
        return template % tuple(each if isinstance(each, int | float) else _WITHHELD for each in values)
    except (TypeError, ValueError):
        return template


def _describe_errors(error: BaseException | None) -> Iterator[dict[str, Any]]:
    for _ in range(_MAX_CAUSES):
        if error is None:
            return
        frames = traceback.walk_tb(error.__traceback__)
        described = {
            "type": f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins."),
            "at": [
                f"{frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}" for frame, line in frames
            ],
        }
        if isinstance(error, OSError) and isinstance(error.errno, int):
            described["code"] = os.strerror(error.errno)
        elif code := getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", None):
            described["code"] = code
        yield described
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__


def _log_warning(
    message: object,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: object = None,
    line: object = None,
) -> None:
    log.warning("%s at %s:%d", category.__name__, filename, lineno)
