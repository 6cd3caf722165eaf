"""One frame's stored values and their grey levels, processed in strips of rows.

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

StoredValues = NDArray[Any]
"""Values as the file holds them: rows by columns, and by red, green and blue if they have colour."""

# A strip is small enough to stay in the processor's cache.
_STRIP_PIXELS = 2**17
# Bytes for each pixel of a strip: its colours, and a few copies in floats.
_WORKING_BYTES = 64
_SAMPLE_SIDE = 256
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601, as DICOM and JPEG use


class Frame(Protocol):
    """An array, or an object that computes its rows on demand."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, rows: slice, /) -> StoredValues: ...


@dataclass(frozen=True)
class MappedFrame:
    """A lazy view of another frame through a function that converts each pixel by itself."""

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
    """Return the lowest and highest value that is finite and not masked, or None if there is none."""
    ends = []
    for strip in strips(frame):
        values = strip.compressed() if isinstance(strip, np.ma.MaskedArray) else strip
        if values.dtype.kind == "f":
            values = values[np.isfinite(values)]
        if values.size:
            ends += [values.min().item(), values.max().item()]
    return (min(ends), max(ends)) if ends else None


def sample_grid(frame: Frame) -> StoredValues:
    """Return a sparse grid of the pixels, for statistics."""
    down, across = (math.ceil(side / _SAMPLE_SIDE) for side in frame.shape[:2])
    return np.concatenate([frame[row : row + 1][:, ::across] for row in range(0, frame.shape[0], down)])


def memory_to_show(pixels: int, decoding: int, decoded: int) -> int:
    """Return the peak in bytes: while decoding, or while the frame and its 16-bit levels coexist."""
    return max(decoding, decoded + 2 * pixels) + _WORKING_BYTES * min(pixels, _STRIP_PIXELS)


def drop_equal_channels(frame: Frame) -> Frame:
    """Reduce a colour frame with three equal channels to one channel. Other frames stay as they are."""
    if len(frame.shape) == 3 and all(
        np.array_equal(strip[..., 0], strip[..., other]) for strip in strips(frame) for other in (1, 2)
    ):
        return MappedFrame(frame, lambda strip: strip[..., 0])
    return frame


def luma(colours: StoredValues) -> NDArray[np.float32]:
    return np.asarray(colours.astype(np.float32) @ _LUMA)


def stretch_full_range(frame: Frame) -> Frame:
    """Make the lowest value black and the highest white. A flat frame and NaN become black."""
    frame = drop_equal_channels(frame)
    if len(frame.shape) == 3:
        frame = MappedFrame(frame, luma)
    low, high = value_range(frame) or (0, 0)
    return MappedFrame(frame, partial(stretch, low=low, high=high))


def stretch(values: StoredValues, low: float, high: float) -> NDArray[np.float32]:
    levels = np.subtract(values, low, dtype=np.float32 if values.itemsize <= 2 else np.float64)
    levels /= (high - low) or 1
    return clip_greys(levels) if values.dtype.kind == "f" else levels.astype(np.float32, copy=False)


def clip_greys(levels: StoredValues) -> NDArray[np.float32]:
    """Clip to the range from 0 to 1. NaN becomes black."""
    return np.asarray(np.fmin(np.fmax(levels, 0), 1), np.float32)


def hash_frames(frames: Iterable[Frame]) -> str:
    """Return a checksum of the pixel values that does not depend on how a file encodes them.

    Databases and models keep these checksums: a change here makes every known image look new.
    """
    digest = hashlib.sha256()
    for frame in map(drop_equal_channels, frames):
        kind = _canonical_type(frame)
        digest.update(f"{frame.shape} {kind.str}\n".encode())
        for strip in strips(frame):
            digest.update(np.ascontiguousarray(strip, kind).data)
    return digest.hexdigest()


def _canonical_type(frame: Frame) -> np.dtype[Any]:
    """The values alone decide the type, so that 8-bit values match whether stored in 8 bits or in 16."""
    if frame.dtype.kind == "f":
        return np.dtype("<f8")
    low, high = (0, 0) if frame.dtype == np.uint8 else value_range(frame) or (0, 0)
    narrow = (
        kind for kind in ("u1", "<u2", "<i2") if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max
    )
    return np.dtype(next(narrow, "<i8"))
