"""An import as a job: short transactions, each of which stores a few frames or takes them back.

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
from trigpoint_server.cases import workflow
from trigpoint_server.cases.predictions import defer_predictions
from trigpoint_server.core.database import is_sqlite
from trigpoint_server.core.errors import ConflictError
from trigpoint_server.core.periodic_tasks import periodic_task
from trigpoint_server.core.permissions import OPERATOR, Actor
from trigpoint_server.core.transient_errors import TRANSIENT_ERRORS, transient_cause
from trigpoint_server.exchange.changes import ImageWithCases, LabelChanges, store_labels
from trigpoint_server.ingest.corrections import restore_spacing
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
from trigpoint_server.models.jobs import UNFINISHED, Job, JobKind
from trigpoint_server.models.projects import Project
from trigpoint_server.projects import lock_project

FRAMES_PER_BATCH = 10
_STORING = "Storing labels"
_INTERRUPTED = "it was interrupted before all of its labels were read; import them again, or undo it"

_RENEWED_EVERY = timedelta(seconds=5)
# SQLite has no queue for its lock: a writer that finds it taken tries again within a tenth of a second.
_LONGEST_PAUSE_SECONDS = 0.11


@contextmanager
def batch_transaction(installation: Installation, project_id: int) -> Iterator[Session]:
    """A transaction, and then a pause in which the writers that it held up get their turn."""
    began = time.monotonic()
    with installation.transaction() as session, defer_predictions(session, project_id):
        yield session
    if is_sqlite(installation.engine):
        time.sleep(min(time.monotonic() - began, _LONGEST_PAUSE_SECONDS))


@contextmanager
def start_import(
    installation: Installation, actor: Actor, project: Project, changes: LabelChanges, frames: int
) -> Iterator[leases.Lease]:
    """Its job is this process's, until the block ends it or hands it to a worker."""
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
        with periodic_task(keep_lease, _RENEWED_EVERY):
            yield lease
    except leases.LeaseLostError:
        raise ConflictError(f"import {import_.id} was stopped; what it has stored can be undone") from None
    except BaseException as error:
        # With the database away, the lease runs out and a worker takes the job.
        with suppress(leases.LeaseLostError, *TRANSIENT_ERRORS), installation.transaction() as session:
            leases.fail(session, lease, transient_cause(error) or "it was interrupted")
        raise


def lock_import(session: Session, lease: leases.Lease) -> Import:
    """Locks the project, and raises if the job has been stopped or has gone to another process."""
    lock_project(session, lease.job.project_id)
    leases.extend(session, lease)
    return session.get_one(Import, lease.job.import_id)


def add_waiting(session: Session, lease: leases.Lease, frames: Iterable[tuple[int, FrameLabels]]) -> None:
    """Each with its image's id."""
    import_id = lock_import(session, lease).id
    if rows := [{"import_id": import_id, "image_id": id_, "labels": labels} for id_, labels in frames]:
        session.execute(insert(WaitingLabels), rows)


def end_receiving(session: Session, lease: leases.Lease, hand_over: bool = False) -> None:
    lock_import(session, lease).state = ImportState.IMPORTING
    if hand_over:
        leases.requeue(session, lease)


def store_waiting(session: Session, lease: leases.Lease, progress: Progress) -> bool:
    """One batch. Gives whether more labels wait."""
    import_ = lock_import(session, lease)
    waiting = select(WaitingLabels).where(WaitingLabels.import_id == import_.id).order_by(WaitingLabels.id)
    rows = session.scalars(waiting.limit(FRAMES_PER_BATCH + 1)).all()
    now, actor = rows[:FRAMES_PER_BATCH], _actor(import_.account)
    stored = ImageWithCases.by_id(session, {row.image_id for row in now})
    for row in now:
        store_labels(session, actor, import_.id, stored[row.image_id], row.labels)
        session.delete(row)
    _report(session, lease, progress, import_, len(now), _STORING)
    return len(rows) > len(now)


