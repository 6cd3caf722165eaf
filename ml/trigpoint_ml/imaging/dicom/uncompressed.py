"""Transcode a DICOM file to Explicit VR Little Endian, which every DICOMweb client may ask for.

The attributes, the frames and the whole file all describe the same uncompressed pixels: colour is interleaved
RGB, and a single bit takes a byte.
"""

import struct
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
from pydicom import DataElement, Dataset, FileDataset, dcmwrite, uid
from pydicom.tag import Tag

from trigpoint_ml.imaging.dicom.attributes import (
    complete_layout,
    get_number,
    get_numbers,
    get_text,
    silence_parsers,
)
from trigpoint_ml.imaging.dicom.file import read_attributes
from trigpoint_ml.imaging.dicom.image import DicomImage
from trigpoint_ml.imaging.frame import Frame, strips

_PIXEL_ELEMENTS = {"f4": (0x08, b"OF"), "f8": (0x09, b"OD"), "u1": (0x10, b"OB"), "i1": (0x10, b"OB")}


def read_stored_attributes(path: Path) -> FileDataset:
    """Read everything but the pixels, as it is stored."""
    silence_parsers()
    with path.open("rb") as stream:
        return read_attributes(stream, path.name)


def read_stored_frame(path: Path, frame: int) -> Frame:
    """`frame` counts from 1."""
    with path.open("rb") as stream:
        (values,) = DicomImage(path, stream, path.name).stored(range(frame - 1, frame))
        return values


def read_uncompressed_attributes(path: Path) -> FileDataset:
    dataset = read_stored_attributes(path)
    _describe_uncompressed(dataset)
    return dataset


def write_uncompressed_frame(path: Path, file: IO[bytes], frame: int) -> None:
    """`frame` counts from 1."""
    with path.open("rb") as stream:
        image = DicomImage(path, stream, path.name)
        _write_values(image.stored(range(frame - 1, frame)), _sample_bytes(image.dataset), file)


def write_uncompressed_file(path: Path, file: IO[bytes]) -> None:
    """Write one frame at a time, so that many frames need no more memory than one."""
    with path.open("rb") as stream:
        image = DicomImage(path, stream, path.name)
        frames, size = image.stored(range(image.header.frames)), _sample_bytes(image.dataset)
        first = next(frames)
        length = int(np.prod(first.shape)) * size * image.header.frames
        element, kind = _PIXEL_ELEMENTS.get(f"{first.dtype.kind}{size}", (0x10, b"OW"))
        frames = chain(iter([first]), frames)
        del first
        _write_header(image.dataset, file)
        file.write(struct.pack("<HH2s2xL", 0x7FE0, element, kind, length + length % 2))
        _write_values(frames, size, file)
        file.write(bytes(length % 2))


def _describe_uncompressed(dataset: Dataset) -> None:
    complete_layout(dataset)
    if get_number(dataset, "BitsAllocated") == 1:
        dataset.BitsAllocated = 8
    if get_number(dataset, "SamplesPerPixel") == 3:
        dataset.PhotometricInterpretation, dataset.PlanarConfiguration = "RGB", 0
    del dataset[Tag("ExtendedOffsetTable") :]
    _fix_decimal_commas(dataset)


def _fix_decimal_commas(dataset: Dataset) -> None:
    """Rewrite decimal commas, so that a client reads the same spacing and window as Trigpoint."""
    for tag in list(dataset.keys()):
        try:
            element = dataset[tag]
        except Exception:  # Scanners write values that pydicom cannot parse, in ways of their own.
            continue
        if element.VR == "SQ":
            for item in element.value:
                _fix_decimal_commas(item)
        elif element.VR == "DS" and "," in get_text(dataset, tag):
            dataset[tag] = DataElement(tag, "DS", [f"{each:.10g}" for each in get_numbers(dataset, tag)])


def _write_header(dataset: Dataset, file: IO[bytes]) -> None:
    _describe_uncompressed(dataset)
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    # pydicom refuses to change a read dataset's byte order, and a new one has none yet.
    plain = Dataset({element.tag: element for element in dataset})
    plain.file_meta = dataset.file_meta
    dcmwrite(file, plain, enforce_file_format=True)


def _sample_bytes(dataset: Dataset) -> int:
    """Follow the header, even if a decoder gives fewer bytes."""
    return max(1, int(dataset.BitsAllocated) // 8)


def _write_values(frames: Iterator[Frame], size: int, file: IO[bytes]) -> None:
    for frame in frames:
        for strip in strips(frame):
            file.write(np.ascontiguousarray(strip, f"<{strip.dtype.kind}{size}").data)
