"""A warning that may be looked at after every case, and is false with a chance of at most `alpha`, ever.

Values x lie between 0 and 1, and while all is well their mean is at most m, whatever came before. A gambler
who multiplies their wealth by 1 + stake (x - m) / m at each value then expects no gain, and by Ville's
inequality ever reaches 1 / alpha times their capital with a chance of at most alpha. A change may come at
any time and be of any size, so the capital of 1 is shared among gamblers who join at every value, with
several stakes. Values are only assumed to be bounded: the points of one image may err together as they like.
"""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Self

from trigpoint_ml.types import Record
from trigpoint_ml.uncertainty.calibration import COVERAGE
from trigpoint_ml.uncertainty.estimate import Estimate, FlagReason

_STAKES = (0.1, 0.2, 0.4, 0.8)
_HALF_SPENT_AFTER = 200


class DriftEvidence(Record):
    """That the mean of a stream has risen above its bound."""

    count: int = 0
    wealth: tuple[float, ...] = (0.0,) * len(_STAKES)
    """For each stake, of all the gamblers who have joined."""
    run: int = 0
    """For how many of the latest values the mean has stayed above the bound, which dates the change."""
    mean_of_run: float = 0

    def updated(self, value: float, bound: float) -> Self:
        joining = _unspent(self.count) - _unspent(self.count + 1)
        wealth = (
            (before + joining) * (1 + stake * (value - bound) / bound)
            for before, stake in zip(self.wealth, _STAKES, strict=True)
        )
        mean = (self.run * self.mean_of_run + value) / (self.run + 1)
        run = self.run + 1 if mean > bound else 0
        return type(self)(count=self.count + 1, wealth=tuple(wealth), run=run, mean_of_run=mean)

    def is_significant(self, alpha: float) -> bool:
        return sum(self.wealth) / len(_STAKES) + _unspent(self.count) >= 1 / alpha


def _unspent(count: int) -> float:
    return _HALF_SPENT_AFTER / (_HALF_SPENT_AFTER + count)


# JOINED: The two signs that a calibration no longer holds, each as one value a case and a bound on its
# mean.
#
# Each bound leaves room for the chance in a calibration on a few dozen images.


FALSE_ALARM_RATE = 0.05
"""The chance that a release ever warns of any scanner while its calibration holds."""

_ROOM_IN_TOP_BIN = 0.1
_ROOM_OUTSIDE_REGIONS = 0.05


class DriftSignal(StrEnum):
    UNCERTAINTY = "uncertainty"
    """More points fall in the top bin than did at calibration. It needs no person, and sees every case."""
    COVERAGE = "coverage"
    """Blind readers' points fall outside the 90% regions too often. It also sees a confident model err."""

    def expected(self, bins: int) -> float:
        return 1 / bins if self is DriftSignal.UNCERTAINTY else float(1 - COVERAGE)

    def bound(self, bins: int) -> float:
        return self.expected(bins) + (
            _ROOM_IN_TOP_BIN if self is DriftSignal.UNCERTAINTY else _ROOM_OUTSIDE_REGIONS
        )


def alpha_for_scanner(scanner: int) -> float:
    """For one sign on the scanner that came n-th, from 1. Over both signs and any number they add up."""
    return FALSE_ALARM_RATE / len(DriftSignal) / (scanner * (scanner + 1))


def share_in_top_bin(estimates: Sequence[Estimate], bins: int) -> float | None:
    """All of an unfamiliar image's points count. None where no landmark is calibrated."""
    binned = [each for each in estimates if each.bin is not None]
    in_top = [each.bin == bins or each.reason is FlagReason.UNFAMILIAR for each in binned]
    return sum(in_top) / len(in_top) if in_top else None


def inside_regions(estimates: Sequence[Estimate], points: Mapping[str, tuple[float, float]]) -> list[bool]:
    """For each of a reader's points whose landmark has a calibrated region."""
    inside = (
        each.region.covers(points[each.name][0] - each.x, points[each.name][1] - each.y)
        for each in estimates
        if each.region and each.name in points
    )
    return [each for each in inside if each is not None]
