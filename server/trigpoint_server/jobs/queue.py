"""Queueing jobs, and finding them."""

from datetime import datetime

from sqlalchemy import ColumnElement, update
from sqlalchemy.orm import Session

from trigpoint_server.core.errors import NotFoundError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.base import now
from trigpoint_server.models.jobs import UNFINISHED, Job, JobKind, JobState


def enqueue(session: Session, job: Job) -> Job:
    """The row commits with whatever caused it, and its message is sent after that."""
    session.add(job)
    session.info.setdefault("outbox", []).append(job)
    return job


def copy_of(job: Job) -> Job:
    """The same work, not yet begun."""
    return Job(
        project_id=job.project_id,
        kind=job.kind,
        release_id=job.release_id,
        report_id=job.report_id,
        destination_id=job.destination_id,
        settings=job.settings,
        training_id=job.training_id,
        import_id=job.import_id,
        files=job.files,
        payload=job.payload,
    )


def end_superseded_jobs(session: Session, *which: ColumnElement[bool]) -> None:
    """Their work is no longer needed. A worker that has one finds its lease gone, and stops."""
    overtaken = update(Job).where(Job.state.in_(UNFINISHED), *which)
    session.execute(overtaken.values(state=JobState.SUCCEEDED, progress=1.0, stage=None, finished_at=now()))


def get_job(session: Session, actor: Actor, job_id: int) -> Job:
    job = session.get(Job, job_id)
    if job is None or not actor.belongs_to(job.project_id):
        raise NotFoundError(f"there is no job {job_id}")
    return job


class JobOut(ResponseSchema):
    id: int
    kind: JobKind
    state: JobState
    progress: float
    """From 0 to 1."""
    stage: str | None
    error: str | None
    attempts: int
    case_id: int | None
    release_id: int | None
    training_id: int | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    can_retry: bool = False
    """Whether it has failed, and trying it again can work."""
