"""95% confidence intervals by resampling whole images, since the points of one image err together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trigpoint_ml.evaluation.outcomes import OutcomeTable
from trigpoint_ml.types import Floats

_DRAWS = 1000

Statistic = Callable[[OutcomeTable], Floats | float]


class ConfidenceInterval(NamedTuple):
    value: Floats
    low: Floats
    high: Floats

    def text(self, style: str) -> str:
        """Format a single value, in a style such as ".2f" or ".1%"."""
        if np.isnan(self.value):
            return "-"
        return f"{float(self.value):{style}} ({float(self.low):{style}} to {float(self.high):{style}})"

    def rows(self) -> list["ConfidenceInterval"]:
        return [ConfidenceInterval(*each) for each in zip(*self, strict=True)]


@dataclass(frozen=True, eq=False)
class BootstrapDraws:
    value: Floats
    draws: Floats

    def __sub__(self, other: "BootstrapDraws") -> "BootstrapDraws":
        """The difference is paired if both are draws of the same images."""
        return BootstrapDraws(self.value - other.value, self.draws - other.draws)

    def interval(self) -> ConfidenceInterval:
        never = np.isnan(self.draws).all(axis=0)
        ends = (np.nanpercentile(np.where(never, 0, self.draws), end, axis=0) for end in (2.5, 97.5))
        return ConfidenceInterval(self.value, *(np.where(never, np.nan, end) for end in ends))


def bootstrap(points: OutcomeTable, statistic: Statistic) -> ConfidenceInterval:
    """Return the percentile interval."""
    return resample(points, [statistic])[0].interval()


def resample(points: OutcomeTable, statistics: Sequence[Statistic]) -> list[BootstrapDraws]:
    """Every call draws the same resamples, so figures repeat and can be paired."""
    images, random = points.rows["image"], np.random.default_rng(0)
    count, everything = images.max() + 1, np.arange(len(images))
    samples = (
        points.take(everything.repeat(random.multinomial(count, [1 / count] * count)[images]))
        for _ in range(_DRAWS)
    )
    draws = zip(*([statistic(sample) for statistic in statistics] for sample in samples), strict=True)
    return [
        BootstrapDraws(np.asarray(statistic(points)), np.array(values))
        for statistic, values in zip(statistics, draws, strict=True)
    ]
