from collections.abc import Sequence

from trigpoint_ml.evaluation.comparison import compare
from trigpoint_ml.model.model import Model
from trigpoint_ml.progress import Progress
from trigpoint_ml.training.splits import Split
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.jobs.tables import Job
from trigpoint_server.labels.snapshot import LabelledCase, examples_of, take_snapshot
from trigpoint_server.projects.tables import Project
from trigpoint_server.releases.active import active_release
from trigpoint_server.releases.tables import Release, ReleaseComparison
from trigpoint_worker.models import model_of


def compare_release(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    job = lease.job
    with installation.transaction() as session:
        snapshot = take_snapshot(session, job.project_id)
        release = session.get_one(Release, job.release_id)

    comparison = against_active(installation, job, model_of(installation, release), snapshot, progress)

    with installation.transaction() as session:
        comparison.release_id = release.id
        session.add(comparison)
        leases.succeed(session, lease)


def against_active(
    installation: Installation, job: Job, model: Model, snapshot: Sequence[LabelledCase], progress: Progress
) -> ReleaseComparison:
    """The model stands alone where no other release is active. Both flag on the same budget."""
    with installation.transaction() as session:
        active = active_release(session, job.project_id)
        policy = session.get_one(Project, job.project_id).flagging.policy(model.card.risk_table)
    baseline = active if active and active.id != job.release_id else None
    tests = examples_of(snapshot, Split.TEST, installation.store, model.card.protocol.names)
    return ReleaseComparison(
        baseline_id=baseline.id if baseline else None,
        result=compare(
            model, model_of(installation, baseline) if baseline else None, tests, progress, policy
        ),
    )
