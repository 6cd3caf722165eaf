"""Background work."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trigpoint_ml.config.settings import TrainingSettings
from trigpoint_server.core.broker import Queue
from trigpoint_server.models.base import Json, Row, now
from trigpoint_server.models.releases import Training


class JobKind(StrEnum):
    PREDICT = "predict"
    REFRESH = "refresh"
    IMPORT = "import"
    TRAIN = "train"
    RECALIBRATE = "recalibrate"
    COMPARE = "compare"
    VET = "vet"
    CHOOSE = "choose"
    REREAD = "reread"
    REPORT = "report"
    DELIVER = "deliver"
    WITHDRAW = "withdraw"
    ERASE = "erase"
    FORMER_PATIENTS = "former_patients"

    @property
    def queue(self) -> Queue:
        if self in (JobKind.REPORT, JobKind.DELIVER, JobKind.WITHDRAW):
            return Queue.DELIVER
        if self in (JobKind.PREDICT, JobKind.REFRESH, JobKind.IMPORT, JobKind.ERASE):
            return Queue.PREDICT
        return Queue.TRAIN


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


UNFINISHED = (JobState.QUEUED, JobState.RUNNING)


class Job(Row):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "kind", "id"), Index(None, "project_id", "kind", "id"))

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    kind: Mapped[JobKind]
    case_id: Mapped[int | None] = mapped_column(ForeignKey("cases.id"), index=True)
    release_id: Mapped[int | None] = mapped_column(ForeignKey("releases.id"))
    """The release to compare, or the one that a training made."""
    report_id: Mapped[int | None] = mapped_column(ForeignKey("reports.id"), index=True)
    destination_id: Mapped[int | None] = mapped_column(ForeignKey("destinations.id"))
    settings: Mapped[TrainingSettings | None] = mapped_column(Json(TrainingSettings))
    training_id: Mapped[int | None] = mapped_column(ForeignKey("trainings.id"))
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"), index=True)
    files: Mapped[dict[str, str] | None] = mapped_column(JSON(none_as_null=True))
    """An uploaded model, as a release lists its own."""
    payload: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """Whatever else its kind needs, such as where a job in batches goes on."""

    state: Mapped[JobState] = mapped_column(default=JobState.QUEUED)
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str | None]
    error: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0, server_default="0")
    """How many of the attempts ended with the death of their worker."""
    worker: Mapped[str | None]
    """The host and process of the last attempt."""
    sent_at: Mapped[datetime] = mapped_column(default=now)
    due_at: Mapped[datetime | None]
    """When a job that was put off may be tried again."""
    started_at: Mapped[datetime | None]
    lease_until: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    training: Mapped[Training | None] = relationship()
