"""A frame in 16 bits with nothing clipped, so that a viewer can window it again."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trigpoint_ml.arrays import Floats
from trigpoint_ml.imaging.attributes import text
from trigpoint_ml.imaging.dicom import DicomImage
from trigpoint_ml.imaging.dicom_file import read_attributes
from trigpoint_ml.imaging.display import as_displayed
from trigpoint_ml.imaging.reading import read_header, read_pixels
from trigpoint_ml.imaging.refusals import refusing

_HIGHEST = 2**16 - 1
_STRIPS = 128


@dataclass(frozen=True, eq=False)
class Levels:
    """A straight window from `black` to `white` shows what `read_pixels` gives. Higher is always brighter."""

    values: NDArray[np.uint16]
    black: float
    white: float


def read_levels(path: Path, frame: int, name: str) -> Levels:
    header = read_header(path, name)
    is_in_dicom = header.dicom and 1 <= frame <= header.frames
    if is_in_dicom and (levels := _unclipped(path, frame - 1, name)):
        return levels
    return Levels(np.rint(read_pixels(path, frame, name) * _HIGHEST).astype(np.uint16), 0, _HIGHEST)


def _unclipped(path: Path, index: int, name: str) -> Levels | None:
    """None for colour and for more than 16 bits, which are given as displayed."""
    with path.open("rb") as stream, refusing(name, "its pixel data is cut off or damaged"):
        dataset = read_attributes(stream, name)
        if not text(dataset, "PhotometricInterpretation").startswith("MONOCHROME"):
            return None
        stream.seek(0)
        (stored,) = DicomImage(path, stream, name).stored(range(index, index + 1))
        if stored.ndim > 2 or stored.itemsize > 2:
            return None
        low, high = int(stored.min()), int(stored.max())
        curve = as_displayed(np.arange(low, high + 1).astype(stored.dtype)[None], dataset, index)[0]

    greys = _continued(curve.astype(np.float64))
    darkest, span = float(greys.min()), float(np.ptp(greys)) or 1.0
    table = np.rint((greys - darkest) * _HIGHEST / span).astype(np.uint16)
    values = np.empty(stored.shape, np.uint16)
    # In strips, whose indices stay in the processor's cache.
    for strip, out in zip(np.array_split(stored, _STRIPS), np.array_split(values, _STRIPS), strict=True):
        table.take(np.subtract(strip, low, dtype=np.intp), out=out, mode="clip")
    return Levels(values, black=-darkest * _HIGHEST / span, white=(1 - darkest) * _HIGHEST / span)


def _continued(curve: Floats) -> Floats:
    """Carries the curve on past black and white, at its mean slope, where the window had cut it flat."""
    changes = np.flatnonzero(np.diff(curve))
    if not len(changes):  # a flat frame, or a window that misses every pixel and would show nothing
        return curve if len(curve) == 1 else np.linspace(0, 1, len(curve))
    first, last = changes[0], changes[-1] + 1
    slope = (curve[last] - curve[first]) / (last - first)
    steps = np.arange(len(curve))
    return np.asarray(curve + slope * (steps - steps.clip(first, last)))
