"""Predicting one new case, and going through a project's open cases behind the new ones."""

from functools import lru_cache

from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_ml.engine.devices import choose_device
from trigpoint_ml.errors import InputError
from trigpoint_ml.pipeline.model import TrainedModel, load_model
from trigpoint_ml.progress import Progress
from trigpoint_server.cases import workflow
from trigpoint_server.cases.flags import flag_points
from trigpoint_server.cases.pixels import read_stored_pixels
from trigpoint_server.cases.predictions import PredictionInputs, needs_prediction, select_untouched_cases
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.jobs.queue import enqueue
from trigpoint_server.models.cases import Case
from trigpoint_server.models.jobs import Job, JobKind, JobState
from trigpoint_server.models.releases import Release
from trigpoint_server.projects import active_release
from trigpoint_server.releases.model_files import model_folder


class _UnreadableImageError(InputError):
    """One case's fault, unlike a model that does not load."""


def predict_case(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    assert lease.job.case_id
    release_id = _bring_up_to_date(installation, lease, lease.job.case_id)
    with installation.transaction() as session:
        leases.succeed(session, lease, release_id=release_id)


def refresh_cases(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    """Goes to the back of its queue whenever a new image waits, and then goes on where it was."""
    job = lease.job
    after = job.payload["after"] if job.payload else 0
    with installation.transaction() as session:
        ids = session.scalars(select_untouched_cases(job.project_id).order_by(Case.id)).all()
    # A turn that follows a pause does one case at least, so that the job ends however busy the day is.
    may_pause = lease.attempt == 1
    for done, case_id in enumerate(ids):
        if case_id <= after:
            continue
        progress.report(done / len(ids), "Bringing open cases up to date")
        with installation.transaction() as session:
            if may_pause and new_image_waits(session):
                leases.give_back(session, lease, job.crashes)
                paused = enqueue(session, session.get_one(Job, job.id))
                paused.payload, paused.progress = {"after": after}, done / len(ids)
                return
        try:
            _bring_up_to_date(installation, lease, case_id)
        except _UnreadableImageError as error:
            with installation.transaction() as session:
                if case := session.get(Case, case_id):
                    workflow.fail_prediction(session, case, str(error))
        after, may_pause = case_id, True
    with installation.transaction() as session:
        leases.succeed(session, lease)


def new_image_waits(session: Session) -> bool:
    waiting = select(Job.id).where(Job.state == JobState.QUEUED, Job.kind == JobKind.PREDICT, leases.is_due())
    return session.scalar(waiting.limit(1)) is not None


def _bring_up_to_date(installation: Installation, lease: leases.Lease, case_id: int) -> int | None:
    """Gives the release's id if it predicted. New flags alone need no prediction."""
    with installation.transaction() as session:
        case = session.get(Case, case_id)
        if not (case and case.is_untouched and (release := active_release(session, case.project_id))):
            return None
        if not needs_prediction(case, release):
            # Asked before the lock too, since most cases keep their flags.
            if flag_points(case) != case.flagged:
                workflow.update_flags(session, case)
            return None
        inputs = PredictionInputs.of(case, release)

    try:
        pixels = read_stored_pixels(installation.store, case.image, case.frame)
    except InputError as error:
        raise _UnreadableImageError(str(error)) from error
    estimates = model_of(installation, release).predict(pixels, inputs.spacing, aspect=inputs.aspect)

    with installation.transaction() as session:
        if case := session.get(Case, case_id):
            workflow.store_prediction(session, case, inputs, estimates)
        leases.extend(session, lease)
    return release.id


# JOINED: Releases as models in memory.


def model_of(installation: Installation, release: Release) -> TrainedModel:
    return _load(installation, tuple(release.files.items()), f"release {release.number}")


@lru_cache(maxsize=4)
def _load(installation: Installation, files: tuple[tuple[str, str], ...], called: str) -> TrainedModel:
    with model_folder(installation, dict(files), called) as folder:
        return load_model(folder, choose_device(installation.settings.device))
