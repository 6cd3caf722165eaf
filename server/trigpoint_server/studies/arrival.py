"""A file that has come in and has proved to be a whole image."""

from dataclasses import dataclass
from pathlib import Path

from trigpoint_ml.imaging.header import Header, Spacing
from trigpoint_ml.imaging.reading import header_and_checksum
from trigpoint_ml.labels.patients import patient_of


@dataclass(frozen=True)
class Arrival:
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


def examine(
    path: Path, called: str, *, name: str | None, spacing: Spacing | None = None, patient: str | None = None
) -> Arrival:
    """Decodes every frame, so call it outside any transaction. Raises `InputError`."""
    header, checksum = header_and_checksum(path, called)
    return Arrival(path, name, called, header, checksum, spacing, patient_of(header, patient))
