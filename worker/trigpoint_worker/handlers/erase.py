"""Erasing a patient."""

from trigpoint_ml.progress import Progress
from trigpoint_server.erasure.job_steps import run_erasure
from trigpoint_server.installation import Installation
from trigpoint_server.jobs.leases import Lease


def erase_patient(installation: Installation, lease: Lease, progress: Progress) -> None:
    run_erasure(installation, lease, progress, may_yield=True)
