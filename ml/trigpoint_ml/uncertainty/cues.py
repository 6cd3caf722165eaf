"""What the members, the stages, the heatmaps and the shape each know of a point's error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from trigpoint_ml.geometry import Transform
from trigpoint_ml.types import Floats
from trigpoint_ml.uncertainty.measures import Measured, Readings
from trigpoint_ml.uncertainty.votes import Rule

Cues = dict[str, Floats]

PRIOR_WEIGHTS = {
    "far_mass": 0.6,
    "coarse_far_mass": 0.1,
    "image_far_mass": 0.1,
    "spread": 0.5,
    "coarse_spread": 0.0,
    "last_spread": 0.3,
    "disagreement": 0.2,
    "coarse_disagreement": 0.1,
    "stage_distance": 0.4,
    "misfit": 0.2,
    "training_error": 1.5,
}
"""Log odds of a gross error for each unit of a cue, by cross-validation on cephalograms.

Sixty calibration images hold some twenty gross errors: enough to adjust these, too few to find them.
"""


# JOINED: What each stage says of one image. Lengths are in canvas pixels.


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


def cues_of(stages: Stages, training_errors: Floats) -> Cues:
    """Logarithms, one value a landmark, each with a floor under which differences mean nothing."""

    def length(pixels: Floats, floor: float) -> Floats:
        return np.log(pixels / stages.tolerance + floor)

    closest, coarse = stages.closest, stages.coarse
    far_mass = np.log(closest.mean.far_masses + 1e-6)
    return {
        "far_mass": far_mass,
        "coarse_far_mass": np.log(coarse.mean.far_masses + 1e-6),
        "image_far_mass": np.full_like(far_mass, far_mass.mean()),
        "spread": length(closest.mean.radial_errors, 0.01),
        "coarse_spread": length(coarse.mean.radial_errors, 0.01),
        "last_spread": length(np.sqrt(np.trace(stages.covariances, axis1=-2, axis2=-1)), 0.01),
        "disagreement": length(closest.disagreement(), 0.075),
        "coarse_disagreement": length(coarse.disagreement(), 0.15),
        "stage_distance": length(np.linalg.norm(closest.mean.points - coarse.mean.points, axis=-1), 0.25),
        "misfit": length(stages.misfits, 0.5),
        # What stays wrong even on the training images is the labels' own noise.
        "training_error": length(training_errors, 0.01),
    }


def stack(by_image: list[Cues]) -> Cues:
    return {name: np.array([cues[name] for cues in by_image]) for name in PRIOR_WEIGHTS}
