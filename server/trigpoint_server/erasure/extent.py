"""What an erasure takes, and what it cannot reach."""

import json
from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from trigpoint_ml.model.card import CARD_FILE
from trigpoint_server.cases.tables import Case
from trigpoint_server.deliveries.tables import Destination
from trigpoint_server.erasure.finding import images_of, match_of
from trigpoint_server.erasure.schemas import Erasure, TrainedRelease
from trigpoint_server.jobs.tables import Job
from trigpoint_server.projects.tables import Project
from trigpoint_server.refusals import NotFoundError
from trigpoint_server.releases.tables import Release, ReleaseExample, Training
from trigpoint_server.results.tables import Report
from trigpoint_server.store import Store
from trigpoint_server.studies.tables import Image


def require_images(session: Session, project: Project, key: str) -> list[Image]:
    if images := images_of(session, key, Image.project_id == project.id):
        return images
    raise NotFoundError(f"the project {project.slug} has no such patient")


def extent_of(session: Session, store: Store, project: Project, images: Sequence[Image]) -> Erasure:
    match = match_of(images[0], project.slug)
    cases = session.scalars(select(Case.id).where(Case.image_id.in_([each.id for each in images]))).all()
    reports = select(Report.id).where(Report.case_id.in_(cases))
    # An attempt that seemed to fail may have arrived.
    tried = select(Job.destination_id).where(Job.report_id.in_(reports), Job.attempts > 0)
    pixels = {each.pixel_checksum for each in images}
    elsewhere = Image.project_id != project.id
    others = {each.project_id for each in images_of(session, match.patient, elsewhere)}
    others |= set(
        session.scalars(select(Image.project_id).where(elsewhere, Image.pixel_checksum.in_(pixels)))
    )
    return Erasure(
        **dict(match),
        images=len(images),
        cases=len(cases),
        signed_reports=session.scalar(select(func.count()).select_from(reports.subquery())),
        releases=_trained_releases(session, store, cases, pixels),
        delivered_to=sorted(session.scalars(select(Destination.name).where(Destination.id.in_(tried)))),
        also_in=sorted(session.scalars(select(Project.slug).where(Project.id.in_(others)))),
    )


def _trained_releases(
    session: Session, store: Store, case_ids: Sequence[int], pixels: set[str]
) -> list[TrainedRelease]:
    """A model that was trained elsewhere, or took over another's weights, tells only by its checksums."""
    by_example = set(
        session.scalars(
            select(Training.release_id).join(ReleaseExample).where(ReleaseExample.case_id.in_(case_ids))
        )
    )
    releases = select(Release.id, Project.slug, Release.number, Release.state, Release.files).join(Project)
    return [
        TrainedRelease(id=each.id, project=each.slug, number=each.number, state=each.state)
        for each in session.execute(releases.order_by(Release.id))
        if each.id in by_example or not pixels.isdisjoint(_learned_from(store, each.files[CARD_FILE]))
    ]


def _learned_from(store: Store, card_checksum: str) -> list[str]:
    with store.local_path(card_checksum) as path:
        return list(json.loads(path.read_bytes())["learned_from"])
