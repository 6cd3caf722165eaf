"""Work that an erasure pulls the rows out from under.

A transaction sees what others commit, so a case that it has read can lose its reviews, its image or its own
row at any moment. Every reader would need a check at every step, so the failure is explained here instead.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import Engine, select

from trigpoint_ml.errors import InputError
from trigpoint_server.core.errors import ConflictError
from trigpoint_server.core.store import DamagedFileError
from trigpoint_server.core.transient_errors import outage
from trigpoint_server.models.base import now
from trigpoint_server.models.jobs import Job, JobKind

log = logging.getLogger(__name__)


class InterruptedByErasureError(ConflictError):
    """Its cause is the error that the work met."""


@contextmanager
def explaining_erasures(engine: Engine) -> Iterator[None]:
    """An unforeseen error becomes a conflict, if an erasure ran during the block."""
    began = now()
    try:
        yield
    except Exception as error:
        is_foreseen = isinstance(error, InputError) and not isinstance(error, DamagedFileError)
        if is_foreseen or outage(error) or not _has_erased_since(engine, began):
            raise
        log.info("An erasure interrupted other work.", exc_info=error)
        raise InterruptedByErasureError("a patient was being erased at that moment; try again") from error


def _has_erased_since(engine: Engine, moment: datetime) -> bool:
    begun = select(Job.id).where(Job.kind == JobKind.ERASE, Job.attempts > 0)
    since = begun.where(Job.finished_at.is_(None) | (Job.finished_at >= moment))
    with engine.connect() as connection:
        return connection.scalar(since.limit(1)) is not None
