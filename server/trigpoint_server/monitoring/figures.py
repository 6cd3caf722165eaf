"""Tallies and checks, summed up by period and by scanner."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_ml.evaluation.shares import Share, estimate_share
from trigpoint_ml.types import Floats
from trigpoint_ml.uncertainty.flags import GROSS_TOLERANCES
from trigpoint_server.cases import statistics
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.base import now
from trigpoint_server.models.monitoring import BlindReadScore, DailyTotals, Totals
from trigpoint_server.models.projects import Project
from trigpoint_server.monitoring.drift import DriftWarning, list_drift_warnings
from trigpoint_server.projects import active_release

_MOST_SCANNERS = 20
_NUMBERS = (
    BlindReadScore.chance,
    BlindReadScore.split_group_id,
    BlindReadScore.points,
    BlindReadScore.gross,
    BlindReadScore.missed,
    BlindReadScore.regions,
    BlindReadScore.covered,
)


class _Day(NamedTuple):
    day: date
    scanner: str
    sums: Totals
    checks: Floats
    """One row a blind read, with the columns of `_NUMBERS`."""


class BinCorrection(ResponseSchema):
    bin: int
    points: int
    """That reviewers checked with the prediction in view."""
    mean_mm: float


class Period(ResponseSchema):
    start: date
    cases: int
    """That were first predicted."""
    flag_rate: float | None
    corrections: list[BinCorrection]
    seconds_a_case: float | None
    seconds_a_blind_read: float | None
    blind_reads: int
    coverage: Share | None
    """Of blind readers' points, by the 90% regions."""
    missed: Share | None
    """Of all points: gross errors that are not flagged."""
    missed_of_gross: Share | None
    """Of the gross errors."""
    passed: Share | None
    """How many unflagged gross errors that makes in the cases that had no blind read."""


class ScannerSeries(ResponseSchema):
    scanner: str | None
    """Null for all together, and empty for images that name none."""
    whole: Period
    periods: list[Period]


class Monitoring(ResponseSchema):
    days_a_period: int
    gross_mm: float
    warnings: list[DriftWarning]
    """Of the active release, whenever they were raised."""
    overall: ScannerSeries
    scanners: list[ScannerSeries]
    """The 20 with the most cases."""


def show_monitoring(session: Session, project: Project, days: int) -> Monitoring:
    """Whole periods, of which the last ends today."""
    step = 1 if days <= 31 else 7 if days <= 200 else 30
    starts = [now().date() - timedelta(back + step - 1) for back in reversed(range(0, days, step))]
    all_days = _days(session, project.id, starts[0])
    cases = Counter[str]()
    for each in all_days:
        cases[each.scanner] += statistics.count_of(each.sums, statistics.PREDICTED)

    def series(scanner: str | None) -> ScannerSeries:
        own = [each for each in all_days if scanner in (None, each.scanner)]
        by_period = defaultdict(list)
        for each in own:
            by_period[(each.day - starts[0]).days // step].append(each)
        periods = [_period(start, by_period[number]) for number, start in enumerate(starts)]
        return ScannerSeries(scanner=scanner, whole=_period(starts[0], own), periods=periods)

    return Monitoring(
        days_a_period=step,
        gross_mm=GROSS_TOLERANCES * project.protocol.tolerance_mm,
        warnings=list_drift_warnings(session, active_release(session, project.id)),
        overall=series(None),
        scanners=[series(scanner) for scanner, _ in cases.most_common(_MOST_SCANNERS)],
    )


def _days(session: Session, project_id: int, first: date) -> list[_Day]:
    tallies = select(DailyTotals.day, DailyTotals.scanner, DailyTotals.sums).where(
        DailyTotals.project_id == project_id, DailyTotals.day >= first
    )
    checks = select(BlindReadScore.day, BlindReadScore.scanner, *_NUMBERS).where(
        BlindReadScore.project_id == project_id, BlindReadScore.day >= first
    )
    tallied = {(day, scanner): own for day, scanner, own in session.execute(tallies)}
    checked = defaultdict(list)
    for row in session.execute(checks):
        checked[row[:2]].append(row[2:])
    return [
        _Day(*key, tallied.get(key, {}), np.array(checked[key], float).reshape(-1, len(_NUMBERS)))
        for key in sorted({*tallied, *checked})
    ]


def _period(start: date, days: Sequence[_Day]) -> Period:
    totals = statistics.add_totals(each.sums for each in days)
    checks = np.concatenate([np.empty((0, len(_NUMBERS))), *(each.checks for each in days)])
    chance, patient, points, gross, missed, regions, covered = checks.T
    share_missed = estimate_share(missed, points, chance, patient)
    assisted_points = statistics.count_of(totals, statistics.FLAGS)
    corrections = (
        BinCorrection(bin=int(name.removeprefix(statistics.CORRECTION)), points=count, mean_mm=total / count)
        for name, (total, count) in totals.items()
        if name.startswith(statistics.CORRECTION)
    )
    return Period(
        start=start,
        cases=statistics.count_of(totals, statistics.PREDICTED),
        flag_rate=statistics.mean_of(totals, statistics.FLAGS),
        corrections=sorted(corrections, key=lambda each: each.bin),
        seconds_a_case=statistics.mean_of(totals, statistics.SECONDS),
        seconds_a_blind_read=statistics.mean_of(totals, statistics.BLIND_SECONDS),
        blind_reads=len(checks),
        coverage=estimate_share(covered, regions, chance, patient),
        missed=share_missed,
        missed_of_gross=estimate_share(missed, gross, chance, patient),
        passed=share_missed and Share(**{name: each * assisted_points for name, each in share_missed}),
    )
