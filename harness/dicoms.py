"""DICOM files for tests."""

import io
import uuid
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from pydicom import Dataset, FileMetaDataset, dcmwrite, uid
from pydicom.encaps import encapsulate
from pydicom.fileset import FileSet

from trigpoint_ml.imaging.header import DicomFacts


def dicom_dataset(pixels: np.ndarray, **attributes) -> Dataset:
    """A radiograph of a new patient, with pixels of 0.5 mm. An attribute given as None is left out.

    `pixels` is 8- or 16-bit integers: ([frames,] rows, columns), with a last axis of 3 for RGB.
    """
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    colour = pixels.ndim > 2 and pixels.shape[-1] == 3
    dataset.set_pixel_data(pixels, "RGB" if colour else "MONOCHROME2", 8 * pixels.itemsize)
    defaults = {
        "SOPClassUID": uid.DigitalXRayImageStorageForPresentation,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "Modality": "DX",
        "StudyDate": "20240131",
        "PatientID": uuid.uuid4().hex[:12],
        "PatientName": "Test^Patient",
        "PixelSpacing": [0.5, 0.5],
    }
    for keyword, value in (defaults | attributes).items():
        if value is None:
            dataset.pop(keyword, None)
        else:
            setattr(dataset, keyword, value)
    dataset.file_meta.MediaStorageSOPClassUID = dataset.get("SOPClassUID", "")
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.get("SOPInstanceUID", "")
    return dataset


def dicom_bytes(dataset: Dataset) -> bytes:
    file = io.BytesIO()
    dataset.preamble = bytes(128)
    # Enforcing the format keeps the meta header in step, and needs both UIDs.
    complete = bool(dataset.get("SOPClassUID") and dataset.get("SOPInstanceUID"))
    dcmwrite(file, dataset, enforce_file_format=complete)
    return file.getvalue()


def item(**attributes) -> Dataset:
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def with_picture(dataset: Dataset, picture: PIL.Image.Image, kind="JPEG", **options) -> Dataset:
    """The dataset with this picture compressed in it, whatever its header says."""
    stream = io.BytesIO()
    picture.save(stream, kind, **options)
    dataset.add_new("PixelData", "OB", encapsulate([stream.getvalue()]))
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit if kind == "JPEG" else uid.JPEG2000Lossless
    return dataset


def enhanced_cine(places_and_times) -> Dataset:
    """A heart's MR in one file. Each frame is at a place in mm, and a time in ms."""
    count = len(places_and_times)
    pixels = np.random.default_rng(0).integers(0, 1000, (count, 20, 16), np.uint16)
    groups = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, place])],
            CardiacSynchronizationSequence=[item(NominalCardiacTriggerDelayTime=time)],
        )
        for place, time in places_and_times
    ]
    return dicom_dataset(
        pixels, SOPClassUID=uid.EnhancedMRImageStorage, Modality="MR", PerFrameFunctionalGroupsSequence=groups
    )


def write_disc(folder: Path) -> list[Path]:
    """Two radiographs as a hospital burns them, with a viewer and previews. Gives the radiographs."""
    disc = FileSet()
    for seed in range(2):
        pixels = np.random.default_rng(seed).integers(0, 255, (20, 30), np.uint8)
        numbers = {"StudyID": "1", "StudyTime": "1200", "SeriesNumber": 1, "InstanceNumber": 1}
        disc.add(dicom_dataset(pixels, **numbers))
    disc.write(folder)
    for name in ("IHE_PDI/IM000001.JPG", "VIEWER/icons/zoom.png", "logo.bmp"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.new("L", (8, 8)).save(folder / name)
    (folder / "VIEWER/runtime.zip").write_bytes(b"PK\5\6" + bytes(18))
    return sorted(folder.glob("PT*/*/*/*"))


def dicom_facts(**stated: Any) -> DicomFacts:
    """Return the facts of a grey file that states nothing else."""
    empty = {field.name: "" for field in fields(DicomFacts) if field.type is str}
    return DicomFacts(**empty | {"is_colour": False} | stated)
