"""Storing an import's labels, or taking them back, behind the predictions of new images."""

from trigpoint_ml.progress import Progress
from trigpoint_server.exchange.import_job import run_next_batch
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.jobs.queue import enqueue
from trigpoint_server.models.jobs import Job
from trigpoint_worker.handlers.predict import new_image_waits


def advance_import(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    """Goes to the back of its queue whenever a new image waits. Each turn does a batch, so the job ends."""
    while run_next_batch(installation, lease, progress):
        with installation.transaction() as session:
            if new_image_waits(session):
                leases.give_back(session, lease, lease.job.crashes)
                enqueue(session, session.get_one(Job, lease.job.id))
                return
