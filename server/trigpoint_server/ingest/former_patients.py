"""Whose an image was before a correction that an earlier release stored. Only its earlier files can tell."""

from collections.abc import Iterator

from sqlalchemy import select

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.header import DicomFacts
from trigpoint_ml.imaging.reader import read_header
from trigpoint_ml.progress import Progress
from trigpoint_server.cases.signatures import withdraw_misfiled_reports
from trigpoint_server.core.permissions import WORKER
from trigpoint_server.core.store import Store
from trigpoint_server.ingest.patients import PatientIdentity, link_to_patients
from trigpoint_server.installation import Installation
from trigpoint_server.models.cases import Case
from trigpoint_server.models.images import Image, SupersededFile
from trigpoint_server.projects import lock_project


def recover_former_patients(installation: Installation, project_id: int, progress: Progress) -> None:
    """So that an erasure finds them. What was signed under them is withdrawn. It is safe to repeat."""
    corrected = select(Image.id).where(
        Image.project_id == project_id, Image.corrected_file_checksum.is_not(None)
    )
    with installation.transaction() as session:
        image_ids = session.scalars(corrected).all()
    for image_id in progress.over(image_ids, "Reading corrected images"):
        with installation.transaction() as session:
            first = select(Image.file_checksum).where(Image.id == image_id)
            later = select(SupersededFile.file_checksum).where(SupersededFile.image_id == image_id)
            earlier = list(_facts(installation.store, list(session.scalars(first.union(later)))))
            lock_project(session, project_id)
            if image := session.get(Image, image_id):
                for dicom in earlier:
                    as_it_was = Image(dicom=dicom)
                    link_to_patients(session, {as_it_was: PatientIdentity.of(as_it_was, None, "")})
                    if as_it_was.patient not in (image.patient, *image.former_patients):
                        image.former_patients.append(as_it_was.patient)
                        session.flush()
                for case in session.scalars(select(Case).where(Case.image_id == image_id)).all():
                    withdraw_misfiled_reports(session, WORKER, case)


def _facts(store: Store, checksums: list[str]) -> Iterator[DicomFacts]:
    """Of the files that can be read, and that state a patient id."""
    for checksum in checksums:
        try:
            with store.local_path(checksum) as path:
                dicom = read_header(path, "an earlier file").dicom
        except InputError:
            continue
        if dicom and dicom.patient_id:
            yield dicom
