"""Worker processes that are started again whenever they stop. Free of torch."""

import logging
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from trigpoint_server.jobs.tables import Queue

_PAUSE_SECONDS = 2

log = logging.getLogger(__name__)


@contextmanager
def workers(queues: Iterable[Queue]) -> Iterator[None]:
    """One process a queue. They read their settings from this process's environment."""
    stopping = threading.Event()
    keepers = [
        threading.Thread(target=_keep_running, args=(queue, stopping), daemon=True) for queue in queues
    ]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        stopping.set()
        for keeper in keepers:
            keeper.join()


def _keep_running(queue: Queue, stopping: threading.Event) -> None:
    command = [sys.executable, "-P", "-m", "trigpoint_worker", queue]
    while not stopping.is_set():
        # In a process group of its own, so that Ctrl+C reaches the supervisor alone.
        with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as worker:
            while worker.returncode is None and not stopping.is_set():
                with suppress(subprocess.TimeoutExpired):
                    worker.wait(0.2)
        if not stopping.wait(_PAUSE_SECONDS):
            log.warning("The %s worker stopped with status %d, and starts again.", queue, worker.returncode)
