"""Renewing a job's lease and saving its progress, for as long as the work advances."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

from sqlalchemy.exc import SQLAlchemyError

from trigpoint_ml.progress import Progress
from trigpoint_server.core.broker import Queue
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_worker.supervisor import STALLED

log = logging.getLogger(__name__)

_EVERY_SECONDS = 1.0


def stall_limit(queue: Queue) -> timedelta:
    """How long a job may go without a report of progress. A training has long stages that make none."""
    return timedelta(minutes=30 if queue is Queue.TRAIN else 5)


@contextmanager
def heartbeat(installation: Installation, lease: leases.Lease) -> Iterator[Progress]:
    """Yields the job's progress. Once the lease is lost, the next report raises, which ends the work.

    Work that stalls ends this process, because Python cannot stop a thread. The supervisor starts another.
    """
    finished, lost = threading.Event(), threading.Event()
    latest: dict[str, object] = {"progress": 0.0, "stage": None}
    advanced_at = monotonic()
    limit = stall_limit(lease.job.kind.queue).total_seconds()

    def advance(done: float, stage: str) -> None:
        nonlocal latest, advanced_at
        if lost.is_set():
            raise leases.LeaseLostError
        latest, advanced_at = {"progress": done, "stage": stage}, monotonic()

    def beat() -> None:
        while not finished.wait(_EVERY_SECONDS) and not lost.is_set():
            try:
                with installation.transaction() as session:
                    leases.extend(session, lease, **latest)
            except leases.LeaseLostError:
                lost.set()
            except SQLAlchemyError as error:
                log.warning("Job %d: the lease was not renewed (%s).", lease.job.id, type(error).__name__)

    def watch() -> None:
        while not finished.wait(_EVERY_SECONDS):
            if monotonic() - advanced_at > limit:
                log.error("Job %d made no progress for %d seconds, so its worker ends.", lease.job.id, limit)
                os._exit(STALLED)

    # These are two threads, because stalled work may hold a lock that the renewal waits for.
    for task in (beat, watch):
        threading.Thread(target=task, name=task.__name__, daemon=True).start()
    try:
        yield Progress(advance, warn=log.warning)
    finally:
        finished.set()
