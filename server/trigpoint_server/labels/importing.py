"""Taking in a folder of images, with or without labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy.orm import Session

from trigpoint_ml.labels.label import Label
from trigpoint_ml.progress import Progress
from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.service import record
from trigpoint_server.cases.states import Change
from trigpoint_server.cases.tables import Case
from trigpoint_server.installation import Installation
from trigpoint_server.labels.human_points import by_rater
from trigpoint_server.labels.import_plan import Plan, Raters, plan_import
from trigpoint_server.labels.tables import ImportedLabels
from trigpoint_server.projects.service import lock_project
from trigpoint_server.projects.tables import Project
from trigpoint_server.reviews.decision import Decisions
from trigpoint_server.studies.ingest import ingest


@dataclass
class Imported:
    new: int = 0
    known: int = 0
    labelled: int = 0
    unmeasured: int = 0
    left_out: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def import_images(
    installation: Installation,
    actor: Actor,
    project: Project,
    paths: Sequence[Path],
    labels: Sequence[Label],
    spacing_mm: float | None,
    progress: Progress,
) -> Imported:
    """Plans and carries out in one go, passing over the images that cannot be stored."""
    checking, storing = progress.split(1, 1)
    plan = plan_import(installation, project, paths, labels, spacing_mm, checking)
    return carry_out(installation, actor, project, plan, storing)


def carry_out(
    installation: Installation, actor: Actor, project: Project, plan: Plan, progress: Progress
) -> Imported:
    """Each image commits alone, so that copying files never holds up the project. Then all labels, or none."""
    imported = Imported(problems=plan.problems)
    by_case: list[tuple[int, Raters]] = []
    for each in progress.over(plan.images, "Importing images"):
        with installation.transaction() as session:
            ingested = ingest(session, installation.store, actor, project, each.arrival, each.frames)
        by_case += [
            (case.id, each.frames[case.frame]) for case in ingested.cases if case.frame in each.frames
        ]
        imported.new += ingested.is_new
        imported.known += not ingested.is_new
        imported.labelled += bool(each.frames)
        imported.unmeasured += ingested.image.spacing is None
        if ingested.image.left_out:
            imported.left_out.append(f"{each.arrival.path}: stored, but no case: {ingested.image.left_out}")

    with installation.transaction() as session:
        lock_project(session, project.id)
        for case_id, raters in by_case:
            case = session.get_one(Case, case_id)
            for rater, decisions in raters.items():
                _add_labels(session, actor, case, rater, decisions)
    return imported


def _add_labels(session: Session, actor: Actor, case: Case, rater: str | None, decisions: Decisions) -> None:
    before = by_rater(case).get(rater, {})
    if before | decisions == before:
        return
    case.imports.append(ImportedLabels(rater=rater, decisions=before | decisions))
    if case.allows(Change.LABEL) and not case.touched:
        case.undergo(Change.LABEL)
        case.revision, case.flags, case.risk = case.revision + 1, 0, 0
    record(session, actor, "labels.imported", case, rater=rater, landmarks=len(decisions))
