"""One frame's stored values, and the strips in which they are worked on.

A frame may have 80 million pixels, and each whole copy of it in floats would take a third of a gigabyte.
"""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from trigpoint_ml.types import Pixels

StoredValues = NDArray[Any]
"""Values as their file holds them: rows by columns, and by red, green and blue where they have colour."""

# Few enough to stay in the processor's cache.
_STRIP_PIXELS = 2**17
# A strip of colour, and a few copies of it in floats.
_WORKING_BYTES = 64
_SAMPLE_SIDE = 256


class Frame(Protocol):
    """An array, or something that makes its rows when they are asked for."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, rows: slice, /) -> StoredValues: ...


@dataclass(frozen=True)
class MappedFrame:
    """Another frame, seen through a function that works on each pixel by itself."""

    source: Frame
    convert: Callable[[StoredValues], StoredValues]

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.source.shape[0], *self[:1].shape[1:])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self[:1].dtype

    def __getitem__(self, rows: slice, /) -> StoredValues:
        return self.convert(self.source[rows])


def strips(frame: Frame) -> Iterator[StoredValues]:
    height, width = frame.shape[:2]
    step = max(1, _STRIP_PIXELS // width)
    return (frame[top : min(top + step, height)] for top in range(0, height, step))


def as_array(frame: Frame, dtype: DTypeLike) -> StoredValues:
    values, top = np.empty(frame.shape, dtype), 0
    for strip in strips(frame):
        values[top : top + len(strip)] = strip
        top += len(strip)
    return values


def value_range(frame: Frame) -> tuple[float, float] | None:
    """The lowest and the highest value that is finite and not masked. None where there is none."""
    ends = []
    for strip in strips(frame):
        values = strip.compressed() if isinstance(strip, np.ma.MaskedArray) else strip
        if values.dtype.kind == "f":
            values = values[np.isfinite(values)]
        if values.size:
            ends += [values.min().item(), values.max().item()]
    return (min(ends), max(ends)) if ends else None


def sample_grid(frame: Frame) -> StoredValues:
    """A grid of the pixels, for their statistics."""
    down, across = (math.ceil(side / _SAMPLE_SIDE) for side in frame.shape[:2])
    return np.concatenate([frame[row : row + 1][:, ::across] for row in range(0, frame.shape[0], down)])


def memory_to_show(pixels: int, decoding: int, decoded: int) -> int:
    """In bytes: the peak while a frame is decoded, or else the frame with its 16-bit levels beside it."""
    return max(decoding, decoded + 2 * pixels) + _WORKING_BYTES * min(pixels, _STRIP_PIXELS)


# JOINED: From stored values of any type to grey levels between 0 and 1.


_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601, as DICOM and JPEG use


def _drop_equal_channels(frame: Frame) -> Frame:
    """One channel of a colour frame whose three are equal; any other frame as it is."""
    if len(frame.shape) == 3 and all(
        np.array_equal(strip[..., 0], strip[..., other]) for strip in strips(frame) for other in (1, 2)
    ):
        return MappedFrame(frame, lambda strip: strip[..., 0])
    return frame


def luma(colours: StoredValues) -> Pixels:
    return np.asarray(colours.astype(np.float32) @ _LUMA)


def stretch_full_range(frame: Frame) -> Frame:
    """The lowest value is black and the highest white. A flat frame, and NaN, are black."""
    frame = _drop_equal_channels(frame)
    if len(frame.shape) == 3:
        frame = MappedFrame(frame, luma)
    low, high = value_range(frame) or (0, 0)
    return MappedFrame(frame, partial(stretch, low=low, high=high))


def stretch(values: StoredValues, low: float, high: float) -> Pixels:
    levels = np.subtract(values, low, dtype=np.float32 if values.itemsize <= 2 else np.float64)
    levels /= (high - low) or 1
    return clip_greys(levels) if values.dtype.kind == "f" else levels.astype(np.float32, copy=False)


def clip_greys(levels: StoredValues) -> Pixels:
    """Clipped to black and white. NaN is black."""
    return np.asarray(np.fmin(np.fmax(levels, 0), 1), np.float32)


# JOINED: A checksum of pixel values that does not depend on how a file encodes them.


def hash_frames(frames: Iterable[Frame]) -> str:
    """Checksums are kept in databases and models: a change here makes every known image look new."""
    digest = hashlib.sha256()
    for frame in map(_drop_equal_channels, frames):
        kind = _canonical_type(frame)
        digest.update(f"{frame.shape} {kind.str}\n".encode())
        for strip in strips(frame):
            digest.update(np.ascontiguousarray(strip, kind).data)
    return digest.hexdigest()


def _canonical_type(frame: Frame) -> np.dtype[Any]:
    """Little-endian, and decided by the values alone, so that 8 bits kept in 16 match 8 in 8."""
    if frame.dtype.kind == "f":
        return np.dtype("<f8")
    low, high = (0, 0) if frame.dtype == np.uint8 else value_range(frame) or (0, 0)
    narrow = (
        kind for kind in ("u1", "<u2", "<i2") if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max
    )
    return np.dtype(next(narrow, "<i8"))
