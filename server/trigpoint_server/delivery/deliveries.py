"""Deliveries: the jobs that take a signature, or its withdrawal, to each destination."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Select, and_, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from trigpoint_server.audit.events import record, record_each
from trigpoint_server.core.errors import ConflictError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.delivery.destinations import destinations_of
from trigpoint_server.jobs.queue import end_superseded_jobs, enqueue
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Report
from trigpoint_server.models.jobs import UNFINISHED, Job, JobKind, JobState
from trigpoint_server.models.pacs import Destination, Webhook
from trigpoint_server.models.projects import Project
from trigpoint_server.projects import lock_project


def count_unconnected_attempt(delivery: Job) -> None:
    delivery.payload = {"unconnected": unconnected_attempts(delivery) + 1}


def unconnected_attempts(delivery: Job) -> int:
    return int(delivery.payload["unconnected"]) if delivery.payload else 0


def resend_delivery(session: Session, actor: Actor, job: Job) -> Job:
    """One that waits is tried now. One that has ended stays on record, and a new job takes its place."""
    lock_project(session, job.project_id)
    if job.destination_id is None:
        raise ConflictError(f"job {job.id} is no delivery")
    same = select(Job).filter_by(kind=job.kind, report_id=job.report_id, destination_id=job.destination_id)
    job = session.scalars(same.where(~is_resent())).one()
    destination = session.get_one(Destination, job.destination_id)
    if reason := resend_blocked_reason(session, job):
        raise ConflictError(reason)
    again = _send_now(session, job, destination)
    record(session, actor, "delivery.resent", again, before=job.id)
    return again


def resend_blocked_reason(session: Session, job: Job) -> str | None:
    if session.get_one(Destination, job.destination_id).removed:
        return "its destination has been removed"
    if job.kind is JobKind.DELIVER and session.get_one(Report, job.report_id).withdrawn_at:
        return "its result has been withdrawn"
    return "it is being sent at this moment" if job.state is JobState.RUNNING else None


def resend_all(session: Session, actor: Actor, destination: Destination) -> None:
    """All that waits for the destination or has failed, oldest first."""
    lock_project(session, destination.project_id)
    lacking = select(Job).where(
        Job.destination_id == destination.id, (Job.state == JobState.QUEUED) | is_given_up()
    )
    jobs = session.scalars(lacking.order_by(Job.report_id, Job.id)).all()
    record_each(session, actor, "delivery.resent", [_send_now(session, job, destination) for job in jobs])


def _send_now(session: Session, job: Job, destination: Destination) -> Job:
    destination.switched_off = False
    if job.state is not JobState.QUEUED:
        return enqueue(session, delivery_job(job.kind, job.report_id, destination))
    job.due_at = job.sent_at = now()
    return enqueue(session, job)


def delivery_job(kind: JobKind, report_id: int | None, to: Destination) -> Job:
    return Job(project_id=to.project_id, kind=kind, report_id=report_id, destination_id=to.id)


def pause_destination(session: Session, destination_id: int, until: datetime) -> None:
    """All that waits for it waits at least so long."""
    sooner = Job.due_at.is_(None) | (Job.due_at < until)
    waiting = update(Job).where(Job.destination_id == destination_id, Job.state == JobState.QUEUED, sooner)
    session.execute(waiting.values(due_at=until))


def is_resent() -> ColumnElement[bool]:
    """Whether a later job sends the same to the same destination."""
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
    """Whether it has failed and is still owed. One that an admin stopped is not."""
    is_cancelled = Job.error.startswith("cancelled by ")
    return and_(Job.state == JobState.FAILED, ~is_cancelled, ~is_resent(), ~is_withdrawn())


# JOINED: How deliveries stand: in a project, for one case, and wherever an admin must step in.


# A delivery that has not even been tried by then has no worker.
_LATE_AFTER = timedelta(minutes=5)


def deliveries_of_project(project_id: int) -> Select[Job]:
    """One that failed is left out once it has been sent again, or withdrawn."""
    is_void = (Job.state == JobState.FAILED) & (is_resent() | is_withdrawn())
    return select(Job).where(Job.project_id == project_id, Job.destination_id.is_not(None), ~is_void)


def deliveries_of_case(case_id: int) -> Select[Job]:
    """For each destination: the latest signature or its withdrawal, and earlier withdrawals that it lacks."""
    reports = select(Report.id).where(Report.case_id == case_id)
    latest = select(func.max(Report.id)).where(Report.case_id == case_id).scalar_subquery()
    is_owed = (Job.kind == JobKind.WITHDRAW) & (Job.state != JobState.SUCCEEDED)
    return select(Job).where(
        Job.report_id.in_(reports),
        Job.destination_id.is_not(None),
        (Job.report_id == latest) | is_owed,
        ~is_resent(),
        ~is_withdrawn(),
    )


class DeliveryOut(ResponseSchema):
    id: int
    """The job's."""
    case_id: int
    is_amendment: bool
    is_withdrawal: bool
    """Whether it tells the destination that a result no longer stands."""
    destination: str
    can_be_resent: bool
    state: JobState
    attempts: int
    error: str | None
    """Of the last attempt."""
    due_at: datetime | None
    """When the next attempt comes, after one has failed."""
    created_at: datetime
    finished_at: datetime | None


