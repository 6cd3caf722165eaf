"""What a file says of its image, apart from the pixels."""

import math
from dataclasses import dataclass

from trigpoint_ml.errors import InputError


@dataclass(frozen=True)
class Spacing:
    """Millimetres between pixel centres along a row (x) and down a column (y), and who says so."""

    x: float
    y: float
    source: str


def given_spacing(millimetres: float | None) -> Spacing | None:
    """The operator's `--spacing`, which serves images that state none."""
    if millimetres is None:
        return None
    if not 0 < millimetres < math.inf:
        raise InputError(f"the spacing is {millimetres:g} mm; it must be a number above 0")
    return Spacing(millimetres, millimetres, "given by the operator")


@dataclass(frozen=True)
class DicomFacts:
    """Attributes as text, empty where the file has none."""

    sop_instance_uid: str
    sop_class_uid: str
    study_instance_uid: str
    series_instance_uid: str
    modality: str
    series_description: str
    study_date: str
    patient_id: str
    patient_issuer: str
    patient_name: str
    patient_birth_date: str = ""
    patient_sex: str = ""
    accession_number: str = ""
    study_id: str = ""
    study_time: str = ""
    study_description: str = ""
    referring_physician: str = ""
    series_number: str = ""
    instance_number: str = ""
    is_colour: bool = False
    scanner: str = ""
    """Its maker, model and station."""


@dataclass(frozen=True)
class Phase:
    """A file's place in a cine that was saved as one file a phase."""

    cine: str
    """The same for every phase of one slice of one series."""
    time: float
    """Milliseconds after the heartbeat's trigger."""


@dataclass(frozen=True)
class Header:
    width: int
    height: int
    frames: int
    spacing: Spacing | None
    dicom: DicomFacts | None
    phase: Phase | None = None

    def contains(self, x: float, y: float) -> bool:
        """(0, 0) is the centre of the first pixel, so the image reaches half a pixel beyond it."""
        return -0.5 <= x <= self.width - 0.5 and -0.5 <= y <= self.height - 0.5
