"""Running trained networks on held-out images, to weight the refiner and to fit bins and regions."""

from collections.abc import Sequence

import numpy as np

from trigpoint_ml.arrays import Floats, Integers
from trigpoint_ml.imaging.geometry import pixel_size
from trigpoint_ml.model.card import LandmarkCard, StageErrors
from trigpoint_ml.model.networks import Stages
from trigpoint_ml.refiners.weighting import best_weights, cross_fitted_weights
from trigpoint_ml.training.example import Example
from trigpoint_ml.uncertainty.calibration import calibrate
from trigpoint_ml.uncertainty.regions import mahalanobis_scores


def calibrate_landmarks(
    names: Sequence[str],
    training_points: Integers,
    examples: Sequence[Example],
    answers: Sequence[Stages],
    bins: int,
) -> tuple[tuple[LandmarkCard, ...], StageErrors | None]:
    """Each landmark's card, and the errors over all of them."""

    def stacked(rows: Sequence[Floats], *shape: int) -> Floats:
        return np.reshape(rows, (len(examples), len(names), *shape))

    labels = stacked([example.points for example in examples], 2)
    to_mm = np.reshape([pixel_size(example.spacing) for example in examples], (-1, 1, 2))
    misses = (stacked([answer.ensemble for answer in answers], 2) - labels) * to_mm
    moves = stacked([answer.refiner - answer.ensemble for answer in answers], 2) * to_mm

    fair_weights = cross_fitted_weights(misses, moves, [example.patient for example in examples])
    blends = [answer.blended(weights) for answer, weights in zip(answers, fair_weights, strict=True)]
    offsets = stacked([points for points, _ in blends], 2) - labels
    scores = mahalanobis_scores(offsets, stacked([covariances for _, covariances in blends], 2, 2))
    uncertainties = stacked([answer.uncertainties for answer in answers])
    errors = np.linalg.norm([misses, misses + moves, offsets * to_mm], axis=-1)

    cards = tuple(
        LandmarkCard(
            name=name,
            training_points=taught,
            refiner_weight=weight,
            errors_mm=_mean_errors(errors[..., index]),
            calibration=calibrate(uncertainties[:, index], errors[-1, :, index], scores[:, index], bins)
            if taught
            else None,
        )
        for index, (name, taught, weight) in enumerate(
            zip(names, training_points.tolist(), best_weights(misses, moves), strict=True)
        )
    )
    return cards, _mean_errors(errors.reshape(3, -1))


def _mean_errors(by_stage: Floats) -> StageErrors | None:
    known = np.isfinite(by_stage).all(axis=0)
    if not known.any():
        return None
    ensemble, refiner_alone, refined = by_stage[:, known].mean(axis=1)
    return StageErrors(ensemble=ensemble, refiner_alone=refiner_alone, refined=refined)
