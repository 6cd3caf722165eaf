"""Whose doubt an estimate's is."""

import math
from collections.abc import Sequence

import numpy as np

from trigpoint_ml.arrays import Floats
from trigpoint_ml.imaging.canvas import Canvas
from trigpoint_ml.imaging.geometry import pixel_size
from trigpoint_ml.raters.readers import CUE, Readers
from trigpoint_ml.uncertainty.cues import Cues
from trigpoint_ml.uncertainty.doubt import Doubt
from trigpoint_ml.uncertainty.estimate import Estimate, Reason, Region
from trigpoint_ml.uncertainty.regions import COVERAGE

_BEYOND_THE_MODEL = (Reason.UNFAMILIAR, Reason.NOT_FINITE, Reason.NOT_CALIBRATED)
# The scale at which a Gaussian's own covariance holds that share of it.
_GAUSSIAN_SCALE = -2 * math.log(1 - COVERAGE)


def explain(
    estimates: Sequence[Estimate], readers: Readers | None, cues: Cues, canvas: Canvas, tolerance_mm: float
) -> list[Estimate]:
    """For estimates that have their flags."""
    spreads = readers.spreads(cues[CUE]) if readers and canvas.spacing else np.full(len(estimates), np.nan)
    pixel_mm = pixel_size(canvas.spacing) * canvas.from_image.scale
    return [_explained(*each, pixel_mm, tolerance_mm) for each in zip(estimates, spreads, strict=True)]


def _explained(estimate: Estimate, spread: float, pixel_mm: Floats, tolerance_mm: float) -> Estimate:
    """It is the readers' where two of them differ by over the tolerance, and by more than the model errs."""
    if estimate.reason in _BEYOND_THE_MODEL:
        return estimate.model_copy(update={"doubt": Doubt.MODEL})
    if not np.isfinite(spread):
        return estimate
    between_two = math.sqrt(2) * spread
    doubt = (
        Doubt.READERS if between_two > max(tolerance_mm, _error(estimate.region, pixel_mm)) else Doubt.MODEL
    )
    return estimate.model_copy(update={"doubt": doubt, "reader_spread_mm": float(spread)})


def _error(region: Region | None, pixel_mm: Floats) -> float:
    """The root mean square distance from a label, under the Gaussian that has this 90% region."""
    if not region or region.scale is None:
        return math.inf
    return math.sqrt(pixel_mm**2 @ (region.cov_xx, region.cov_yy) * region.scale / _GAUSSIAN_SCALE)
