"""Detection of images that are unlike those the model knows."""

from typing import Self

import numpy as np
import scipy

from trigpoint_ml.types import Floats, Record
from trigpoint_ml.uncertainty.cues import Cues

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
