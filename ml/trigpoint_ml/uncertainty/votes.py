"""The votes of a PHD localiser's patches, and the rules that average them and set their threshold."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from pydantic import Field

from trigpoint_ml.types import Floats, Record

_THRESHOLDS, _PATCHES = np.arange(1, 10) / 10, (1, 2, 4, 8, 16, 32)
_MIN_DISPLACEMENT = 1e-3
_WORST_SHARE = 0.1


class VoteRule(Record):
    """One landmark's rule, fitted on held-out images."""

    threshold: float = Field(ge=0)
    """A confidence under this is high uncertainty. It is Adaptive Prediction's T."""
    patches: int = Field(default=1, ge=1)
    """Adaptive Prediction's P."""


RULE_GRID = [
    VoteRule(threshold=threshold, patches=patches) for threshold, patches in product(_THRESHOLDS, _PATCHES)
]
DEFAULT_RULE = VoteRule(threshold=1, patches=8)
"""Uses the hottest patches alone. A threshold that is too low lets in look-alikes from all over the image."""


class Votes(NamedTuple):
    """Each field is (landmarks, patches, ...), with the hottest patch first."""

    heat: Floats
    points: Floats
    """The points voted for, in canvas pixels."""
    displacements: Floats
    """The distance from each patch to its vote."""

    def average(self, rules: Sequence[VoteRule]) -> Floats:
        """Average the patches hotter than T, or else the P hottest, weighted by 1 / |displacement|."""
        hot = self.heat > np.array([[rule.threshold] for rule in rules])
        hottest = np.arange(hot.shape[1]) < np.array([[rule.patches] for rule in rules])
        chosen = np.where(hot.any(axis=1, keepdims=True), hot, hottest)
        weights = (chosen / np.maximum(self.displacements, _MIN_DISPLACEMENT))[..., None]
        return np.asarray((weights * self.points).sum(axis=1) / weights.sum(axis=1))


def search_rules(errors: Floats) -> list[VoteRule]:
    """Choose each landmark's rule by errors (images, `RULE_GRID`, landmarks). Ties go to fewer flags."""
    totals, known = np.nansum(errors, axis=0), np.isfinite(errors).sum(axis=(0, 1))
    return [
        RULE_GRID[best] if some else DEFAULT_RULE
        for best, some in zip(totals.argmin(axis=0), known, strict=True)
    ]


def fit_threshold_rule(confidences: Floats, errors: Floats) -> VoteRule | None:
    """Set the threshold to the mean confidence of a landmark's worst tenth, weighted by their errors."""
    usable = np.flatnonzero(np.isfinite(confidences + errors))
    worst = usable[np.argsort(-errors[usable])[: int(np.ceil(_WORST_SHARE * len(usable)))]]
    if not errors[worst].any():
        return None
    return VoteRule(threshold=np.average(confidences[worst], weights=errors[worst]))
