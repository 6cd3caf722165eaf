"""Writing a report's DICOM files to the store."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from pydicom import Dataset
from sqlalchemy import update

from trigpoint_ml.imaging.dicom.display import presentation_attributes
from trigpoint_ml.imaging.dicom.uncompressed import read_stored_attributes, read_stored_frame
from trigpoint_ml.imaging.reader import read_header
from trigpoint_server.delivery.dicom.presentation_state import build_presentation_state
from trigpoint_server.delivery.dicom.rejection_note import build_rejection_note
from trigpoint_server.delivery.dicom.source import SignedImage
from trigpoint_server.delivery.dicom.structured_report import build_structured_report
from trigpoint_server.installation import Installation
from trigpoint_server.models.cases import Report, Result


def write_results(installation: Installation, report_id: int) -> None:
    """If two workers write the same file, the first wins, so a UID never stands for two files."""
    with installation.transaction() as session:
        report = session.get_one(Report, report_id)
        unwritten = [each for each in report.results if each.file_checksum is None]
        replaces = report.replaced_result("SR")
    if not unwritten:
        return

    # highdicom's warnings quote patients' names.
    warnings.filterwarnings("ignore", module=r"highdicom\.")
    findings = report.findings
    with installation.store.local_path(findings.file_checksum) as path:
        source = SignedImage(
            read_stored_attributes(path), read_header(path, f"the image of case {report.case_id}"), findings
        )
        shading = None
        if not source.facts.is_colour:
            shading = presentation_attributes(
                read_stored_frame(path, findings.frame), source.dataset, findings.frame - 1
            )

    for result in unwritten:
        dataset: Dataset
        if result.dicom.modality == "SR":
            dataset = build_structured_report(source, result.dicom, replaces)
        elif result.dicom.modality == "PR":
            dataset = build_presentation_state(source, result.dicom, shading)
        else:
            dataset = build_rejection_note(source, result.dicom, report)
        with TemporaryDirectory(dir=installation.incoming) as folder:
            dataset.save_as(Path(folder, "result"), enforce_file_format=True)
            checksum = installation.store.put(Path(folder, "result"))
        with installation.transaction() as session:
            first = update(Result).where(Result.id == result.id, Result.file_checksum.is_(None))
            session.execute(first.values(file_checksum=checksum))
