"""Taking in a folder of images, with or without labels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.header import given_spacing
from trigpoint_ml.labels.label import Label, Status
from trigpoint_ml.labels.labelled import LabelledImage, attach_labels
from trigpoint_ml.labels.matching import unique_names
from trigpoint_ml.progress import Progress
from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.service import record
from trigpoint_server.cases.states import Change
from trigpoint_server.cases.tables import Case
from trigpoint_server.installation import Installation
from trigpoint_server.labels.human_points import by_rater
from trigpoint_server.labels.tables import ImportedLabels
from trigpoint_server.projects.tables import Project
from trigpoint_server.reviews.decision import Decision, Decisions
from trigpoint_server.studies.arrival import examine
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
    """A fault in the labels stores nothing. After that each image commits with its labels, or fails alone."""
    by_path: dict[Path, list[LabelledImage]] = defaultdict(list)
    for labelled in attach_labels(labels, paths, spacing_mm).images:
        by_path[labelled.path].append(labelled)

    imported = Imported()
    for path, name in progress.over(list(zip(paths, unique_names(paths), strict=True)), "Importing images"):
        own = by_path[path]
        spacing, patient = (own[0].spacing, own[0].patient) if own else (given_spacing(spacing_mm), None)
        frames = {each.frame: raters for each in own if (raters := _people_by_rater(each.labels))}
        try:
            arrival = examine(path, str(path), name=name, spacing=spacing, patient=patient)
            with installation.transaction() as session:
                ingested = ingest(session, installation.store, actor, project, arrival, frames)
                for case in ingested.cases:
                    for rater, decisions in frames.get(case.frame, {}).items():
                        _add_labels(session, actor, case, rater, decisions)
        except InputError as error:
            imported.problems.append(str(error))
            continue
        imported.new += ingested.is_new
        imported.known += not ingested.is_new
        imported.labelled += bool(frames)
        imported.unmeasured += ingested.image.spacing is None
        if ingested.image.left_out:
            imported.left_out.append(f"{path}: stored, but no case: {ingested.image.left_out}")
    return imported


def _people_by_rater(labels: Iterable[Label]) -> dict[str | None, Decisions]:
    raters: dict[str | None, Decisions] = defaultdict(dict)
    for label in labels:
        if label.status is not Status.UNCHECKED:
            x, y = label.point or (None, None)
            raters[label.rater][label.landmark] = Decision(status=label.status, x=x, y=y)
    return raters


def _add_labels(session: Session, actor: Actor, case: Case, rater: str | None, decisions: Decisions) -> None:
    before = by_rater(case).get(rater, {})
    if before | decisions == before:
        return
    case.imports.append(ImportedLabels(rater=rater, decisions=before | decisions))
    if case.allows(Change.LABEL) and not case.touched:
        case.undergo(Change.LABEL)
        case.revision, case.flags, case.risk = case.revision + 1, 0, 0
    record(session, actor, "labels.imported", case, rater=rater, landmarks=len(decisions))
