"""Erasing a patient."""

from trigpoint_ml.progress import Progress
from trigpoint_server.erasure.job import run_erasure
from trigpoint_server.ingest.former_patients import recover_former_patients
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_worker.handlers.predict import new_image_waits


def erase_patient(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    """Goes to the back of its queue whenever a new image waits."""
    run_erasure(installation, lease, progress, must_give_way=new_image_waits)


def find_former_patients(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    recover_former_patients(installation, lease.job.project_id, progress)
    with installation.transaction() as session:
        leases.succeed(session, lease)
