"""What an import would do, found out with nothing stored."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.header import given_spacing
from trigpoint_ml.labels.label import Label, Status
from trigpoint_ml.labels.labelled import LabelledImage, attach_labels
from trigpoint_ml.labels.matching import unique_names
from trigpoint_ml.progress import Progress
from trigpoint_server.cases.tables import Case
from trigpoint_server.installation import Installation
from trigpoint_server.labels.human_points import by_rater
from trigpoint_server.projects.tables import Project
from trigpoint_server.reviews.decision import Decision, Decisions
from trigpoint_server.studies.arrival import Arrival, examine
from trigpoint_server.studies.tables import Image

Raters = dict[str | None, Decisions]


@dataclass(frozen=True)
class PlannedImage:
    arrival: Arrival
    frames: dict[int, Raters]


@dataclass
class Plan:
    images: list[PlannedImage] = field(default_factory=list)
    new: int = 0
    added_labels: int = 0
    changed_labels: int = 0
    unchecked_labels: int = 0
    """A model's points, which are never stored as labels."""
    problems: list[str] = field(default_factory=list)
    """Why each image that cannot be stored is passed over."""
    lost_labels: list[str] = field(default_factory=list)
    """Those of the problems whose image has labels."""


def plan_import(
    installation: Installation,
    project: Project,
    paths: Sequence[Path],
    labels: Sequence[Label],
    spacing_mm: float | None,
    progress: Progress,
) -> Plan:
    """Decodes every image. Raises `InputError` on a fault in the labels."""
    attached = attach_labels(labels, paths, spacing_mm)
    by_path: dict[Path, list[LabelledImage]] = defaultdict(list)
    for labelled in attached.images:
        by_path[labelled.path].append(labelled)
    with installation.transaction() as session:
        checksums, stored = _stored_images(session, project), _stored_labels(session, project)

    plan = Plan(unchecked_labels=sum(label.status is Status.UNCHECKED for label in labels))
    for path, name in progress.over(list(zip(paths, unique_names(paths), strict=True)), "Checking images"):
        own = by_path[path]
        spacing, patient = (own[0].spacing, own[0].patient) if own else (given_spacing(spacing_mm), None)
        frames = {each.frame: raters for each in own if (raters := _people_by_rater(each.labels))}
        try:
            arrival = examine(path, str(path), name=name, spacing=spacing, patient=patient)
            identity = arrival.uid or arrival.pixel_checksum
            if checksums.get(identity, arrival.pixel_checksum) != arrival.pixel_checksum:
                raise InputError(f"{path}: an image with other pixels has this UID, and is kept")
        except InputError as error:
            plan.problems.append(str(error))
            plan.lost_labels += [str(error)] if frames or path in attached.unreadable else []
            continue
        plan.images.append(PlannedImage(arrival, frames))
        plan.new += identity not in checksums
        checksums[identity] = arrival.pixel_checksum
        for frame, raters in frames.items():
            _count(plan, raters, stored.setdefault((identity, frame), {}))
    return plan


def _people_by_rater(labels: Iterable[Label]) -> Raters:
    raters: Raters = defaultdict(dict)
    for label in labels:
        if label.status is not Status.UNCHECKED:
            x, y = label.point or (None, None)
            raters[label.rater][label.landmark] = Decision(status=label.status, x=x, y=y)
    return raters


def _count(plan: Plan, raters: Raters, stored: Raters) -> None:
    for rater, decisions in raters.items():
        before = stored.get(rater, {})
        plan.added_labels += len(decisions.keys() - before)
        plan.changed_labels += sum(before.get(name, each) != each for name, each in decisions.items())
        stored[rater] = before | decisions


def _stored_images(session: Session, project: Project) -> dict[str, str]:
    """The pixels' checksum, by what ingest knows an image by: its UID, or else that checksum."""
    images = select(Image.sop_instance_uid, Image.pixel_checksum).where(Image.project_id == project.id)
    return {uid or checksum: checksum for uid, checksum in session.execute(images)}


def _stored_labels(session: Session, project: Project) -> dict[tuple[str, int], Raters]:
    cases = select(Case).where(Case.project_id == project.id, Case.imports.any())
    return {
        (case.image.sop_instance_uid or case.image.pixel_checksum, case.frame): by_rater(case)
        for case in session.scalars(cases.options(selectinload(Case.imports)))
    }
