"""A checksum of pixel values that does not depend on how a file encodes them."""

import hashlib
from collections.abc import Iterable

import numpy as np

from trigpoint_ml.imaging.grey import Stored, without_false_colour


def checksum_of(frames: Iterable[Stored]) -> str:
    """Checksums are kept in databases and models: a change here makes every known image look new."""
    digest = hashlib.sha256()
    for frame in frames:
        values = _canonical(without_false_colour(frame))
        digest.update(f"{values.shape} {values.dtype.str}\n".encode())
        digest.update(values.data)
    return digest.hexdigest()


def _canonical(values: Stored) -> Stored:
    """Little-endian, in a type that the values alone decide, so that 8 bits kept in 16 match 8 in 8."""
    if values.dtype.kind == "f":
        return np.ascontiguousarray(values, "<f8")
    low, high = int(values.min()), int(values.max())
    narrow = (
        kind for kind in ("u1", "<u2", "<i2") if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max
    )
    return np.ascontiguousarray(values, next(narrow, "<i8"))
