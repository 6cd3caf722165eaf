"""Keeping a lease alive, and its row's progress fresh, while the work runs."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import SQLAlchemyError

from trigpoint_ml.progress import Progress
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases

_EVERY_SECONDS = 1

log = logging.getLogger(__name__)


@contextmanager
def heartbeat(installation: Installation, lease: leases.Lease) -> Iterator[Progress]:
    """Once the lease is lost, the next report of progress raises, and so ends the work."""
    finished, lost = threading.Event(), threading.Event()
    latest: tuple[float, str | None] = (0.0, None)

    def advance(done: float, stage: str) -> None:
        nonlocal latest
        if lost.is_set():
            raise leases.LeaseLostError
        latest = done, stage

    def beat() -> None:
        while not finished.wait(_EVERY_SECONDS) and not lost.is_set():
            try:
                with installation.transaction() as session:
                    leases.renew(session, lease, *latest)
            except leases.LeaseLostError:
                lost.set()
            except SQLAlchemyError as error:
                log.warning("Job %d: the lease was not renewed (%s).", lease.job.id, type(error).__name__)

    threading.Thread(target=beat, name="heartbeat", daemon=True).start()
    try:
        yield Progress(advance, warn=log.warning)
    finally:
        finished.set()
