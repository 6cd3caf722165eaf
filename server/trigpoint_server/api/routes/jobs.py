"""Background jobs: following, cancelling and retrying them."""

from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_server.api.dependencies import Admin, Id, Reader, Transaction
from trigpoint_server.api.paging import Page, Paging
from trigpoint_server.jobs.queue import JobOut
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job, JobState
from trigpoint_server.operations import job_control
from trigpoint_server.projects import get_by_id, get_project

router = APIRouter(tags=["Jobs"])


@router.get("/projects/{slug}/jobs")
def list_jobs(
    actor: Reader,
    session: Transaction,
    slug: str,
    paging: Paging,
    kind: Annotated[list[JobKind] | None, Query()] = None,
    state: JobState | None = None,
) -> Page[JobOut]:
    """Lists the project's jobs, newest first. `kind` may be given several times."""
    query = select(Job).where(Job.project_id == get_project(session, actor, slug).id)
    if kind:
        query = query.where(Job.kind.in_(kind))
    if state:
        query = query.where(Job.state == state)
    return paging.read(session, query, [Job.id.desc()], lambda job: _show_job(session, job))


@router.get("/jobs/{job_id}")
def read_job(actor: Reader, session: Transaction, job_id: Id) -> JobOut:
    """Returns a job with its state, its progress and its error."""
    return _show_job(session, get_by_id(session, actor, Job, job_id))


@router.post("/jobs/{job_id}/cancellation")
def cancel_job(actor: Admin, session: Transaction, job_id: Id) -> JobOut:
    """Stops a job, which ends as `failed`. Answers 409 once it has ended."""
    job = get_by_id(session, actor, Job, job_id)
    job_control.cancel(session, actor, job)
    return _show_job(session, job)


@router.post("/jobs/{job_id}/retry", status_code=202)
def retry_job(actor: Admin, session: Transaction, job_id: Id) -> JobOut:
    """Starts a new job in place of a failed one. Answers 409 unless the job has `can_retry`.

    A training resumes, on the snapshot that it began with.
    """
    return JobOut.model_validate(job_control.retry(session, actor, get_by_id(session, actor, Job, job_id)))


def _show_job(session: Session, job: Job) -> JobOut:
    return JobOut.from_row(job, can_retry=job_control.retry_blocked_reason(session, job) is None)
