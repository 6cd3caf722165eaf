"""The learned risk: the probability that a point is a gross error, which is comparable between landmarks.

Large errors are taken to be log-logistic. With x the cues of a point of landmark j, and e its error,

    P(e > t) = sigmoid(offset_j + weights . x - log(t / cut) / tail_j)        for t >= cut.

Errors under the cut count only as being under it: what makes a small error smaller says little of the tail.
"""

from collections.abc import Mapping
from typing import Self

import numpy as np
import scipy

from trigpoint_ml.arrays import Floats
from trigpoint_ml.records import Record

_CUT_QUANTILE = 0.9
_USUAL_TAIL = 0.25
# Standard deviations of the Gaussian priors. A cue's is for one standard deviation of that cue.
_CUE_PRIOR, _OFFSET_PRIOR, _TAIL_PRIOR = 0.1, 0.3, 0.2
_SHARED_OFFSET_PRIOR, _SHARED_TAIL_PRIOR = 5.0, 1.0


class Risk(Record):
    weights: dict[str, float]
    offsets: tuple[float, ...]
    """For each landmark, the log odds of a gross error where every cue is zero."""

    def of(self, cues: Mapping[str, Floats]) -> Floats:
        evidence = sum(weight * cues[name] for name, weight in self.weights.items())
        return np.asarray(scipy.special.expit(evidence + np.array(self.offsets)))

    @classmethod
    def fit(
        cls, cues: Mapping[str, Floats], errors: Floats, gross: float, priors: Mapping[str, float]
    ) -> Self:
        """The most probable parameters. Cues and errors are (images, landmarks); NaN is left out."""
        everything = np.stack([cues[name] for name in priors], axis=-1)
        usable = np.isfinite(errors + everything.sum(axis=-1))
        known, count = everything[usable], errors.shape[1]
        centre, spread = known.mean(axis=0), np.maximum(known.std(axis=0), 0.1)
        cut = np.clip(np.quantile(errors[usable], _CUT_QUANTILE), gross / 100, gross)
        excess = np.log(np.maximum(errors[usable], cut) / cut)
        over, landmark = excess > 0, np.nonzero(usable)[1]
        expected = np.array(list(priors.values()))

        # Each parameter is counted in standard deviations of its prior; the last of each kind is shared.
        weight_units = _CUE_PRIOR / spread
        offset_units = np.append(np.eye(count) * _OFFSET_PRIOR, np.full((count, 1), _SHARED_OFFSET_PRIOR), 1)
        tail_units = np.append(np.eye(count) * _TAIL_PRIOR, np.full((count, 1), _SHARED_TAIL_PRIOR), 1)

        def unpack(parameters: Floats) -> tuple[Floats, Floats, Floats]:
            weights, offsets, tails = np.split(parameters, [len(priors), len(priors) + count + 1])
            return (
                expected + weight_units * weights,
                offset_units @ offsets,
                _USUAL_TAIL * np.exp(tail_units @ tails),
            )

        def cost(parameters: Floats) -> tuple[float, Floats]:
            weights, offsets, tails = unpack(parameters)
            reach = excess / tails[landmark]
            z = reach - offsets[landmark] - (known - centre) @ weights
            likelihood = scipy.special.log_expit(z) + over * (
                scipy.special.log_expit(-z) - np.log(tails[landmark])
            )
            slope = scipy.special.expit(-z) - over * scipy.special.expit(z)
            gradient = [
                weight_units * (slope @ (known - centre)),
                np.bincount(landmark, slope, count) @ offset_units,
                np.bincount(landmark, slope * reach + over, count) @ tail_units,
            ]
            return parameters @ parameters / 2 - likelihood.sum(), parameters + np.concatenate(gradient)

        start = np.zeros(len(priors) + 2 * (count + 1))
        weights, offsets, tails = unpack(scipy.optimize.minimize(cost, start, jac=True, method="L-BFGS-B").x)
        return cls(
            weights=dict(zip(priors, weights, strict=True)),
            offsets=tuple(offsets - centre @ weights - np.log(gross / cut) / tails),
        )
