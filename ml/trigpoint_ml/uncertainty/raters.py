"""How far readers scatter around their mean: the model that serves. Free of torch.

With x the logarithm of the heatmap's spread, a reader's mean squared distance on landmark j is

    variance_j exp(slope x).

A slope of zero is one Gaussian a landmark. On real raters the latent model of `offsets` does no better.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import scipy
from pydantic import Field

from trigpoint_ml.geometry import pixel_size
from trigpoint_ml.imaging.canvas import Canvas
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.types import Floats, Record
from trigpoint_ml.uncertainty.calibration import COVERAGE
from trigpoint_ml.uncertainty.cues import Cues
from trigpoint_ml.uncertainty.estimate import Estimate, FlagReason, Region, UncertaintySource

RATER_CUE = "spread"
_MIN_IMAGES = 10

# At 2, the readers' scatter is in proportion to the heatmap's.
_STEEPEST, _SLOPE_PRIOR = 4.0, 1.0
_LEAST_VARIANCE = 1e-6


class LandmarkScatter(Record):
    images: int
    variance: float = Field(gt=0)
    widest: float
    """The largest cue that was seen. Beyond it, nothing says that readers are in any more doubt."""


class RaterModel(Record):
    slope: float
    landmarks: tuple[LandmarkScatter | None, ...]
    """None where several readers placed the landmark on too few images."""

    def spreads(self, cues: Floats) -> Floats:
        """Root mean square distances for cues (..., landmarks); NaN where unknown."""
        known = [(each.variance, each.widest) if each else (np.nan, np.nan) for each in self.landmarks]
        variances, widest = np.transpose(known)
        return np.asarray(np.sqrt(variances * np.exp(self.slope * np.minimum(cues, widest))))

    @classmethod
    def fit(cls, cues: Floats, squares: Floats, freedom: Floats) -> Self | None:
        """The most probable parameters, from (images, landmarks) of cues and of what `scatter_of` gives."""
        usable = (freedom > 0) & np.isfinite(cues)
        usable &= usable.sum(axis=0) >= _MIN_IMAGES
        if not usable.any():
            return None
        x, squares, freedom = (np.where(usable, each, 0) for each in (cues, squares, freedom))

        def variances(slope: float) -> Floats:
            pooled = (squares * np.exp(-slope * x)).sum(axis=0) / np.maximum(freedom.sum(axis=0), 1)
            return np.asarray(np.maximum(pooled, _LEAST_VARIANCE))

        def cost(slope: float) -> float:
            return float(
                (freedom * (np.log(variances(slope)) + slope * x)).sum() + (slope / _SLOPE_PRIOR) ** 2 / 2
            )

        slope = scipy.optimize.minimize_scalar(cost, bounds=(0, _STEEPEST)).x
        landmarks = tuple(
            LandmarkScatter(images=own.sum(), variance=variance, widest=seen[own].max())
            if own.any()
            else None
            for own, seen, variance in zip(usable.T, cues.T, variances(slope), strict=True)
        )
        return cls(slope=slope, landmarks=landmarks)


def rater_scatter(by_rater: Floats) -> tuple[Floats, Floats]:
    """For each landmark of one image: the sum of squared distances from the mean, and the raters less one."""
    raters = np.isfinite(by_rater).all(axis=-1).sum(axis=0)
    mean = np.nansum(by_rater, axis=0) / np.maximum(raters, 1)[:, None]
    return np.nansum((by_rater - mean) ** 2, axis=(0, -1)), np.maximum(raters - 1.0, 0)


# JOINED: Whose doubt an estimate's is.


_BEYOND_THE_MODEL = (FlagReason.UNFAMILIAR, FlagReason.NOT_FINITE, FlagReason.NOT_CALIBRATED)
# The scale at which a Gaussian's own covariance holds that share of it.
_GAUSSIAN_SCALE = -2 * math.log(1 - COVERAGE)


def attribute_uncertainty(
    estimates: Sequence[Estimate], readers: RaterModel | None, cues: Cues, canvas: Canvas, tolerance_mm: float
) -> list[Estimate]:
    """For estimates that have their flags."""
    spreads = (
        readers.spreads(cues[RATER_CUE]) if readers and canvas.spacing else np.full(len(estimates), np.nan)
    )
    pixel_mm = pixel_size(canvas.spacing) * canvas.from_image.scale
    return [_explained(*each, pixel_mm, tolerance_mm) for each in zip(estimates, spreads, strict=True)]


def _explained(estimate: Estimate, spread: float, pixel_mm: Floats, tolerance_mm: float) -> Estimate:
    """It is the readers' where two of them differ by over the tolerance, and by more than the model errs."""
    if estimate.reason in _BEYOND_THE_MODEL:
        return estimate.model_copy(update={"doubt": UncertaintySource.MODEL})
    if not np.isfinite(spread):
        return estimate
    between_two = math.sqrt(2) * spread
    doubt = (
        UncertaintySource.READERS
        if between_two > max(tolerance_mm, _error(estimate.region, pixel_mm))
        else UncertaintySource.MODEL
    )
    return estimate.model_copy(update={"doubt": doubt, "reader_spread_mm": float(spread)})


def _error(region: Region | None, pixel_mm: Floats) -> float:
    """The root mean square distance from a label, under the Gaussian that has this 90% region."""
    if not region or region.scale is None:
        return math.inf
    return math.sqrt(pixel_mm**2 @ (region.cov_xx, region.cov_yy) * region.scale / _GAUSSIAN_SCALE)


# JOINED: Teaching a trained model where readers disagree, from the images that several of them read.


# Each image costs a prediction, and this many fix a landmark's spread to a few percent.
_ENOUGH_IMAGES = 100


def select_multi_rater(examples: Iterable[Example]) -> list[Example]:
    """Those that are worth a prediction, the earlier ones first."""
    chosen, counts = [], np.zeros(1, int)
    for example in examples:
        if example.by_rater is None or not example.spacing:
            continue
        _, freedom = rater_scatter(example.by_rater)
        if ((freedom > 0) & (counts < _ENOUGH_IMAGES)).any():
            chosen.append(example)
            counts = counts + (freedom > 0)
    return chosen if counts.max() >= _MIN_IMAGES else []
