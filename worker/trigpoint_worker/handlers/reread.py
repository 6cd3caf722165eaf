"""Reading stored images' headers again, after an upgrade that reads them better."""

import logging

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.reader import read_header
from trigpoint_ml.progress import Progress
from trigpoint_server.core.permissions import WORKER
from trigpoint_server.ingest.corrections import apply_reread_header
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.models.images import Image
from trigpoint_server.projects import lock_project

log = logging.getLogger(__name__)


def reread_headers(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    assert lease.job.payload
    for image_id in progress.over(lease.job.payload["images"], "Reading the stored images' headers"):
        _reread(installation, lease.job.project_id, image_id)
    with installation.transaction() as session:
        leases.succeed(session, lease)


def _reread(installation: Installation, project_id: int, image_id: int) -> None:
    """An image may be erased or sent again meanwhile, and then needs nothing."""
    with installation.transaction() as session:
        if (image := session.get(Image, image_id)) is None:
            return
        checksum = image.latest_file_checksum
    try:
        with installation.store.local_path(checksum) as path:
            header = read_header(path)
    except (InputError, FileNotFoundError):
        log.warning("Image %d cannot be read, so it keeps its spacing until it is sent again.", image_id)
        return
    with installation.transaction() as session:
        lock_project(session, project_id)
        if (image := session.get(Image, image_id)) and image.latest_file_checksum == checksum:
            apply_reread_header(session, WORKER, image, header)
