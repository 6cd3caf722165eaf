"""Comparing a candidate with the active release."""

from pathlib import Path

from trigpoint_ml.evaluation.splits import Split
from trigpoint_ml.pipeline.compare import compare_models
from trigpoint_ml.pipeline.model import TrainedModel
from trigpoint_ml.progress import Progress
from trigpoint_server.core.permissions import WORKER
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.models.jobs import Job
from trigpoint_server.models.projects import Project
from trigpoint_server.models.releases import Release, ReleaseComparison, Training
from trigpoint_server.projects import active_release
from trigpoint_server.releases.releases import add_release
from trigpoint_server.releases.snapshot import take_snapshot, to_examples
from trigpoint_worker.handlers.predict import model_of


def compare_release(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    with installation.transaction() as session:
        release = session.get_one(Release, lease.job.release_id)

    comparison = _against_active(installation, lease.job, model_of(installation, release), progress)

    with installation.transaction() as session:
        comparison.release_id = release.id
        session.add(comparison)
        leases.succeed(session, lease)


def add_candidate(
    installation: Installation, lease: leases.Lease, model: TrainedModel, folder: Path, progress: Progress
) -> None:
    """Ends the job with a release of the model, whose files are in `folder`, and the gate's word on it."""
    job = lease.job
    comparison = _against_active(installation, job, model, progress)

    with installation.transaction() as session:
        project = session.get_one(Project, job.project_id)
        release = add_release(session, installation.store, WORKER, project, folder)
        release.comparisons.append(comparison)
        if job.training_id:
            session.get_one(Training, job.training_id).release_id = release.id
        leases.succeed(session, lease, release_id=release.id)


def _against_active(
    installation: Installation, job: Job, model: TrainedModel, progress: Progress
) -> ReleaseComparison:
    """The model stands alone where no other release is active."""
    with installation.transaction() as session:
        snapshot = take_snapshot(session, job.project_id)
        active = active_release(session, job.project_id)
        project = session.get_one(Project, job.project_id)
        protocol, policy = project.protocol, project.flagging
    baseline = active if active and active.id != job.release_id else None
    tests = to_examples(snapshot, Split.TEST, installation.store, model.card.protocol.names)
    return ReleaseComparison(
        baseline_id=baseline.id if baseline else None,
        result=compare_models(
            model, model_of(installation, baseline) if baseline else None, tests, protocol, policy, progress
        ),
    )
