"""The two signs that a calibration no longer holds, each as one value a case and a bound on its mean.

Each bound leaves room for the chance in a calibration on a few dozen images.
"""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from trigpoint_ml.uncertainty.estimate import Estimate, Reason
from trigpoint_ml.uncertainty.regions import COVERAGE

FALSE_ALARMS = 0.05
"""The chance that a release ever warns of any scanner while its calibration holds."""

_ROOM_IN_TOP_BIN = 0.1
_ROOM_OUTSIDE_REGIONS = 0.05


class Sign(StrEnum):
    UNCERTAINTY = "uncertainty"
    """More points fall in the top bin than did at calibration. It needs no person, and sees every case."""
    COVERAGE = "coverage"
    """Blind readers' points fall outside the 90% regions too often. It also sees a confident model err."""

    def expected(self, bins: int) -> float:
        return 1 / bins if self is Sign.UNCERTAINTY else float(1 - COVERAGE)

    def bound(self, bins: int) -> float:
        return self.expected(bins) + (_ROOM_IN_TOP_BIN if self is Sign.UNCERTAINTY else _ROOM_OUTSIDE_REGIONS)


def alpha_for(scanner: int) -> float:
    """For one sign on the scanner that came n-th, from 1. Over both signs and any number they add up."""
    return FALSE_ALARMS / len(Sign) / (scanner * (scanner + 1))


def share_in_top_bin(estimates: Sequence[Estimate], bins: int) -> float | None:
    """All of an unfamiliar image's points count. None where no landmark is calibrated."""
    binned = [each for each in estimates if each.bin is not None]
    in_top = [each.bin == bins or each.reason is Reason.UNFAMILIAR for each in binned]
    return sum(in_top) / len(in_top) if in_top else None


def inside_regions(estimates: Sequence[Estimate], points: Mapping[str, tuple[float, float]]) -> list[bool]:
    """For each of a reader's points whose landmark has a calibrated region."""
    inside = (
        each.region.covers(points[each.name][0] - each.x, points[each.name][1] - each.y)
        for each in estimates
        if each.region and each.name in points
    )
    return [each for each in inside if each is not None]
