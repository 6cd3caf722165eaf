"""What each stage says of one image. Lengths are in canvas pixels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trigpoint_ml.arrays import Floats
from trigpoint_ml.imaging.geometry import Transform
from trigpoint_ml.uncertainty.measures import Measured, Readings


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

    def answers(self) -> Floats:
        """(stages, landmarks, xy) in the image's pixels. A stage that is left out repeats the one before."""
        second = self.fine.mean.points if self.fine else self.measured.points
        third = self.refiner.points if self.refiner else second
        return self.to_image.points(np.array([self.measured.points, second, third]))
