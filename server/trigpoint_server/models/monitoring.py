"""Figures for monitoring. They are counted as things happen, so reading them never scans the cases."""

from datetime import date, datetime

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from trigpoint_ml.uncertainty.drift import DriftEvidence, DriftSignal
from trigpoint_server.core.broker import Queue
from trigpoint_server.models.base import Base, Json, ProjectRow, Row

Totals = dict[str, tuple[float, int]]
"""For each quantity, the sum of its values and their count."""


class DailyTotals(ProjectRow):
    """The totals of one scanner's cases on one day."""

    __tablename__ = "tallies"
    __table_args__ = (UniqueConstraint("project_id", "day", "scanner"),)

    day: Mapped[date]
    scanner: Mapped[str]
    sums: Mapped[Totals] = mapped_column(Json(Totals))


class BlindReadScore(ProjectRow):
    """How a prediction compares with the blind read of a sampled case, in numbers of points."""

    __tablename__ = "checks"
    __table_args__ = (Index(None, "project_id", "day"),)

    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), unique=True)
    split_group_id: Mapped[int] = mapped_column(ForeignKey("split_groups.id"), index=True)
    day: Mapped[date]
    """The day on which the case was sampled."""
    scanner: Mapped[str]
    chance: Mapped[float]
    points: Mapped[int]
    gross: Mapped[int]
    missed: Mapped[int]
    regions: Mapped[int]
    covered: Mapped[int]


class DriftTest(Row):
    """A sequential test of one release's calibration, by one signal, on one scanner's cases."""

    __tablename__ = "watches"
    __table_args__ = (UniqueConstraint("release_id", "sign", "scanner"),)

    release_id: Mapped[int] = mapped_column(ForeignKey("releases.id"))
    sign: Mapped[DriftSignal]
    scanner: Mapped[str]
    alpha: Mapped[float]
    evidence: Mapped[DriftEvidence] = mapped_column(Json(DriftEvidence))
    last_patient: Mapped[int | None]
    """The id of the last case's split group. It is only compared with the next case's."""
    rising_since: Mapped[datetime | None]
    warned_at: Mapped[datetime | None]


class RequestCount(Base):
    """One bar of a histogram, summed over every web process that there has ever been."""

    __tablename__ = "request_counts"

    route: Mapped[str] = mapped_column(primary_key=True)
    status: Mapped[int] = mapped_column(primary_key=True)
    within_ms: Mapped[int] = mapped_column(primary_key=True)
    requests: Mapped[int] = mapped_column(BigInteger)
    microseconds: Mapped[int] = mapped_column(BigInteger)


class Worker(Base):
    __tablename__ = "workers"

    host: Mapped[str] = mapped_column(primary_key=True)
    process: Mapped[int] = mapped_column(primary_key=True)
    queue: Mapped[Queue]
    seen_at: Mapped[datetime]
