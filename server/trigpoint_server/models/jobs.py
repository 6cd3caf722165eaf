"""The jobs table, and the registry of job kinds."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trigpoint_ml.config.settings import TrainingSettings
from trigpoint_server.core.broker import Queue
from trigpoint_server.models.base import Json, ProjectRow, now
from trigpoint_server.models.releases import Training

_READS_DATASET = True


class JobKind(StrEnum):
    """What a job does."""

    # The registry. A line gives the stored name, the queue and the handler, which is `module:function` in
    # `trigpoint_worker.handlers`. The handler is named and not imported, because most handlers load torch.
    PREDICT = "predict", Queue.PREDICT, "predict:predict_case"
    REFRESH = "refresh", Queue.PREDICT, "predict:refresh_cases"
    IMPORT = "import", Queue.PREDICT, "import_labels:import_labels"
    TRAIN = "train", Queue.TRAIN, "train:train_candidate", _READS_DATASET
    RECALIBRATE = "recalibrate", Queue.TRAIN, "train:recalibrate_candidate", _READS_DATASET
    COMPARE = "compare", Queue.TRAIN, "candidates:compare_release", _READS_DATASET
    VALIDATE_MODEL = "vet", Queue.TRAIN, "candidates:validate_upload", _READS_DATASET
    CHOOSE = "choose", Queue.TRAIN, "choose:choose_first_cases", _READS_DATASET
    REREAD = "reread", Queue.TRAIN, "upgrade:reread_headers"
    REPORT = "report", Queue.DELIVER, "deliver:write_report"
    DELIVER = "deliver", Queue.DELIVER, "deliver:deliver"
    WITHDRAW = "withdraw", Queue.DELIVER, "deliver:deliver"
    ERASE = "erase", Queue.PREDICT, "erase:erase_patient"
    FORMER_PATIENTS = "former_patients", Queue.TRAIN, "upgrade:find_former_patients"

    queue: Queue
    handler: str
    reads_dataset: bool
    """Whether the job reads many of its project's images at once. An erasure waits for such a job."""

    def __new__(cls, value: str, queue: Queue, handler: str, reads_dataset: bool = False) -> Self:
        kind = str.__new__(cls, value)
        kind._value_, kind.queue, kind.handler, kind.reads_dataset = value, queue, handler, reads_dataset
        return kind


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


UNFINISHED = (JobState.QUEUED, JobState.RUNNING)


class Job(ProjectRow):
    """One piece of background work. The rows that it works on are foreign keys, so an erasure finds it."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "kind", "id"), Index(None, "project_id", "kind", "id"))

    kind: Mapped[JobKind]
    case_id: Mapped[int | None] = mapped_column(ForeignKey("cases.id"), index=True)
    release_id: Mapped[int | None] = mapped_column(ForeignKey("releases.id"))
    """The release to compare, or the release that the job made or used."""
    report_id: Mapped[int | None] = mapped_column(ForeignKey("reports.id"), index=True)
    destination_id: Mapped[int | None] = mapped_column(ForeignKey("destinations.id"))
    settings: Mapped[TrainingSettings | None] = mapped_column(Json(TrainingSettings))
    training_id: Mapped[int | None] = mapped_column(ForeignKey("trainings.id"))
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"), index=True)
    files: Mapped[dict[str, str] | None] = mapped_column(JSON(none_as_null=True))
    """Checksums of an uploaded model's files, by file name."""
    payload: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """The job's other arguments. Read and write them through a `jobs.queue.Payload`."""

    state: Mapped[JobState] = mapped_column(default=JobState.QUEUED)
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str | None]
    error: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0, server_default="0")
    """The number of attempts that ended because their worker died."""
    worker: Mapped[str | None]
    """The host and process of the last attempt."""
    sent_at: Mapped[datetime] = mapped_column(default=now)
    due_at: Mapped[datetime | None]
    """The earliest time for the next attempt of a postponed job."""
    started_at: Mapped[datetime | None]
    lease_until: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    training: Mapped[Training | None] = relationship()
