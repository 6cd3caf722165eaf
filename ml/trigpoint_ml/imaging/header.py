"""What a file says of its image, apart from the pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

from trigpoint_ml.geometry import Size, Spacing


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
    pixel_aspect: float = 1
    """A pixel's height over its width, for a file that states this and no spacing."""
    slices: tuple[tuple[int, ...], ...] = ()
    """The frames of each slice in the order of time, counted from 1. Only in an enhanced file."""
    bits_allocated: str = ""
    timezone_offset: str = ""
    procedure_step_date: str = ""
    procedure_step_time: str = ""
    scheduled_step_ids: str = ""
    """One for each request that the series answers, with backslashes between."""
    requested_procedure_ids: str = ""
    """Likewise."""


@dataclass(frozen=True)
class CinePhase:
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
    phase: CinePhase | None = None

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)

    @property
    def aspect(self) -> float:
        """A pixel's height over its width, where there is no spacing to tell."""
        return self.dicom.pixel_aspect if self.dicom else 1

    @property
    def slices(self) -> Sequence[Sequence[int]]:
        """The frames of each slice in the order of time. A file that gives no places is one slice."""
        return (self.dicom and self.dicom.slices) or [range(1, self.frames + 1)]

    def contains(self, x: float, y: float) -> bool:
        """(0, 0) is the centre of the first pixel, so the image reaches half a pixel beyond it."""
        return -0.5 <= x <= self.width - 0.5 and -0.5 <= y <= self.height - 0.5
