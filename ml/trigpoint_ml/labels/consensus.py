"""One point a landmark from the labels of several raters."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from trigpoint_ml.arrays import Floats
from trigpoint_ml.labels.label import Label, Status


def consensus(labels: Iterable[Label], names: Sequence[str]) -> Floats:
    """For one frame's labels: `names` by (x, y), the mean of people's points, and NaN where there is none."""
    placed = defaultdict(list)
    for label in labels:
        if label.status.is_human_point and label.point is not None:
            placed[label.landmark].append(label.point)
    points = np.full((len(names), 2), np.nan)
    for index, name in enumerate(names):
        if name in placed:
            points[index] = np.mean(placed[name], axis=0)
    return points


def by_rater(labels: Iterable[Label], names: Sequence[str]) -> Floats | None:
    """Raters by `names` by (x, y); None for a lone rater. A confirmed point is no opinion of its own."""
    raters = defaultdict(list)
    for label in labels:
        if label.status is Status.MOVED:
            raters[label.rater].append(label)
    return np.array([consensus(own, names) for own in raters.values()]) if len(raters) > 1 else None
