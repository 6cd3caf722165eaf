"""Finding jobs whose message was lost or whose worker died, and sending them again."""

import logging
from contextlib import AbstractContextManager
from datetime import timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from trigpoint_server.core.broker import Broker
from trigpoint_server.core.disk import remove_stale
from trigpoint_server.core.periodic_tasks import periodic_task
from trigpoint_server.core.transient_errors import TRANSIENT_ERRORS, transient_cause
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.jobs.queue import enqueue
from trigpoint_server.models.base import now
from trigpoint_server.models.jobs import Job, JobKind, JobState
from trigpoint_server.operations.job_control import recover_jobs
from trigpoint_server.releases.training_rule import start_due_trainings

log = logging.getLogger(__name__)

UNCLAIMED_AFTER = timedelta(seconds=20)
_EVERY = timedelta(seconds=5)
_CLOCK_SKEW = timedelta(seconds=30)
# Further back, a job is unclaimed because it waits its turn. Sending all of a backlog again and again
# would fill the broker with the square of its length.
_HEAD_OF_QUEUE = 200


def sweep(installation: Installation, trust_leases: bool = True) -> None:
    """Any number of processes may sweep at once."""
    for folder in filter(None, (installation.incoming, installation.store.drafts)):
        remove_stale(folder)
    with installation.transaction() as session:
        _follow_the_clock_back(session)
    if trust_leases:
        recover_jobs(installation, Job.lease_until < now(), "fell silent")
    with installation.transaction() as session:
        # Each destination has a line of its own, so that a dead one's backlog hides no other's retries.
        waiting = select(Job.kind, Job.destination_id).where(Job.state == JobState.QUEUED)
        lines = session.execute(waiting.distinct()).all()
    for kind, destination_id in lines:
        with installation.transaction() as session:
            _resend_unclaimed(session, installation.broker, kind, destination_id)
    installation.broker.prune()
    start_due_trainings(installation)


def _follow_the_clock_back(session: Session) -> None:
    """Once the clock is set back, stored times lie ahead of it, and their jobs would wait for as long.

    A lease is shortened and not ended, since its worker may be alive.
    """
    moment = now()
    ahead = moment + _CLOCK_SKEW
    for state, is_ahead, values in (
        (JobState.RUNNING, Job.lease_until > ahead + leases.LEASE, {"lease_until": moment + leases.LEASE}),
        (JobState.QUEUED, Job.sent_at > ahead, {"sent_at": moment - UNCLAIMED_AFTER}),
        (JobState.QUEUED, (Job.started_at > ahead) & (Job.due_at > moment), {"due_at": moment}),
    ):
        # A look first, since on SQLite even an update of nothing takes the write lock.
        if session.scalar(select(Job.id).where(Job.state == state, is_ahead).limit(1)):
            session.execute(update(Job).where(Job.state == state, is_ahead).values(values))


def _resend_unclaimed(session: Session, broker: Broker, kind: JobKind, destination_id: int | None) -> None:
    in_line = (Job.kind == kind, Job.destination_id == destination_id)
    waiting = select(Job).where(Job.state == JobState.QUEUED, *in_line, leases.is_due())
    head = session.scalars(waiting.order_by(Job.id).limit(_HEAD_OF_QUEUE).with_for_update(skip_locked=True))
    overdue = [job for job in head if _has_fallen_due(job) or job.sent_at < now() - UNCLAIMED_AFTER]
    if overdue and not _is_flooded(session, broker, kind):
        for job in overdue:
            enqueue(session, job).sent_at = now()


def _has_fallen_due(job: Job) -> bool:
    return job.due_at is not None and job.sent_at < job.due_at


def _is_flooded(session: Session, broker: Broker, kind: JobKind) -> bool:
    """With no worker to take them, the copies would pile up for as long as that lasts."""
    queued = session.scalar(select(func.count()).where(Job.state == JobState.QUEUED)) or 0
    return broker.length(kind.queue) > queued + _HEAD_OF_QUEUE


def periodic_sweep(installation: Installation) -> AbstractContextManager[None]:
    # While the database was away nobody could renew a lease, so the workers get one round to do it.
    was_away = True

    def chore() -> None:
        nonlocal was_away
        trust_leases, was_away = not was_away, False
        try:
            sweep(installation, trust_leases)
        except TRANSIENT_ERRORS as error:
            if (cause := transient_cause(error)) is None:
                raise
            was_away = True
            log.warning("The sweep waits, since %s.", cause)

    return periodic_task(chore, _EVERY)
