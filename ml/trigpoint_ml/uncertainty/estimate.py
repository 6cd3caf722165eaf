"""What a model says of one landmark, and whether a person must look at it."""

from enum import StrEnum

import numpy as np

from trigpoint_ml.labels.label import UNFAMILIAR_IMAGE
from trigpoint_ml.types import Record
from trigpoint_ml.uncertainty.binning import ErrorBounds
from trigpoint_ml.uncertainty.calibration import mahalanobis_scores


class FlagReason(StrEnum):
    UNFAMILIAR = UNFAMILIAR_IMAGE
    NOT_FINITE = "non-finite uncertainty"
    NO_SPACING = "unknown spacing"
    IMPLAUSIBLE_SCALE = "implausible scale"
    NOT_CALIBRATED = "too little calibration data"
    HIGH_UNCERTAINTY = "high uncertainty"
    TOP_BIN = "top bin"
    HIGH_RISK = "high risk"
    CLASS_IN_DOUBT = "class in doubt"


OUTSIDE_CALIBRATION = (FlagReason.UNFAMILIAR, FlagReason.IMPLAUSIBLE_SCALE)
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


class UncertaintySource(StrEnum):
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
    reason: FlagReason | None = None
    region: Region | None = None
    typical_error_mm: ErrorBounds | None = None
    doubt: UncertaintySource | None = None
    """None where the model never saw several readers place this landmark."""
    reader_spread_mm: float | None = None
    """The root mean square distance of a reader from the mean of many readers."""
