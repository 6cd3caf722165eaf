"""Starting worker processes, and restarting them when they end, stall or freeze. This loads no torch."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from trigpoint_server.core.broker import Queue
from trigpoint_server.core.transient_errors import TRANSIENT_ERRORS
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.models.jobs import Job
from trigpoint_server.operations.job_control import recover_jobs

log = logging.getLogger(__name__)

STALLED = os.EX_TEMPFAIL
"""The exit status of a worker whose job made no progress."""
LOST_GPU = os.EX_UNAVAILABLE
"""The exit status of a worker whose GPU refuses all further work."""

_COMMAND = [sys.executable, "-P", "-m", "trigpoint_worker"]
_PAUSE_SECONDS = 2
_POLL_SECONDS = 0.2
_FROZEN_AFTER_SECONDS = 60
_KILL_TIMEOUT_SECONDS = 5


@contextmanager
def supervise_workers(queues: Iterable[Queue], installation: Installation) -> Iterator[None]:
    """Runs one worker for each queue. Workers read their settings from this process's environment."""
    stopping = threading.Event()
    threads = [
        threading.Thread(target=_keep_running, args=(installation, queue, stopping), daemon=True)
        for queue in queues
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()


def _keep_running(installation: Installation, queue: Queue, stopping: threading.Event) -> None:
    while not stopping.is_set():
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                # The worker has its own process group, so that Ctrl+C reaches only the supervisor.
                worker = subprocess.Popen([*_COMMAND, queue], stdin=theirs.fileno(), process_group=0)
            crash = _watch(worker, ours, stopping)
            _kill(worker)
        # If the database is down, the lease simply runs out.
        with suppress(*TRANSIENT_ERRORS):
            recover_jobs(installation, Job.worker == leases.worker_name(worker.pid), crash)
        if not stopping.wait(_PAUSE_SECONDS):
            log.warning("The %s worker %s, and starts again.", queue, crash)


def _watch(worker: subprocess.Popen[bytes], pulse: socket.socket, stopping: threading.Event) -> str | None:
    """Waits until the worker ends or freezes, and says how. Returns None when it is time to stop."""
    pulse.setblocking(False)
    # Silence is counted in polls, because the clock runs on while a whole machine is paused.
    silent_seconds = 0.0
    while not stopping.wait(_POLL_SECONDS):
        if (status := worker.poll()) is not None:
            return _describe_exit(status)
        silent_seconds += _POLL_SECONDS
        with suppress(BlockingIOError):
            if pulse.recv(4096):
                silent_seconds = 0
        if silent_seconds > _FROZEN_AFTER_SECONDS:
            return "froze"
    return None


def _kill(worker: subprocess.Popen[bytes]) -> None:
    """Kills the worker and its children. Only SIGKILL ends a stopped process, and jobs survive it."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker.pid, signal.SIGKILL)
    # A process that is stuck in a driver outlives even this, and must not hold up its successor.
    with suppress(subprocess.TimeoutExpired):
        worker.wait(_KILL_TIMEOUT_SECONDS)


def _describe_exit(status: int) -> str:
    if status == STALLED:
        return "made no progress"
    if status == LOST_GPU:
        return "lost its GPU to a CUDA error"
    if status == -signal.SIGKILL:
        return "was killed, perhaps for lack of memory"
    return f"crashed ({signal.strsignal(-status)})" if status < 0 else f"ended with status {status}"
