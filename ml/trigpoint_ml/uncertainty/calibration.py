"""One landmark's calibration: its bins, and its 90% region by split conformal prediction."""

import math
from fractions import Fraction

import numpy as np

from trigpoint_ml.types import Floats, Record
from trigpoint_ml.uncertainty.binning import QuantileBins

COVERAGE = Fraction(9, 10)
_MIN_POINTS_PER_BIN = 2


class LandmarkCalibration(Record):
    points: int
    bins: QuantileBins
    region_scale: float


def calibrate_landmark(
    uncertainties: Floats, errors: Floats, scores: Floats, bins: int, merged: bool = False
) -> LandmarkCalibration | None:
    """Return None if too few held-out images have the landmark. Its points are then always flagged."""
    usable = np.isfinite([uncertainties, errors, scores]).all(axis=0)
    scale = conformal_scale(scores[usable])
    if scale is None or usable.sum() < _MIN_POINTS_PER_BIN * bins:
        return None
    return LandmarkCalibration(
        points=int(usable.sum()),
        bins=QuantileBins.fit(uncertainties[usable], errors[usable], bins, merged),
        region_scale=scale,
    )


def mahalanobis_scores(offsets: Floats, covariances: Floats) -> Floats:
    """Return d' inverse(C) d, for offsets (..., 2) and covariances (..., 2, 2)."""
    return np.asarray((offsets * np.linalg.solve(covariances, offsets[..., None])[..., 0]).sum(axis=-1))


def conformal_scale(scores: Floats) -> float | None:
    """Return the ceil((n + 1) 0.9)-th smallest score, or None if there are too few scores."""
    rank = math.ceil((len(scores) + 1) * COVERAGE)
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else None
