"""The summary of a model's outcomes: overall, by landmark and by bin."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np

from trigpoint_ml.evaluation.bin_scores import (
    BinnedError,
    BinScore,
    mean_or_none,
    rank_correlation,
    score_bins,
)
from trigpoint_ml.evaluation.outcomes import Outcome, OutcomeTable
from trigpoint_ml.types import Record
from trigpoint_ml.uncertainty.flags import GROSS_ERROR_FACTOR

Unit = Literal["mm", "px"]

_CUMULATIVE_AT = (1, 2, 2.5, 3, 4, 5, 10)


class Figures(Record):
    points: int
    mean_error: float
    median_error: float
    within: dict[str, float]
    """The cumulative error curve: the share of points no further off than each distance.

    The distances include the protocol's tolerance and the limit of a gross error.
    """
    flagged: float
    gross_errors: int
    gross_errors_flagged: int
    gross_auc: float | None
    """The area under the ROC curve for finding gross errors by their uncertainty."""
    coverage: float | None
    spearman: float | None


class Summary(Figures):
    unit: Unit
    gross_error: float
    """The distance beyond which an error counts as gross."""
    images: int
    landmarks: dict[str, Figures]
    bins: list[BinScore]

    @property
    def limits(self) -> tuple[str, str]:
        """The keys of `within` for the protocol's tolerance and for a gross error."""
        return f"{self.gross_error / GROSS_ERROR_FACTOR:g}", f"{self.gross_error:g}"


def summarise(outcomes: Sequence[Outcome], unit: Unit, bins: int, gross: float) -> Summary:
    by_landmark = defaultdict(list)
    for outcome in outcomes:
        by_landmark[outcome.estimate.name].append(outcome)
    binned = [
        BinnedError(each.estimate.name, each.estimate.bin, each.error, each.estimate.typical_error_mm)
        for each in outcomes
        if each.estimate.bin
    ]
    return Summary(
        **dict(_figures(outcomes, gross)),
        gross_error=gross,
        unit=unit,
        images=len({outcome.image for outcome in outcomes}),
        landmarks={name: _figures(group, gross) for name, group in by_landmark.items()},
        bins=score_bins(binned, bins) if binned else [],
    )


def _figures(outcomes: Sequence[Outcome], gross: float) -> Figures:
    errors = np.array([outcome.error for outcome in outcomes])
    uncertainties = np.array([outcome.estimate.uncertainty for outcome in outcomes], float)
    stated = np.isfinite(uncertainties)
    limits = sorted({*_CUMULATIVE_AT, gross / GROSS_ERROR_FACTOR, gross})
    table = OutcomeTable.of(outcomes, gross)
    auc = table.gross_auc()
    return Figures(
        points=len(outcomes),
        mean_error=errors.mean(),
        median_error=np.median(errors),
        within={f"{limit:g}": float(table.within(limit)) for limit in limits},
        flagged=table.mean("flagged"),
        gross_errors=np.count_nonzero(table.is_gross),
        gross_errors_flagged=np.count_nonzero(table.rows["flagged"][table.is_gross]),
        gross_auc=None if np.isnan(auc) else auc,
        coverage=mean_or_none([outcome.covered for outcome in outcomes if outcome.covered is not None]),
        spearman=rank_correlation(uncertainties[stated], errors[stated]),
    )
