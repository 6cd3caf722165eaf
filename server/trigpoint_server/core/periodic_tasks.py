"""A chore that a process does in the background for as long as it runs."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

log = logging.getLogger(__name__)


@contextmanager
def periodic_task(chore: Callable[[], None], every: timedelta) -> Iterator[None]:
    """At once, and then after each pause. A failure is logged, and stops nothing."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.is_set():
            try:
                chore()
            except Exception:
                log.exception("A chore failed, and will run again.")
            stopped.wait(every.total_seconds())

    threading.Thread(target=repeat, name="chore", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
