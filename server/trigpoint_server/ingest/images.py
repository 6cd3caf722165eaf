"""The one way in, for STOW-RS, C-STORE, uploads and imports alike.

It takes many images at once, since a statement costs about as much for fifty rows as for one.
"""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, bindparam, select
from sqlalchemy.orm import Session

from trigpoint_ml.imaging.spacing import spacing_of
from trigpoint_ml.protocols.protocol import ImageFilter
from trigpoint_server.audit.events import record, record_each
from trigpoint_server.cases import workflow
from trigpoint_server.cases.workflow import ensure_cases
from trigpoint_server.core.errors import ConflictError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.store import Store
from trigpoint_server.ingest.corrections import compare_headers, correct_from_resent_file
from trigpoint_server.ingest.patients import PatientIdentity, link_to_patients
from trigpoint_server.ingest.splits import get_split_groups
from trigpoint_server.ingest.validation import IncomingImage
from trigpoint_server.models.cases import Case
from trigpoint_server.models.images import ErasedFile, Image, SplitGroup, SupersededFile
from trigpoint_server.models.projects import Project
from trigpoint_server.models.reviews import NoteKind
from trigpoint_server.projects import lock_project

_IMAGES = select(Image).where(Image.project_id == bindparam("project"))
_BY_UID = _IMAGES.where(Image.sop_instance_uid.in_(bindparam("keys")))
_BY_PIXELS = _IMAGES.where(Image.sop_instance_uid.is_(None), Image.pixel_checksum.in_(bindparam("keys")))
_WRITERS = 4

Key = tuple[str | None, str | None]


@dataclass(frozen=True)
class IngestedImage:
    image: Image
    cases: list[Case]
    is_new: bool


def ingest_image(
    session: Session,
    store: Store,
    actor: Actor,
    project: Project,
    arrival: IncomingImage,
) -> IngestedImage:
    (outcome,) = ingest_images(session, store, actor, project, [arrival])
    if isinstance(outcome, ConflictError):
        raise outcome
    return outcome


def ingest_images(
    session: Session,
    store: Store,
    actor: Actor,
    project: Project,
    arrivals: Sequence[IncomingImage],
) -> list[IngestedImage | ConflictError]:
    project_id, slug, takes = project.id, project.slug, project.protocol.takes
    # The files before the rows, and before the lock, so that a slow disk holds up nobody else.
    known = _stored_before(session, project_id, arrivals)
    files = _store_new_files(store, arrivals, known)
    compared = {
        each.path: compare_headers(store, image, each)
        for each in arrivals
        if (image := known.get(_key(each))) and not _clashes(image, each)
    }
    lost = {image: lost_files(store, image) for image in known.values()}
    lock_project(session, project_id)
    keep_files(session, store, {checksum: arrival.path for arrival, checksum in files.values()})
    images = _stored_before(session, project_id, arrivals)
    new = {key: arrival for key, (arrival, _) in files.items() if key not in images}
    groups = get_split_groups(session, project_id, {_split_key(each) for each in new.values()})
    for key, arrival in new.items():
        images[key] = _image(project_id, arrival, files[key][1], groups[_split_key(arrival)])
    link_to_patients(
        session, {images[key]: PatientIdentity.of(images[key], new[key].patient, slug) for key in new}
    )
    session.add_all(images[key] for key in new)
    record_each(session, actor, "image.stored", [images[key] for key in new])

    again = [
        (images[_key(each)], each)
        for each in arrivals
        if new.get(_key(each)) is not each and not _clashes(images[_key(each)], each)
    ]
    for image, arrival in again:
        if checksums := lost.pop(image, None):
            repair(session, store, actor, image, arrival.path, checksums)
        correct_from_resent_file(session, store, actor, image, arrival, compared.get(arrival.path))
    record_each(session, actor, "image.sent_again", [image for image, _ in again])

    accepted = {images[key]: True for key in new}
    accepted |= {image: False for image, _ in again if image not in accepted}
    cases = _open_cases(session, actor, takes, accepted)
    return [
        ConflictError(f"{each.called}: an image with other pixels has this UID, and is kept")
        if _clashes(image := images[_key(each)], each)
        else IngestedImage(image, cases[image], is_new=new.get(_key(each)) is each)
        for each in arrivals
    ]


def _open_cases(
    session: Session, actor: Actor, takes: ImageFilter, images: dict[Image, bool]
) -> dict[Image, list[Case]]:
    """`images` says of each whether it is new."""
    refusals = {image: takes.rejection_reason(image.header) for image in images}
    for image, is_new in images.items():
        if not refusals[image] and takes.frames == "first" and image.cine:
            if is_later_phase(session, image):
                refusals[image] = LATER_PHASE
            elif is_new:
                give_way_to(session, actor, image)
    wanted = {
        image: () if refusal else takes.select_frames(image.header) for image, refusal in refusals.items()
    }
    cases = ensure_cases(session, wanted)
    for image, refusal in refusals.items():
        image.left_out = None if cases[image] else refusal
    return cases


def _key(image: IncomingImage | Image) -> Key:
    """A DICOM image is known by its UID, any other by its pixels."""
    uid = image.uid if isinstance(image, IncomingImage) else image.sop_instance_uid
    return (uid, None) if uid else (None, image.pixel_checksum)


