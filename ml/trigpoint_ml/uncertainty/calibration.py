"""What held-out errors say of one landmark's uncertainty."""

from typing import NamedTuple, Self

import numpy as np
import scipy

from trigpoint_ml.types import Floats, Record
from trigpoint_ml.uncertainty.binning import QuantileBins
from trigpoint_ml.uncertainty.cues import Cues
from trigpoint_ml.uncertainty.estimate import conformal_scale

_FEWEST_POINTS_A_BIN = 2


class Calibration(Record):
    points: int
    bins: QuantileBins
    region_scale: float


def calibrate(
    uncertainties: Floats, errors: Floats, scores: Floats, bins: int, merged: bool = False
) -> Calibration | None:
    """None where too few held-out images have this landmark. Its points are then always flagged."""
    usable = np.isfinite([uncertainties, errors, scores]).all(axis=0)
    scale = conformal_scale(scores[usable])
    if scale is None or usable.sum() < _FEWEST_POINTS_A_BIN * bins:
        return None
    return Calibration(
        points=int(usable.sum()),
        bins=QuantileBins.fit(uncertainties[usable], errors[usable], bins, merged),
        region_scale=scale,
    )


# JOINED: Telling an image that is unlike those the model knows, by how lost the stages are in it.


# A crop may take only a few landmarks away, which a mean over all of them would hide.
_WORST_SHARE = 0.2
_DEVIATIONS = 6


class Familiarity(Record):
    usual: tuple[float | None, ...]
    """Each landmark's median confusion on held-out images; None for one that was never taught."""
    limit: float

    @classmethod
    def fit(cls, cues: Cues, taught: np.typing.NDArray[np.bool_]) -> Self:
        medians = np.where(taught, np.median(_confusion(cues), axis=0), np.nan)
        scores = _strangeness(cues, medians)
        return cls(
            usual=tuple(None if np.isnan(median) else median for median in medians),
            limit=np.median(scores) + _DEVIATIONS * scipy.stats.median_abs_deviation(scores, scale="normal"),
        )

    def strangeness(self, cues: Cues) -> float:
        return float(_strangeness(cues, np.array(self.usual, float)))


def _confusion(cues: Cues) -> Floats:
    return cues["coarse_spread"] + cues["spread"] + cues["misfit"]


def _strangeness(cues: Cues, usual: Floats) -> Floats:
    excess = np.sort((_confusion(cues) - usual)[..., np.isfinite(usual)], axis=-1)
    return np.asarray(excess[..., -max(1, round(_WORST_SHARE * excess.shape[-1])) :].mean(axis=-1))


# JOINED: How far to follow each later stage: only as far as it lowers held-out error.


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
