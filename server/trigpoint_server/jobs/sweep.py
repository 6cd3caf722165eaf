"""Finding jobs whose message was lost or whose worker died, and sending them again."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_server.columns import now
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.jobs.service import enqueue
from trigpoint_server.jobs.tables import Job, JobKind, JobState

MOST_ATTEMPTS = 3
UNCLAIMED_AFTER = timedelta(seconds=20)
_EVERY_SECONDS = 5
# Further back, a job is unclaimed because it waits its turn. Sending all of a backlog again and again
# would fill the broker with the square of its length.
_HEAD_OF_QUEUE = 200

log = logging.getLogger(__name__)


def sweep(installation: Installation) -> None:
    with installation.transaction() as session:
        expired = session.scalars(
            select(Job).where(Job.state == JobState.RUNNING, Job.lease_until < now())
        ).all()
    for job in expired:
        with suppress(leases.LeaseLostError), installation.transaction() as session:
            _recover(session, leases.Lease(job, job.attempts))
    with installation.transaction() as session:
        for kind in JobKind:
            _resend_unclaimed(session, kind)
    installation.broker.prune()


def _recover(session: Session, lease: leases.Lease) -> None:
    if lease.job.kind is JobKind.DELIVER:
        leases.try_later(session, lease, "the worker stopped during this job")
    elif lease.attempt >= MOST_ATTEMPTS:
        leases.fail(session, lease, f"the worker stopped during this job {lease.attempt} times; see its log")
    else:
        leases.give_back(session, lease)
        enqueue(session, session.get_one(Job, lease.job.id))


def _resend_unclaimed(session: Session, kind: JobKind) -> None:
    waiting = select(Job).where(Job.state == JobState.QUEUED, Job.kind == kind, leases.is_due())
    for job in session.scalars(waiting.order_by(Job.id).limit(_HEAD_OF_QUEUE)):
        has_fallen_due = job.due_at and job.sent_at < job.due_at
        if has_fallen_due or job.sent_at < now() - UNCLAIMED_AFTER:
            enqueue(session, job).sent_at = now()


@contextmanager
def sweeping(installation: Installation) -> Iterator[None]:
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(_EVERY_SECONDS):
            try:
                sweep(installation)
            except Exception:
                log.exception("The sweep failed, and will run again.")

    threading.Thread(target=repeat, name="sweep", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
