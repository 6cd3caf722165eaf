"""The same pixels, sent again with a corrected header."""

from dataclasses import asdict

from sqlalchemy.orm import Session

from trigpoint_ml.imaging.header import Spacing
from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.service import record
from trigpoint_server.cases.predictions import predict_untouched
from trigpoint_server.cases.tables import Case
from trigpoint_server.erasure.tables import SupersededFile
from trigpoint_server.store import Store
from trigpoint_server.studies.arrival import Arrival
from trigpoint_server.studies.patients import reassign
from trigpoint_server.studies.tables import Image


def apply_corrections(session: Session, store: Store, actor: Actor, image: Image, arrival: Arrival) -> None:
    """A reviewer must see the right patient and measure with the right spacing, so the row follows."""
    dicom, stated = arrival.header.dicom, arrival.header.spacing
    if dicom and (dicom != image.dicom or stated not in (None, image.spacing)):
        # Whoever retrieves the image, and the results that go to the PACS, need the right header too.
        if image.corrected_file_checksum:
            session.add(SupersededFile(image_id=image.id, file_checksum=image.corrected_file_checksum))
        image.corrected_file_checksum = store.put(arrival.path)
    if dicom and dicom != image.dicom:
        image.describe(dicom)
        record(session, actor, "image.header_corrected", image)
    if arrival.patient:
        reassign(session, image, arrival.patient)

    spacing = _corrected_spacing(image, arrival)
    if spacing and spacing != image.spacing:
        before, image.spacing = image.spacing, spacing
        record(
            session,
            actor,
            "image.spacing_corrected",
            image,
            before=before and asdict(before),
            after=asdict(spacing),
        )
        predict_untouched(session, image.project_id, Case.image_id == image.id)


def _corrected_spacing(image: Image, arrival: Arrival) -> Spacing | None:
    """A spacing given for a whole upload never replaces one that a DICOM image already has."""
    may_take_given = image.spacing is None or image.dicom is None
    return arrival.header.spacing or (arrival.given_spacing if may_take_given else None)
