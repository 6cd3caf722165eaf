"""The learned risk: the probability that a point is a gross error, which is comparable between landmarks.

Large errors are taken to be log-logistic. With x the cues of a point of landmark j, and e its error,

    P(e > t) = sigmoid(offset_j + weights . x - log(t / cut) / tail_j)        for t >= cut.

Errors under the cut count only as being under it: what makes a small error smaller says little of the tail.
"""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Self

import numpy as np
import scipy
from pydantic import Field, model_validator

from trigpoint_ml.types import Floats, Integers, Record

_CUT_QUANTILE = 0.9
_USUAL_TAIL = 0.25
# Standard deviations of the Gaussian priors. A cue's is for one standard deviation of that cue.
_CUE_PRIOR, _OFFSET_PRIOR, _TAIL_PRIOR = 0.1, 0.3, 0.2
_SHARED_OFFSET_PRIOR, _SHARED_TAIL_PRIOR = 5.0, 1.0
_LEVELS = np.linspace(0, 1, 201)


class RiskModel(Record):
    weights: dict[str, float]
    offsets: tuple[float, ...]
    """For each landmark, the log odds of a gross error where every cue is zero."""

    def predict(self, cues: Mapping[str, Floats]) -> Floats:
        evidence = sum(weight * cues[name] for name, weight in self.weights.items())
        return np.asarray(scipy.special.expit(evidence + np.array(self.offsets)))

    @classmethod
    def fit(
        cls, cues: Mapping[str, Floats], errors: Floats, gross: float, priors: Mapping[str, float]
    ) -> Self:
        """Find the most probable parameters. Cues and errors are (images, landmarks); NaN is left out."""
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


class RiskTable(Record):
    """The uncertainties of all held-out points, from which a policy's budget and threshold follow."""

    quantiles: tuple[float, ...] = Field(min_length=len(_LEVELS), max_length=len(_LEVELS))
    of_gross_errors: tuple[float, ...]
    """The uncertainties of the gross errors, in ascending order."""
    patients_of_gross_errors: tuple[int, ...] | None = None
    """For each gross error, a number that stands for its patient. None in a model of format 1."""

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        patients = self.patients_of_gross_errors
        if patients is not None and len(patients) != len(self.of_gross_errors):
            raise ValueError("of_gross_errors and patients_of_gross_errors differ in length")
        return self

    @classmethod
    def fit(cls, uncertainties: Floats, errors: Floats, gross: float, patients: Integers) -> Self:
        """`patients` numbers the patient of each point, in a shape that broadcasts to that of `errors`."""
        usable = np.isfinite(uncertainties + errors)
        is_gross = usable & (errors > gross)
        order = np.argsort(uncertainties[is_gross])
        return cls(
            quantiles=tuple(np.quantile(uncertainties[usable], _LEVELS)),
            of_gross_errors=tuple(uncertainties[is_gross][order]),
            patients_of_gross_errors=np.broadcast_to(patients, errors.shape)[is_gross][order].tolist(),
        )

    def threshold(self, share: float) -> float:
        """Return the uncertainty above which that share of the points lies."""
        return float(np.interp(1 - share, _LEVELS, self.quantiles)) if share < 1 else -math.inf

    def count_missed(self, share: float) -> int:
        """Count the held-out gross errors that this budget leaves unflagged."""
        return int(np.searchsorted(self.of_gross_errors, self.threshold(share), side="right"))

    def budget_for_missed(self, missed: float) -> float:
        """Return the share of points to review so that on average at most `missed` of gross errors pass.

        A new gross error is less uncertain than the k-th of the n held-out ones with a chance of k / (n + 1).
        With too few of them to promise so little, the answer is 1: review everything.
        """
        count = len(self.of_gross_errors)
        rank = min(count, math.floor((count + 1) * missed + 1e-9))
        return self._budget_to_flag(self.of_gross_errors[rank - 1]) if rank else 1.0

    def budget_for_risk(self, allowed: float, landmarks: int) -> float:
        """Return the least share to review that leaves at most `allowed` gross errors unflagged.

        This is conformal risk control over patients, whose points err together: it adds the loss of one more
        patient to the held-out loss. That patient is taken to be as bad as the worst held-out one. Were all
        their points taken to be missed, no model could promise 1% from fewer than 99 patients.
        """
        patients, by_patient, worst = self.patients_of_gross_errors, Counter[int](), 0
        for index, uncertainty in enumerate(self.of_gross_errors):
            missed = index + 1
            if patients is None:
                worst = min(missed, landmarks)  # A table of format 1: they may all lie in one image.
            else:
                by_patient[patients[index]] += 1
                worst = max(worst, by_patient[patients[index]])
            if missed + worst > allowed:
                return self._budget_to_flag(uncertainty)
        return 0.0

    def _budget_to_flag(self, uncertainty: float) -> float:
        below = _LEVELS[np.array(self.quantiles) < uncertainty]
        return round(float(1 - below.max(initial=0)), 3)
