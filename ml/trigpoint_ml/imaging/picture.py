"""A PNG, JPEG, BMP or TIFF file as an image. Their DPI describes a print, so they state no spacing."""

from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageSequence, TiffImagePlugin

from trigpoint_ml.arrays import Pixels
from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.grey import Stored, full_range
from trigpoint_ml.imaging.header import Header
from trigpoint_ml.imaging.limits import MAX_FRAME_PIXELS, MAX_FRAMES, check_size
from trigpoint_ml.imaging.refusals import TooLargeError, refusing

_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"BM", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_DEEP_MODES = {"I", "I;16", "I;16B", "I;16L", "F"}
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = {5, 6, 7, 8}
_REDUCED_RESOLUTION = 1  # a bit of TIFF's NewSubfileType
_WHITE_IS_ZERO = 0  # a value of TIFF's PhotometricInterpretation


def looks_like_picture(stream: BinaryIO) -> bool:
    start = stream.read(4)
    stream.seek(0)
    return start.startswith(_SIGNATURES)


class Picture:
    def __init__(self, stream: BinaryIO, name: str) -> None:
        with refusing(name, "its header is cut off or damaged"):
            try:
                self._image = Image.open(stream, formats=["PNG", "JPEG", "BMP", "TIFF"])
            except Image.DecompressionBombError:
                raise TooLargeError(f"{name}: has over the limit of {MAX_FRAME_PIXELS:,} pixels") from None
            if isinstance(self._image, TiffImagePlugin.TiffImageFile):
                # Pillow turns a TIFF upright by itself.
                self._pages, self._orientation = _tiff_pages(self._image, name), 1
            else:
                # PNG's own getexif decodes the pixels, to look for a tag behind them that browsers ignore.
                exif = Image.Image.getexif(self._image)
                self._pages, self._orientation = [0], exif.get(ExifTags.Base.Orientation, 1)
            width, height = self._image.size[:: -1 if self._orientation in _SIDEWAYS else 1]
        check_size(name, width, height, len(self._pages))
        self.header = Header(width, height, len(self._pages), spacing=None, dicom=None)

    def stored(self, indices: range) -> Iterator[Stored]:
        for index in indices:
            self._image.seek(self._pages[index])
            page: Image.Image = self._image
            if page.mode not in {"L", "RGB", *_DEEP_MODES}:
                page = page.convert("RGB")
            if self._orientation in _TURNS:
                page = page.transpose(_TURNS[self._orientation])
            yield np.asarray(page)

    def displayed(self, index: int) -> Pixels:
        (values,) = self.stored(range(index, index + 1))
        levels = full_range(values)
        # Pillow inverts such a TIFF by itself only up to 8 bits.
        inverted = (
            isinstance(self._image, TiffImagePlugin.TiffImageFile)
            and self._image.mode in _DEEP_MODES
            and self._image.tag_v2.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
        )
        return 1 - levels if inverted else levels


def _tiff_pages(tiff: TiffImagePlugin.TiffImageFile, name: str) -> list[int]:
    """The pages that are frames, which leaves out the previews that scanners add."""
    sizes = {
        number: tiff.size
        for number, _ in enumerate(islice(ImageSequence.Iterator(tiff), MAX_FRAMES + 1))
        if not tiff.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & _REDUCED_RESOLUTION
    }
    if len(set(sizes.values())) > 1:
        raise InputError(f"{name}: its pages differ in size; save each as a file of its own")
    pages = list(sizes) or [0]
    tiff.seek(pages[0])
    return pages
