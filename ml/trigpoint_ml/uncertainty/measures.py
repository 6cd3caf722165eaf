"""The uncertainty measures. Each gives a point and an uncertainty, for which larger is always worse."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from trigpoint_ml.types import Floats
from trigpoint_ml.uncertainty.votes import DEFAULT_RULE, Votes

_EPSILON = 1e-6


class HeatmapStats(NamedTuple):
    """The statistics of each landmark's heatmap, in canvas pixels."""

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
    """The statistics of the members' mean heatmap."""
    votes: Votes | None = None
    """None unless the measure needs votes."""

    @property
    def disagreement(self) -> Floats:
        """The members' mean distance from their mean point."""
        offsets = self.member_points - self.member_points.mean(axis=0)
        return np.asarray(np.linalg.norm(offsets, axis=-1).mean(axis=0))


class ScoredPoints(NamedTuple):
    points: Floats
    uncertainties: Floats


def _single_heatmap_activation(output: EnsembleOutput, spacing_mm: float) -> ScoredPoints:
    """S-MHA: 1 / peak of one member's heatmap."""
    return ScoredPoints(output.member_points[0], invert_peaks(output.first_member_peaks))


def _ensemble_heatmap_activation(output: EnsembleOutput, spacing_mm: float) -> ScoredPoints:
    """E-MHA: 1 / peak of the mean heatmap."""
    return ScoredPoints(output.mean.points, invert_peaks(output.mean.peaks))


def _coordinate_variance(output: EnsembleOutput, spacing_mm: float) -> ScoredPoints:
    """E-CPV: the mean of the members' points, and their mean distance from it in mm."""
    return ScoredPoints(output.member_points.mean(axis=0), output.disagreement * spacing_mm)


def _expected_radial_error(output: EnsembleOutput, spacing_mm: float) -> ScoredPoints:
    """The mean distance from the point under the mean heatmap, in mm (McCouat and Voiculescu)."""
    return ScoredPoints(output.mean.points, output.mean.radial_errors * spacing_mm)


def _peak_patch(output: EnsembleOutput, spacing_mm: float) -> ScoredPoints:
    """The hottest patch's vote, and 1 / its heat."""
    assert output.votes
    return ScoredPoints(output.votes.points[:, 0], invert_peaks(output.votes.heat[:, 0]))


def _adaptive_prediction(output: EnsembleOutput, spacing_mm: float) -> ScoredPoints:
    """The hot patches' mean vote under the default rule, and 1 / the greatest heat."""
    assert output.votes
    return ScoredPoints(output.votes.average([DEFAULT_RULE]), invert_peaks(output.votes.heat[:, 0]))


def invert_peaks(peaks: Floats) -> Floats:
    return 1 / (np.maximum(peaks, 0) + _EPSILON)


def restore_peaks(inverted_peaks: Floats) -> Floats:
    return np.maximum(1 / inverted_peaks - _EPSILON, 0)


class UncertaintyMeasure(NamedTuple):
    score: Callable[[EnsembleOutput, float], ScoredPoints]
    """Its second argument is the canvas's spacing in mm."""
    passes: Literal["dropout", "augmentation"] | None = None
    """The kind of passes that stand in for the members."""
    needs_patches: bool = False
    """The measure needs a PHD localiser, and fits a `VoteRule` for each landmark."""
    needs_votes: bool = False


MEASURES = {
    # The radial error stands in until calibration has fitted the risk model.
    "learned-risk": UncertaintyMeasure(_expected_radial_error),
    "s-mha": UncertaintyMeasure(_single_heatmap_activation),
    "e-mha": UncertaintyMeasure(_ensemble_heatmap_activation),
    "e-cpv": UncertaintyMeasure(_coordinate_variance),
    "radial-error": UncertaintyMeasure(_expected_radial_error),
    "dropout-mha": UncertaintyMeasure(_ensemble_heatmap_activation, "dropout"),
    "dropout-cpv": UncertaintyMeasure(_coordinate_variance, "dropout"),
    "tta-mha": UncertaintyMeasure(_ensemble_heatmap_activation, "augmentation"),
    "tta-cpv": UncertaintyMeasure(_coordinate_variance, "augmentation"),
    "peak-patch": UncertaintyMeasure(_peak_patch, needs_patches=True, needs_votes=True),
    # A PHD localiser's heatmaps are its smoothed candidates.
    "candidate-smoothing": UncertaintyMeasure(_ensemble_heatmap_activation, needs_patches=True),
    "adaptive-prediction": UncertaintyMeasure(_adaptive_prediction, needs_patches=True, needs_votes=True),
}
