"""The figures of the monitoring page, by period and by scanner."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_ml.evaluation.proportions import Share, estimate_share
from trigpoint_ml.types import Floats
from trigpoint_ml.uncertainty.flags import GROSS_ERROR_FACTOR
from trigpoint_server.cases import statistics
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.base import now
from trigpoint_server.models.monitoring import BlindReadScore, DailyTotals, Totals
from trigpoint_server.models.projects import Project
from trigpoint_server.monitoring.drift import DriftWarning, list_drift_warnings
from trigpoint_server.projects import active_release

_MAX_SCANNERS = 20
_SCORE_COLUMNS = (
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
    scores: Floats
    """One row for each blind read, with the columns of `_SCORE_COLUMNS`."""


class BinCorrection(ResponseSchema):
    bin: int
    points: int
    """How many points reviewers checked with the prediction in view."""
    mean_mm: float


class Period(ResponseSchema):
    start: date
    cases: int
    """How many cases got their first prediction."""
    flag_rate: float | None
    corrections: list[BinCorrection]
    seconds_a_case: float | None
    seconds_a_blind_read: float | None
    blind_reads: int
    coverage: Share | None
    """The share of blind readers' points that lie in the 90% regions."""
    missed: Share | None
    """Unflagged gross errors, as a share of all points."""
    missed_of_gross: Share | None
    """Unflagged gross errors, as a share of all gross errors."""
    passed: Share | None
    """The estimated number of unflagged gross errors in the cases that had no blind read."""


class ScannerSeries(ResponseSchema):
    scanner: str | None
    """Null for all scanners together, and empty for images that name none."""
    whole: Period
    periods: list[Period]


class Monitoring(ResponseSchema):
    days_a_period: int
    gross_mm: float
    warnings: list[DriftWarning]
    """The active release's warnings, whenever they were raised."""
    overall: ScannerSeries
    scanners: list[ScannerSeries]
    """The 20 scanners with the most cases."""


def show_monitoring(session: Session, project: Project, days: int) -> Monitoring:
    """Cover the days with whole periods, of which the last ends today."""
    step = 1 if days <= 31 else 7 if days <= 200 else 30
    starts = [now().date() - timedelta(back + step - 1) for back in reversed(range(0, days, step))]
    all_days = _load_days(session, project.id, starts[0])
    cases = Counter[str]()
    for each in all_days:
        cases[each.scanner] += _count(each.sums, statistics.PREDICTED)

    def series(scanner: str | None) -> ScannerSeries:
        own = [each for each in all_days if scanner in (None, each.scanner)]
        by_period = defaultdict(list)
        for each in own:
            by_period[(each.day - starts[0]).days // step].append(each)
        periods = [_summarise_period(start, by_period[number]) for number, start in enumerate(starts)]
        return ScannerSeries(scanner=scanner, whole=_summarise_period(starts[0], own), periods=periods)

    return Monitoring(
        days_a_period=step,
        gross_mm=GROSS_ERROR_FACTOR * project.protocol.tolerance_mm,
        warnings=list_drift_warnings(session, active_release(session, project.id)),
        overall=series(None),
        scanners=[series(scanner) for scanner, _ in cases.most_common(_MAX_SCANNERS)],
    )


def _load_days(session: Session, project_id: int, first: date) -> list[_Day]:
    daily = select(DailyTotals.day, DailyTotals.scanner, DailyTotals.sums).where(
        DailyTotals.project_id == project_id, DailyTotals.day >= first
    )
    scores = select(BlindReadScore.day, BlindReadScore.scanner, *_SCORE_COLUMNS).where(
        BlindReadScore.project_id == project_id, BlindReadScore.day >= first
    )
    totals = {(day, scanner): own for day, scanner, own in session.execute(daily)}
    scored = defaultdict(list)
    for row in session.execute(scores):
        scored[row[:2]].append(row[2:])
    return [
        _Day(*key, totals.get(key, {}), np.array(scored[key], float).reshape(-1, len(_SCORE_COLUMNS)))
        for key in sorted({*totals, *scored})
    ]


def _summarise_period(start: date, days: Sequence[_Day]) -> Period:
    totals = statistics.add_totals(each.sums for each in days)
    scores = np.concatenate([np.empty((0, len(_SCORE_COLUMNS))), *(each.scores for each in days)])
    chance, patient, points, gross, missed, regions, covered = scores.T
    share_missed = estimate_share(missed, points, chance, patient)
    assisted_points = _count(totals, statistics.FLAGS)
    corrections = (
        BinCorrection(bin=int(name.removeprefix(statistics.CORRECTION)), points=count, mean_mm=total / count)
        for name, (total, count) in totals.items()
        if name.startswith(statistics.CORRECTION)
    )
    return Period(
        start=start,
        cases=_count(totals, statistics.PREDICTED),
        flag_rate=_mean(totals, statistics.FLAGS),
        corrections=sorted(corrections, key=lambda each: each.bin),
        seconds_a_case=_mean(totals, statistics.SECONDS),
        seconds_a_blind_read=_mean(totals, statistics.BLIND_SECONDS),
        blind_reads=len(scores),
        coverage=estimate_share(covered, regions, chance, patient),
        missed=share_missed,
        missed_of_gross=estimate_share(missed, gross, chance, patient),
        passed=share_missed and Share(**{name: each * assisted_points for name, each in share_missed}),
    )


def _count(totals: Totals, name: str) -> int:
    return totals[name][1] if name in totals else 0


def _mean(totals: Totals, name: str) -> float | None:
    return totals[name][0] / totals[name][1] if name in totals else None
