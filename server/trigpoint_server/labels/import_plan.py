"""What an import of images and labels would do, found out with nothing stored."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.header import given_spacing
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.labelled import LabelledImage, attach_labels
from trigpoint_ml.labels.matching import unique_names
from trigpoint_ml.progress import Progress
from trigpoint_server.cases.tables import Case
from trigpoint_server.installation import Installation
from trigpoint_server.labels.changes import Tally, has_peoples
from trigpoint_server.projects.tables import Project
from trigpoint_server.studies.arrival import Arrival, examine
from trigpoint_server.studies.tables import Image


@dataclass(frozen=True)
class PlannedImage:
    arrival: Arrival
    is_new: bool
    labels: dict[int, Sequence[Label]]
    """By frame, for those where a person has decided something."""


@dataclass
class Plan:
    images: list[PlannedImage] = field(default_factory=list)
    labels: Tally = field(default_factory=Tally)
    problems: list[str] = field(default_factory=list)
    """Why each image that cannot be stored is passed over, with its labels."""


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
        ids, checksums = _stored_images(session, project)

    plan, labelled_as = Plan(), dict[str, Path]()
    for path, name in progress.over(list(zip(paths, unique_names(paths), strict=True)), "Checking images"):
        own = by_path[path]
        spacing, patient = (own[0].spacing, own[0].patient) if own else (given_spacing(spacing_mm), None)
        try:
            arrival = examine(path, str(path), name=name, spacing=spacing, patient=patient)
            identity = arrival.uid or arrival.pixel_checksum
            if checksums.get(identity, arrival.pixel_checksum) != arrival.pixel_checksum:
                raise InputError(f"{path}: an image with other pixels has this UID, and is kept")
        except InputError as error:
            plan.problems.append(str(error))
            continue
        frames = {each.frame: each.labels for each in own if has_peoples(each.labels)}
        if frames and labelled_as.setdefault(identity, path) != path:
            progress.warn(
                f"{path} is the same image as {labelled_as[identity]}. A rater's later points count."
            )
        plan.images.append(PlannedImage(arrival, identity not in checksums, dict(frames)))
        checksums[identity] = arrival.pixel_checksum
        for each in own:
            with installation.transaction() as session:
                its_case = select(Case).where(Case.image_id == ids.get(identity), Case.frame == each.frame)
                plan.labels.count(session.scalar(its_case), each.labels)
    return plan


def _stored_images(session: Session, project: Project) -> tuple[dict[str, int], dict[str, str]]:
    """Their ids and pixels' checksums, by what ingest knows an image by: its UID, or else that checksum."""
    columns = select(Image.id, Image.sop_instance_uid, Image.pixel_checksum)
    rows = session.execute(columns.where(Image.project_id == project.id)).all()
    ids = {uid or checksum: image_id for image_id, uid, checksum in rows}
    return ids, {uid or checksum: checksum for _, uid, checksum in rows}
