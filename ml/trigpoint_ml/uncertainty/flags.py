"""Which points a person must look at, and what a choice of policy costs."""

import math
from typing import Literal, Self

import numpy as np
from pydantic import Field

from trigpoint_ml.arrays import Floats
from trigpoint_ml.records import Record
from trigpoint_ml.uncertainty.estimate import Estimate, Reason
from trigpoint_ml.uncertainty.measures import invert_peaks
from trigpoint_ml.uncertainty.votes import Rule

PolicyName = Literal["budget", "top-bin"]

GROSS_TOLERANCES = 2
"""A gross error is one of over twice the protocol's tolerance."""

_LEVELS = np.linspace(0, 1, 201)


class FlagPolicy(Record):
    name: PolicyName = "budget"
    """`budget` flags the riskiest share of all points, and `top-bin` each landmark's own top bin."""
    share: float = Field(default=0.2, gt=0, le=1)
    """The budget."""


DEFAULT_POLICY = FlagPolicy()


class RiskTable(Record):
    """The uncertainties of all landmarks' held-out points together."""

    quantiles: tuple[float, ...] = Field(min_length=len(_LEVELS), max_length=len(_LEVELS))
    of_gross_errors: tuple[float, ...]
    """Ascending."""

    @classmethod
    def fit(cls, uncertainties: Floats, errors: Floats, gross: float) -> Self:
        usable = np.isfinite(uncertainties + errors)
        return cls(
            quantiles=tuple(np.quantile(uncertainties[usable], _LEVELS)),
            of_gross_errors=tuple(np.sort(uncertainties[usable & (errors > gross)])),
        )

    def threshold(self, share: float) -> float:
        """Above which that share of the points lies."""
        return float(np.interp(1 - share, _LEVELS, self.quantiles)) if share < 1 else -math.inf

    def missed(self, share: float) -> float | None:
        """The share of the held-out gross errors that this budget misses; None if there are none."""
        unflagged = np.array(self.of_gross_errors) <= self.threshold(share)
        return float(unflagged.mean()) if len(unflagged) else None

    def budget_for(self, missed: float) -> float:
        """The share of points to review so that, on average, at most `missed` of new gross errors pass.

        A new gross error is less uncertain than the k-th of the n held-out ones with a chance of k / (n + 1).
        With too few of them to promise so little, the answer is 1: review everything.
        """
        count = len(self.of_gross_errors)
        rank = min(count, math.floor((count + 1) * missed + 1e-9))
        if not rank:
            return 1.0
        below = _LEVELS[np.array(self.quantiles) < self.of_gross_errors[rank - 1]]
        return round(float(1 - below.max(initial=0)), 3)


def flag(
    estimate: Estimate,
    image_doubt: Reason | None,
    policy: FlagPolicy,
    bins: int,
    table: RiskTable | None,
    rule: Rule | None = None,
) -> Estimate:
    """Doubt flags under any policy, and so does the measure's own rule."""
    if image_doubt:
        reason: Reason | None = image_doubt
    elif estimate.uncertainty is None or estimate.region is None:
        reason = Reason.NOT_FINITE
    elif estimate.bin is None or table is None:
        reason = Reason.NOT_CALIBRATED
    elif rule and estimate.uncertainty > invert_peaks(np.array(rule.threshold)):
        reason = Reason.HIGH_UNCERTAINTY
    elif policy.name == "top-bin":
        reason = Reason.TOP_BIN if estimate.bin == bins else None
    else:
        reason = Reason.HIGH_RISK if estimate.uncertainty > table.threshold(policy.share) else None
    return estimate.model_copy(update={"flagged": reason is not None, "reason": reason})
