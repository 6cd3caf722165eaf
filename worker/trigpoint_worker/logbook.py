"""A training's curves and pace, kept in its row."""

import logging
from dataclasses import replace
from math import isfinite
from time import monotonic

from sqlalchemy import update
from sqlalchemy.exc import SQLAlchemyError

from trigpoint_ml.progress import Progress
from trigpoint_server.installation import Installation
from trigpoint_server.releases.tables import Training

_EVERY_SECONDS = 2

log = logging.getLogger(__name__)


class Logbook:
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
