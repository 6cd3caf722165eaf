from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.jobs.tables import Job
from trigpoint_server.refusals import NotFoundError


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
        files=job.files,
    )


def take_outbox(session: Session) -> list[Job]:
    outbox: list[Job] = session.info.pop("outbox", [])
    return outbox


def get_job(session: Session, actor: Actor, job_id: int) -> Job:
    job = session.get(Job, job_id)
    if job is None or not actor.belongs_to(job.project_id):
        raise NotFoundError(f"there is no job {job_id}")
    return job