def run_next_batch(installation: Installation, lease: leases.Lease, progress: Progress) -> bool:
    """One batch of whatever the import needs next. With the last, the job ends and this gives False."""
    with batch_transaction(installation, lease.job.project_id) as session:
        import_ = lock_import(session, lease)
        if import_.state is ImportState.UNDOING:
            if done := take_back(session, _actor(import_.undone_by), import_, FRAMES_PER_BATCH):
                _report(session, lease, progress, import_, done, "Taking labels back")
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
    """In the process that read the labels, once they all wait."""
    with installation.transaction() as session:
        end_receiving(session, lease)
    while run_next_batch(installation, lease, progress):
        pass


def _report(
    session: Session, lease: leases.Lease, progress: Progress, import_: Import, done: int, stage: str
) -> None:
    import_.steps_done += done
    leases.renew(session, lease, import_.progress, stage)
    progress.report(import_.progress, stage)


def _actor(account: Account | None) -> Actor:
    return account.actor if account else OPERATOR


# JOINED: Undoing an import: its points and spacings are taken back, and those that they replaced count
# again.


_DROPPED_A_BATCH = 500


def start_undo(session: Session, actor: Actor, import_: Import) -> None:
    """An import that is still under way is stopped first."""
    lock_project(session, import_.project_id)
    under_way = [job for job in import_.jobs if job.state in UNFINISHED]
    if import_.state is ImportState.UNDONE or (import_.state is ImportState.UNDOING and under_way):
        raise ConflictError(f"import {import_.id} is already {import_.state}")
    for job in under_way:
        stop_job(session, actor, job)
    left = (_waiting(import_), _cases(import_), _spacings(import_))
    import_.steps = sum(
        session.scalar(select(func.count()).select_from(each.subquery())) or 0 for each in left
    )
    import_.state, import_.steps_done, import_.undone_by_id = ImportState.UNDOING, 0, actor.account_id
    import_.jobs.append(enqueue(session, Job(project_id=import_.project_id, kind=JobKind.IMPORT)))
    record(session, actor, "import.undone", import_)


def take_back(session: Session, actor: Actor, import_: Import, most: int) -> int:
    """One batch, under the project's lock. Gives how many steps it made, and 0 once nothing is left."""
    if waiting := session.scalars(_waiting(import_).limit(_DROPPED_A_BATCH)).all():
        session.execute(delete(WaitingLabels).where(WaitingLabels.id.in_(waiting)))
        return len(waiting)
    if case_ids := session.scalars(_cases(import_).limit(most)).all():
        for case in session.scalars(select(Case).where(Case.id.in_(case_ids))).all():
            workflow.remove_labels(session, actor, case, import_.id)
        return len(case_ids)
    spacing_ids = session.scalars(_spacings(import_).limit(most)).all()
    for spacing_id in spacing_ids:
        _take_back_spacing(session, actor, session.get_one(ImportedSpacing, spacing_id))
    return len(spacing_ids)


def _take_back_spacing(session: Session, actor: Actor, given: ImportedSpacing) -> None:
    """A spacing that has replaced it stays. Undoing a later import will not bring this one back."""
    image = session.get_one(Image, given.image_id)
    of_image = select(ImportedSpacing).where(ImportedSpacing.image_id == image.id)
    later = session.scalar(of_image.where(ImportedSpacing.id > given.id).order_by(ImportedSpacing.id))
    if later and given.after.agrees_with(later.before):
        later.before = given.before
    elif not later and image.spacing == given.after:
        restore_spacing(session, actor, image, given.before)
    session.delete(given)


def _waiting(import_: Import) -> Select[int]:
    return select(WaitingLabels.id).where(WaitingLabels.import_id == import_.id)


def _cases(import_: Import) -> Select[int]:
    own = (ImportedLabels.import_id == import_.id, ~ImportedLabels.is_undone)
    return select(ImportedLabels.case_id).where(*own).distinct()


def _spacings(import_: Import) -> Select[int]:
    own = select(ImportedSpacing.id).where(ImportedSpacing.import_id == import_.id)
    return own.order_by(ImportedSpacing.id.desc())
