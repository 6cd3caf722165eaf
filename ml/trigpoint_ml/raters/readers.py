"""How far readers scatter around their mean: the model that serves. Free of torch.

With x the logarithm of the heatmap's spread, a reader's mean squared distance on landmark j is

    variance_j exp(slope x).

A slope of zero is one Gaussian a landmark. On real raters the latent model of `offsets` does no better.
"""

from typing import Self

import numpy as np
import scipy
from pydantic import Field

from trigpoint_ml.arrays import Floats
from trigpoint_ml.records import Record

CUE = "spread"
FEWEST_IMAGES = 10

# At 2, the readers' scatter is in proportion to the heatmap's.
_STEEPEST, _SLOPE_PRIOR = 4.0, 1.0
_LEAST_VARIANCE = 1e-6


class Scatter(Record):
    images: int
    variance: float = Field(gt=0)
    widest: float
    """The largest cue that was seen. Beyond it, nothing says that readers are in any more doubt."""


class Readers(Record):
    slope: float
    landmarks: tuple[Scatter | None, ...]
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
        usable &= usable.sum(axis=0) >= FEWEST_IMAGES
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
            Scatter(images=own.sum(), variance=variance, widest=seen[own].max()) if own.any() else None
            for own, seen, variance in zip(usable.T, cues.T, variances(slope), strict=True)
        )
        return cls(slope=slope, landmarks=landmarks)


def scatter_of(by_rater: Floats) -> tuple[Floats, Floats]:
    """For each landmark of one image: the sum of squared distances from the mean, and the raters less one."""
    raters = np.isfinite(by_rater).all(axis=-1).sum(axis=0)
    mean = np.nansum(by_rater, axis=0) / np.maximum(raters, 1)[:, None]
    return np.nansum((by_rater - mean) ** 2, axis=(0, -1)), np.maximum(raters - 1.0, 0)
