"""A project's points, in a format that other programs read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload, selectinload

from trigpoint_ml.labels.formats import Format
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.rendering import render
from trigpoint_ml.labels.saving import Folder
from trigpoint_ml.labels.slicer_grid import Grid, slicer_grid
from trigpoint_server.accounts.actor import PERMISSIONS, Actor, Permission
from trigpoint_server.audit.service import record
from trigpoint_server.cases.states import CaseState
from trigpoint_server.cases.tables import Case
from trigpoint_server.labels.case_labels import labels_of
from trigpoint_server.labels.pseudonyms import Pseudonyms
from trigpoint_server.projects.tables import Project
from trigpoint_server.refusals import ForbiddenError, RefusalError
from trigpoint_server.store import Store
from trigpoint_server.studies.tables import Image


@dataclass(frozen=True)
class Exported:
    content: str | Folder
    key: dict[str, str]
    """What each pseudonym stands for."""
    warnings: list[str]


def export_labels(
    session: Session, store: Store, actor: Actor, project: Project, format_: Format, pseudonymise: bool
) -> Exported:
    if Permission.MANAGE not in PERMISSIONS[actor.role]:
        raise ForbiddenError(f"the role {actor.role} may not export")
    cases = _cases(session, project)
    names, pseudonyms = _file_names({case.image for case in cases}), Pseudonyms()
    labels: list[Label] = []
    images: dict[str, Image] = {}
    for case in cases:
        for label in labels_of(case, names[case.image]):
            labels.append(pseudonyms.applied(label, case.image) if pseudonymise else label)
            images[labels[-1].image] = case.image
    if not labels:
        raise RefusalError(f"the project {project.slug} has no points to export yet")

    def grid_of(label: Label) -> Grid:
        with store.local_path(images[label.image].file_checksum) as path:
            return slicer_grid(path, label.frame)

    warnings = []
    if drafts := sum(bool(case.review and not case.review.signed) for case in cases):
        warnings.append(f"The reviews of {drafts} cases are not signed, and are left out.")
    content = render(labels, format_, project.protocol.names, grid_of, warnings.append)
    record(
        session,
        actor,
        "labels.exported",
        project,
        format=format_,
        pseudonymised=pseudonymise,
        images=len(images),
    )
    return Exported(content, pseudonyms.key, warnings)


def _cases(session: Session, project: Project) -> Sequence[Case]:
    return session.scalars(
        select(Case)
        .where(Case.project_id == project.id, Case.state != CaseState.REJECTED)
        .options(
            joinedload(Case.image).joinedload(Image.patient),
            *map(selectinload, (Case.imports, Case.reviews, Case.predictions)),
        )
        .order_by(Case.image_id, Case.frame)
    ).all()


def _file_names(images: set[Image]) -> dict[Image, str]:
    """An image from a PACS has no name, and scanners reuse theirs."""
    names = {image: image.name or f"{image.sop_instance_uid or image.id}.dcm" for image in images}
    counts = Counter(name.casefold() for name in names.values())
    return {
        image: name if counts[name.casefold()] == 1 else f"{image.id}/{name}" for image, name in names.items()
    }
