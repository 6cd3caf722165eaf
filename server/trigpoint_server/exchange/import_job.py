"""An import as a job: short transactions, each of which stores a few frames or undoes them.

The labels wait in the database, and leave it in the transaction that stores them. So any process can go on
where another stopped, and no frame is stored twice.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from sqlalchemy import Select, delete, func, insert, select
from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_ml.progress import Progress
from trigpoint_server.audit.events import record
from trigpoint_server.cases.predictions import defer_predictions
from trigpoint_server.cases.workflow.images import remove_labels
from trigpoint_server.core.database import is_sqlite
from trigpoint_server.core.errors import ConflictError
from trigpoint_server.core.periodic_tasks import periodic_task
from trigpoint_server.core.permissions import OPERATOR, Actor
from trigpoint_server.core.transient_errors import TRANSIENT_ERRORS, transient_cause
from trigpoint_server.exchange.label_changes import ImageWithCases, LabelChanges, store_labels
from trigpoint_server.ingest.corrections import correct_image
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.jobs.queue import enqueue, stop_job
from trigpoint_server.models.accounts import Account
from trigpoint_server.models.cases import Case
from trigpoint_server.models.images import Image
from trigpoint_server.models.imports import (
    FrameLabels,
    Import,
    ImportedLabels,
    ImportedSpacing,
    ImportState,
    WaitingLabels,
)
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import UNFINISHED, Job
from trigpoint_server.models.projects import Project
from trigpoint_server.projects import lock_project

FRAMES_PER_BATCH = 10
_INTERRUPTED = "it was interrupted before all of its labels were read; import them again, or undo it"

_LEASE_RENEWAL_INTERVAL = timedelta(seconds=5)
# SQLite has no queue for its lock: a writer that finds it taken tries again within a tenth of a second.
_MAX_PAUSE_SECONDS = 0.11


@contextmanager
def batch_transaction(installation: Installation, project_id: int) -> Iterator[Session]:
    """Open a transaction. After it, pause so that the writers that it blocked can go first."""
    began = time.monotonic()
    with installation.transaction() as session, defer_predictions(session, project_id):
        yield session
    if is_sqlite(installation.engine):
        time.sleep(min(time.monotonic() - began, _MAX_PAUSE_SECONDS))


@contextmanager
def start_import(
    installation: Installation, actor: Actor, project: Project, changes: LabelChanges, frames: int
) -> Iterator[leases.Lease]:
    """Start an import whose job this process holds, until the block ends it or passes it to a worker."""
    with installation.transaction() as session:
        job = Job(project_id=project.id, kind=JobKind.IMPORT)
        counts = {"images": changes.images, "points": changes.added + changes.replaced}
        import_ = Import(
            project_id=project.id,
            account_id=actor.account_id,
            state=ImportState.RECEIVING,
            spacings=changes.spacings,
            raters=sorted(changes.raters),
            steps=frames,
            jobs=[job],
            **counts,
        )
        session.add(import_)
        record(session, actor, "import.started", import_, **counts)
        lease = leases.claim(session, job.id)
        assert lease

    def keep_lease() -> None:
        with suppress(leases.LeaseLostError), installation.transaction() as session:
            leases.extend(session, lease)

    try:
        with periodic_task(keep_lease, _LEASE_RENEWAL_INTERVAL):
            yield lease
    except leases.LeaseLostError:
        raise ConflictError(f"import {import_.id} was stopped; what it has stored can be undone") from None
    except BaseException as error:
        # If the database is down, the lease runs out and a worker takes the job.
        with suppress(leases.LeaseLostError, *TRANSIENT_ERRORS), installation.transaction() as session:
            leases.fail(session, lease, transient_cause(error) or "it was interrupted")
        raise


def import_retry_blocked_reason(import_: Import, job: Job) -> str | None:
    """Say why a retry of this failed job cannot finish the import or its undo, or return None."""
    if import_.state is ImportState.RECEIVING:
        return f"import {import_.id} stopped before all of its labels were read; import them again"
    return None if job is import_.jobs[-1] else f"a later job has taken import {import_.id} over"


def lock_import(session: Session, lease: leases.Lease) -> Import:
    """Lock the project. Raise if the job has been stopped or has gone to another process."""
    lock_project(session, lease.job.project_id)
    leases.extend(session, lease)
    return session.get_one(Import, lease.job.import_id)


def add_waiting(session: Session, lease: leases.Lease, frames: Iterable[tuple[int, FrameLabels]]) -> None:
    """`frames` pairs each frame's labels with its image's id."""
    import_id = lock_import(session, lease).id
    if rows := [{"import_id": import_id, "image_id": id_, "labels": labels} for id_, labels in frames]:
        session.execute(insert(WaitingLabels), rows)


def end_receiving(session: Session, lease: leases.Lease, hand_over: bool = False) -> None:
    lock_import(session, lease).state = ImportState.IMPORTING
    if hand_over:
        leases.requeue(session, lease)


def store_waiting(session: Session, lease: leases.Lease, progress: Progress) -> bool:
    """Store one batch, and return whether more labels wait."""
    import_ = lock_import(session, lease)
    waiting = select(WaitingLabels).where(WaitingLabels.import_id == import_.id).order_by(WaitingLabels.id)
    rows = session.scalars(waiting.limit(FRAMES_PER_BATCH + 1)).all()
    batch, actor = rows[:FRAMES_PER_BATCH], _actor(import_.account)
    stored = ImageWithCases.by_id(session, {row.image_id for row in batch})
    for row in batch:
        store_labels(session, actor, import_.id, stored[row.image_id], row.labels)
        session.delete(row)
    _report_progress(session, lease, progress, import_, len(batch), "Storing labels")
    return len(rows) > len(batch)


def run_next_batch(installation: Installation, lease: leases.Lease, progress: Progress) -> bool:
    """Store or undo one batch, and return whether more follow. The last batch ends the job."""
    with batch_transaction(installation, lease.job.project_id) as session:
        import_ = lock_import(session, lease)
        if import_.state is ImportState.UNDOING:
            if done := _undo_batch(session, _actor(import_.undone_by), import_):
                _report_progress(session, lease, progress, import_, done, "Taking labels back")
                return True
            import_.state = ImportState.UNDONE
        elif store_waiting(session, lease, progress):
            return True
        elif import_.state is ImportState.IMPORTING:
            import_.state = ImportState.IMPORTED
        if import_.state is not ImportState.RECEIVING:
            leases.succeed(session, lease)
            return False
    raise InputError(_INTERRUPTED)


def finish_import(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    """Store all waiting labels in this process, which has finished reading them."""
    with installation.transaction() as session:
        end_receiving(session, lease)
    while run_next_batch(installation, lease, progress):
        pass


def _report_progress(
    session: Session, lease: leases.Lease, progress: Progress, import_: Import, done: int, stage: str
) -> None:
    import_.steps_done += done
    leases.extend(session, lease, progress=import_.progress, stage=stage)
    progress.report(import_.progress, stage)


def _actor(account: Account | None) -> Actor:
    return account.actor if account else OPERATOR


_DELETIONS_PER_BATCH = 500


def start_undo(session: Session, actor: Actor, import_: Import) -> None:
    """Queue the removal of an import's points and spacings. A running import is stopped first."""
    lock_project(session, import_.project_id)
    running = [job for job in import_.jobs if job.state in UNFINISHED]
    if import_.state is ImportState.UNDONE or (import_.state is ImportState.UNDOING and running):
        raise ConflictError(f"import {import_.id} is already {import_.state}")
    for job in running:
        stop_job(session, actor, job)
    left = (_select_waiting(import_), _select_cases(import_), _select_spacings(import_))
    import_.steps = sum(
        session.scalar(select(func.count()).select_from(each.subquery())) or 0 for each in left
    )
    import_.state, import_.steps_done, import_.undone_by_id = ImportState.UNDOING, 0, actor.account_id
    import_.jobs.append(enqueue(session, Job(project_id=import_.project_id, kind=JobKind.IMPORT)))
    record(session, actor, "import.undone", import_)


