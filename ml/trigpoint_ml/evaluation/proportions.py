"""A share of points, with its 95% interval, from a random sample of cases."""

import numpy as np
import scipy

from trigpoint_ml.types import Floats, Integers, Record

_TAIL = 0.025


class Share(Record):
    """A share with its 95% interval."""

    value: float
    low: float
    high: float


def estimate_share(hits: Floats, totals: Floats, chances: Floats, patients: Integers) -> Share | None:
    """Estimate from each case's counts, its chance of being drawn and its patient. None with no points.

    A case stands for 1 / chance cases, so the share that is drawn may change. The points of a patient err
    together, so the interval is Clopper and Pearson's for as many independent points as would vary as much
    as the patients do (Korn and Graubard's method), and for fewer where few patients tell how much that is.
    """
    has_points = totals > 0
    if not has_points.any():
        return None
    groups = np.unique(patients[has_points], return_inverse=True)[1]
    hit, total = (np.bincount(groups, (each / chances)[has_points]) for each in (hits, totals))
    share, count, points = hit.sum() / total.sum(), len(total), totals.sum()

    independent = 1.0
    if count > 1:
        variance = ((hit - share * total) ** 2).sum() / total.sum() ** 2 * count / (count - 1)
        as_many = min(points, share * (1 - share) / variance) if variance and 0 < share < 1 else points
        by_points, by_patients = scipy.special.stdtrit([points - 1, count - 1], _TAIL)
        independent = as_many * (by_points / by_patients) ** 2

    found, others = share * independent, (1 - share) * independent
    return Share(
        value=share,
        low=scipy.special.betaincinv(found, others + 1, _TAIL) if found > 0 else 0,
        high=scipy.special.betaincinv(found + 1, others, 1 - _TAIL) if others > 0 else 1,
    )
