"""A worker's lease on a job, from the claim to the end of the attempt.

Each step is one conditional update, so a doubled or late message does no harm.
"""

import os
import socket
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, or_, select, update
from sqlalchemy.orm import Session

from trigpoint_server.installation import RollbackError
from trigpoint_server.jobs.queue import enqueue
from trigpoint_server.models.base import now
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job, JobState

LEASE = timedelta(seconds=30)
_FIRST_DELAY = timedelta(seconds=5)
_MAX_POSTPONEMENT = timedelta(minutes=1)
_MAX_RETRY_DELAY = timedelta(minutes=15)
# Long enough for a PACS that goes down on a Friday evening.
_GIVE_UP_AFTER = timedelta(days=3)


class LeaseLostError(RollbackError):
    """The job has ended or gone to another worker, so this attempt's result must be rolled back."""


@dataclass(frozen=True)
class Lease:
    job: Job
    attempt: int


def is_due() -> ColumnElement[bool]:
    return or_(Job.due_at.is_(None), Job.due_at <= now())


def worker_name(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}"


def claim(session: Session, job_id: int) -> Lease | None:
    """Returns None unless the job is queued and due."""
    job = session.scalar(
        update(Job)
        .where(Job.id == job_id, Job.state == JobState.QUEUED, is_due())
        .values(
            state=JobState.RUNNING,
            attempts=Job.attempts + 1,
            worker=worker_name(os.getpid()),
            started_at=now(),
            lease_until=now() + LEASE,
        )
        .returning(Job)
    )
    return Lease(job, job.attempts) if job else None


def extend(session: Session, lease: Lease, **values: Any) -> None:
    """Call this in each transaction that stores a part of the result."""
    _update(session, lease, lease_until=now() + LEASE, **values)


def succeed(session: Session, lease: Lease, **values: Any) -> None:
    """Call this in the transaction that stores the result."""
    values.setdefault("error", None)
    _update(session, lease, state=JobState.SUCCEEDED, progress=1.0, stage=None, finished_at=now(), **values)


def fail(session: Session, lease: Lease, error: str, **values: Any) -> None:
    _update(session, lease, state=JobState.FAILED, error=error, finished_at=now(), **values)


def requeue(session: Session, lease: Lease, progress: float = 0.0, **values: Any) -> None:
    """Puts the job at the back of its queue."""
    _update(session, lease, state=JobState.QUEUED, progress=progress, stage=None, sent_at=now(), **values)
    enqueue(session, session.get_one(Job, lease.job.id))


def yield_to_predictions(session: Session, lease: Lease, **values: Any) -> bool:
    """Requeues a long job if a new image waits for its prediction, and returns whether it did."""
    waiting = select(Job.id).where(Job.state == JobState.QUEUED, Job.kind == JobKind.PREDICT, is_due())
    if session.scalar(waiting.limit(1)) is None:
        return False
    requeue(session, lease, **values)
    return True


def postpone(session: Session, lease: Lease, cause: str) -> None:
    """Schedules another attempt after a transient error. The job is not at fault, so it never gives up."""
    _back_off(session, lease, cause, _MAX_POSTPONEMENT)


def retry_later(session: Session, lease: Lease, error: str) -> None:
    """Schedules another attempt after a failed one, until the job is too old."""
    if now() - lease.job.created_at > _GIVE_UP_AFTER:
        fail(session, lease, f"{error}; given up after {_GIVE_UP_AFTER.days} days")
    else:
        _back_off(session, lease, error, _MAX_RETRY_DELAY)


def _back_off(session: Session, lease: Lease, error: str, max_delay: timedelta) -> None:
    """The delay doubles with each attempt. The sweep sends the job when it is due."""
    delay = min(_FIRST_DELAY * 2 ** min(lease.attempt - 1, 20), max_delay)
    _update(session, lease, state=JobState.QUEUED, error=error, due_at=now() + delay)


def _update(session: Session, lease: Lease, **values: Any) -> None:
    held = (Job.id == lease.job.id, Job.state == JobState.RUNNING, Job.attempts == lease.attempt)
    if session.scalar(update(Job).where(*held).values(values).returning(Job.id)) is None:
        raise LeaseLostError
