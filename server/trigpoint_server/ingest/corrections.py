"""Correcting what is known of an image: by sending it again, by its labels, or on a ruler."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pydantic import Field
from pydicom import Dataset
from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.imaging.dicom.uncompressed import read_stored_attributes
from trigpoint_ml.imaging.header import DicomFacts, Header
from trigpoint_ml.imaging.reader import read_header
from trigpoint_ml.imaging.spacing import (
    spacing_of,
    spacing_on_ruler,
    spacing_when_read_again,
    spacing_when_sent_again,
)
from trigpoint_server.audit.events import record
from trigpoint_server.cases import workflow
from trigpoint_server.cases.states import Transition, require_transition
from trigpoint_server.core.memory import within_memory
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import RequestSchema
from trigpoint_server.core.store import Store, checksum_of
from trigpoint_server.ingest.patients import PatientIdentity, link_to_patients
from trigpoint_server.ingest.splits import move_to_split_group
from trigpoint_server.ingest.validation import IncomingImage
from trigpoint_server.models.cases import Case, CaseState
from trigpoint_server.models.findings import PatientFacts, StudyFacts
from trigpoint_server.models.images import Image, SupersededFile
from trigpoint_server.models.projects import Project
from trigpoint_server.models.reviews import NoteKind

_SIDE = {"Laterality", "ImageLaterality", "ViewPosition", "PatientOrientation"}
_SHADING = {
    *("WindowCenter", "WindowWidth", "VOILUTFunction", "VOILUTSequence", "PresentationLUTShape"),
    *("RescaleSlope", "RescaleIntercept", "ModalityLUTSequence", "PhotometricInterpretation"),
    *("PixelPaddingValue", "PixelPaddingRangeLimit"),
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"),
}
# A PACS that compresses the same pixels otherwise changes these, and has corrected nothing.
_ENCODING = {
    *("BitsAllocated", "BitsStored", "HighBit", "PlanarConfiguration", "SpecificCharacterSet"),
    *("DerivationDescription", "DerivationCodeSequence", "ExtendedOffsetTable", "ExtendedOffsetTableLengths"),
    *("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod"),
}
_ONLY_SEARCHED = (
    *("bits_allocated", "timezone_offset", "procedure_step_date", "procedure_step_time"),
    *("scheduled_step_ids", "requested_procedure_ids"),
)


@dataclass(frozen=True)
class HeaderComparison:
    """A file that was sent again, against the stored one."""

    stored_checksum: str
    differing: frozenset[str]
    """The attributes' keywords."""
    stated_spacing: Spacing | None
    """The stored file's own, which a ruler's may have replaced."""


def compare_headers(store: Store, image: Image, arrival: IncomingImage) -> HeaderComparison:
    """Reads both files, so call it before taking the project's lock."""
    checksum = image.latest_file_checksum
    if arrival.header.dicom is None or checksum_of(arrival.path) == checksum:
        return HeaderComparison(checksum, frozenset(), arrival.header.spacing)
    return within_memory(lambda: _compare_files(store, image, arrival))


def _compare_files(store: Store, image: Image, arrival: IncomingImage) -> HeaderComparison:
    checksum = image.latest_file_checksum
    before: dict[str, object] = {}
    stated = None
    if image.dicom:
        try:
            with store.local_path(checksum) as path:
                before, stated = _attributes(path), read_header(path).spacing
        except (InputError, FileNotFoundError):
            pass  # The stored file is damaged or lost, and `repair` puts the new one in its place.
    after = _attributes(arrival.path)
    differing = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
    return HeaderComparison(checksum, frozenset(differing - _ENCODING), stated)


def _attributes(path: Path) -> dict[str, object]:
    return _values(read_stored_attributes(path))


def _values(dataset: Dataset) -> dict[str, object]:
    """The standard attributes that have a value. Private ones are a PACS's own bookkeeping."""
    values: dict[str, object] = {}
    for tag in dataset.keys():  # noqa: SIM118 (iterating a dataset would parse every value at once)
        if tag.is_private or tag.element == 0:
            continue
        try:
            element = dataset[tag]
        except Exception:  # Scanners write values that pydicom cannot parse, in ways of their own.
            values[str(tag)] = dataset.get_item(tag).value
            continue
        if not element.is_empty:
            value = list(map(_values, element.value)) if element.VR == "SQ" else element.value
            values[element.keyword or str(tag)] = value
    return values


def correct_from_resent_file(
    session: Session,
    store: Store,
    actor: Actor,
    image: Image,
    arrival: IncomingImage,
    compared: HeaderComparison | None,
) -> None:
    """For the same pixels, sent again."""
    if compared is None or compared.stored_checksum != image.latest_file_checksum:
        compared = compare_headers(store, image, arrival)
    if compared.differing:
        # Whoever retrieves the image, and the results that go to the PACS, need the right header too.
        if image.corrected_file_checksum:
            session.add(SupersededFile(image_id=image.id, file_checksum=image.corrected_file_checksum))
        image.corrected_file_checksum = store.put(arrival.path)
    spacing = spacing_when_sent_again(
        image.header, compared.stated_spacing, arrival.header, arrival.given_spacing
    )
    _correct(session, actor, image, spacing, arrival.patient, arrival.header.dicom, compared.differing)


def correct_image(
    session: Session,
    actor: Actor,
    image: Image,
    *,
    spacing: Spacing | None = None,
    patient: str | None = None,
) -> None:
    """From labels or a ruler. The image keeps a spacing that is trusted more, and whatever is None here."""
    _correct(session, actor, image, spacing_of(image.header, spacing), patient)


def restore_spacing(session: Session, actor: Actor, image: Image, spacing: Spacing | None) -> None:
    """Puts back what an import replaced, though that is less trusted, or is no spacing at all."""
    _correct(session, actor, image, spacing, None)


