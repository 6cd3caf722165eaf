"""An admin's say over jobs."""

from sqlalchemy import update
from sqlalchemy.orm import Session

from trigpoint_server.audit.events import record
from trigpoint_server.cases import workflow
from trigpoint_server.core.errors import ConflictError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.delivery.deliveries import resend, why_not_resent
from trigpoint_server.jobs.queue import copy_of, enqueue
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Case, CaseState, Report
from trigpoint_server.models.imports import Import
from trigpoint_server.models.jobs import UNFINISHED, Job, JobKind, JobState
from trigpoint_server.models.pacs import Destination
from trigpoint_server.projects import lock_project
from trigpoint_server.releases.trainings import prepare_to_resume, resume_blocked_reason


def cancel(session: Session, actor: Actor, job: Job) -> None:
    """A worker that has the job finds its lease gone, and stops."""
    lock_project(session, job.project_id)
    if job.kind is JobKind.ERASE:
        raise ConflictError("an erasure cannot be stopped, since part of the patient may be gone already")
    error = f"cancelled by {actor.name}"
    unfinished = update(Job).where(Job.id == job.id, Job.state.in_(UNFINISHED))
    failing = unfinished.values(state=JobState.FAILED, error=error, finished_at=now())
    if session.scalar(failing.returning(Job.id)) is None:
        raise ConflictError(f"job {job.id} has already ended")
    workflow.fail_waiting_cases(session, job, error)
    record(session, actor, "job.cancelled", job)


def retry(session: Session, actor: Actor, job: Job) -> Job:
    """As a new job, so that the failure stays on record."""
    lock_project(session, job.project_id)
    if reason := retry_blocked_reason(session, job):
        raise ConflictError(reason)
    if job.destination_id:
        return resend(session, actor, job)
    if job.case_id:
        again = workflow.predict_again(session, actor, session.get_one(Case, job.case_id))
    else:
        if job.training:
            prepare_to_resume(session, job.training)
        again = enqueue(session, copy_of(job))
    record(session, actor, "job.retried", again, failed=job.id)
    return again


def retry_blocked_reason(session: Session, job: Job) -> str | None:
    """None where trying it again can work."""
    if job.state is not JobState.FAILED:
        return f"job {job.id} has not failed"
    if job.case_id and (case := session.get_one(Case, job.case_id)).state is not CaseState.FAILED:
        return f"case {case.id} is {case.state} by now, and needs no prediction"
    if job.import_id:
        return session.get_one(Import, job.import_id).why_not_resumed(job)
    if job.destination_id:
        return why_not_resent(
            job, session.get_one(Report, job.report_id), session.get_one(Destination, job.destination_id)
        )
    return resume_blocked_reason(session, job.training) if job.training else None
