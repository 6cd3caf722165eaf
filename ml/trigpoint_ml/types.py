"""What every layer shares: the names of arrays, and the base of all that is stored as JSON."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

# JOINED: Names for the arrays that pass between modules.


Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Pixels = NDArray[np.float32]
"""Rows by columns, from 0 (black on screen) to 1 (white)."""


# JOINED: The base of everything that is stored as JSON.


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, json_schema_serialization_defaults_required=True
    )
