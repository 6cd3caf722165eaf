"""Who may work on a job. Each step is one conditional update, so a doubled or late message does no harm."""

import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, or_, select, update
from sqlalchemy.orm import Session

from trigpoint_server.cases import workflow
from trigpoint_server.installation import Installation
from trigpoint_server.jobs.queue import enqueue
from trigpoint_server.models.base import now
from trigpoint_server.models.jobs import Job, JobState

LEASE = timedelta(seconds=30)
FIRST_PAUSE = timedelta(seconds=5)
LONGEST_PAUSE = timedelta(minutes=15)
LONGEST_PAUSE_IN_AN_OUTAGE = timedelta(minutes=1)
# Long enough for a PACS that goes down on a Friday evening.
GIVE_UP_AFTER = timedelta(days=3)


class LeaseLostError(Exception):
    """The job has gone to another worker, so this one's result must be rolled back."""


@dataclass(frozen=True)
class Lease:
    job: Job
    attempt: int


def is_due() -> ColumnElement[bool]:
    return or_(Job.due_at.is_(None), Job.due_at <= now())


def worker_name(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}"


def claim(session: Session, job_id: int) -> Lease | None:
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


def renew(session: Session, lease: Lease, progress: float, stage: str | None) -> None:
    _change(session, lease, lease_until=now() + LEASE, progress=progress, stage=stage)


def extend(session: Session, lease: Lease) -> None:
    """Call it in each transaction that stores a part of the result."""
    _change(session, lease, lease_until=now() + LEASE)


def succeed(session: Session, lease: Lease, **results: Any) -> None:
    """Call it in the transaction that stores the result."""
    results.setdefault("error", None)
    _change(session, lease, state=JobState.SUCCEEDED, progress=1.0, stage=None, finished_at=now(), **results)


def fail(session: Session, lease: Lease, error: str, **counts: int) -> None:
    workflow.fail_waiting_cases(session, lease.job, error)
    _change(session, lease, state=JobState.FAILED, error=error, finished_at=now(), **counts)


def give_back(session: Session, lease: Lease, crashes: int) -> None:
    _change(session, lease, state=JobState.QUEUED, progress=0.0, stage=None, sent_at=now(), crashes=crashes)


def postpone(session: Session, lease: Lease, outage: str) -> None:
    """For as long as it takes, since the job is not at fault."""
    _put_off(session, lease, outage, LONGEST_PAUSE_IN_AN_OUTAGE)


def retry_later(session: Session, lease: Lease, error: str) -> None:
    if now() - lease.job.created_at > GIVE_UP_AFTER:
        fail(session, lease, f"{error}; given up after {GIVE_UP_AFTER.days} days")
    else:
        _put_off(session, lease, error, LONGEST_PAUSE)


def _put_off(session: Session, lease: Lease, error: str, longest: timedelta) -> None:
    """For a pause that doubles with each attempt. The sweep sends the job when it is due."""
    pause = min(FIRST_PAUSE * 2 ** min(lease.attempt - 1, 20), longest)
    _change(session, lease, state=JobState.QUEUED, error=error, due_at=now() + pause)


def _change(session: Session, lease: Lease, **values: Any) -> None:
    held = (Job.id == lease.job.id, Job.state == JobState.RUNNING, Job.attempts == lease.attempt)
    if session.scalar(update(Job).where(*held).values(values).returning(Job.id)) is None:
        raise LeaseLostError


# JOINED: What becomes of a job whose worker is gone.


MOST_CRASHES = 3


def recover(installation: Installation, which: ColumnElement[bool], crash: str | None) -> None:
    """`crash` says how the worker ended. One that was told to stop counts against no job."""
    with installation.transaction() as session:
        running = session.scalars(select(Job).where(Job.state == JobState.RUNNING, which)).all()
    for job in running:
        with suppress(LeaseLostError), installation.transaction() as session:
            _recover(session, Lease(job, job.attempts), crash)


def _recover(session: Session, lease: Lease, crash: str | None) -> None:
    crashes = lease.job.crashes + bool(crash)
    if crash and lease.job.destination_id is not None:
        retry_later(session, lease, "the worker stopped during this job")
    elif crashes >= MOST_CRASHES:
        reason = f"a worker stopped during this job {crashes} times; the last {crash}"
        fail(session, lease, reason, crashes=crashes)
    else:
        give_back(session, lease, crashes)
        enqueue(session, session.get_one(Job, lease.job.id))
