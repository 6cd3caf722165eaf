"""One point a landmark from the labels of several raters."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from trigpoint_ml.arrays import Floats
from trigpoint_ml.labels.label import Label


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
