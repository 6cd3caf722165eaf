"""Types that every layer shares: arrays, and the base class of records."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Pixels = NDArray[np.float32]
"""An image as rows by columns, from 0 (black on screen) to 1 (white)."""


class Record(BaseModel):
    """An immutable value that is stored or sent as JSON."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, json_schema_serialization_defaults_required=True
    )
