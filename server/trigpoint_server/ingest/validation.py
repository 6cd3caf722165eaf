"""A file that has come in and has proved to be a whole image."""

from dataclasses import dataclass
from pathlib import Path

from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.imaging.header import Header
from trigpoint_ml.imaging.reader import read_header_and_checksum
from trigpoint_ml.labels.examples import patient_key
from trigpoint_server.core.memory import within_memory

# DICOM allows 64. PostgreSQL indexes no more than 2,700 bytes, and a character may take four.
_LONGEST_KEY = 600


@dataclass(frozen=True)
class IncomingImage:
    path: Path
    name: str | None
    called: str
    """What messages call it."""
    header: Header
    pixel_checksum: str
    given_spacing: Spacing | None
    """Serves where the image states none."""
    patient: str | None

    @property
    def uid(self) -> str | None:
        return self.header.dicom.sop_instance_uid or None if self.header.dicom else None


def validate_image(
    path: Path, called: str, *, name: str | None, spacing: Spacing | None = None, patient: str | None = None
) -> IncomingImage:
    """Decodes every frame, so call it outside any transaction. Raises `InputError`."""
    header, checksum = within_memory(lambda: read_header_and_checksum(path, called), arriving=called)
    arrival = IncomingImage(path, name, called, header, checksum, spacing, patient_key(header, patient))
    study = header.dicom.study_instance_uid if header.dicom else None
    for key in filter(None, (arrival.patient, arrival.uid, study)):
        if len(key) > _LONGEST_KEY or "\0" in key:
            raise InputError(f"{called}: a patient id or UID has a NUL, or over {_LONGEST_KEY} characters")
    return arrival
