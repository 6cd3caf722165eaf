"""Running one job, from its claim to its end."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pkgutil import resolve_name
from typing import TypeVar, get_type_hints

from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_server.core.broker import Queue
from trigpoint_server.core.transient_errors import TRANSIENT_ERRORS, transient_cause
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.operations.job_control import fail_job
from trigpoint_worker.heartbeat import heartbeat
from trigpoint_worker.supervisor import LOST_GPU

log = logging.getLogger(__name__)

T = TypeVar("T")

_RETRY_SECONDS = 1
_RETRIES_PER_WARNING = 60


def run_job(installation: Installation, job_id: int) -> None:
    """Does nothing if the job has ended, is not due, or has gone to another worker."""
    if lease := retry_transaction(installation, lambda session: leases.claim(session, job_id)):
        with suppress(leases.LeaseLostError):
            retry_transaction(installation, _attempt(installation, lease))


def load_handler(kind: JobKind) -> Callable[..., None]:
    """Imports the handler on first use, so that the delivery worker never loads torch."""
    handler: Callable[..., None] = resolve_name(f"trigpoint_worker.handlers.{kind.handler}")
    return handler


def retry_transaction(installation: Installation, step: Callable[[Session], T]) -> T:
    """Repeats the step until it commits, because a worker can do nothing without the database."""
    retries = count()
    while True:
        try:
            with installation.transaction() as session:
                return step(session)
        except TRANSIENT_ERRORS as error:
            if (cause := transient_cause(error)) is None:
                raise
            if next(retries) % _RETRIES_PER_WARNING == 0:
                log.warning("Waiting, since %s.", cause)
            time.sleep(_RETRY_SECONDS)


def _attempt(installation: Installation, lease: leases.Lease) -> Callable[[Session], None]:
    """Calls the handler, and returns the step that records the outcome.

    That step runs after the heartbeat has ended, because waiting for the database is no stall.
    """
    job = lease.job
    try:
        with heartbeat(installation, lease) as progress:
            handler = load_handler(job.kind)
            payload_type = get_type_hints(handler).get("payload")
            handler(installation, lease, progress, *([payload_type.of(job)] if payload_type else []))
    except leases.LeaseLostError:
        raise
    except Exception as error:
        if job.kind.queue is not Queue.DELIVER:
            _exit_if_gpu_is_lost(installation, job.id)
        if cause := transient_cause(error):
            return lambda session: leases.postpone(session, lease, cause)
        message = _error_message(job.id, error)
        return lambda session: fail_job(session, lease, message)
    return lambda session: leases.succeed(session, lease)


def _exit_if_gpu_is_lost(installation: Installation, job_id: int) -> None:
    """Every later job would fail too. The supervisor starts another worker, and requeues this job."""
    from trigpoint_ml.engine.devices import is_device_lost  # It loads torch.

    if is_device_lost(installation.settings.device):
        log.exception("Job %d met a CUDA error that lasts, so its worker ends.", job_id)
        os._exit(LOST_GPU)


def _error_message(job_id: int, error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    log.error("Job %d failed.", job_id, exc_info=error)
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {first_line}; the worker's log has more"