def _undo_batch(session: Session, actor: Actor, import_: Import) -> int:
    """Undo one batch under the project's lock. Return the number of steps, which is 0 at the end."""
    if waiting := session.scalars(_select_waiting(import_).limit(_DELETIONS_PER_BATCH)).all():
        session.execute(delete(WaitingLabels).where(WaitingLabels.id.in_(waiting)))
        return len(waiting)
    if case_ids := session.scalars(_select_cases(import_).limit(FRAMES_PER_BATCH)).all():
        for case in session.scalars(select(Case).where(Case.id.in_(case_ids))).all():
            remove_labels(session, actor, case, import_.id)
        return len(case_ids)
    spacing_ids = session.scalars(_select_spacings(import_).limit(FRAMES_PER_BATCH)).all()
    for spacing_id in spacing_ids:
        _undo_spacing(session, actor, session.get_one(ImportedSpacing, spacing_id))
    return len(spacing_ids)


def _undo_spacing(session: Session, actor: Actor, given: ImportedSpacing) -> None:
    """A spacing that has replaced this one stays. Undoing a later import must not bring this one back."""
    image = session.get_one(Image, given.image_id)
    of_image = select(ImportedSpacing).where(ImportedSpacing.image_id == image.id)
    later = session.scalar(of_image.where(ImportedSpacing.id > given.id).order_by(ImportedSpacing.id))
    if later and given.after.agrees_with(later.before):
        later.before = given.before
    elif not later and image.spacing == given.after:
        correct_image(session, actor, image, given.before)
    session.delete(given)


def _select_waiting(import_: Import) -> Select[int]:
    return select(WaitingLabels.id).where(WaitingLabels.import_id == import_.id)


def _select_cases(import_: Import) -> Select[int]:
    own = (ImportedLabels.import_id == import_.id, ~ImportedLabels.is_undone)
    return select(ImportedLabels.case_id).where(*own).distinct()


def _select_spacings(import_: Import) -> Select[int]:
    own = select(ImportedSpacing.id).where(ImportedSpacing.import_id == import_.id)
    return own.order_by(ImportedSpacing.id.desc())
