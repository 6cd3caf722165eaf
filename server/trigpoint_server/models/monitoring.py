"""Counted as things happen, so that a look at them costs the same however many cases there are."""

from datetime import date, datetime

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from trigpoint_ml.uncertainty.drift import DriftEvidence, DriftSignal
from trigpoint_server.core.broker import Queue
from trigpoint_server.models.base import Base, Json, Row

Totals = dict[str, tuple[float, int]]
"""By what is measured, a total and the number of things that it is a total of."""


class DailyTotals(Row):
    """One scanner's day."""

    __tablename__ = "tallies"
    __table_args__ = (UniqueConstraint("project_id", "day", "scanner"),)

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    day: Mapped[date]
    scanner: Mapped[str]
    sums: Mapped[Totals] = mapped_column(Json(Totals))


class BlindReadScore(Row):
    """A prediction as judged by the blind read of a drawn case, in numbers of points."""

    __tablename__ = "checks"
    __table_args__ = (Index(None, "project_id", "day"),)

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), unique=True)
    split_group_id: Mapped[int] = mapped_column(ForeignKey("split_groups.id"), index=True)
    day: Mapped[date]
    """On which it was drawn."""
    scanner: Mapped[str]
    chance: Mapped[float]
    points: Mapped[int]
    gross: Mapped[int]
    missed: Mapped[int]
    regions: Mapped[int]
    covered: Mapped[int]


class DriftTest(Row):
    """The evidence of one sign, from one scanner's cases, against one release's calibration."""

    __tablename__ = "watches"
    __table_args__ = (UniqueConstraint("release_id", "sign", "scanner"),)

    release_id: Mapped[int] = mapped_column(ForeignKey("releases.id"))
    sign: Mapped[DriftSignal]
    scanner: Mapped[str]
    alpha: Mapped[float]
    evidence: Mapped[DriftEvidence] = mapped_column(Json(DriftEvidence))
    last_patient: Mapped[int | None]
    """A split group's id, which is only ever compared with the next."""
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
