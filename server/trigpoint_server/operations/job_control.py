"""Cancelling, retrying and failing a job, and recovering the jobs of a dead worker."""

from contextlib import suppress

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from trigpoint_server.core.errors import ConflictError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.jobs.queue import CANCELLED_BY, stop_job
from trigpoint_server.models.jobs import Job, JobState
from trigpoint_server.operations.job_policies import policy_of
from trigpoint_server.projects import lock_project

_MAX_CRASHES = 3


def cancel(session: Session, actor: Actor, job: Job) -> None:
    lock_project(session, job.project_id)
    if reason := policy_of(job).cancel_blocked_reason:
        raise ConflictError(reason)
    # If the job has ended, `stop_job` raises, and the transaction is rolled back.
    policy_of(job).on_failure(session, job, CANCELLED_BY + actor.name)
    stop_job(session, actor, job)


def retry(session: Session, actor: Actor, job: Job) -> Job:
    """Returns a new job, so that the failed one stays on record."""
    lock_project(session, job.project_id)
    if reason := retry_blocked_reason(session, job):
        raise ConflictError(reason)
    return policy_of(job).retry(session, actor, job)


def retry_blocked_reason(session: Session, job: Job) -> str | None:
    if job.state is not JobState.FAILED:
        return f"job {job.id} has not failed"
    return policy_of(job).retry_blocked_reason(session, job)


def fail_job(session: Session, lease: leases.Lease, error: str, **values: int) -> None:
    """Fails the job, and whatever waits for it."""
    policy_of(lease.job).on_failure(session, lease.job, error)
    leases.fail(session, lease, error, **values)


def recover_jobs(installation: Installation, which: ColumnElement[bool], crash: str | None) -> None:
    """Takes these running jobs from their workers, which are gone.

    `crash` says how a worker died. It is None for one that was told to stop, which counts against no job.
    """
    with installation.transaction() as session:
        running = session.scalars(select(Job).where(Job.state == JobState.RUNNING, which)).all()
    for job in running:
        lease, crashes = leases.Lease(job, job.attempts), job.crashes + bool(crash)
        with suppress(leases.LeaseLostError), installation.transaction() as session:
            if crash and not policy_of(job).counts_crashes:
                leases.retry_later(session, lease, "the worker stopped during this job")
            elif crashes >= _MAX_CRASHES:
                error = f"a worker stopped during this job {crashes} times; the last {crash}"
                fail_job(session, lease, error, crashes=crashes)
            else:
                leases.requeue(session, lease, crashes=crashes)
