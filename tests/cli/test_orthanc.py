"""The real server and workers with a real PACS, both ways."""

import io
import re

import numpy as np
import pydicom
import pytest

from harness.dicoms import dicom_bytes, dicom_dataset
from harness.orthanc import DICOM_PORT, PASSWORD, USER, Orthanc, with_private_network
from harness.reports import as_moved, placed, points_in
from harness.service import open_cases, wait_for

pytestmark = pytest.mark.slow

PIXELS = np.random.default_rng(0).integers(0, 4096, (48, 30), np.uint16)
POINTS = placed(30, 48)


def sign(admin, case):
    body = {"revision": case["revision"], "landmarks": as_moved(POINTS), "sign": True}
    admin.put(f"/api/v1/cases/{case['id']}/review", json=body).raise_for_status()


def add_destination(admin, target, secret=None):
    body = {"name": "Orthanc", "target": target, "secret": secret}
    added = admin.post("/api/v1/projects/ceph/destinations", json=body).raise_for_status().json()
    assert admin.post(f"/api/v1/destinations/{added['id']}/test").json()["works"]
    return added


def newest_delivery(admin):
    return admin.get("/api/v1/projects/ceph/deliveries").json()["items"][0]


def assert_results_of(orthanc, image):
    """In Orthanc, in the image's study, with the points as signed."""
    found = {
        kind: orthanc.find(StudyInstanceUID=image.StudyInstanceUID, Modality=kind) for kind in ("SR", "PR")
    }
    ((report,), (state,)) = (
        [pydicom.dcmread(io.BytesIO(orthanc.file(each))) for each in ids] for ids in found.values()
    )
    assert points_in(report) == {name: pytest.approx(point, abs=0.01) for name, point in POINTS.items()}
    (shown,) = state.ReferencedSeriesSequence[0].ReferencedImageSequence
    assert shown.ReferencedSOPInstanceUID == image.SOPInstanceUID


@with_private_network
def test_orthanc_sends_studies_and_gets_their_results(service, tmp_path):
    service.run("project", "add", "ceph", "--protocol", "ceph19")
    token = service.token("admin")
    admin = service.start("serve", "--dicom-port", 0).client(token)
    port = int(re.search(r"associations on port (\d+)", service.log.read_text())[1])
    servers = {}
    for role in ("sender", "viewer"):
        issued = admin.post("/api/v1/tokens", json={"name": role, "role": role, "projects": ["ceph"]}).json()
        headers = {"Authorization": f"Bearer {issued['token']}"}
        servers[role] = {"Url": f"{service.url}/dicomweb/ceph/", "HttpHeaders": headers}
    orthanc = Orthanc(tmp_path / "orthanc", servers, {"trigpoint": ["TRIGPOINT", "127.0.0.1", port]})
    service.enter_context(orthanc).start()

    def arrive(route):
        """A new study goes from Orthanc to Trigpoint."""
        image = dicom_dataset(PIXELS)
        study = orthanc.post("/instances", content=dicom_bytes(image))["ParentStudy"]
        orthanc.post(route, json={"Resources": [study]})
        (case,) = open_cases(admin)
        assert case["sop_instance_uid"] == image.SOPInstanceUID
        return image, study, case

    # By DICOMweb.
    by_stow = "/dicom-web/servers/sender/stow"
    pacs = add_destination(
        admin, {"kind": "dicomweb", "url": f"{orthanc.url}/dicom-web", "user": USER}, PASSWORD
    )
    image, study, case = arrive(by_stow)
    sign(admin, case)
    wait_for(lambda: newest_delivery(admin)["state"] == "succeeded")
    assert_results_of(orthanc, image)

    # The whole study, routed back with our results in it, makes no case.
    orthanc.post(by_stow, json={"Resources": [study]})
    assert len(admin.get("/api/v1/projects/ceph/cases").json()["items"]) == 1

    # Orthanc searches, and retrieves what it has lost.
    orthanc.api.delete(f"/studies/{study}").raise_for_status()
    search = {"Uri": "/studies", "Arguments": {"PatientID": image.PatientID}}
    (found,) = orthanc.post("/dicom-web/servers/viewer/get", json=search)
    wanted = {"Resources": [{"Study": found["0020000D"]["Value"][0]}]}
    orthanc.post("/dicom-web/servers/viewer/retrieve", json=wanted)
    assert_results_of(orthanc, image)
    assert [orthanc.file(each) for each in orthanc.find(Modality="DX")] == [dicom_bytes(image)]

    # Orthanc is down at signing, and nobody does anything about it.
    image, _, case = arrive(by_stow)
    orthanc.stop()
    sign(admin, case)
    assert wait_for(lambda: newest_delivery(admin)["error"]) == "no connection could be made"
    orthanc.start()
    wait_for(lambda: newest_delivery(admin)["state"] == "succeeded")
    assert_results_of(orthanc, image)

    # By C-STORE, both ways.
    admin.delete(f"/api/v1/destinations/{pacs['id']}").raise_for_status()
    add_destination(
        admin, {"kind": "dimse", "host": "127.0.0.1", "port": DICOM_PORT, "called_title": "ORTHANC"}
    )
    caller = {"calling_title": "ORTHANC", "network": "127.0.0.1"}
    admin.post("/api/v1/projects/ceph/callers", json=caller).raise_for_status()
    image, study, case = arrive("/modalities/trigpoint/store")
    sign(admin, case)
    wait_for(lambda: newest_delivery(admin)["state"] == "succeeded")
    assert_results_of(orthanc, image)
    assert orthanc.post("/modalities/trigpoint/store", json=[study])["FailedInstancesCount"] == 0

    assert open_cases(admin) == []
    assert not re.search(f"Patient|{PASSWORD}|{image.PatientID}|Traceback", service.log.read_text())
