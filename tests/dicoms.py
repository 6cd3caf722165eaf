"""DICOM files for tests."""

import io
import uuid

import numpy as np
from pydicom import Dataset, FileMetaDataset, dcmwrite, uid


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
