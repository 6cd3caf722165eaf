"""Detection of images that are unlike those the model knows."""

from typing import Self

import numpy as np
import scipy

from trigpoint_ml.types import Floats, Record
from trigpoint_ml.uncertainty.cues import Cues

# A cropped image may lack only a few landmarks, which a mean over all of them would hide.
_WORST_SHARE = 0.2
_DEVIATIONS = 6


class Familiarity(Record):
    """An image is unfamiliar when its worst landmarks confuse the stages far more than usual."""

    usual: tuple[float | None, ...]
    """Each landmark's median confusion on held-out images; None if it had no training label."""
    limit: float

    @classmethod
    def fit(cls, cues: Cues, labelled: np.typing.NDArray[np.bool_]) -> Self:
        medians = np.where(labelled, np.median(_confusion(cues), axis=0), np.nan)
        scores = _excess_confusion(cues, medians)
        return cls(
            usual=tuple(None if np.isnan(median) else median for median in medians),
            limit=np.median(scores) + _DEVIATIONS * scipy.stats.median_abs_deviation(scores, scale="normal"),
        )

    def is_unfamiliar(self, cues: Cues) -> bool:
        return bool(_excess_confusion(cues, np.array(self.usual, float)) > self.limit)


def _confusion(cues: Cues) -> Floats:
    return cues["coarse_spread"] + cues["spread"] + cues["misfit"]


def _excess_confusion(cues: Cues, usual: Floats) -> Floats:
    excess = np.sort((_confusion(cues) - usual)[..., np.isfinite(usual)], axis=-1)
    return np.asarray(excess[..., -max(1, round(_WORST_SHARE * excess.shape[-1])) :].mean(axis=-1))