def show_delivery(session: Session, job: Job) -> DeliveryOut:
    report = session.get_one(Report, job.report_id)
    destination = session.get_one(Destination, job.destination_id)
    return DeliveryOut(
        id=job.id,
        case_id=report.case_id,
        is_amendment=report.replaces_id is not None,
        is_withdrawal=job.kind is JobKind.WITHDRAW,
        destination=destination.name,
        can_be_resent=resend_blocked_reason(session, job) is None,
        state=job.state,
        attempts=job.attempts,
        error=job.error,
        due_at=job.due_at if job.state is JobState.QUEUED else None,
        created_at=job.created_at,
        finished_at=job.finished_at,
    )


class DeliveryProblem(ResponseSchema):
    project: str
    destination_id: int
    destination: str
    waiting: int
    """Deliveries whose last attempt failed, or that no worker has tried in five minutes."""
    failed: int
    """Deliveries that were given up, and not sent again."""
    since: datetime
    error: str | None
    """Of the oldest."""


def delivery_problems(session: Session) -> list[DeliveryProblem]:
    """One for each destination, in any project, that has not got all that it should."""
    is_late = Job.state.in_(UNFINISHED) & (Job.error.is_not(None) | (Job.created_at < now() - _LATE_AFTER))
    counts = (
        select(
            Destination.id,
            Destination.name,
            Project.slug,
            _count(is_late).label("waiting"),
            _count(Job.state == JobState.FAILED).label("failed"),
            func.min(Job.created_at).label("since"),
            func.min(Job.id).label("oldest"),
        )
        .join_from(Job, Destination)
        .join(Project, Project.id == Destination.project_id)
        .where(Job.state.in_([*UNFINISHED, JobState.FAILED]), ~Destination.removed, is_late | is_given_up())
        .group_by(Destination.id, Project.slug)
        .order_by(Destination.id)
    )
    return [
        DeliveryProblem(
            project=row.slug,
            destination_id=row.id,
            destination=row.name,
            waiting=row.waiting,
            failed=row.failed,
            since=row.since,
            error=session.scalar(select(Job.error).where(Job.id == row.oldest)),
        )
        for row in session.execute(counts).all()
    ]


def _count(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return func.count().filter(condition)


# By then an attempt that was under way has arrived or timed out, so a withdrawal cannot overtake it.
_LONGEST_ATTEMPT = timedelta(minutes=2)


def deliver_everywhere(session: Session, report: Report) -> None:
    for destination in session.scalars(destinations_of(report.project_id)).all():
        if report.results or isinstance(destination.target, Webhook):
            enqueue(session, delivery_job(JobKind.DELIVER, report.id, destination))


def withdraw_everywhere(session: Session, report: Report) -> None:
    """What has not gone yet never goes. Each destination that may have the report is told to withdraw it."""
    of_report = select(Job).where(Job.report_id == report.id, Job.kind == JobKind.DELIVER).order_by(Job.id)
    # Locked, so that no worker claims one between this look and its end.
    deliveries = session.scalars(of_report.with_for_update()).all()
    holders = {job.destination_id for job in deliveries if may_have_arrived(job)}
    busy = {job.destination_id for job in deliveries if job.state is JobState.RUNNING}
    for job in deliveries:
        if job.state in UNFINISHED:
            job.state, job.finished_at = JobState.FAILED, now()
            job.error = "it was withdrawn before it was delivered"
    # A report that is withdrawn for a second, graver reason needs only the later note.
    end_superseded_jobs(session, Job.report_id == report.id, Job.kind == JobKind.WITHDRAW)
    for destination in session.scalars(destinations_of(report.project_id)).all():
        if destination.id in holders:
            withdrawal = enqueue(session, delivery_job(JobKind.WITHDRAW, report.id, destination))
            withdrawal.due_at = now() + _LONGEST_ATTEMPT if destination.id in busy else None


def may_have_arrived(delivery: Job) -> bool:
    """An attempt that seemed to fail may have arrived, unless it made no connection."""
    return delivery.attempts > unconnected_attempts(delivery)
