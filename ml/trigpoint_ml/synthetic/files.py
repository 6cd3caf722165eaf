"""Synthetic heads as DICOM files."""

import uuid
from collections.abc import Iterable
from pathlib import Path

from pydicom import Dataset, FileMetaDataset, uid

from trigpoint_ml.synthetic.head import Drawing, draw_head

_UID_NAMESPACE = uuid.UUID("5b0c6f1e-7a54-4c0b-9d3e-2f8a61c4d7b9")
# The standard requires these to be present, and lets them be empty.
_UNKNOWN = (
    "AccessionNumber",
    "PatientBirthDate",
    "PatientSex",
    "ReferringPhysicianName",
    "StudyDate",
    "StudyID",
    "StudyTime",
)


def write_heads(folder: Path, seeds: Iterable[int]) -> list[tuple[Path, Drawing]]:
    """One `head-NNN.dcm` a seed, each of its own patient. A rerun writes the same files."""
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for seed in seeds:
        path, drawing = folder / f"head-{seed:03}.dcm", draw_head(seed)
        _dataset(seed, drawing).save_as(path, enforce_file_format=True)
        written.append((path, drawing))
    return written


def _dataset(seed: int, drawing: Drawing) -> Dataset:
    """A secondary capture, since no detector was involved."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(drawing.pixels, "MONOCHROME2", 8, generate_instance_uid=False)
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    for keyword in ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"):
        setattr(dataset, keyword, f"2.25.{uuid.uuid5(_UID_NAMESPACE, f'{keyword} {seed}').int}")
    for keyword in _UNKNOWN:
        setattr(dataset, keyword, "")
    dataset.PatientID, dataset.PatientName = f"SYNTHETIC-{seed:03}", f"Synthetic^{seed:03}"
    dataset.Modality, dataset.ConversionType, dataset.ImageType = "DX", "SYN", ["DERIVED", "SECONDARY"]
    dataset.SeriesDescription, dataset.BodyPartExamined = "Synthetic lateral cephalogram", "SKULL"
    dataset.SeriesNumber = dataset.InstanceNumber = 1
    dataset.PatientOrientation = ["A", "F"]
    dataset.PixelSpacing = [drawing.spacing.y, drawing.spacing.x]
    dataset.WindowCenter, dataset.WindowWidth = 128, 256
    return dataset
