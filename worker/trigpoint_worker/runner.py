"""One job, from its claim to its end."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import TypeVar

from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_ml.progress import Progress
from trigpoint_server.core.broker import Queue
from trigpoint_server.core.transient_errors import TRANSIENT_ERRORS, transient_cause
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.models.jobs import JobKind
from trigpoint_worker.heartbeat import heartbeat
from trigpoint_worker.supervisor import LOST_GPU

log = logging.getLogger(__name__)

# Each ends its job, in the transaction that stores its result.
Work = Callable[[Installation, leases.Lease, Progress], None]


def load_work(queue: Queue) -> dict[JobKind, Work]:
    """Imported here, so that the worker that delivers never loads torch."""
    if queue is Queue.DELIVER:
        from trigpoint_worker.handlers.deliver import deliver, write_report

        return {JobKind.REPORT: write_report, JobKind.DELIVER: deliver, JobKind.WITHDRAW: deliver}

    from trigpoint_worker.handlers.choose import choose_handful
    from trigpoint_worker.handlers.compare import compare_release
    from trigpoint_worker.handlers.erase import erase_patient, find_former_patients
    from trigpoint_worker.handlers.import_labels import advance_import
    from trigpoint_worker.handlers.predict import predict_case, refresh_cases
    from trigpoint_worker.handlers.reread import reread_headers
    from trigpoint_worker.handlers.train import recalibrate_candidate, train_candidate, vet_upload

    return {
        JobKind.PREDICT: predict_case,
        JobKind.REFRESH: refresh_cases,
        JobKind.IMPORT: advance_import,
        JobKind.ERASE: erase_patient,
        JobKind.FORMER_PATIENTS: find_former_patients,
        JobKind.TRAIN: train_candidate,
        JobKind.RECALIBRATE: recalibrate_candidate,
        JobKind.COMPARE: compare_release,
        JobKind.VET: vet_upload,
        JobKind.CHOOSE: choose_handful,
        JobKind.REREAD: reread_headers,
    }


def run_job(installation: Installation, job_id: int) -> None:
    lease = with_retries(installation, lambda session: leases.claim(session, job_id))
    if lease is None:
        return
    try:
        with heartbeat(installation, lease) as progress:
            load_work(lease.job.kind.queue)[lease.job.kind](installation, lease, progress)
    except leases.LeaseLostError:
        return
    except Exception as error:
        if lease.job.kind.queue is not Queue.DELIVER:
            _end_if_the_gpu_is_lost(installation, job_id)
        cause = transient_cause(error)
        end, reason = (leases.postpone, cause) if cause else (leases.fail, _readable(job_id, error))
        # After the heartbeat has ended, since waiting for the database is no stall.
        with suppress(leases.LeaseLostError):
            with_retries(installation, lambda session: end(session, lease, reason))


def _end_if_the_gpu_is_lost(installation: Installation, job_id: int) -> None:
    """Every later job would fail too. The supervisor starts another worker, and gives this job back."""
    from trigpoint_ml.engine.devices import is_device_lost as is_lost

    if is_lost(installation.settings.device):
        log.exception("Job %d met a CUDA error that lasts, so its worker ends.", job_id)
        os._exit(LOST_GPU)


def _readable(job_id: int, error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    log.error("Job %d failed.", job_id, exc_info=error)
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {first_line}; the worker's log has more"


# JOINED: Waiting for a database that is away, since a worker can do nothing without it.


_PAUSE_SECONDS = 1
_PAUSES_A_WARNING = 60

T = TypeVar("T")


def with_retries(installation: Installation, step: Callable[[Session], T]) -> T:
    """In a transaction that is tried until it commits. The step must be safe to repeat."""
    pauses = count()
    while True:
        try:
            with installation.transaction() as session:
                return step(session)
        except TRANSIENT_ERRORS as error:
            if (cause := transient_cause(error)) is None:
                raise
            if next(pauses) % _PAUSES_A_WARNING == 0:
                log.warning("Waiting, since %s.", cause)
            time.sleep(_PAUSE_SECONDS)
