"""Jobs that a migration queues, because they need the stored files, which a migration cannot read."""

import logging

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.reader import read_header
from trigpoint_ml.progress import Progress
from trigpoint_server.core.permissions import WORKER
from trigpoint_server.ingest.corrections import apply_reread_header
from trigpoint_server.ingest.former_patients import recover_former_patients
from trigpoint_server.installation import Installation
from trigpoint_server.jobs.leases import Lease
from trigpoint_server.jobs.queue import Payload
from trigpoint_server.models.images import Image
from trigpoint_server.projects import lock_project

log = logging.getLogger(__name__)


class RereadPayload(Payload):
    images: list[int]


def find_former_patients(installation: Installation, lease: Lease, progress: Progress) -> None:
    recover_former_patients(installation, lease.job.project_id, progress)


def reread_headers(
    installation: Installation, lease: Lease, progress: Progress, payload: RereadPayload
) -> None:
    """Reads stored images' headers again, after an upgrade that reads them better."""
    for image_id in progress.over(payload.images, "Reading the stored images' headers"):
        _reread(installation, lease.job.project_id, image_id)


def _reread(installation: Installation, project_id: int, image_id: int) -> None:
    """Skips an image that was erased or sent again meanwhile."""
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
