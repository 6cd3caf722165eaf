"""A DICOM file as an image."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset
from pydicom.tag import Tag

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.dicom.attributes import functional_group, number, numbers, silence_parsers, text
from trigpoint_ml.imaging.dicom.decoder import UNSAFE_PLUGINS, Decoder
from trigpoint_ml.imaging.dicom.display import Shading, as_displayed
from trigpoint_ml.imaging.dicom.file import locate_pixels, looks_like_dicom, read_attributes
from trigpoint_ml.imaging.dicom.isolation import decode_apart
from trigpoint_ml.imaging.dicom.spacing import dicom_spacing, pixel_aspect
from trigpoint_ml.imaging.frame import Frame
from trigpoint_ml.imaging.header import DicomFacts, Header, Phase
from trigpoint_ml.imaging.limits import check_size, claim, refusing

_OF_THE_SCANNER = ("Manufacturer", "ManufacturerModelName", "StationName")
_DAMAGED_TABLE = "its palette or look-up table is damaged"


class DicomImage:
    def __init__(self, path: Path, stream: BinaryIO, name: str) -> None:
        self._path, self._name = path, name
        with refusing(name, "its DICOM header is cut off or damaged"):
            self.dataset = read_attributes(stream, name)
            element = locate_pixels(self.dataset, stream, name)
            self.header = _header(self.dataset, name)
            self._decoder = Decoder(self.dataset, element, name)

    def stored(self, indices: range) -> Iterator[Frame]:
        claimed = 0
        for plugin in self._decoder.plugins:
            needed = self._decoder.memory(plugin)
            claim(max(0, needed - claimed))
            claimed = needed
            decode = partial(decode_apart, self._path) if plugin in UNSAFE_PLUGINS else self._decoder.frames
            try:
                for frame in decode(plugin, indices):
                    indices = indices[1:]
                    yield frame
                return
            except RuntimeError:  # as pydicom reports a plugin's failure
                if plugin == self._decoder.plugins[-1]:
                    raise

    def displayed(self, index: int) -> Frame:
        (frame,) = self.stored(range(index, index + 1))
        with refusing(self._name, _DAMAGED_TABLE):
            return as_displayed(frame, self.dataset, index)

    def tabular_shading(self, index: int) -> Shading | None:
        """None for colour, and for more than 16 bits."""
        is_grey = self.dataset.PhotometricInterpretation.startswith("MONOCHROME")
        if not is_grey or self.dataset.SamplesPerPixel > 1 or self.dataset.BitsAllocated > 16:
            return None
        (frame,) = self.stored(range(index, index + 1))
        with refusing(self._name, _DAMAGED_TABLE):
            return Shading(frame, self.dataset, index)


def identify(path: Path) -> tuple[str, str]:
    """The SOP class and instance UIDs of a file, even a refused one; empty where they cannot be read."""
    silence_parsers()
    with suppress(Exception), path.open("rb") as stream:
        if looks_like_dicom(stream):
            dataset = read_attributes(stream, str(path), last=Tag("SOPInstanceUID"))
            return _uid(dataset, "SOPClassUID"), _uid(dataset, "SOPInstanceUID")
    return "", ""


def _header(dataset: Dataset, name: str) -> Header:
    width, height = int(number(dataset, "Columns") or 0), int(number(dataset, "Rows") or 0)
    frames = int(number(dataset, "NumberOfFrames") or 1)
    if min(width, height, frames) < 1:
        raise InputError(f"{name}: its header gives no size (Rows, Columns and NumberOfFrames)")
    check_size(name, width, height, frames)
    spacing = dicom_spacing(dataset, frames)
    facts = DicomFacts(
        sop_instance_uid=_uid(dataset, "SOPInstanceUID"),
        sop_class_uid=_uid(dataset, "SOPClassUID"),
        study_instance_uid=text(dataset, "StudyInstanceUID"),
        series_instance_uid=text(dataset, "SeriesInstanceUID"),
        modality=text(dataset, "Modality"),
        series_description=text(dataset, "SeriesDescription"),
        study_date=text(dataset, "StudyDate"),
        patient_id=text(dataset, "PatientID"),
        patient_issuer=text(dataset, "IssuerOfPatientID"),
        patient_name=text(dataset, "PatientName"),
        patient_birth_date=text(dataset, "PatientBirthDate"),
        patient_sex=text(dataset, "PatientSex"),
        accession_number=text(dataset, "AccessionNumber"),
        study_id=text(dataset, "StudyID"),
        study_time=text(dataset, "StudyTime"),
        study_description=text(dataset, "StudyDescription"),
        referring_physician=text(dataset, "ReferringPhysicianName"),
        series_number=text(dataset, "SeriesNumber"),
        instance_number=text(dataset, "InstanceNumber"),
        is_colour=not text(dataset, "PhotometricInterpretation").upper().startswith("MONOCHROME"),
        scanner=" ".join(filter(None, (text(dataset, keyword) for keyword in _OF_THE_SCANNER))),
        pixel_aspect=1 if spacing else pixel_aspect(dataset),
        slices=slices_of(dataset, frames),
        bits_allocated=text(dataset, "BitsAllocated"),
        timezone_offset=text(dataset, "TimezoneOffsetFromUTC"),
        procedure_step_date=text(dataset, "PerformedProcedureStepStartDate"),
        procedure_step_time=text(dataset, "PerformedProcedureStepStartTime"),
        scheduled_step_ids=_of_requests(dataset, "ScheduledProcedureStepID"),
        requested_procedure_ids=_of_requests(dataset, "RequestedProcedureID"),
    )
    phase = phase_of(dataset) if frames == 1 else None
    return Header(width, height, frames, spacing, facts, phase)


def _of_requests(dataset: Dataset, keyword: str) -> str:
    with suppress(Exception):  # A garbled order is no reason to refuse the image.
        return "\\".join(text(item, keyword) for item in dataset.get("RequestAttributesSequence") or [])
    return ""


def _uid(dataset: Dataset, keyword: str) -> str:
    return text(dataset, keyword) or text(dataset.file_meta, f"MediaStorage{keyword}")


# JOINED: Tell which files, or which frames of one file, are phases of one cine.


_FRAME_TIMES = (
    ("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime"),
    ("UnassignedPerFrameConvertedAttributesSequence", "TriggerTime"),  # converted from classic files
    ("FrameContentSequence", "TemporalPositionIndex"),
)


def phase_of(dataset: Dataset) -> Phase | None:
    """For a file of one frame. None where it is not timed by the heart, or does not say where it lies."""
    time = number(dataset, "TriggerTime")
    if time is None:
        time = number(dataset, "NominalCardiacTriggerDelayTime")
    if time is None:
        return None
    series, plane = text(dataset, "SeriesInstanceUID"), _plane(dataset, dataset)
    if not (series and plane):
        return None
    same_in_each = (series, plane, text(dataset, "Rows"), text(dataset, "Columns"))
    return Phase(hashlib.sha256(repr(same_in_each).encode()).hexdigest(), time)


def slices_of(dataset: Dataset, frames: int) -> tuple[tuple[int, ...], ...]:
    """For an enhanced multi-frame file, whose frames may be stored in any order. See `DicomFacts.slices`."""
    if frames == 1 or not dataset.get("PerFrameFunctionalGroupsSequence"):
        return ()
    slices: dict[tuple[int, ...], list[tuple[float, int]]] = {}
    for index in range(frames):
        position, orientation = (
            functional_group(dataset, f"Plane{what}Sequence", index) or Dataset()
            for what in ("Position", "Orientation")
        )
        plane = tuple(_plane(position, orientation))
        slices.setdefault(plane, []).append((_time_of_frame(dataset, index), index + 1))
    return tuple(tuple(frame for _, frame in sorted(phases)) for phases in slices.values())


def _plane(position: Dataset, orientation: Dataset) -> list[int]:
    """Rounded, since scanners work the position out anew for each phase. Empty where there is none."""
    place = [round(10 * millimetres) for millimetres in numbers(position, "ImagePositionPatient")]
    return place and place + [round(100 * each) for each in numbers(orientation, "ImageOrientationPatient")]


def _time_of_frame(dataset: Dataset, index: int) -> float:
    for group, keyword in _FRAME_TIMES:
        item = functional_group(dataset, group, index)
        if item and (time := number(item, keyword)) is not None:
            return time
    return 0
