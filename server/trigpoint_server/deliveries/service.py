from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.service import record
from trigpoint_server.columns import now
from trigpoint_server.deliveries.destinations import destinations_of
from trigpoint_server.deliveries.schemas import DeliveryOut
from trigpoint_server.deliveries.tables import Destination
from trigpoint_server.deliveries.targets import Webhook
from trigpoint_server.jobs.service import copy_of, enqueue
from trigpoint_server.jobs.tables import Job, JobKind, JobState
from trigpoint_server.projects.service import lock_project
from trigpoint_server.refusals import ConflictError
from trigpoint_server.results.tables import Report


def deliver_everywhere(session: Session, report: Report) -> None:
    for destination in session.scalars(destinations_of(report.project_id)).all():
        if report.results or isinstance(destination.target, Webhook):
            job = Job(
                project_id=report.project_id,
                kind=JobKind.DELIVER,
                report_id=report.id,
                destination_id=destination.id,
            )
            enqueue(session, job)


def resend(session: Session, actor: Actor, job: Job) -> Job:
    """One that waits is tried now. One that has ended stays on record, and a new job takes its place."""
    lock_project(session, job.project_id)
    if job.kind is not JobKind.DELIVER:
        raise ConflictError(f"job {job.id} is no delivery")
    if session.get_one(Destination, job.destination_id).removed:
        raise ConflictError("its destination has been removed")
    if job.state is JobState.RUNNING:
        raise ConflictError("it is being sent at this moment")
    if job.state is JobState.QUEUED:
        job.due_at = job.sent_at = now()
    again = enqueue(session, job if job.state is JobState.QUEUED else copy_of(job))
    record(session, actor, "delivery.resent", again, before=job.id)
    return again


def show_delivery(session: Session, job: Job) -> DeliveryOut:
    report = session.get_one(Report, job.report_id)
    destination = session.get_one(Destination, job.destination_id)
    return DeliveryOut(
        id=job.id,
        case_id=report.case_id,
        is_amendment=report.replaces_id is not None,
        destination=destination.name,
        can_be_resent=not destination.removed and job.state is not JobState.RUNNING,
        state=job.state,
        attempts=job.attempts,
        error=job.error,
        due_at=job.due_at if job.state is JobState.QUEUED else None,
        created_at=job.created_at,
        finished_at=job.finished_at,
    )
