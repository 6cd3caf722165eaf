"""What held-out errors say of one landmark's uncertainty."""

import math
from fractions import Fraction

import numpy as np

from trigpoint_ml.types import Floats, Record
from trigpoint_ml.uncertainty.binning import QuantileBins

_FEWEST_POINTS_A_BIN = 2


class LandmarkCalibration(Record):
    points: int
    bins: QuantileBins
    region_scale: float


def calibrate_landmark(
    uncertainties: Floats, errors: Floats, scores: Floats, bins: int, merged: bool = False
) -> LandmarkCalibration | None:
    """None where too few held-out images have this landmark. Its points are then always flagged."""
    usable = np.isfinite([uncertainties, errors, scores]).all(axis=0)
    scale = conformal_scale(scores[usable])
    if scale is None or usable.sum() < _FEWEST_POINTS_A_BIN * bins:
        return None
    return LandmarkCalibration(
        points=int(usable.sum()),
        bins=QuantileBins.fit(uncertainties[usable], errors[usable], bins, merged),
        region_scale=scale,
    )


# JOINED: 90% regions by split conformal prediction.


COVERAGE = Fraction(9, 10)


def mahalanobis_scores(offsets: Floats, covariances: Floats) -> Floats:
    """d' inverse(C) d, for offsets (..., 2) and covariances (..., 2, 2)."""
    return np.asarray((offsets * np.linalg.solve(covariances, offsets[..., None])[..., 0]).sum(axis=-1))


def conformal_scale(scores: Floats) -> float | None:
    """The ceil((n + 1) 0.9)-th smallest score; None where there are too few to have one."""
    rank = math.ceil((len(scores) + 1) * COVERAGE)
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else None
