"""Parse a DICOM file up to its pixel data, and make sure that all of that is there."""

import io
import struct
import zlib
from dataclasses import dataclass
from typing import BinaryIO, cast

from pydicom import Dataset, FileDataset, dcmread, uid
from pydicom.filereader import read_dataset, read_preamble
from pydicom.fileutil import read_undefined_length_value
from pydicom.tag import SequenceDelimiterTag

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.limits import MAX_INFLATED_BYTES
from trigpoint_ml.imaging.refusals import NoPixelsError, TooLargeError, refusing

_PIXEL_KEYWORDS = {0x08: "FloatPixelData", 0x09: "DoubleFloatPixelData", 0x10: "PixelData"}
_UNDEFINED_LENGTH = 0xFFFFFFFF
# Old archives hold bare datasets, known only by the tags that one can begin with.
_FIRST_TAGS = frozenset(
    struct.pack(f"{order}HH", group, element)
    for order in "<>"
    for group, element in [(2, 0), (2, 1), (8, 0), (8, 1), (8, 5), (8, 8), (8, 0x12), (8, 0x16)]
)


@dataclass(frozen=True)
class PixelElement:
    """Where the undecoded pixels lie: `length` bytes of `stream`, from `offset`."""

    keyword: str
    vr: str | None
    stream: BinaryIO
    offset: int
    length: int


def looks_like_dicom(stream: BinaryIO) -> bool:
    start = stream.read(132)
    stream.seek(0)
    return start[128:] == b"DICM" or start[:4] in _FIRST_TAGS


def read_attributes(stream: BinaryIO, name: str) -> FileDataset:
    """Everything before the pixel data, always with a transfer syntax."""
    _check_inflated_size(stream, name)
    dataset = dcmread(stream, stop_before_pixels=True, force=True)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        implicit, little_endian = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return dataset


def locate_pixels(dataset: FileDataset, stream: BinaryIO, name: str) -> PixelElement:
    """Carry on where `read_attributes` stopped."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        stream = cast(BinaryIO, dataset.buffer)
    order = ">" if syntax == uid.ExplicitVRBigEndian else "<"
    start = stream.read(8)
    if len(start) < 8:
        raise _without_pixels(dataset, name)
    # Some files say explicit VR and are implicit, so the bytes decide.
    vr = start[4:6].decode() if start[4:] in {b"O%c\0\0" % kind for kind in b"BWFD"} | {b"UN\0\0"} else None
    with refusing(name, "is cut off in its pixel data"):
        (element,) = struct.unpack(f"{order}H", start[2:4])
        (length,) = struct.unpack(f"{order}L", stream.read(4) if vr else start[4:])
        offset = stream.tell()
        if length == _UNDEFINED_LENGTH:
            read_undefined_length_value(stream, True, SequenceDelimiterTag, defer_size=0)
            length = stream.tell() - offset
        if offset + length > stream.seek(0, io.SEEK_END):
            raise EOFError
        return PixelElement(_PIXEL_KEYWORDS[element], vr, stream, offset, length)


def _without_pixels(dataset: Dataset, name: str) -> InputError:
    """pydicom stops quietly where a file ends, so only its class tells a report from a cut-off image."""
    kind = dataset.get("SOPClassUID")
    if not kind or "SOPInstanceUID" not in dataset or "Image Storage" in kind.name:
        return InputError(f"{name}: is cut off before its pixel data")
    return NoPixelsError(f"{name}: is DICOM but no image ({kind.name})")


def _check_inflated_size(stream: BinaryIO, name: str) -> None:
    read_preamble(stream, force=True)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, _vr, _length: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (chunk := stream.read(2**14)):
            size += len(inflater.decompress(chunk))
            if size > MAX_INFLATED_BYTES:
                raise TooLargeError(f"{name}: unpacks to over the limit of {MAX_INFLATED_BYTES:,} bytes")
    stream.seek(0)