def _clashes(image: Image, arrival: IncomingImage) -> bool:
    return image.pixel_checksum != arrival.pixel_checksum


def _stored_before(session: Session, project_id: int, arrivals: Sequence[IncomingImage]) -> dict[Key, Image]:
    uids = [each.uid for each in arrivals if each.uid]
    checksums = [each.pixel_checksum for each in arrivals if not each.uid]
    return {
        _key(image): image
        for query, keys in ((_BY_UID, uids), (_BY_PIXELS, checksums))
        if keys
        for image in session.scalars(query, {"project": project_id, "keys": keys})
    }


def _store_new_files(
    store: Store, arrivals: Sequence[IncomingImage], known: Collection[Key]
) -> dict[Key, tuple[IncomingImage, str]]:
    """The first arrival of each image that is not known, with its file's checksum."""
    first: dict[Key, IncomingImage] = {}
    for arrival in arrivals:
        if _key(arrival) not in known:
            first.setdefault(_key(arrival), arrival)
    # Most of the time goes in waiting for the disk, which can sync several files at once.
    with ThreadPoolExecutor(_WRITERS) as writers:
        checksums = (writers.map if len(first) > 1 else map)(
            store.put, [each.path for each in first.values()]
        )
        return dict(zip(first, zip(first.values(), checksums, strict=True), strict=True))


def _split_key(arrival: IncomingImage) -> str:
    return arrival.patient or arrival.pixel_checksum


def _image(project_id: int, arrival: IncomingImage, file_checksum: str, group: SplitGroup) -> Image:
    header = arrival.header
    image = Image(
        project_id=project_id,
        split_group=group,
        name=arrival.name,
        file_checksum=file_checksum,
        pixel_checksum=arrival.pixel_checksum,
        sop_instance_uid=arrival.uid,
        width=header.width,
        height=header.height,
        frames=header.frames,
        left_out=None,
        spacing=spacing_of(header, arrival.given_spacing),
        cine=header.phase and header.phase.cine,
        phase_time=header.phase and header.phase.time,
    )
    image.describe(header.dicom)
    return image


# JOINED: Cines that come as one file a phase, in any order.


LATER_PHASE = "it is a later phase of a cine, and the protocol takes the first"


def is_later_phase(session: Session, image: Image) -> bool:
    earlier = select(Image.id).where(_in_cine(image), Image.phase_time < image.phase_time)
    return session.scalar(earlier.limit(1)) is not None


def give_way_to(session: Session, actor: Actor, first: Image) -> None:
    """The phase that seemed the first hands its case on, unless a person has had to do with it."""
    later = select(Case).join(Case.image).where(_in_cine(first), Image.phase_time > first.phase_time)
    case = next(filter(_is_nobodys, session.scalars(later.order_by(Image.phase_time))), None)
    if case is None:
        return
    case.image.left_out = LATER_PHASE
    workflow.move_to_image(session, actor, case, first)


def _in_cine(image: Image) -> ColumnElement[bool]:
    return (Image.project_id == image.project_id) & (Image.cine == image.cine)


def _is_nobodys(case: Case) -> bool:
    has_notes = any(note.kind is not NoteKind.CORRECTION for note in case.notes)
    return case.is_untouched and not (case.holder or has_notes or case.imports)


# JOINED: Putting a file that is sent again in place of one that the store has damaged or lost.


_REPAIRED = workflow.ImageCorrection(
    "The image's file was damaged or lost, and has been sent again.", changes_prediction=True
)


def lost_files(store: Store, image: Image) -> set[str]:
    """Their checksums. Reads the files, so call it before taking the project's lock."""
    return {each for each in {image.file_checksum, image.latest_file_checksum} if not store.is_whole(each)}


def repair(session: Session, store: Store, actor: Actor, image: Image, file: Path, lost: set[str]) -> None:
    """The file has the image's pixels. Its bytes may differ, since a PACS writes each copy anew."""
    checksum = store.put(file)
    # What is left of them is still a patient's, so an erasure must find it.
    session.add_all(SupersededFile(image_id=image.id, file_checksum=each) for each in lost - {checksum})
    was_unusable = image.latest_file_checksum in lost
    if image.file_checksum in lost:
        image.file_checksum = checksum
    if image.corrected_file_checksum in lost:
        image.corrected_file_checksum = checksum
    record(session, actor, "image.repaired", image)
    if was_unusable:
        workflow.apply_image_correction(session, actor, image, _REPAIRED)


def readable_file_checksum(store: Store, image: Image, signed: str) -> str:
    """The file that was signed, or if that is lost, the latest, which has the same pixels."""
    latest = image.latest_file_checksum
    return signed if signed == latest or store.is_whole(signed) else latest


_ERASED = select(ErasedFile.checksum).where(ErasedFile.checksum.in_(bindparam("checksums")))


def keep_files(session: Session, store: Store, files: Mapping[str, Path]) -> None:
    """For files that were put before the project was locked: an erasure may have removed them since."""
    if files:
        for checksum in set(session.scalars(_ERASED, {"checksums": list(files)})):
            store.put(files[checksum])