def apply_reread_header(session: Session, actor: Actor, image: Image, header: Header) -> None:
    """For the stored file's own header, as this version reads it."""
    assert image.dicom
    assert header.dicom
    # No case shows these, so filling them in corrects nothing.
    image.describe(replace(image.dicom, **{name: getattr(header.dicom, name) for name in _ONLY_SEARCHED}))
    # Those signatures say that their lengths are at the detector, which is still true.
    if image.spacing and image.spacing.is_magnified and _is_signed(session, image):
        return
    spacing = spacing_when_read_again(image.header, header)
    _correct(session, actor, image, spacing, None, replace(image.dicom, pixel_aspect=header.aspect))


def _is_signed(session: Session, image: Image) -> bool:
    signed = select(Case.id).where(Case.image_id == image.id, Case.state == CaseState.SIGNED)
    return session.scalar(signed.limit(1)) is not None


def _correct(
    session: Session,
    actor: Actor,
    image: Image,
    spacing: Spacing | None,
    patient: str | None,
    dicom: DicomFacts | None = None,
    attributes: frozenset[str] = frozenset(),
) -> None:
    """The one writer of a stored image's spacing and patient, under the project's lock. Its cases follow.

    `patient` is as `patient_of` gives it, and `attributes` are those in which a new file differs. A patient
    or facts that are None stay as they are.
    """
    before, spacing_before, aspect_before = image.dicom, image.spacing, image.header.aspect
    if attributes or dicom not in (None, before):
        image.describe(dicom or before)
        record(session, actor, "image.header_corrected", image, attributes=sorted(attributes)[:50])
    is_misfiled = _file_again(session, actor, image, patient, before)
    if spacing != spacing_before:
        image.spacing = spacing
        change = {"before": spacing_before and asdict(spacing_before), "after": spacing and asdict(spacing)}
        record(session, actor, "image.spacing_corrected", image, **change)

    is_rescaled = _size(image.spacing) != _size(spacing_before)
    is_reshaped = spacing is None and image.header.aspect != aspect_before
    in_findings = {
        "The patient was corrected.": PatientFacts.of(image.dicom) != PatientFacts.of(before),
        "The study was corrected.": StudyFacts.of(image.dicom) != StudyFacts.of(before),
        "The side or the view was corrected.": bool(attributes & _SIDE),
        _spacing_change(spacing_before, image.spacing): is_rescaled,
        "The shape of the pixels was corrected.": is_reshaped,
    }
    is_shaded_anew = bool(attributes & _SHADING)
    reasons = [reason for reason, holds in in_findings.items() if holds]
    if is_shaded_anew:
        reasons.append("The window or the polarity was corrected.")
    if reasons or attributes or image.spacing != spacing_before:
        correction = workflow.ImageCorrection(
            " ".join(reasons) or "The image's description was corrected.",
            changes_findings=any(in_findings.values()),
            # A prediction that is under way is dropped once its file or spacing is no longer the image's.
            changes_prediction=bool(attributes) or is_reshaped or image.spacing != spacing_before,
            changes_identity=is_misfiled,
        )
        workflow.apply_image_correction(session, actor, image, correction)


def _file_again(
    session: Session, actor: Actor, image: Image, patient: str | None, before: DicomFacts | None
) -> bool:
    """Whether results that were sent for the image now lie under the wrong patient or study."""
    if patient is None and image.dicom == before:
        return False
    former = image.patient
    # Whom the labels named, a file that names nobody does not take back.
    named = patient or (None if before and before.patient_id else former.identifier or None)
    link_to_patients(
        session, {image: PatientIdentity.of(image, named, session.get_one(Project, image.project_id).slug)}
    )
    if patient:
        move_to_split_group(session, image, patient)
    if image.patient is not former:
        if former not in image.former_patients:
            image.former_patients.append(former)
        record(session, actor, "image.patient_corrected", image)
    if before is None or image.dicom is None or image.dicom == before:
        return False
    return image.patient is not former or image.dicom.study_instance_uid != before.study_instance_uid


def _size(spacing: Spacing | None) -> str | None:
    """As findings depend on it: to six digits, and of its source only whether it is magnified."""
    if spacing is None:
        return None
    size = f"{spacing.x:g} mm" if spacing.x == spacing.y else f"{spacing.x:g} by {spacing.y:g} mm"
    return f"{size} at the detector" if spacing.is_magnified else size


def _spacing_change(before: Spacing | None, after: Spacing | None) -> str:
    if after is None:
        return f"The spacing of {_size(before)} no longer holds."
    if before is None:
        return f"The spacing was set to {_size(after)}."
    return f"The spacing was corrected from {_size(before)} to {_size(after)}."


class PointIn(RequestSchema):
    x: float
    y: float


class RulerIn(RequestSchema):
    revision: int
    start: PointIn
    end: PointIn
    millimetres: float = Field(ge=0.01, le=2000)
    """From start to end. The pixels keep their shape."""


# JOINED: A spacing from two points on a ruler. It replaces any other.


def set_spacing_from_ruler(session: Session, actor: Actor, case: Case, ruler: RulerIn) -> None:
    workflow.lock_case(session, case, ruler.revision)
    require_transition(case, Transition.SAVE)
    start, end = ((each.x, each.y) for each in (ruler.start, ruler.end))
    spacing = spacing_on_ruler(case.image.header, start, end, ruler.millimetres, actor.name)
    text = f"{ruler.millimetres:g} mm over {math.dist(start, end):.1f} pixels"
    workflow.add_note(session, actor, case, NoteKind.CALIBRATION, text=text)
    correct_image(session, actor, case.image, spacing=spacing)
