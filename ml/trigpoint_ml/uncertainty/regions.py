"""90% regions by split conformal prediction."""

import math
from fractions import Fraction

import numpy as np

from trigpoint_ml.arrays import Floats

COVERAGE = Fraction(9, 10)


def mahalanobis_scores(offsets: Floats, covariances: Floats) -> Floats:
    """d' inverse(C) d, for offsets (..., 2) and covariances (..., 2, 2)."""
    return np.asarray((offsets * np.linalg.solve(covariances, offsets[..., None])[..., 0]).sum(axis=-1))


def conformal_scale(scores: Floats) -> float | None:
    """The ceil((n + 1) 0.9)-th smallest score; None where there are too few to have one."""
    rank = math.ceil((len(scores) + 1) * COVERAGE)
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else None
