"""Names for the arrays that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Pixels = NDArray[np.float32]
"""Rows by columns, from 0 (black on screen) to 1 (white)."""
