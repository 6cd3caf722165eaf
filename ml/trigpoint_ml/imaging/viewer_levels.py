"""A frame as integers for the viewer: in 16 bits with nothing clipped, or in 8 bits as displayed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trigpoint_ml.imaging.dicom.display import GreyPipeline
from trigpoint_ml.imaging.dicom.image import DicomImage
from trigpoint_ml.imaging.frame import Frame, MappedFrame, StoredValues, as_array
from trigpoint_ml.imaging.reader import open_with_frame
from trigpoint_ml.types import Floats

_HIGHEST = 2**16 - 1


@dataclass(frozen=True, eq=False)
class Levels:
    """A linear window from `black` to `white` shows what `read_pixels` gives. Higher is always brighter."""

    values: NDArray[np.uint16]
    black: float
    white: float


def read_levels(path: Path, frame: int, name: str) -> Levels:
    """Read levels that a viewer can window again. Colour and over 16 bits are given as displayed."""
    with open_with_frame(path, frame, name) as image:
        if isinstance(image, DicomImage) and (pipeline := image.tabular_pipeline(frame - 1)):
            return _unclipped_levels(pipeline)
        return Levels(_quantise(image.displayed(frame - 1), np.uint16), 0, _HIGHEST)


def read_8_bit_pixels(path: Path, frame: int, name: str) -> NDArray[np.uint8]:
    """Read the same greys as `read_pixels`, from 0 to 255."""
    with open_with_frame(path, frame, name) as image:
        return _quantise(image.displayed(frame - 1), np.uint8)


def _quantise(greys: Frame, dtype: type[np.uint8 | np.uint16]) -> StoredValues:
    return as_array(MappedFrame(greys, lambda strip: np.rint(strip * np.iinfo(dtype).max)), dtype)


def _unclipped_levels(pipeline: GreyPipeline) -> Levels:
    greys = _extend_curve(pipeline.greys(pipeline.levels).astype(np.float64))
    # Padding is level 0, which must not be lighter than the window's black.
    darkest = min(float(greys.min()), 0) if pipeline.has_padding else float(greys.min())
    span = float(greys.max()) - darkest or 1.0
    table = np.rint((greys - darkest) * _HIGHEST / span).astype(np.uint16)
    values = as_array(pipeline.look_up(table), np.uint16)
    return Levels(values, black=-darkest * _HIGHEST / span, white=(1 - darkest) * _HIGHEST / span)


def _extend_curve(curve: Floats) -> Floats:
    """Extend the curve past black and white at its mean slope, where the window had clipped it."""
    changes = np.flatnonzero(np.diff(curve))
    if not len(changes):
        return curve
    first, last = changes[0], changes[-1] + 1
    slope = (curve[last] - curve[first]) / (last - first)
    steps = np.arange(len(curve))
    return np.asarray(curve + slope * (steps - steps.clip(first, last)))
