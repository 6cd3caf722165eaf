"""The routes that face a PACS, and the rows that they name, for `test_access.py`."""

from contextlib import ExitStack

import numpy as np

from tests.dicoms import dicom_bytes, dicom_dataset
from tests.peers import closed_port

STUDY = "/studies/{StudyInstanceUID}"
SERIES = STUDY + "/series/{SeriesInstanceUID}"
INSTANCE = SERIES + "/instances/{SOPInstanceUID}"
SEARCHES = [
    "/studies",
    "/series",
    "/instances",
    f"{STUDY}/series",
    f"{STUDY}/instances",
    f"{SERIES}/instances",
]
RETRIEVALS = [each + end for each in (STUDY, SERIES, INSTANCE) for end in ("", "/metadata")]
FOR_ADMINS = [
    "GET /api/v1/projects/{slug}/callers",
    "POST /api/v1/projects/{slug}/callers",
    "DELETE /api/v1/callers/{caller_id}",
    "GET /api/v1/projects/{slug}/destinations",
    "POST /api/v1/projects/{slug}/destinations",
    "PUT /api/v1/destinations/{destination_id}",
    "POST /api/v1/destinations/{destination_id}/test",
    "DELETE /api/v1/destinations/{destination_id}",
    "GET /api/v1/projects/{slug}/deliveries",
    "POST /api/v1/deliveries/{job_id}/resending",
]


def who_may(readers):
    paths = [*SEARCHES, *RETRIEVALS, INSTANCE + "/frames/{frames}"]
    return {"GET /dicomweb/{slug}" + path: readers for path in paths} | {
        each: {"admin"} for each in FOR_ADMINS
    }


def fill(site, request):
    """A case whose UIDs are all 1, a caller and a destination."""
    uids = dict.fromkeys(["StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"], "1")
    site.add_case(dicom_bytes(dicom_dataset(np.eye(60, 40, dtype=np.uint8), **uids)))
    held = ExitStack()
    request.addfinalizer(held.close)
    target = {"kind": "webhook", "url": f"http://127.0.0.1:{held.enter_context(closed_port())}"}
    site.admin.post("/api/v1/projects/ceph/destinations", json={"name": "Hook", "target": target})
    site.admin.post("/api/v1/projects/ceph/callers", json={"calling_title": "PACS", "network": "127.0.0.1"})
