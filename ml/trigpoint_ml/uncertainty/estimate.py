"""What a model says of one landmark, and whether a person must look at it."""

import math
from enum import StrEnum
from fractions import Fraction

import numpy as np

from trigpoint_ml.types import Floats, Record
from trigpoint_ml.uncertainty.binning import Bounds


class Reason(StrEnum):
    UNFAMILIAR = "unfamiliar image"
    NOT_FINITE = "non-finite uncertainty"
    NO_SPACING = "unknown spacing"
    IMPLAUSIBLE_SCALE = "implausible scale"
    NOT_CALIBRATED = "too little calibration data"
    HIGH_UNCERTAINTY = "high uncertainty"
    TOP_BIN = "top bin"
    HIGH_RISK = "high risk"
    CLASS_IN_DOUBT = "class in doubt"


OUTSIDE_CALIBRATION = (Reason.UNFAMILIAR, Reason.IMPLAUSIBLE_SCALE)
"""On such an image the calibration does not hold, so there is no typical error and no interval."""


class Region(Record):
    """A point p is inside when (p - c)' inverse(cov) (p - c) <= scale, with c the estimate."""

    cov_xx: float
    cov_xy: float
    cov_yy: float
    scale: float | None

    def covers(self, dx: float, dy: float) -> bool | None:
        if self.scale is None:
            return None
        covariance = np.array([[self.cov_xx, self.cov_xy], [self.cov_xy, self.cov_yy]])
        return bool(mahalanobis_scores(np.array([dx, dy]), covariance) <= self.scale)


# JOINED: Whose doubt it is, which decides what would help.


class Doubt(StrEnum):
    MODEL = "the model does not know"
    """More training data would help."""
    READERS = "readers would disagree"
    """A second reader would help."""


class Estimate(Record):
    """In the pixels of the stored image."""

    name: str
    x: float
    y: float
    uncertainty: float | None = None
    bin: int | None = None
    flagged: bool = False
    reason: Reason | None = None
    region: Region | None = None
    typical_error_mm: Bounds | None = None
    doubt: Doubt | None = None
    """None where the model never saw several readers place this landmark."""
    reader_spread_mm: float | None = None
    """The root mean square distance of a reader from the mean of many readers."""


# JOINED: 90% regions by split conformal prediction.


COVERAGE = Fraction(9, 10)


def mahalanobis_scores(offsets: Floats, covariances: Floats) -> Floats:
    """d' inverse(C) d, for offsets (..., 2) and covariances (..., 2, 2)."""
    return np.asarray((offsets * np.linalg.solve(covariances, offsets[..., None])[..., 0]).sum(axis=-1))


def conformal_scale(scores: Floats) -> float | None:
    """The ceil((n + 1) 0.9)-th smallest score; None where there are too few to have one."""
    rank = math.ceil((len(scores) + 1) * COVERAGE)
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else None
