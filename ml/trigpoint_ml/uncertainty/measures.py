"""Uncertainty measures. Each has its own point, and larger is always worse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from trigpoint_ml.arrays import Floats

MeasureName = Literal["s-mha", "e-mha", "e-cpv", "radial-error"]

_EPSILON = 1e-6


@dataclass(frozen=True, eq=False)
class Reading:
    """What one set of heatmaps says of each landmark, in canvas pixels."""

    points: Floats
    peaks: Floats
    covariances: Floats
    radial_errors: Floats


@dataclass(frozen=True, eq=False)
class Readings:
    members: Sequence[Reading]
    mean: Reading
    """Of the members' mean heatmap."""


class Measured(NamedTuple):
    points: Floats
    uncertainties: Floats


def single_heatmap_activation(readings: Readings, spacing_mm: float) -> Measured:
    """S-MHA: 1 / peak of one member's heatmap."""
    return _inverse_peak(readings.members[0])


def ensemble_heatmap_activation(readings: Readings, spacing_mm: float) -> Measured:
    """E-MHA: 1 / peak of the mean heatmap."""
    return _inverse_peak(readings.mean)


def coordinate_variance(readings: Readings, spacing_mm: float) -> Measured:
    """E-CPV: the mean of the members' points, and their mean distance from it in mm."""
    points = np.stack([member.points for member in readings.members])
    centre = points.mean(axis=0)
    return Measured(centre, np.linalg.norm(points - centre, axis=-1).mean(axis=0) * spacing_mm)


def expected_radial_error(readings: Readings, spacing_mm: float) -> Measured:
    """The mean distance from the point under the mean heatmap, in mm (McCouat and Voiculescu)."""
    return Measured(readings.mean.points, readings.mean.radial_errors * spacing_mm)


def invert_peaks(peaks: Floats) -> Floats:
    return 1 / (np.maximum(peaks, 0) + _EPSILON)


def _inverse_peak(reading: Reading) -> Measured:
    return Measured(reading.points, invert_peaks(reading.peaks))


MEASURES: dict[MeasureName, Callable[[Readings, float], Measured]] = {
    "s-mha": single_heatmap_activation,
    "e-mha": ensemble_heatmap_activation,
    "e-cpv": coordinate_variance,
    "radial-error": expected_radial_error,
}
