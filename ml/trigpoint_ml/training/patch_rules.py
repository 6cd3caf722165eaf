"""Fitting the PHD family's rules on held-out images."""

from collections.abc import Sequence

import numpy as np

from trigpoint_ml.arrays import Floats, Integers
from trigpoint_ml.imaging.geometry import distances
from trigpoint_ml.training.example import Example
from trigpoint_ml.uncertainty.measures import MeasureName, confidences
from trigpoint_ml.uncertainty.stages import Stages
from trigpoint_ml.uncertainty.votes import GRID, Rule, best_rules, worst_tenth_rule


def fit_rules(
    measure: MeasureName,
    landmarks: int,
    examples: Sequence[Example],
    located: Sequence[Stages],
    folds: Integers,
) -> tuple[Sequence[Rule | None], Sequence[Stages]]:
    """Each landmark's rule, and the stages as they answer under rules that were fitted on the other folds."""
    pairs = list(zip(examples, located, strict=True))
    if measure == "adaptive-prediction" and pairs:
        errors = np.array([_errors_on_the_grid(*pair) for pair in pairs])
        others = {fold: best_rules(errors[folds != fold]) for fold in np.unique(folds)}
        return best_rules(errors), [
            each.under(others[fold]) for each, fold in zip(located, folds, strict=True)
        ]
    if measure in ("peak-patch", "candidate-smoothing") and pairs:
        errors = np.array([_errors(example, stages, stages.measured.points) for example, stages in pairs])
        heights = confidences(np.array([stages.measured.uncertainties for stages in located]))
        return [worst_tenth_rule(*own) for own in zip(heights.T, errors.T, strict=True)], located
    return [None] * landmarks, located


def _errors_on_the_grid(example: Example, stages: Stages) -> Floats:
    votes = stages.coarse.votes
    assert votes
    return _errors(example, stages, np.array([votes.averaged([rule]) for rule in GRID]))


def _errors(example: Example, stages: Stages, points: Floats) -> Floats:
    return distances(stages.to_image.points(points), example.points, example.spacing)
