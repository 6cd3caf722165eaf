"""Worker processes that are started again whenever they stop. Free of torch."""

import logging
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.jobs.recovery import recover
from trigpoint_server.jobs.tables import Job, Queue
from trigpoint_server.outages import OUTAGES

_PAUSE_SECONDS = 2

log = logging.getLogger(__name__)


@contextmanager
def workers(queues: Iterable[Queue], installation: Installation) -> Iterator[None]:
    """One process a queue. They read their settings from this process's environment."""
    stopping = threading.Event()
    keepers = [
        threading.Thread(target=_keep_running, args=(installation, queue, stopping), daemon=True)
        for queue in queues
    ]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        stopping.set()
        for keeper in keepers:
            keeper.join()


def _keep_running(installation: Installation, queue: Queue, stopping: threading.Event) -> None:
    command = [sys.executable, "-P", "-m", "trigpoint_worker", queue]
    while not stopping.is_set():
        # In a process group of its own, so that Ctrl+C reaches the supervisor alone.
        with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as worker:
            while worker.returncode is None and not stopping.is_set():
                with suppress(subprocess.TimeoutExpired):
                    worker.wait(0.2)
        crash = None if stopping.is_set() else _how_it_ended(worker.returncode)
        # With the database away, the lease runs out in its own time.
        with suppress(*OUTAGES):
            recover(installation, Job.worker == leases.worker_name(worker.pid), crash)
        if not stopping.wait(_PAUSE_SECONDS):
            log.warning("The %s worker %s, and starts again.", queue, crash)


def _how_it_ended(status: int) -> str:
    if status == -signal.SIGKILL:
        return "was killed, perhaps for lack of memory"
    return f"crashed ({signal.strsignal(-status)})" if status < 0 else f"ended with status {status}"
