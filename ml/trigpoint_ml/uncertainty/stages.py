"""What each stage says of one image. Lengths are in canvas pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from trigpoint_ml.arrays import Floats
from trigpoint_ml.imaging.geometry import Transform
from trigpoint_ml.uncertainty.measures import Measured, Readings
from trigpoint_ml.uncertainty.votes import Rule


class Gaussians(NamedTuple):
    points: Floats
    covariances: Floats


@dataclass(frozen=True, eq=False)
class Stages:
    coarse: Readings
    measured: Measured
    """The first stage's points, and the chosen measure of them."""
    fine: Readings | None
    refiner: Gaussians | None
    misfits: Floats
    """How far each point lies from where the others would have it."""
    tolerance: float
    to_image: Transform

    @property
    def closest(self) -> Readings:
        return self.fine or self.coarse

    @property
    def covariances(self) -> Floats:
        """The last stage's."""
        return (self.refiner or self.closest.mean).covariances

    def under(self, rules: Sequence[Rule]) -> Self:
        """With Adaptive Prediction's points for these rules as the first stage's."""
        assert self.coarse.votes
        return replace(self, measured=self.measured._replace(points=self.coarse.votes.averaged(rules)))

    def answers(self) -> Floats:
        """(stages, landmarks, xy) in the image's pixels. A stage that is left out repeats the one before."""
        second = self.fine.mean.points if self.fine else self.measured.points
        third = self.refiner.points if self.refiner else second
        return self.to_image.points(np.array([self.measured.points, second, third]))
