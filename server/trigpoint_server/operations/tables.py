from datetime import datetime

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from trigpoint_server.columns import Base
from trigpoint_server.jobs.tables import Queue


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
