"""How far to follow a refiner: only as far as it lowers held-out error."""

from collections.abc import Sequence

import numpy as np

from trigpoint_ml.arrays import Floats

_CHOICES = np.linspace(0, 1, 21)
_FOLDS = 10


def best_weights(misses: Floats, moves: Floats) -> Floats:
    """For each landmark, the share of the refiner's move that leaves the least mean error.

    Both are (images, landmarks, xy): from the label to the first stage's point, and from there to the
    refiner's. Zero is among the choices and wins ties, so no landmark gets worse on these images.
    """
    errors = np.linalg.norm(misses + _CHOICES[:, None, None, None] * moves, axis=-1)
    return np.asarray(_CHOICES[np.nansum(errors, axis=1).argmin(axis=0)])


def cross_fitted_weights(misses: Floats, moves: Floats, patients: Sequence[str]) -> Floats:
    """(images, landmarks), each row chosen without that patient, so that its errors can calibrate."""
    folds = np.unique(patients, return_inverse=True)[1] % _FOLDS
    weights = np.zeros(misses.shape[:2])
    for fold in np.unique(folds):
        weights[folds == fold] = best_weights(misses[folds != fold], moves[folds != fold])
    return weights
