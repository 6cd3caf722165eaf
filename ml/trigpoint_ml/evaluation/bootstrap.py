"""95% intervals by resampling whole images, since the points of one image err together."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trigpoint_ml.arrays import Floats
from trigpoint_ml.evaluation.points import Points

_DRAWS = 1000


class Interval(NamedTuple):
    value: Floats
    low: Floats
    high: Floats

    def text(self, style: str) -> str:
        """For a single figure, in a format such as ".2f" or ".1%"."""
        if np.isnan(self.value):
            return "-"
        return f"{float(self.value):{style}} ({float(self.low):{style}} to {float(self.high):{style}})"

    def rows(self) -> list["Interval"]:
        return [Interval(*each) for each in zip(*self, strict=True)]


def bootstrap(points: Points, statistic: Callable[[Points], Floats | float]) -> Interval:
    """Percentile intervals. Every call draws the same resamples, so figures repeat and can be paired."""
    images, random = points.rows["image"], np.random.default_rng(0)
    count, everything = images.max() + 1, np.arange(len(images))
    draws = np.array(
        [
            statistic(points.take(everything.repeat(random.multinomial(count, [1 / count] * count)[images])))
            for _ in range(_DRAWS)
        ]
    )
    value = np.asarray(statistic(points))
    never = np.isnan(draws).all(axis=0)
    low, high = np.where(never, np.nan, np.nanpercentile(np.where(never, 0, draws), [2.5, 97.5], axis=0))
    return Interval(value, low, high)
