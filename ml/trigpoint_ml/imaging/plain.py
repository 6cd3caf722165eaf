"""A DICOM file again in Explicit VR Little Endian, which every DICOMweb client may ask for."""

import io
import struct
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from pydicom import DataElement, Dataset, FileDataset, dcmwrite, uid
from pydicom.tag import Tag

from trigpoint_ml.imaging.dicom import DicomImage
from trigpoint_ml.imaging.dicom_file import read_attributes
from trigpoint_ml.imaging.grey import Stored
from trigpoint_ml.imaging.quiet import silence_parsers

_WORD_BYTES = {"OW": 2, "OF": 4, "OL": 4, "OD": 8, "OV": 8}
_PIXEL_ELEMENTS = {
    "f4": (0x08, b"OF"),
    "f8": (0x09, b"OD"),
    "u1": (0x10, b"OB"),
    "i1": (0x10, b"OB"),
}


def attributes_of(path: Path) -> FileDataset:
    """All but the pixels, with binary values as little-endian whatever the file's order."""
    silence_parsers()
    with path.open("rb") as stream:
        dataset = read_attributes(stream, path.name)
    if dataset.file_meta.TransferSyntaxUID == uid.ExplicitVRBigEndian:
        dataset.walk(_swap_bytes)
    return dataset


def stored_frame(path: Path, frame: int) -> Stored:
    """Counted from 1."""
    with path.open("rb") as stream:
        (values,) = DicomImage(path, stream, path.name).stored(range(frame - 1, frame))
        return values


def plain_frame(path: Path, frame: int) -> bytes:
    """Colour is interleaved RGB."""
    return _little_endian(stored_frame(path, frame))


def plain_file(path: Path) -> Iterator[bytes]:
    """The file of an image, a frame at a time, so that its size costs no memory."""
    dataset = attributes_of(path)
    with path.open("rb") as stream:
        image = DicomImage(path, stream, path.name)
        frames = image.stored(range(image.header.frames))
        first = next(frames)
        length = first.nbytes * image.header.frames
        element, kind = _PIXEL_ELEMENTS.get(first.dtype.str[1:], (0x10, b"OW"))
        yield _header_for(dataset, first)
        yield struct.pack("<HH2s2xL", 0x7FE0, element, kind, length + length % 2)
        yield from map(_little_endian, chain([first], frames))
        yield bytes(length % 2)


def _header_for(dataset: Dataset, frame: Stored) -> bytes:
    dataset.BitsAllocated = 8 * frame.itemsize
    if frame.ndim == 3:
        dataset.PhotometricInterpretation, dataset.PlanarConfiguration = "RGB", 0
    del dataset[Tag("ExtendedOffsetTable") :]
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    # pydicom refuses to change a read dataset's byte order, and a new one has none yet.
    plain = Dataset({element.tag: element for element in dataset})
    plain.file_meta = dataset.file_meta
    file = io.BytesIO()
    dcmwrite(file, plain, enforce_file_format=True)
    return file.getvalue()


def _little_endian(values: Stored) -> bytes:
    return values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()


def _swap_bytes(_: Dataset, element: DataElement) -> None:
    if element.VR in _WORD_BYTES and element.value:
        element.value = np.frombuffer(element.value, f"u{_WORD_BYTES[element.VR]}").byteswap().tobytes()
