"""Adding, comparing and activating releases."""

import logging
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_server.audit.events import record
from trigpoint_server.cases.predictions import queue_refresh
from trigpoint_server.cases.workflow.predictions import apply_new_release
from trigpoint_server.core.errors import ConflictError, RequestError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.store import Store
from trigpoint_server.installation import Installation
from trigpoint_server.jobs.queue import enqueue
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job
from trigpoint_server.models.projects import Project
from trigpoint_server.models.releases import Activation, Release, ReleaseState
from trigpoint_server.projects import active_release, lock_project
from trigpoint_server.releases.model_files import (
    read_matching_card,
    read_release_card,
    store_model,
    verify_release,
)

log = logging.getLogger(__name__)


def complete_old_releases(installation: Installation) -> None:
    """Copy from the model cards what a migration cannot read. Any process may call this.

    A release whose card cannot be read flags more than it needs to, and is tried again at the next start.
    """
    with installation.transaction() as session:
        releases = session.scalars(select(Release).where(Release.held_out_points.is_(None))).all()
    for old in releases:
        try:
            card = read_release_card(installation.store, old)
        except (InputError, OSError) as error:
            log.warning("The card of release %d could not be read: %s", old.number, error)
            continue
        with installation.transaction() as session:
            lock_project(session, old.project_id)
            release = session.get_one(Release, old.id)
            release.protocol, release.interval_factors = card.protocol, card.interval_factors
            release.held_out_points = card.flag_calibration.points
            if release.state is ReleaseState.ACTIVE:
                queue_refresh(session, release.project_id)


def add_release(session: Session, store: Store, actor: Actor, project: Project, folder: Path) -> Release:
    card, files = read_matching_card(project, folder), store_model(store, folder)
    lock_project(session, project.id)
    last = session.scalar(select(func.max(Release.number)).where(Release.project_id == project.id)) or 0
    release = Release(
        project_id=project.id,
        number=last + 1,
        protocol_version=session.get_one(Project, project.id).protocol_version,
        files=files,
        settings=card.settings,
        report=card.report,
        interval_factors=card.interval_factors,
        risk_table=card.risk_table,
        protocol=card.protocol,
        held_out_points=card.flag_calibration.points,
    )
    session.add(release)
    record(session, actor, "release.added", release, number=release.number)
    return release


def activate_through_gate(
    session: Session, store: Store, actor: Actor, release: Release, reason: str | None
) -> None:
    verify_release(store, release)
    lock_project(session, release.project_id)
    active = active_release(session, release.project_id)
    if active and active is not release and not reason:
        verdict = release.verdict_against(active)
        if not (verdict and verdict.passes):
            finding = f"the gate says '{verdict}' of" if verdict else "the gate has not compared"
            raise RequestError(
                f"{finding} release {release.number} against release {active.number}; give a reason to "
                f"activate it all the same"
            )
    activate_release(session, actor, release, reason)


def roll_back_release(session: Session, store: Store, actor: Actor, release: Release) -> Release:
    """The caller names the release to leave, so that a second click does not go back twice."""
    if release.predecessor:
        verify_release(store, release.predecessor)
    lock_project(session, release.project_id)
    if release.state is not ReleaseState.ACTIVE:
        raise ConflictError(f"release {release.number} is not the active one")
    if (predecessor := release.predecessor) is None:
        raise ConflictError(f"release {release.number} replaced none, so there is nothing to go back to")
    activate_release(session, actor, predecessor, is_rollback=True)
    return predecessor


def activate_release(
    session: Session, actor: Actor, release: Release, reason: str | None = None, is_rollback: bool = False
) -> None:
    """Activate the release, whatever the gate says. A retired release may be activated again."""
    lock_project(session, release.project_id)
    before = active_release(session, release.project_id)
    if before is release:
        return
    if before:
        before.state = ReleaseState.RETIRED
        session.flush()
    release.state = ReleaseState.ACTIVE
    verdict = release.verdict_against(before) if before else None
    release.activations.append(
        Activation(replaced=before, by=actor.name, verdict=verdict, reason=reason, is_rollback=is_rollback)
    )
    details = {"replaced": before and before.number, "verdict": verdict, "reason": reason}
    action = "release.restored" if is_rollback else "release.activated"
    record(session, actor, action, release, number=release.number, **details)
    apply_new_release(session, release.project_id)


def start_comparison(session: Session, actor: Actor, release: Release) -> Job:
    job = enqueue(session, Job(project_id=release.project_id, kind=JobKind.COMPARE, release_id=release.id))
    record(session, actor, "comparison.started", job, release=release.number)
    return job
