"""The one way in, for STOW-RS, C-STORE, uploads and imports alike."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.service import record
from trigpoint_server.cases.service import open_cases
from trigpoint_server.cases.tables import Case
from trigpoint_server.projects.service import lock_project
from trigpoint_server.projects.tables import Project
from trigpoint_server.refusals import ConflictError
from trigpoint_server.store import Store
from trigpoint_server.studies.arrival import Arrival
from trigpoint_server.studies.cines import LATER_PHASE, give_way_to, is_later_phase
from trigpoint_server.studies.corrections import apply_corrections
from trigpoint_server.studies.patients import patient_by_key
from trigpoint_server.studies.tables import Image


@dataclass(frozen=True)
class Ingested:
    image: Image
    cases: list[Case]
    is_new: bool


def ingest(
    session: Session,
    store: Store,
    actor: Actor,
    project: Project,
    arrival: Arrival,
    labelled_frames: Collection[int] = (),
) -> Ingested:
    """Frames that come with labels become cases whatever the protocol takes, and need no prediction."""
    # The file before the row, and before the lock, so that a slow disk holds up nobody else.
    file_checksum = None if _stored_before(session, project, arrival) else store.put(arrival.path)
    lock_project(session, project.id)
    image = _stored_before(session, project, arrival)
    is_new = image is None
    if image is None:
        assert file_checksum
        image = _add_image(session, project, arrival, file_checksum)
    else:
        apply_corrections(session, store, actor, image, arrival)
    record(session, actor, "image.stored" if is_new else "image.sent_again", image)

    takes = project.protocol.takes
    refusal = takes.refusal(image.header)
    if not refusal and takes.frames == "first" and image.cine:
        if is_later_phase(session, image):
            refusal = LATER_PHASE
        elif is_new:
            give_way_to(session, actor, image)
    frames = {*labelled_frames, *(() if refusal else takes.frames_of(image.header))}
    cases = open_cases(session, image, frames, labelled_frames)
    image.left_out = None if cases else refusal
    return Ingested(image, cases, is_new)


def _stored_before(session: Session, project: Project, arrival: Arrival) -> Image | None:
    """A DICOM image is known by its UID, any other by its pixels."""
    images = select(Image).where(Image.project_id == project.id, Image.sop_instance_uid == arrival.uid)
    image = session.scalar(
        images if arrival.uid else images.where(Image.pixel_checksum == arrival.pixel_checksum)
    )
    if image and image.pixel_checksum != arrival.pixel_checksum:
        raise ConflictError(f"{arrival.called}: an image with other pixels has this UID, and is kept")
    return image


def _add_image(session: Session, project: Project, arrival: Arrival, file_checksum: str) -> Image:
    header = arrival.header
    image = Image(
        project_id=project.id,
        patient=patient_by_key(session, project.id, arrival.patient or arrival.pixel_checksum),
        name=arrival.name,
        file_checksum=file_checksum,
        pixel_checksum=arrival.pixel_checksum,
        sop_instance_uid=arrival.uid,
        width=header.width,
        height=header.height,
        frames=header.frames,
        spacing=header.spacing or arrival.given_spacing,
        cine=header.phase and header.phase.cine,
        phase_time=header.phase and header.phase.time,
    )
    image.describe(header.dicom)
    session.add(image)
    return image
