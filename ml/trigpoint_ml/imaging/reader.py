"""Read an image of any supported format. The content decides the format, and not the file's name.

Every function raises `InputError` on bad input. `name` names the file in messages.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.dicom.attributes import silence_parsers
from trigpoint_ml.imaging.dicom.file import looks_like_dicom
from trigpoint_ml.imaging.dicom.image import DicomImage
from trigpoint_ml.imaging.frame import as_array, hash_frames
from trigpoint_ml.imaging.header import Header
from trigpoint_ml.imaging.limits import as_input_error
from trigpoint_ml.imaging.picture import Picture, looks_like_picture
from trigpoint_ml.types import Pixels


def read_header(path: Path, name: str | None = None) -> Header:
    """Read the size, spacing and DICOM attributes, without decoding any pixels."""
    with _open_image(path, name or str(path)) as image:
        return image.header


def read_pixels(path: Path, frame: int = 1, name: str | None = None) -> Pixels:
    """Read one frame, counted from 1, in grey as a viewer shows it."""
    with open_with_frame(path, frame, name or str(path)) as image:
        return as_array(image.displayed(frame - 1), np.float32)


def pixel_checksum(path: Path, name: str | None = None) -> str:
    """Return the SHA-256 of the stored values, which survives lossless transcoding and header edits.

    It decodes every frame, so it also proves that the file is whole.
    """
    return read_header_and_checksum(path, name or str(path))[1]


def read_header_and_checksum(path: Path, name: str) -> tuple[Header, str]:
    """Read both with one parse, since parsing is most of what a small file costs."""
    with _open_image(path, name) as image:
        return image.header, hash_frames(image.stored(range(image.header.frames)))


@contextmanager
def open_with_frame(path: Path, frame: int, name: str) -> Iterator[DicomImage | Picture]:
    """Open the image, and check that it has this frame, counted from 1."""
    with _open_image(path, name) as image:
        if not 1 <= frame <= image.header.frames:
            raise InputError(f"{name}: has no frame {frame}; frames run from 1 to {image.header.frames}")
        yield image


@contextmanager
def _open_image(path: Path, name: str) -> Iterator[DicomImage | Picture]:
    silence_parsers()
    try:
        stream = path.open("rb")
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror}") from None
    with stream, as_input_error(name, "its pixel data is cut off or damaged"):
        if not stream.peek(1):
            raise InputError(f"{name}: is empty")
        # DICOM first, since its preamble may hold a TIFF header.
        if looks_like_dicom(stream):
            yield DicomImage(path, stream, name)
        elif looks_like_picture(stream):
            yield Picture(stream, name)
        else:
            raise InputError(f"{name}: is not an image (DICOM, PNG, JPEG, BMP or TIFF)")
