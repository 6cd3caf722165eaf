from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from trigpoint_ml.model.card import CARD_FILE, WEIGHTS_FILE, read_card
from trigpoint_ml.training.settings import PRESETS
from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.service import record
from trigpoint_server.cases.predictions import predict_untouched
from trigpoint_server.jobs.service import enqueue
from trigpoint_server.jobs.tables import UNFINISHED, Job, JobKind
from trigpoint_server.projects.service import lock_project
from trigpoint_server.projects.tables import Project
from trigpoint_server.refusals import ConflictError, NotFoundError, RefusalError
from trigpoint_server.releases.active import active_release
from trigpoint_server.releases.schemas import TrainingIn
from trigpoint_server.releases.tables import Release, ReleaseState
from trigpoint_server.store import Store


def add_release(session: Session, store: Store, actor: Actor, project: Project, folder: Path) -> Release:
    card = read_card(folder)
    if card.protocol.names != project.protocol.names:
        raise RefusalError(
            f"{folder}: the model places the landmarks of {card.protocol.name}, which are not those of "
            f"the project's protocol, {project.protocol.name}"
        )
    files = {name: store.put(folder / name) for name in (CARD_FILE, WEIGHTS_FILE)}
    lock_project(session, project.id)
    last = session.scalar(select(func.max(Release.number)).where(Release.project_id == project.id)) or 0
    release = Release(
        project_id=project.id,
        number=last + 1,
        files=files,
        settings=card.settings,
        report=card.report,
        interval_factors=card.interval_factors,
        risk_table=card.risk_table,
    )
    session.add(release)
    record(session, actor, "release.added", release, number=release.number)
    return release


def get_release(session: Session, actor: Actor, release_id: int) -> Release:
    release = session.get(Release, release_id)
    if release is None or not actor.belongs_to(release.project_id):
        raise NotFoundError(f"there is no release {release_id}")
    return release


def activate(session: Session, actor: Actor, release: Release) -> None:
    """A retired release may be activated again."""
    lock_project(session, release.project_id)
    before = active_release(session, release.project_id)
    if before is release:
        return
    if before:
        before.state = ReleaseState.RETIRED
        session.flush()
    release.state = ReleaseState.ACTIVE
    record(
        session, actor, "release.activated", release, number=release.number, replaced=before and before.number
    )
    predict_untouched(session, release.project_id)


def start_training(session: Session, actor: Actor, project: Project, asked: TrainingIn) -> Job:
    lock_project(session, project.id)
    require_no_training(session, project.id)
    active = active_release(session, project.id)
    base = active.settings if active and not asked.preset else PRESETS[asked.preset or "quick"]
    settings = base.changed(asked.settings, "settings").capped(asked.steps)
    job = enqueue(session, Job(project_id=project.id, kind=JobKind.TRAIN, settings=settings))
    record(session, actor, "training.started", job)
    return job


def require_no_training(session: Session, project_id: int) -> None:
    trainings = select(Job.id).where(Job.project_id == project_id, Job.kind == JobKind.TRAIN)
    if under_way := session.scalar(trainings.where(Job.state.in_(UNFINISHED))):
        raise ConflictError(f"this project is already training, in job {under_way}")


def start_comparison(session: Session, actor: Actor, release: Release) -> Job:
    job = enqueue(session, Job(project_id=release.project_id, kind=JobKind.COMPARE, release_id=release.id))
    record(session, actor, "comparison.started", job, release=release.number)
    return job
