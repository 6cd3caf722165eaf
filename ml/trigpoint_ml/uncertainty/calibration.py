"""What held-out errors say of one landmark's uncertainty."""

import numpy as np

from trigpoint_ml.arrays import Floats
from trigpoint_ml.records import Record
from trigpoint_ml.uncertainty.binning import QuantileBins
from trigpoint_ml.uncertainty.regions import conformal_scale

_FEWEST_POINTS_A_BIN = 2


class Calibration(Record):
    points: int
    bins: QuantileBins
    region_scale: float


def calibrate(
    uncertainties: Floats, errors: Floats, scores: Floats, bins: int, merged: bool = False
) -> Calibration | None:
    """None where too few held-out images have this landmark. Its points are then always flagged."""
    usable = np.isfinite([uncertainties, errors, scores]).all(axis=0)
    scale = conformal_scale(scores[usable])
    if scale is None or usable.sum() < _FEWEST_POINTS_A_BIN * bins:
        return None
    return Calibration(
        points=int(usable.sum()),
        bins=QuantileBins.fit(uncertainties[usable], errors[usable], bins, merged),
        region_scale=scale,
    )
