"""A training's loss curves and pace, saved to its row while it runs."""

import logging
from dataclasses import replace
from math import isfinite
from time import monotonic

from sqlalchemy import update
from sqlalchemy.exc import SQLAlchemyError

from trigpoint_ml.progress import Progress
from trigpoint_server.installation import Installation
from trigpoint_server.models.releases import Training

log = logging.getLogger(__name__)

_EVERY_SECONDS = 2


class TrainingLog:
    """Records what is reported to `self.progress`, and forwards it to the job's own progress."""

    def __init__(self, installation: Installation, training: Training, progress: Progress) -> None:
        self._installation, self._id, self._forward = installation, training.id, progress.advance
        self._curves, self._done, self._seconds = dict(training.curves), training.done, training.seconds
        self._reported_at = self._saved_at = monotonic()
        self._stage = ""
        self.progress = replace(progress, advance=self._advance, plot=self._plot)

    def _advance(self, done: float, stage: str) -> None:
        self._forward(done, stage)
        now = monotonic()
        # A resumed training skips quickly through finished work, which would distort the pace.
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
