"""Tasks that a process repeats in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

log = logging.getLogger(__name__)


@contextmanager
def periodic_task(task: Callable[[], None], every: timedelta) -> Iterator[None]:
    """Runs the task at once, and then after each pause, until the block ends. A failure is only logged."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.is_set():
            try:
                task()
            except Exception:
                log.exception("A periodic task failed, and will run again.")
            stopped.wait(every.total_seconds())

    threading.Thread(target=repeat, name="task", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
