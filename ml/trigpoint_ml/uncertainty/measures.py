"""Uncertainty measures. Each has its own point, and larger is always worse."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from trigpoint_ml.arrays import Floats

MeasureName = Literal["learned-risk", "s-mha", "e-mha", "e-cpv", "radial-error"]

_EPSILON = 1e-6


class Reading(NamedTuple):
    """What one set of heatmaps says of each landmark, in canvas pixels."""

    points: Floats
    peaks: Floats
    covariances: Floats
    radial_errors: Floats
    far_masses: Floats
    """The share of the heatmap that lies a gross error's distance from the point."""


class Readings(NamedTuple):
    member_points: Floats
    first_member_peaks: Floats
    mean: Reading
    """Of the members' mean heatmap."""

    def disagreement(self) -> Floats:
        """The members' mean distance from their mean point."""
        offsets = self.member_points - self.member_points.mean(axis=0)
        return np.asarray(np.linalg.norm(offsets, axis=-1).mean(axis=0))


class Measured(NamedTuple):
    points: Floats
    uncertainties: Floats


def single_heatmap_activation(readings: Readings, spacing_mm: float) -> Measured:
    """S-MHA: 1 / peak of one member's heatmap."""
    return Measured(readings.member_points[0], invert_peaks(readings.first_member_peaks))


def ensemble_heatmap_activation(readings: Readings, spacing_mm: float) -> Measured:
    """E-MHA: 1 / peak of the mean heatmap."""
    return Measured(readings.mean.points, invert_peaks(readings.mean.peaks))


def coordinate_variance(readings: Readings, spacing_mm: float) -> Measured:
    """E-CPV: the mean of the members' points, and their mean distance from it in mm."""
    return Measured(readings.member_points.mean(axis=0), readings.disagreement() * spacing_mm)


def expected_radial_error(readings: Readings, spacing_mm: float) -> Measured:
    """The mean distance from the point under the mean heatmap, in mm (McCouat and Voiculescu)."""
    return Measured(readings.mean.points, readings.mean.radial_errors * spacing_mm)


def invert_peaks(peaks: Floats) -> Floats:
    return 1 / (np.maximum(peaks, 0) + _EPSILON)


MEASURES: dict[MeasureName, Callable[[Readings, float], Measured]] = {
    # Stands in until held-out errors have taught the risk.
    "learned-risk": expected_radial_error,
    "s-mha": single_heatmap_activation,
    "e-mha": ensemble_heatmap_activation,
    "e-cpv": coordinate_variance,
    "radial-error": expected_radial_error,
}
