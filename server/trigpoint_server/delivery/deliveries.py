"""Deliveries: the jobs that take a signed report, or its withdrawal, to each destination."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, and_, exists, select, update
from sqlalchemy.orm import Session, aliased

from trigpoint_server.audit.events import record, record_each
from trigpoint_server.core.errors import ConflictError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.delivery.destinations import destinations_of
from trigpoint_server.delivery.kinds.registry import target_of
from trigpoint_server.jobs.queue import CANCELLED_BY, Payload, end_superseded_jobs, enqueue, fail_jobs
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Report
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job, JobState
from trigpoint_server.models.pacs import Destination
from trigpoint_server.projects import lock_project

# By then a running attempt has arrived or timed out, so a withdrawal cannot arrive before it.
_LONGEST_ATTEMPT = timedelta(minutes=2)


class DeliveryPayload(Payload):
    unconnected: int = 0
    """The number of attempts that made no connection."""


def deliver_everywhere(session: Session, report: Report) -> None:
    for destination in session.scalars(destinations_of(report.project_id)).all():
        if report.results or not target_of(destination).takes_files:
            _queue_delivery(session, JobKind.DELIVER, report.id, destination)


def withdraw_everywhere(session: Session, report: Report) -> None:
    """Stops the report's unfinished deliveries, and tells each destination that may have it."""
    of_report = (Job.report_id == report.id, Job.kind == JobKind.DELIVER)
    # The rows are locked, so that no worker claims one before it is stopped.
    deliveries = session.scalars(select(Job).where(*of_report).order_by(Job.id).with_for_update()).all()
    holders = {job.destination_id for job in deliveries if may_have_arrived(job)}
    busy = {job.destination_id for job in deliveries if job.state is JobState.RUNNING}
    fail_jobs(session, "it was withdrawn before it was delivered", *of_report)
    # A report that is withdrawn for a second, graver reason needs only the later note.
    end_superseded_jobs(session, Job.report_id == report.id, Job.kind == JobKind.WITHDRAW)
    for destination in session.scalars(destinations_of(report.project_id)).all():
        if destination.id in holders:
            withdrawal = _queue_delivery(session, JobKind.WITHDRAW, report.id, destination)
            withdrawal.due_at = now() + _LONGEST_ATTEMPT if destination.id in busy else None


def may_have_arrived(delivery: Job) -> bool:
    """An attempt that seemed to fail may have arrived, unless it made no connection."""
    return delivery.attempts > DeliveryPayload.of(delivery).unconnected


def resend_delivery(session: Session, actor: Actor, job: Job) -> Job:
    """A queued delivery is tried now. One that has ended stays on record, and a new job replaces it."""
    lock_project(session, job.project_id)
    if job.destination_id is None:
        raise ConflictError(f"job {job.id} is no delivery")
    same = select(Job).filter_by(kind=job.kind, report_id=job.report_id, destination_id=job.destination_id)
    latest = session.scalars(same.where(~is_resent())).one()
    if reason := resend_blocked_reason(session, latest):
        raise ConflictError(reason)
    new = _send_now(session, latest, session.get_one(Destination, job.destination_id))
    record(session, actor, "delivery.resent", new, before=latest.id)
    return new


def resend_blocked_reason(session: Session, job: Job) -> str | None:
    if session.get_one(Destination, job.destination_id).removed:
        return "its destination has been removed"
    if job.kind is JobKind.DELIVER and session.get_one(Report, job.report_id).withdrawn_at:
        return "its result has been withdrawn"
    return "it is being sent at this moment" if job.state is JobState.RUNNING else None


def resend_all(session: Session, actor: Actor, destination: Destination) -> None:
    """Sends the destination's queued and failed deliveries now, oldest first."""
    lock_project(session, destination.project_id)
    owed = (Job.destination_id == destination.id, (Job.state == JobState.QUEUED) | is_given_up())
    jobs = session.scalars(select(Job).where(*owed).order_by(Job.report_id, Job.id)).all()
    record_each(session, actor, "delivery.resent", [_send_now(session, job, destination) for job in jobs])


def pause_destination(session: Session, destination_id: int, until: datetime) -> None:
    sooner = Job.due_at.is_(None) | (Job.due_at < until)
    waiting = update(Job).where(Job.destination_id == destination_id, Job.state == JobState.QUEUED, sooner)
    session.execute(waiting.values(due_at=until))


def is_resent() -> ColumnElement[bool]:
    """Whether a later job sends the same thing to the same destination."""
    later = aliased(Job)
    return exists().where(
        later.report_id == Job.report_id,
        later.destination_id == Job.destination_id,
        later.kind == Job.kind,
        later.id > Job.id,
    )


def is_withdrawn() -> ColumnElement[bool]:
    """Whether the job delivers a report that has been withdrawn since."""
    withdrawn = exists().where(Report.id == Job.report_id, Report.withdrawn_at.is_not(None))
    return (Job.kind == JobKind.DELIVER) & withdrawn


def is_given_up() -> ColumnElement[bool]:
    """Whether the delivery has failed and is still needed. One that an admin cancelled is not needed."""
    is_cancelled = Job.error.startswith(CANCELLED_BY)
    return and_(Job.state == JobState.FAILED, ~is_cancelled, ~is_resent(), ~is_withdrawn())


def _send_now(session: Session, job: Job, destination: Destination) -> Job:
    destination.switched_off = False
    if job.state is not JobState.QUEUED:
        return _queue_delivery(session, job.kind, job.report_id, destination)
    job.due_at = job.sent_at = now()
    return enqueue(session, job)


def _queue_delivery(session: Session, kind: JobKind, report_id: int | None, to: Destination) -> Job:
    job = Job(project_id=to.project_id, kind=kind, report_id=report_id, destination_id=to.id)
    return enqueue(session, job)
