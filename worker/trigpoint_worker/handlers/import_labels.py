"""Storing an import's labels, or undoing the import."""

from trigpoint_ml.progress import Progress
from trigpoint_server.exchange.import_job import run_next_batch
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases


def import_labels(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    """Each attempt does at least one batch, so the job ends however many new images arrive."""
    while run_next_batch(installation, lease, progress):
        with installation.transaction() as session:
            if leases.yield_to_predictions(session, lease):
                return
