"""How well bins of uncertainty sort errors."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from trigpoint_ml.types import Floats, Integers, Record
from trigpoint_ml.uncertainty.binning import ErrorBounds, QuantileBins


class BinnedError(NamedTuple):
    group: Hashable
    """Those that were binned together, such as the points of one landmark."""
    bin: int
    error: float
    bounds: ErrorBounds | None


class BinScore(Record):
    """An empty bin has no values, which is not the same as zero."""

    bin: int
    points: int
    mean_error: float | None
    jaccard: float | None
    """Overlap with the same quantile of true error, within each group."""
    within_bounds: float | None


def score_bins(points: Sequence[BinnedError], count: int) -> list[BinScore]:
    bins = np.array([point.bin for point in points])
    true_bins = error_quantiles(points, count)
    scores = []
    for bin_ in range(1, count + 1):
        inside, belong = bins == bin_, true_bins == bin_
        own = [point for point in points if point.bin == bin_]
        scores.append(
            BinScore(
                bin=bin_,
                points=len(own),
                mean_error=mean_or_none([point.error for point in own]),
                jaccard=(inside & belong).sum() / (inside | belong).sum() if own else None,
                within_bounds=mean_or_none([point.bounds.hold(point.error) for point in own if point.bounds]),
            )
        )
    return scores


def rank_correlation(uncertainties: Floats, errors: Floats) -> float | None:
    """Spearman's; None where either side is constant."""
    if min(len(set(uncertainties)), len(set(errors))) < 2:
        return None
    return float(scipy.stats.spearmanr(uncertainties, errors).statistic)


def mean_or_none(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if len(values) else None


def error_quantiles(points: Sequence[BinnedError], count: int) -> Integers:
    """Where bin 2 is the only middle bin in use, the middle ones were merged, and so are these."""
    merged = {point.bin for point in points} - {1, count} == {2}
    groups = defaultdict(list)
    for index, point in enumerate(points):
        groups[point.group].append(index)
    errors = np.array([point.error for point in points])
    true_bins = np.zeros(len(points), np.int64)
    for own in groups.values():
        true_bins[own] = QuantileBins.fit(errors[own], errors[own], count, merged).assign(errors[own])
    return true_bins
