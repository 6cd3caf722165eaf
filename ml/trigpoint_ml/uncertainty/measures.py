"""Uncertainty measures. Each has its own point, and larger is always worse."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from trigpoint_ml.types import Floats
from trigpoint_ml.uncertainty.votes import DEFAULT_RULE, Votes

MeasureName = Literal[
    "learned-risk",
    "s-mha",
    "e-mha",
    "e-cpv",
    "radial-error",
    "dropout-mha",
    "dropout-cpv",
    "tta-mha",
    "tta-cpv",
    "peak-patch",
    "candidate-smoothing",
    "adaptive-prediction",
]
AUGMENTATION_MEASURES = ("tta-mha", "tta-cpv")
DROPOUT_MEASURES = ("dropout-mha", "dropout-cpv")
VOTE_MEASURES = ("peak-patch", "adaptive-prediction")
PATCH_MEASURES = (*VOTE_MEASURES, "candidate-smoothing")

_EPSILON = 1e-6


class HeatmapStats(NamedTuple):
    """What one set of heatmaps says of each landmark, in canvas pixels."""

    points: Floats
    peaks: Floats
    covariances: Floats
    radial_errors: Floats
    far_masses: Floats
    """The share of the heatmap that lies a gross error's distance from the point."""


class EnsembleOutput(NamedTuple):
    member_points: Floats
    first_member_peaks: Floats
    mean: HeatmapStats
    """Of the members' mean heatmap."""
    votes: Votes | None = None
    """Where the measure reads them."""

    def disagreement(self) -> Floats:
        """The members' mean distance from their mean point."""
        offsets = self.member_points - self.member_points.mean(axis=0)
        return np.asarray(np.linalg.norm(offsets, axis=-1).mean(axis=0))


class ScoredPoints(NamedTuple):
    points: Floats
    uncertainties: Floats


def single_heatmap_activation(readings: EnsembleOutput, spacing_mm: float) -> ScoredPoints:
    """S-MHA: 1 / peak of one member's heatmap."""
    return ScoredPoints(readings.member_points[0], invert_peaks(readings.first_member_peaks))


def ensemble_heatmap_activation(readings: EnsembleOutput, spacing_mm: float) -> ScoredPoints:
    """E-MHA: 1 / peak of the mean heatmap."""
    return ScoredPoints(readings.mean.points, invert_peaks(readings.mean.peaks))


def coordinate_variance(readings: EnsembleOutput, spacing_mm: float) -> ScoredPoints:
    """E-CPV: the mean of the members' points, and their mean distance from it in mm."""
    return ScoredPoints(readings.member_points.mean(axis=0), readings.disagreement() * spacing_mm)


def expected_radial_error(readings: EnsembleOutput, spacing_mm: float) -> ScoredPoints:
    """The mean distance from the point under the mean heatmap, in mm (McCouat and Voiculescu)."""
    return ScoredPoints(readings.mean.points, readings.mean.radial_errors * spacing_mm)


def peak_patch(readings: EnsembleOutput, spacing_mm: float) -> ScoredPoints:
    """The hottest patch's vote, and 1 / its heat."""
    assert readings.votes
    return ScoredPoints(readings.votes.points[:, 0], invert_peaks(readings.votes.heat[:, 0]))


def adaptive_prediction(readings: EnsembleOutput, spacing_mm: float) -> ScoredPoints:
    """The hot patches' mean vote, and 1 / the greatest heat. Later stages start from this untuned point."""
    assert readings.votes
    return ScoredPoints(readings.votes.averaged([DEFAULT_RULE]), invert_peaks(readings.votes.heat[:, 0]))


def invert_peaks(peaks: Floats) -> Floats:
    return 1 / (np.maximum(peaks, 0) + _EPSILON)


def restore_peaks(inverted_peaks: Floats) -> Floats:
    return np.maximum(1 / inverted_peaks - _EPSILON, 0)


MEASURES: dict[MeasureName, Callable[[EnsembleOutput, float], ScoredPoints]] = {
    # Stands in until held-out errors have taught the risk.
    "learned-risk": expected_radial_error,
    "s-mha": single_heatmap_activation,
    "e-mha": ensemble_heatmap_activation,
    "e-cpv": coordinate_variance,
    "radial-error": expected_radial_error,
    # Passes stand in for the members.
    "dropout-mha": ensemble_heatmap_activation,
    "dropout-cpv": coordinate_variance,
    "tta-mha": ensemble_heatmap_activation,
    "tta-cpv": coordinate_variance,
    "peak-patch": peak_patch,
    # The smoothed candidates are the PHD family's heatmaps.
    "candidate-smoothing": ensemble_heatmap_activation,
    "adaptive-prediction": adaptive_prediction,
}
