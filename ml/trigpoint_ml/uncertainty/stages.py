"""The outputs of a model's stages for one image, and the weights that blend them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from trigpoint_ml.geometry import Transform
from trigpoint_ml.types import Floats
from trigpoint_ml.uncertainty.measures import EnsembleOutput, ScoredPoints
from trigpoint_ml.uncertainty.votes import VoteRule

# JOINED: What each stage says of one image. Lengths are in canvas pixels.


class Gaussians(NamedTuple):
    points: Floats
    covariances: Floats


@dataclass(frozen=True, eq=False)
class StageOutputs:
    coarse: EnsembleOutput
    measured: ScoredPoints
    """The first stage's points, and the chosen measure of them."""
    fine: EnsembleOutput | None
    refiner: Gaussians | None
    misfits: Floats
    """How far each point lies from where the others would have it."""
    tolerance: float
    to_image: Transform

    @property
    def closest(self) -> EnsembleOutput:
        return self.fine or self.coarse

    @property
    def covariances(self) -> Floats:
        """The last stage's."""
        return (self.refiner or self.closest.mean).covariances

    def under(self, rules: Sequence[VoteRule]) -> Self:
        """With Adaptive Prediction's points for these rules as the first stage's."""
        assert self.coarse.votes
        return replace(self, measured=self.measured._replace(points=self.coarse.votes.averaged(rules)))

    def answers(self) -> Floats:
        """(stages, landmarks, xy) in the image's pixels. A stage that is left out repeats the one before."""
        second = self.fine.mean.points if self.fine else self.measured.points
        third = self.refiner.points if self.refiner else second
        return self.to_image.points(np.array([self.measured.points, second, third]))


# JOINED: How far to follow each later stage: only as far as it lowers held-out error.


_CHOICES = np.linspace(0, 1, 21)


class StageWeights(NamedTuple):
    fine: float
    refiner: Floats
    """One a landmark."""

    def blend(self, answers: Floats) -> Floats:
        """From each stage's own points (stages, ..., landmarks, xy), the points after each stage."""
        first, fine, refiner = answers
        second = first + self.fine * (fine - first)
        return np.array([first, second, second + self.refiner[:, None] * (refiner - second)])


def fit_stage_weights(misses: Floats) -> StageWeights:
    """`misses` are (stages, images, landmarks, xy), from the label to each stage's own point."""
    first, fine, refiner = misses
    # All landmarks share this one, since a weight for each would fit noise. With no data, fine wins.
    totals = np.nansum(_errors(first, fine), axis=(1, 2))
    weight = float(_CHOICES[::-1][totals[::-1].argmin()])
    return StageWeights(weight, fit_refiner_weights(first + weight * (fine - first), refiner))


def fit_refiner_weights(before: Floats, after: Floats) -> Floats:
    """For each landmark, the smallest weight whose error is within one standard error of the best weight's.

    Error is convex in the weight and zero is among the choices, so no landmark gets worse on these images.
    """
    errors = np.nan_to_num(_errors(before, after))
    best = errors.sum(axis=1).argmin(axis=0)
    losses = errors - np.take_along_axis(errors, best[None, None], axis=0)
    return np.asarray(_CHOICES[(losses.sum(axis=1) <= np.sqrt(np.square(losses).sum(axis=1))).argmax(axis=0)])


def _errors(before: Floats, after: Floats) -> Floats:
    return np.asarray(np.linalg.norm(before + _CHOICES[:, None, None, None] * (after - before), axis=-1))
