"""Parse a DICOM file up to its pixel data, and check that all of the pixel data is there."""

import io
import struct
import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO, cast

import numpy as np
from pydicom import Dataset, FileDataset, FileMetaDataset, uid
from pydicom.filereader import read_dataset, read_partial, read_preamble
from pydicom.fileutil import read_undefined_length_value
from pydicom.tag import SequenceDelimiterTag

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.limits import (
    MAX_INFLATED_BYTES,
    NoPixelsError,
    TooLargeError,
    as_input_error,
    claim_memory,
)

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


_PIXEL_KEYWORDS = {0x08: "FloatPixelData", 0x09: "DoubleFloatPixelData", 0x10: "PixelData"}
_PIXEL_TAGS = {0x7FE00000 + element for element in _PIXEL_KEYWORDS}
_WORD_BYTES = {"OW": 2, "OF": 4, "OL": 4, "OD": 8, "OV": 8}
_ITEM_TAG = b"\xfe\xff\x00\xe0"
# These costs are bytes of memory. An element takes two reads, and an item has a few elements.
_COST_OF_A_BYTE, _COST_OF_A_READ, _COST_OF_AN_ITEM = 6, 300, 4000
_PACKED_BYTES, _UNPACKED_BYTES = 2**16, 2**18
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


def read_attributes(stream: BinaryIO, name: str, last: int | None = None) -> FileDataset:
    """Read everything before the pixel data, or up to the tag `last`.

    The result always has a transfer syntax, and its binary values are little-endian whatever the file's are.
    """

    def is_beyond(tag: int, _vr: str | None, _length: int) -> bool:
        return tag in _PIXEL_TAGS if last is None else tag > last

    metered = _metered(stream)
    preamble = read_preamble(metered, force=True)
    meta = read_dataset(metered, False, True, stop_when=lambda tag, _vr, _length: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        stream = inflate(stream, name)
        parsed = read_dataset(_metered(stream), False, True, stop_when=is_beyond)
        dataset = FileDataset(name, parsed, preamble, FileMetaDataset(meta), False, True)
        dataset.set_original_encoding(False, True, parsed.original_character_set)
    else:
        stream.seek(0)
        dataset = read_partial(metered, is_beyond, force=True)
    dataset.buffer = stream

    if not dataset.file_meta.get("TransferSyntaxUID"):
        implicit, little_endian = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    if dataset.file_meta.TransferSyntaxUID == uid.ExplicitVRBigEndian:
        _swap_bytes(dataset)
    return dataset


def locate_pixels(dataset: FileDataset, stream: BinaryIO, name: str) -> PixelElement:
    """Find the pixel data, from the position at which `read_attributes` stopped."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        stream = cast(BinaryIO, dataset.buffer)
    order = ">" if syntax == uid.ExplicitVRBigEndian else "<"
    start = stream.read(8)
    if len(start) < 8:
        raise _no_pixels_error(dataset, name)
    # Some files say explicit VR and are implicit, so the bytes decide.
    vr = start[4:6].decode() if start[4:] in {b"O%c\0\0" % kind for kind in b"BWFD"} | {b"UN\0\0"} else None
    with as_input_error(name, "is cut off in its pixel data"):
        (element,) = struct.unpack(f"{order}H", start[2:4])
        (length,) = struct.unpack(f"{order}L", stream.read(4) if vr else start[4:])
        offset = stream.tell()
        if length == _UNDEFINED_LENGTH:
            read_undefined_length_value(stream, True, SequenceDelimiterTag, defer_size=0)
            length = stream.tell() - offset
        if offset + length > stream.seek(0, io.SEEK_END):
            raise EOFError
        return PixelElement(_PIXEL_KEYWORDS[element], vr, stream, offset, length)


def inflate(stream: BinaryIO, name: str) -> BinaryIO:
    """Open a deflated dataset (PS3.5, A.5) as a stream, since pydicom would unpack it all in memory.

    It starts at the stream's position, and is unpacked once here, to learn its size and that it is whole.
    """
    return io.BufferedReader(_Inflater(stream, name), _UNPACKED_BYTES)


def _no_pixels_error(dataset: Dataset, name: str) -> InputError:
    """pydicom stops quietly where a file ends, so only its class tells a report from a cut-off image."""
    if dataset.file_meta.get("MediaStorageSOPClassUID") == uid.MediaStorageDirectoryStorage:
        return NoPixelsError(
            f"{name}: is the index of a disc, and no image; send the whole disc as a zip file"
        )
    kind = dataset.get("SOPClassUID")
    if not kind or "SOPInstanceUID" not in dataset or "Image Storage" in kind.name:
        return InputError(f"{name}: is cut off before its pixel data")
    return NoPixelsError(f"{name}: is DICOM but no image ({kind.name})")


def _swap_bytes(dataset: Dataset) -> None:
    for raw in list(dataset.elements()):
        if raw.VR == "SQ":
            for item in dataset[raw.tag].value:
                _swap_bytes(item)
        elif raw.VR in _WORD_BYTES and raw.value:
            words = np.frombuffer(raw.value, f"u{_WORD_BYTES[raw.VR]}")
            dataset[raw.tag].value = words.byteswap().tobytes()


def _metered(stream: BinaryIO) -> BinaryIO:
    return cast(BinaryIO, _Metered(stream))


class _Metered:
    """Claims the memory that attributes take once they are parsed, and written again as JSON."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.seek, self.tell = stream, stream.seek, stream.tell
        position, self._size = stream.tell(), stream.seek(0, io.SEEK_END)
        stream.seek(position)

    def read(self, size: int) -> bytes:
        # A damaged length may be gigabytes.
        size = min(size, self._size)
        claim_memory(_COST_OF_A_READ + _COST_OF_A_BYTE * size)
        data = self._stream.read(size)
        # A sequence of known length is read as one value, and parsed later.
        if items := data.count(_ITEM_TAG):
            claim_memory(_COST_OF_AN_ITEM * items)
        return data


class _Inflater(io.RawIOBase):
    """Seeking costs nothing. To read from before the last piece, it unpacks from the start again."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._stream, self._start, self._position = stream, stream.tell(), 0
        self._rewind()
        while self._unpack():
            if self._unpacked > MAX_INFLATED_BYTES:
                raise TooLargeError(f"{name}: unpacks to over the limit of {MAX_INFLATED_BYTES:,} bytes")
        self._size = self._unpacked

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        if self._position >= self._size:
            return 0
        # The last piece is kept, since the buffer above reads past a frame's end and then forgets it.
        if self._position < self._unpacked - len(self._piece):
            self._rewind()
        while self._unpacked <= self._position:
            self._unpack()
        target = memoryview(buffer)
        part = memoryview(self._piece)[self._position - self._unpacked :][: len(target)]
        target[: len(part)] = part
        self._position += len(part)
        return len(part)

    def _rewind(self) -> None:
        self._stream.seek(self._start)
        self._zlib, self._unpacked, self._piece = zlib.decompressobj(-zlib.MAX_WBITS), 0, b""

    def _unpack(self) -> bool:
        """Unpack the next piece. Return False at the end."""
        while not self._zlib.eof:
            packed = self._zlib.unconsumed_tail or self._stream.read(_PACKED_BYTES)
            if piece := self._zlib.decompress(packed, _UNPACKED_BYTES):
                self._unpacked, self._piece = self._unpacked + len(piece), piece
                return True
            if not packed and not self._zlib.eof:
                raise EOFError
        return False
