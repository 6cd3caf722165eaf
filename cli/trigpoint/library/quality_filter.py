"""The quality filter for downstream studies."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from trigpoint_ml.errors import InputError
from trigpoint_ml.evaluation.quality_filter import ImageMask, choose_dropped_bins, keep_images


def quality_filter(uncertainties: ArrayLike, score: Callable[[ImageMask], float]) -> ImageMask:
    """Which images a downstream study should keep, from their uncertainties (images by landmarks).

    Each landmark is split into 50 bins. Images with a landmark in the worst bin are dropped, then the next,
    until `score` of the mask of kept images, where more is better, has failed to improve twice running.

    >>> errors = np.array([1.0, 9.0, 2.0, 1.0])
    >>> quality_filter([[0.1], [0.9], [0.3], [0.2]], lambda kept: sum(5 - errors[kept])).tolist()
    [True, False, True, True]
    """
    table = np.asarray(uncertainties, float)
    if table.ndim != 2 or not table.size:
        raise InputError(f"the uncertainties have the shape {table.shape}; they must be images by landmarks")
    return keep_images(table, choose_dropped_bins(table, score))
