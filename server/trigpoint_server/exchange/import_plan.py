"""What an import would change, found out with nothing stored."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import given_spacing
from trigpoint_ml.labels.examples import patient_of
from trigpoint_ml.labels.image_files import ImageFiles
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.labelled_images import LabelledImage, attach_to
from trigpoint_ml.labels.reader import read_labels
from trigpoint_ml.progress import Progress
from trigpoint_server.exchange.changes import Changes, Stored
from trigpoint_server.exchange.child_process import in_child_process
from trigpoint_server.exchange.labels import StoredImages
from trigpoint_server.ingest.validation import Arrival, examine
from trigpoint_server.installation import Installation
from trigpoint_server.models.images import Image
from trigpoint_server.models.imports import FrameLabels
from trigpoint_server.models.projects import Project

# JOINED: What an import of images and labels would do, found out with nothing stored.


@dataclass(frozen=True)
class PlannedImage:
    arrival: Arrival
    is_new: bool
    frames: list[FrameLabels]


@dataclass
class Plan:
    images: list[PlannedImage] = field(default_factory=list)
    changes: Changes = field(default_factory=Changes)
    problems: list[str] = field(default_factory=list)
    """Why each image that cannot be stored is passed over, with its labels."""


def plan_import(
    installation: Installation,
    project: Project,
    files: ImageFiles,
    labels: Sequence[Label],
    spacing_mm: float | None,
    progress: Progress,
) -> Plan:
    """Decodes every image. Raises `InputError` on a fault in the labels."""
    given = given_spacing(spacing_mm)
    by_path: dict[Path, list[LabelledImage]] = defaultdict(list)
    for labelled in attach_to(labels, files, given).images:
        by_path[labelled.path].append(labelled)
    with installation.transaction() as session:
        ids, checksums = _stored_images(session, project)

    plan, labelled_as = Plan(), dict[str, Path]()
    for path in progress.over(files.paths, "Checking images"):
        own = by_path[path]
        spacing, patient = (own[0].spacing, own[0].patient) if own else (given, None)
        try:
            # With its folders, so that later labels of another folder's 001.png do not find this one.
            arrival = examine(path, str(path), name=files.within_root(path), spacing=spacing, patient=patient)
            identity = arrival.uid or arrival.pixel_checksum
            if checksums.get(identity, arrival.pixel_checksum) != arrival.pixel_checksum:
                raise InputError(f"{path}: an image with other pixels has this UID, and is kept")
        except InputError as error:
            plan.problems.append(str(error))
            continue
        if identity in ids:
            # The labels' spacing and patient are stored with the points, and so are counted as changes.
            arrival = replace(arrival, given_spacing=given, patient=patient_of(arrival.header))
        frames = FrameLabels.of_image(own)
        if any(each.raters for each in frames) and labelled_as.setdefault(identity, path) != path:
            progress.warn(
                f"{path} is the same image as {labelled_as[identity]}. A rater's later points count."
            )
        plan.images.append(PlannedImage(arrival, identity not in checksums, frames))
        checksums[identity] = arrival.pixel_checksum
        if frames and identity in ids:
            with installation.transaction() as session:
                plan.changes.count(Stored.by_id(session, [ids[identity]]).get(ids[identity]), frames)
        elif frames:
            plan.changes.count(None, frames)
    for warning in plan.changes.warnings:
        progress.warn(warning)
    return plan


def _stored_images(session: Session, project: Project) -> tuple[dict[str, int], dict[str, str]]:
    """Their ids and pixels' checksums, by what ingest knows an image by: its UID, or else that checksum."""
    columns = select(Image.id, Image.sop_instance_uid, Image.pixel_checksum)
    rows = session.execute(columns.where(Image.project_id == project.id)).all()
    ids = {uid or checksum: image_id for image_id, uid, checksum in rows}
    return ids, {uid or checksum: checksum for _, uid, checksum in rows}


# JOINED: What an uploaded file of labels would change, found out with nothing stored.


# Reading takes up to a kilobyte of memory a point.
MOST_POINTS = 500_000
# A file of this size is read sooner than a process starts, unless it is a zip of much more.
SMALL_BYTES = 50_000
_IMAGES_AT_ONCE = 100


class ChangedFrame(NamedTuple):
    image_id: int
    pixel_checksum: str
    """SQLite gives an erased image's id to the next, so the id alone would not do."""
    labels: str
    """`FrameLabels` as JSON, which takes a tenth of the memory."""


@dataclass
class UploadPlan:
    changes: Changes = field(default_factory=Changes)
    warnings: list[str] = field(default_factory=list)
    frames: list[ChangedFrame] = field(default_factory=list)


def plan_upload(installation: Installation, project_id: int, file: Path, name: str) -> UploadPlan:
    """Raises `InputError` on a fault in the labels."""
    if file.stat().st_size <= SMALL_BYTES and not name.lower().endswith(".zip"):
        return _plan(installation, project_id, file, name)
    return in_child_process(_plan, installation, project_id, file, name)


def _plan(installation: Installation, project_id: int, file: Path, name: str) -> UploadPlan:
    with installation.transaction() as session:
        project = session.get_one(Project, project_id)
        protocol, images = project.protocol, StoredImages(session, installation.store, project)
    if not images.paths:
        raise InputError(f"the project {project.slug} has no images yet; upload them before their labels")
    plan = UploadPlan()
    labels = read_labels(
        file,
        protocol,
        images,
        plan.warnings.append,
        uploaded_as=name,
        needs_points=False,
        most_points=MOST_POINTS,
    )
    frames = groupby(attach_to(labels, images, None).images, lambda frame: images.rows[frame.path])
    by_image = ((image, FrameLabels.of_image(list(own))) for image, own in frames)
    while some := dict(islice(by_image, _IMAGES_AT_ONCE)):
        with installation.transaction() as session:
            stored = Stored.by_id(session, [image.id for image in some])
            plan.frames += [
                ChangedFrame(image.id, image.pixel_checksum, each.model_dump_json())
                for image, own in some.items()
                for each in plan.changes.count(stored.get(image.id), own)
            ]
    plan.warnings += plan.changes.warnings
    return plan
