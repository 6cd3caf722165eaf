"""Recovering the former patients of images that version 0.1.0 corrected. Only earlier files name them."""

from collections.abc import Iterator

from sqlalchemy import select

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.header import DicomFacts
from trigpoint_ml.imaging.reader import read_header
from trigpoint_ml.progress import Progress
from trigpoint_server.cases.reports import withdraw_misfiled_reports
from trigpoint_server.core.permissions import WORKER
from trigpoint_server.core.store import Store
from trigpoint_server.ingest.patients import PatientIdentity, link_to_patients
from trigpoint_server.installation import Installation
from trigpoint_server.models.cases import Case
from trigpoint_server.models.images import Image, SupersededFile
from trigpoint_server.projects import lock_project


def recover_former_patients(installation: Installation, project_id: int, progress: Progress) -> None:
    """Record them so that an erasure finds them, and withdraw their reports. It is safe to repeat."""
    corrected = select(Image.id).where(
        Image.project_id == project_id, Image.corrected_file_checksum.is_not(None)
    )
    with installation.transaction() as session:
        image_ids = session.scalars(corrected).all()
    for image_id in progress.over(image_ids, "Reading corrected images"):
        with installation.transaction() as session:
            first = select(Image.file_checksum).where(Image.id == image_id)
            later = select(SupersededFile.file_checksum).where(SupersededFile.image_id == image_id)
            earlier = list(_read_facts(installation.store, list(session.scalars(first.union(later)))))
            lock_project(session, project_id)
            if image := session.get(Image, image_id):
                for dicom in earlier:
                    old_image = Image(dicom=dicom)
                    link_to_patients(session, {old_image: PatientIdentity.of(old_image, None, "")})
                    if old_image.patient not in (image.patient, *image.former_patients):
                        image.former_patients.append(old_image.patient)
                        session.flush()
                for case in session.scalars(select(Case).where(Case.image_id == image_id)).all():
                    withdraw_misfiled_reports(session, WORKER, case)


def _read_facts(store: Store, checksums: list[str]) -> Iterator[DicomFacts]:
    """Skip the files that cannot be read, or that state no patient id."""
    for checksum in checksums:
        try:
            with store.local_path(checksum) as path:
                dicom = read_header(path, "an earlier file").dicom
        except InputError:
            continue
        if dicom and dicom.patient_id:
            yield dicom
