"""Queueing a job, and ending it from outside its worker."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel
from sqlalchemy import ColumnElement, update
from sqlalchemy.orm import Session

from trigpoint_server.audit.events import record
from trigpoint_server.core.errors import ConflictError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.installation import outbox
from trigpoint_server.models.base import now
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import UNFINISHED, Job, JobState

CANCELLED_BY = "cancelled by "
"""The start of a cancelled job's error."""


class Payload(BaseModel):
    """The base of the typed arguments that a kind of job keeps in `Job.payload`."""

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls.model_validate(job.payload or {})

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class JobOut(ResponseSchema):
    """A piece of background work."""

    id: int
    kind: JobKind
    state: JobState
    progress: float
    """The share of the work that is done, from 0 to 1."""
    stage: str | None
    """What a running job is doing."""
    error: str | None
    """Why the job failed, or why a queued job waits for another attempt."""
    attempts: int
    case_id: int | None
    release_id: int | None
    training_id: int | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    can_retry: bool = False
    """Whether the job has failed and a retry can work."""


def enqueue(session: Session, job: Job) -> Job:
    """The job's row commits with the change that caused it. Its message is sent after the commit."""
    session.add(job)
    outbox(session).append(job)
    return job


def stop_job(session: Session, actor: Actor, job: Job) -> None:
    """Marks the job as cancelled. The caller holds the project's lock."""
    if not fail_jobs(session, CANCELLED_BY + actor.name, Job.id == job.id):
        raise ConflictError(f"job {job.id} has already ended")
    record(session, actor, "job.cancelled", job)


def fail_jobs(session: Session, error: str, *which: ColumnElement[bool]) -> bool:
    """Returns whether any of these jobs was unfinished."""
    return _end_jobs(session, *which, state=JobState.FAILED, error=error)


def end_superseded_jobs(session: Session, *which: ColumnElement[bool]) -> None:
    """Marks as succeeded the jobs whose work a later job does."""
    _end_jobs(session, *which, state=JobState.SUCCEEDED, progress=1.0, stage=None)


def _end_jobs(session: Session, *which: ColumnElement[bool], **values: Any) -> bool:
    """A worker that is running one of these jobs loses its lease, and stops."""
    unfinished = update(Job).where(Job.state.in_(UNFINISHED), *which)
    return bool(session.scalars(unfinished.values(finished_at=now(), **values).returning(Job.id)).all())
