"""From stored values of any type to grey levels between 0 and 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trigpoint_ml.arrays import Pixels

Stored = NDArray[Any]
"""One frame as its file holds it: rows by columns, and by red, green and blue where it has colour."""

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601, as DICOM and JPEG use


def without_false_colour(values: Stored) -> Stored:
    """One channel of a colour frame whose three are equal; any other frame as it is."""
    if values.ndim == 3 and all(np.array_equal(values[..., 0], values[..., other]) for other in (1, 2)):
        return values[..., 0]
    return values


def full_range(values: Stored) -> Pixels:
    """The lowest value is black and the highest white. A flat frame, and NaN, are black."""
    values = without_false_colour(values)
    if values.ndim == 3:
        values = values.astype(np.float32) @ _LUMA
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        finite = values[np.isfinite(values)]
        lowest, highest = (finite.min(), finite.max()) if finite.size else (0, 0)
        values = np.nan_to_num(values, nan=lowest, neginf=lowest, posinf=highest)
    low, high = float(values.min()), float(values.max())
    levels = np.subtract(values, low, dtype=np.float32 if values.itemsize <= 2 else np.float64)
    levels /= (high - low) or 1
    return levels.astype(np.float32, copy=False)
