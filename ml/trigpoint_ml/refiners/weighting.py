"""How far to follow each later stage: only as far as it lowers held-out error."""

from typing import NamedTuple

import numpy as np

from trigpoint_ml.arrays import Floats

_CHOICES = np.linspace(0, 1, 21)


class Weights(NamedTuple):
    fine: float
    refiner: Floats
    """One a landmark."""

    def blend(self, answers: Floats) -> Floats:
        """From each stage's own points (stages, ..., landmarks, xy), the points after each stage."""
        first, fine, refiner = answers
        second = first + self.fine * (fine - first)
        return np.array([first, second, second + self.refiner[:, None] * (refiner - second)])


def fit_weights(misses: Floats) -> Weights:
    """`misses` are (stages, images, landmarks, xy), from the label to each stage's own point."""
    first, fine, refiner = misses
    # All landmarks share this one, since a weight for each would fit noise. With no data, fine wins.
    totals = np.nansum(_errors(first, fine), axis=(1, 2))
    weight = float(_CHOICES[::-1][totals[::-1].argmin()])
    return Weights(weight, cautious_weights(first + weight * (fine - first), refiner))


def cautious_weights(before: Floats, after: Floats) -> Floats:
    """For each landmark, the smallest weight whose error is within one standard error of the best weight's.

    Error is convex in the weight and zero is among the choices, so no landmark gets worse on these images.
    """
    errors = np.nan_to_num(_errors(before, after))
    best = errors.sum(axis=1).argmin(axis=0)
    losses = errors - np.take_along_axis(errors, best[None, None], axis=0)
    return np.asarray(_CHOICES[(losses.sum(axis=1) <= np.sqrt(np.square(losses).sum(axis=1))).argmax(axis=0)])


def _errors(before: Floats, after: Floats) -> Floats:
    return np.asarray(np.linalg.norm(before + _CHOICES[:, None, None, None] * (after - before), axis=-1))
