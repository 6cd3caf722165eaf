"""Convert stored values of any type to grey levels between 0 and 1."""

from functools import partial

import numpy as np

from trigpoint_ml.imaging.frame import (
    Frame,
    MappedFrame,
    StoredValues,
    drop_equal_channels,
    luma,
    value_range,
)
from trigpoint_ml.types import Pixels


def stretch_full_range(frame: Frame) -> Frame:
    """Make the lowest value black and the highest white. A flat frame and NaN become black."""
    frame = drop_equal_channels(frame)
    if len(frame.shape) == 3:
        frame = MappedFrame(frame, luma)
    low, high = value_range(frame) or (0, 0)
    return MappedFrame(frame, partial(stretch, low=low, high=high))


def stretch(values: StoredValues, low: float, high: float) -> Pixels:
    levels = np.subtract(values, low, dtype=np.float32 if values.itemsize <= 2 else np.float64)
    levels /= (high - low) or 1
    return clip_greys(levels) if values.dtype.kind == "f" else levels.astype(np.float32, copy=False)


def clip_greys(levels: StoredValues) -> Pixels:
    """Clip to the range from 0 to 1. NaN becomes black."""
    return np.asarray(np.fmin(np.fmax(levels, 0), 1), np.float32)
