"""Scores of how well bins of uncertainty sort errors."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from trigpoint_ml.types import Floats, Integers, Record
from trigpoint_ml.uncertainty.binning import ErrorBounds, QuantileBins


class BinnedError(NamedTuple):
    group: Hashable
    """Points of one group were binned together, such as those of one landmark."""
    bin: int
    error: float
    bounds: ErrorBounds | None


class BinScore(Record):
    """An empty bin has no values, which is not the same as zero."""

    bin: int
    points: int
    mean_error: float | None
    jaccard: float | None
    """The overlap with the same quantile of true error, within each group."""
    within_bounds: float | None


def score_bins(points: Sequence[BinnedError], count: int) -> list[BinScore]:
    bins = np.array([point.bin for point in points])
    true_bins = error_quantiles(points, count)
    scores = []
    for bin_ in range(1, count + 1):
        inside, belong = bins == bin_, true_bins == bin_
        in_bin = [point for point in points if point.bin == bin_]
        scores.append(
            BinScore(
                bin=bin_,
                points=len(in_bin),
                mean_error=mean_or_none([point.error for point in in_bin]),
                jaccard=(inside & belong).sum() / (inside | belong).sum() if in_bin else None,
                within_bounds=mean_or_none(
                    [point.bounds.contains(point.error) for point in in_bin if point.bounds]
                ),
            )
        )
    return scores


def rank_correlation(uncertainties: Floats, errors: Floats) -> float | None:
    """Return Spearman's correlation, or None where either side is constant."""
    if min(len(set(uncertainties)), len(set(errors))) < 2:
        return None
    return float(scipy.stats.spearmanr(uncertainties, errors).statistic)


def mean_or_none(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if len(values) else None


def error_quantiles(points: Sequence[BinnedError], count: int) -> Integers:
    """Bin the points by their true error. If bin 2 is the only middle bin in use, merge the middle too."""
    merged = {point.bin for point in points} - {1, count} == {2}
    groups = defaultdict(list)
    for index, point in enumerate(points):
        groups[point.group].append(index)
    errors = np.array([point.error for point in points])
    true_bins = np.zeros(len(points), np.int64)
    for at in groups.values():
        true_bins[at] = QuantileBins.fit(errors[at], errors[at], count, merged).assign(errors[at])
    return true_bins
