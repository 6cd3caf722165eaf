import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from trigpoint_ml.devices import choose_device
from trigpoint_ml.model.folder import save_model
from trigpoint_ml.progress import Progress
from trigpoint_ml.training.splits import Split
from trigpoint_ml.training.train import train
from trigpoint_server.accounts.actor import WORKER
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.labels.snapshot import examples_of, take_snapshot
from trigpoint_server.projects.tables import Project
from trigpoint_server.releases.service import add_release
from trigpoint_server.releases.tables import ReleaseExample
from trigpoint_worker.comparing import against_active


def train_candidate(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    """A worker that is killed leaves its checkpoints, and the job's next attempt resumes from them."""
    checkpoints = installation.settings.home / "checkpoints" / f"project-{lease.job.project_id}"
    job, store = lease.job, installation.store
    assert job.settings
    with installation.transaction() as session:
        snapshot = take_snapshot(session, job.project_id)
        project = session.get_one(Project, job.project_id)

    training, testing = progress.split(0.97, 0.03)
    model = train(
        examples_of(snapshot, Split.TRAIN, store, project.protocol.names),
        examples_of(snapshot, Split.CALIBRATION, store, project.protocol.names),
        project.protocol,
        job.settings,
        device=choose_device(installation.settings.device),
        progress=training,
        pretrained_folder=installation.settings.pretrained,
        checkpoints=checkpoints,
    )
    comparison = against_active(installation, job, model, snapshot, testing)

    with TemporaryDirectory(dir=installation.incoming) as folder, installation.transaction() as session:
        save_model(model, Path(folder))
        release = add_release(session, store, WORKER, project, Path(folder))
        release.comparisons.append(comparison)
        session.add_all(
            ReleaseExample(release_id=release.id, case_id=each.case.id, split=each.split, points=each.points)
            for each in snapshot
            if each.split is not Split.TEST
        )
        leases.succeed(session, lease, release_id=release.id)
    shutil.rmtree(checkpoints, ignore_errors=True)
