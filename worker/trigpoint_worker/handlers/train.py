"""The jobs that make a candidate: training, recalibrating, and validating an uploaded model."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from math import isfinite
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from sqlalchemy import update
from sqlalchemy.exc import SQLAlchemyError

from trigpoint_ml.engine.checkpoints import CheckpointError, remove_checkpoints
from trigpoint_ml.engine.devices import choose_device
from trigpoint_ml.errors import TooFewLabelsError
from trigpoint_ml.evaluation.splits import Split
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.pipeline.calibrate import recalibrate
from trigpoint_ml.pipeline.model import TrainedModel, save_model, validate_model
from trigpoint_ml.pipeline.train import train
from trigpoint_ml.progress import Progress
from trigpoint_server.core.store import StoreUnavailableError
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.models.projects import Project
from trigpoint_server.models.releases import Training
from trigpoint_server.releases.model_files import model_folder
from trigpoint_server.releases.snapshot import load_snapshot, save_snapshot, take_snapshot, to_examples
from trigpoint_worker.handlers.compare import add_candidate
from trigpoint_worker.handlers.predict import model_of

log = logging.getLogger(__name__)


def train_candidate(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    """A training that stops leaves its checkpoints with the store, where any worker can resume from them."""
    job, settings = lease.job, installation.settings
    assert job.settings
    checkpoints = (
        f"{(settings.store_url or str(settings.home)).rstrip('/')}/checkpoints/project-{job.project_id}"
    )
    # Writing a checkpoint could make a missing folder or bucket, and so hide an outage.
    installation.store.require_ready()
    project, training, examples, parent = _prepare(installation, lease)

    learning, testing = TrainingLog(installation, training, progress).progress.split(0.97, 0.03)
    try:
        with _noting_too_few_labels(installation, training):
            model = train(
                examples[Split.TRAIN],
                examples[Split.CALIBRATION],
                project.protocol,
                job.settings,
                device=choose_device(settings.device),
                progress=learning,
                pretrained_folder=settings.pretrained,
                checkpoints=checkpoints,
                start=parent,
            )
    except CheckpointError as error:
        raise StoreUnavailableError(*error.args) from error
    _release(installation, lease, model, testing)
    # The next training removes what cannot be removed now.
    with suppress(CheckpointError):
        remove_checkpoints(checkpoints)


def recalibrate_candidate(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    project, training, examples, parent = _prepare(installation, lease)
    assert parent
    calibrating, testing = progress.split(1, 1)
    with _noting_too_few_labels(installation, training):
        model = recalibrate(parent, examples[Split.CALIBRATION], project.protocol, calibrating)
    _release(installation, lease, model, testing)


@contextmanager
def _noting_too_few_labels(installation: Installation, training: Training) -> Iterator[None]:
    try:
        yield
    except TooFewLabelsError:
        with installation.transaction() as session:
            session.get_one(Training, training.id).lacks_labels = True
        raise


def _prepare(
    installation: Installation, lease: leases.Lease
) -> tuple[Project, Training, dict[Split, list[Example]], TrainedModel | None]:
    with installation.transaction() as session:
        training = session.get_one(Training, lease.job.training_id)
        taken = None if training.snapshot_at else take_snapshot(session, training.project_id)
    # Each write has a transaction of its own, so that saves get in between.
    if taken is not None:
        with installation.transaction() as session:
            save_snapshot(session, session.get_one(Training, training.id), taken)
    with installation.transaction() as session:
        training = session.get_one(Training, lease.job.training_id)
        snapshot = load_snapshot(session, training)
        project, parent = session.get_one(Project, training.project_id), training.parent
    examples = {
        each: to_examples(snapshot, each, installation.store, project.protocol.names) for each in Split
    }
    return project, training, examples, model_of(installation, parent) if parent else None


def _release(
    installation: Installation, lease: leases.Lease, model: TrainedModel, progress: Progress
) -> None:
    with TemporaryDirectory(dir=installation.incoming) as folder:
        save_model(model, Path(folder))
        add_candidate(installation, lease, model, Path(folder), progress)


# JOINED: A training's curves and pace, kept in its row.


_EVERY_SECONDS = 2


class TrainingLog:
    """Report to its `progress`, which passes everything on."""

    def __init__(self, installation: Installation, training: Training, progress: Progress) -> None:
        self._installation, self._id, self._pass_on = installation, training.id, progress.advance
        self._curves, self._done, self._seconds = dict(training.curves), training.done, training.seconds
        self._reported_at = self._saved_at = monotonic()
        self._stage = ""
        self.progress = replace(progress, advance=self._advance, plot=self._plot)

    def _advance(self, done: float, stage: str) -> None:
        self._pass_on(done, stage)
        now = monotonic()
        # Ground that a resumed training covers again says nothing of the pace.
        if done > self._done:
            self._done, self._seconds = done, self._seconds + now - self._reported_at
        if stage != self._stage or now - self._saved_at >= _EVERY_SECONDS:
            self._save()
            self._saved_at = now
        self._reported_at, self._stage = now, stage

    def _plot(self, stage: str, step: int, loss: float) -> None:
        if isfinite(loss):
            earlier = [point for point in self._curves.get(stage, ()) if point[0] < step]
            self._curves[stage] = [*earlier, (step, loss)]

    def _save(self) -> None:
        values = {"curves": self._curves, "done": self._done, "seconds": self._seconds}
        try:
            with self._installation.transaction() as session:
                session.execute(update(Training).where(Training.id == self._id).values(values))
        except SQLAlchemyError as error:
            # Hours of training must not end because the database was away for a moment.
            log.warning("Training %d: its curve was not saved (%s).", self._id, type(error).__name__)


def vet_upload(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    assert lease.job.files
    progress.report(0, "Trying the model")
    with model_folder(installation, lease.job.files, "the upload") as folder:
        model = validate_model(folder, choose_device(installation.settings.device))
        add_candidate(installation, lease, model, folder, progress)
